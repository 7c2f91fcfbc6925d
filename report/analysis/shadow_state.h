/*
 * The inside of shadow stacks, for the files that make them up:
 *
 * shadow_stack.c      Takes the events and the paths of the ordered stream.
 * shadow_clock.c      Each thread's time on and off the CPU, and the selected time range.
 * shadow_branches.c   What calls, returns and jumps do to a stack.
 * shadow_entries.c    How a thread comes into the traced code, and how it leaves it: its start,
 *                     gaps, the kernel, signals and address filters.
 * shadow_unknown.c    Stacks whose callers were not seen, and stacks that are suspended.
 */
#pragma once

#include "report/analysis/shadow_stack.h"

/* What `user` of a flow_place points to. */
struct located_place {
	struct code_place code;
	const struct function *callee; /* of a call to this place; NULL until there is one */
	bool is_plain_start;
};

/* A call that enters no frame: one to a thunk, or to a label in its own function. */
struct inner_call {
	struct flow_place *return_to;
	struct flow_place *call_site;
	size_t depth; /* of the frame that made it */
};

/* A thread has left user code for the kernel. */
struct interruption {
	bool is_active;
	bool had_gap; /* in the kernel's code, so some user code may have been passed over too */
	size_t depth; /* of the frame that was interrupted */
	struct flow_place *resume_at; /* these two are the same but for a system call */
	struct flow_place *restart_at;
};

/*
 * A part of a thread's trace that began with unknown callers, and the returns that revealed them.
 */
struct unknown_span {
	uint64_t instructions; /* the thread's, at its start */
	struct flow_place *start;
	const struct function *left; /* what a switch of stacks came from, or NULL */
	VECTOR(struct flow_place *) returns;
};

#define NO_STRETCH SIZE_MAX

typedef VECTOR(struct frame) frame_list;
typedef VECTOR(struct time_range) time_range_list;

/* A thread that was created during the recording. */
struct new_thread {
	uint64_t time;
	int32_t parent_tid;
	bool has_own_stack; /* it is a new thread, and not a new process */
	bool is_over;	    /* it has begun to run user code */
	/* The parent's frames when its system call returned. */
	frame_list frames;
	struct flow_place *resume_at;
};

enum follow_state {
	NOT_STARTED,
	FOLLOWED,
	OUTSIDE, /* the range of the address filters */
	LOST,
};

struct stack_state {
	enum follow_state follow_state;
	struct interruption interruption;
	struct flow_place *paused_at;		  /* where the trace of the kernel should go on */
	bool has_left;				  /* the last branch explains a FLOW_TRACE_OFF */
	const struct flow_block *untargeted_call; /* the last branch, if its target is not known */
	const struct flow_step *last_step;
	VECTOR(struct inner_call) inner_calls;
	size_t next_child; /* in the list of its children: the first whose fork has not come back */

	const time_range_list *turns; /* on a CPU; NULL if they are not known */
	size_t turn;		      /* the one that the clock is in, or has last left */
	int32_t cpu;
	bool is_in_time_range;

	VECTOR(struct unknown_span)
	unknown_spans; /* only these last from one reading to the next */
};

struct stacks_state {
	VECTOR(struct shadow_stack *) stacks;
	struct map by_tid;
	struct map new_threads;	 /* by the child's tid */
	struct map children;	 /* a new_thread_list in time order, by the parent's tid */
	struct map turns;	 /* a time_range_list in time order, by tid */
	struct map suspended;	 /* a list for each pid */
	VECTOR(uint8_t) matches; /* by a function's number: whether the selection names it */
	bool has_read;		 /* so the spans are complete */
	size_t noted_returns;
	size_t noted_spans;
	struct arena arena;
};

/* ---- shadow_stack.c */

struct located_place *place_locate_slowly(struct shadow_stacks *stacks, struct flow_place *place);
uint32_t stack_first_level(struct shadow_stack *stack, const struct function *function);
void stack_grow(struct shadow_stack *stack);

static inline struct dso_offset place_location(const struct flow_place *place)
{
	return (struct dso_offset){ place->dso, place->offset };
}

static inline struct located_place *place_locate(struct shadow_stack *stack,
						 struct flow_place *place)
{
	return likely(place->user) ? place->user : place_locate_slowly(stack->stacks, place);
}

static inline const struct function *function_at(struct shadow_stack *stack,
						 struct flow_place *place)
{
	return place_locate(stack, place)->code.function;
}

static inline size_t stack_depth(const struct shadow_stack *stack)
{
	return (size_t)(stack->top - stack->base);
}

