/*
 * The branches that one thread took in the workload's own code, one by one.
 *
 * What differs between two runs by chance is left out: addresses, the places of interrupts, all
 * that signal handlers do, and the jumps of PLT stubs, which depend on who called a function first.
 * In a file of which the runs have different builds, only the calls are given.
 */
#pragma once

#include "report/analysis/backtrace.h"
#include "report/analysis/own_code.h"

struct own_branch {
	const struct own_file *file;
	struct flow_place *place;
	struct flow_place *to; /* or NULL */
	enum branch_kind kind;
	bool taken;
	uint64_t position; /* the instructions that the thread ran before its block */
	uint64_t time;
};

/* What happened on the way from one branch to the next, or to the end. */
struct between_branches {
	bool has_gap;
	bool lost_trace; /* the gap was lost trace, not trace that could not be followed */
	const struct dso *came_from;  /* the last other file that ran, or NULL */
	struct flow_place *came_back; /* where own code went on after that, or NULL */
};

struct branch_reader {
	struct frame_reader frames;
	struct shadow_stacks *stacks;
	const struct own_code *own;
	const struct ordered_thread *thread;
	struct ordered_cursor *cursor;

	struct between_branches between_branches; /* before the branch that was last read */
	struct flow_place *first;    /* the first place that the thread ran, in any file */
	struct flow_place *last_own; /* the last instruction of own code so far */
	uint64_t position;

	/*
	 * The rest is private to the reader. The shadow stack is brought up to date only when
	 * needed.
	 */
	const struct flow_event *event; /* NULL between two events of paths */
	struct step_index {
		size_t path;
		uint32_t step;
	} next, stack_at;
	bool needs_stack;
	bool is_outside;
	uint32_t handlers; /* the signal handlers on the stack */
	const struct dso *dso;
	const struct own_file *file; /* of `dso` */
};

/* One reader at a time can use a run's shadow stacks. It must not move until it is closed. */
void branch_reader_open(struct branch_reader *reader, struct shadow_stacks *stacks,
			const struct own_code *own, const struct ordered_thread *thread);
void branch_reader_close(struct branch_reader *reader);

/* False at the end of the thread. */
bool branch_reader_next(struct branch_reader *reader, struct own_branch *branch);

/* Reads the run again, for the thread's stack at a branch that was read before. */
void own_branch_backtrace(backtrace *trace, struct shadow_stacks *stacks,
			  const struct ordered_thread *thread, const struct own_branch *branch);

static inline bool own_branch_calls(const struct own_branch *branch)
{
	return branch->kind == BRANCH_CALL || branch->kind == BRANCH_INDIRECT_CALL;
}
