/*
 * How each thread ended: its stack, its last calls and returns, and its last instructions.
 *
 * The stack and the calls come from one reading of the whole ordered stream, which may be abridged.
 * The instructions come from a second look at each end.
 */
#pragma once

#include "report/analysis/backtrace.h"
#include "report/symbols/code.h"

/* The frames that were left between two calls, or after the last one. */
struct returns {
	uint32_t count;
	/* Some frames were left by an exception, a longjmp() or an exec. */
	bool was_unwound;
	bool has_gap;		     /* the trace has a gap there, so more may have happened */
	const struct function *from; /* the first that was left */
	const struct function *to;   /* NULL if no frame remained */
	uint64_t time;		     /* of the last; 0 if unknown */
};

struct last_call {
	struct named_place target;
	struct named_place site;
	enum frame_link link;
	bool is_jump; /* it replaced its caller's frame */
	uint64_t time;
	struct returns then;
};

/* What came between an instruction and the next one that was followed. */
enum break_kind {
	BREAK_NONE,
	BREAK_UNTRACED,
	BREAK_INTERRUPT,
	BREAK_GAP,
};

struct last_instruction {
	struct named_place at;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size;		 /* 0 if the bytes are not known */
	const char *disassembly; /* or NULL */
	enum branch_kind branch;
	bool taken;
	enum break_kind then;
};

struct thread_end {
	const struct ordered_thread *thread;
	struct named_place last; /* the last instruction that ran, unless `stopped` */
	uint64_t time;
	bool stopped; /* following failed at `last`, and never went on */

	backtrace stack;
	VECTOR(struct last_call) calls; /* these two have the oldest first */
	VECTOR(struct last_instruction) instructions;

	/* The instruction that a final interrupt or fault kept from completing. */
	bool was_interrupted;
	struct last_instruction interrupted;
};

/* All zeros is empty. */
struct thread_ends {
	VECTOR(struct thread_end) list; /* by pid and tid */
	struct arena arena;
};

/* What an abridged stream must keep, if that many calls are wanted. */
struct abridgement thread_ends_need(size_t call_count);

/* Keeps `call_count` calls of each thread. `stacks` must not have been read yet. */
void thread_ends_find(struct thread_ends *ends, struct shadow_stacks *stacks,
		      struct code_store *code, size_t call_count);
void thread_ends_deinit(struct thread_ends *ends);