/* Only the function, the two places, the link and `was_called` are taken from `new`. */
static ALWAYS_INLINE void stack_enter(struct shadow_stack *stack, struct frame new)
{
	if (unlikely(stack->top + 1 == stack->end))
		stack_grow(stack);

	uint32_t level = likely(stack->top->level) ? stack->top->level + 1
						   : stack_first_level(stack, new.function);
	struct frame *frame = ++stack->top;

	*frame = (struct frame){ new.function,
				 new.return_to,
				 new.call_site,
				 stack->clock,
				 .level = level,
				 .link = new.link,
				 .was_called = new.was_called };
	if (level - 1 < stack->reported_levels)
		stack->reader->enter(stack->reader, stack, frame);
}

static ALWAYS_INLINE void stack_leave(struct shadow_stack *stack, enum frame_exit exit)
{
	if (stack->top->level - 1 < stack->reported_levels)
		stack->reader->leave(stack->reader, stack, stack->top, exit);
	stack->top--;
}

/* Leaves the frames above that depth. */
static inline void stack_cut(struct shadow_stack *stack, size_t depth, enum frame_exit exit)
{
	while (stack_depth(stack) > depth)
		stack_leave(stack, exit);
}

/* The new frame returns where the top one would have. The stack must not be empty. */
static ALWAYS_INLINE void stack_replace(struct shadow_stack *stack, const struct function *function,
					bool is_call, enum frame_exit exit)
{
	struct frame new = { function, stack->top->return_to, stack->top->call_site,
			     .link = stack->top->link, .was_called = is_call };

	stack_leave(stack, exit);
	stack_enter(stack, new);
}

/* ---- shadow_clock.c */

void turns_init(struct stacks_state *state, const struct sideband *sideband);
void turns_deinit(struct stacks_state *state);

/* At the start of each reading. */
void stack_start_clock(struct shadow_stack *stack);
void stack_advance_clock(struct shadow_stack *stack, uint64_t time);

/* ---- shadow_branches.c */

/* `to` is NULL if the trace does not say where it went. */
void stack_take_branch(struct shadow_stack *stack, const struct flow_block *block,
		       struct flow_place *to);

const struct function *stack_callee_at(struct shadow_stack *stack, struct flow_place *place);

/* Whether a branch to this place may enter a function, as far as anything says. */
bool stack_may_start_at(struct shadow_stack *stack, struct flow_place *place);

/*
 * The thread is in the middle of a function. Makes that function the top frame. If that fails, the
 * frames become unknown.
 */
void stack_land(struct shadow_stack *stack, struct flow_place *to);

/* Only the first half of that: leaves the frames above the one that `to` is in, if one is. */
bool stack_unwind_to(struct shadow_stack *stack, struct flow_place *to);

/* ---- shadow_entries.c */

void stack_take_far_branch(struct shadow_stack *stack, const struct flow_block *block,
			   struct flow_place *to);
void stack_take_interrupt(struct shadow_stack *stack, struct flow_place *from,
			  struct flow_place *to);
void stack_take_trace_off(struct shadow_stack *stack);
void stack_take_trace_on(struct shadow_stack *stack, struct flow_place *to);
void stack_take_gap(struct shadow_stack *stack, struct flow_place *from, enum stop_reason reason);

/* Gives up what is known of the frames in the kernel, and goes on at `to`. */
void stack_lose_kernel_frames(struct shadow_stack *stack, struct flow_place *to);

/* Leaves every frame. */
void stack_lose(struct shadow_stack *stack);

void new_threads_init(struct stacks_state *state, const struct sideband *sideband);
void new_threads_deinit(struct stacks_state *state);

/* ---- shadow_unknown.c */

/*
 * Enters the mark [unknown], the callers that an earlier reading found, and the function at `to`.
 */
void stack_enter_unknown(struct shadow_stack *stack, struct flow_place *to);

/* The same, after leaving all frames, or all of the kernel's if `to` is in the kernel. */
void stack_start_over(struct shadow_stack *stack, struct flow_place *to);

void unknown_spans_forget(struct stack_state *state);

/* The top frame has LINK_UNKNOWN, and returns to its caller at `to`. */
void stack_return_to_unknown(struct shadow_stack *stack, struct flow_place *to);

/* If a suspended stack waits at `to`, suspends the present one and resumes that one. */
bool stack_resume_other(struct shadow_stack *stack, struct flow_place *to);

/* Keeps the frames for when their stack is resumed, and leaves them. */
void stack_suspend(struct shadow_stack *stack);

/* Enters copies of frames that were called earlier. */
void stack_enter_again(struct shadow_stack *stack, const struct frame *frames, size_t count);

/* Those of one process, as after its exec; or of all. */
void suspended_forget(struct stacks_state *state, int32_t pid);
void suspended_deinit(struct stacks_state *state);
