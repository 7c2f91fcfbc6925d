/*
 * Detours: visits to code that is missing, but that is known to come back.
 *
 * A decode error empties the return stack, and each compressed return to an earlier call is then
 * another error. That would lose most of a program whose kernel or vDSO is missing. In these two
 * cases the stack can be recovered:
 *
 * - The kernel leaves a thread's calls as they were. If the same thread goes on where it entered
 *   the kernel, it has the stack that it had then.
 * - The vDSO calls nothing outside itself. So of the bits up to the next TIP outside it, one is its
 *   return, and those after that lead from its caller to an indirect branch. If only one bit fits,
 *   following goes on from there.
 */
#pragma once

#include "decoder/flow/graph.h"

#define MAX_DETOUR_BITS 256

/* All zeros means that there is no detour. */
struct pt_detour {
	enum {
		DETOUR_NONE,
		DETOUR_KERNEL,
		DETOUR_VDSO,
	} kind;
	int32_t tid;
	struct return_addresses returns;

	uint64_t resume_address; /* after the kernel */
	bool has_stopped;	 /* in the kernel */

	/* Where following last began with a stack that may be another thread's; or 0. */
	uint64_t fresh_start;
	const struct code_origin *vdso;
	size_t bit_count; /* since the last address in it */
	bool bits[MAX_DETOUR_BITS];
};

/* User code enters the kernel, and expects to go on at this address. */
void pt_detour_enter_kernel(struct pt_detour *detour, const struct graph *graph, uint64_t address);

/* Following stops at `address`. Call it while the graph still has its return stack. */
void pt_detour_stop(struct pt_detour *detour, struct graph *graph, uint64_t address);

/* Bits were skipped. */
void pt_detour_skip(struct pt_detour *detour, uint64_t bits);

/*
 * The trace has given this address, and the worker knows its task. This may restore the return
 * stack.
 */
void pt_detour_arrive(struct pt_detour *detour, struct graph *graph, uint64_t address);

/*
 * A TIP to `target` has come, and it was not deferred. If that shows where the vDSO returned, takes
 * the graph from there up to the TIP's branch, and returns true.
 */
bool pt_detour_leave_vdso(struct pt_detour *detour, struct graph *graph, uint64_t target);
