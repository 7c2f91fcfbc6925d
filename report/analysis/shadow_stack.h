/*
 * Shadow stacks: the frames that each thread had, rebuilt from the ordered stream.
 *
 * A call enters a frame, and the return to its address leaves it. Real programs do more:
 *
 * - A jump to another function replaces the frame. If it goes to the function's start, as a tail
 *   call or a PLT stub does, it counts as a call. Retpolines and return thunks get no frames.
 * - An exception or a longjmp() leaves all frames above the one that it lands in.
 * - A system call, an interrupt or a signal handler nests under the frame that it interrupted.
 * - A switch to another stack, as by swapcontext(), leaves all frames. They are entered again when
 *   that stack is resumed.
 * - A forked process starts with its parent's frames, and an exec leaves all frames.
 * - A function outside the address filters' range is one frame, whatever it does.
 * - At the start of a trace and after a gap, the outermost frame is the mark [unknown]. A return
 *   from the frame above it shows who the caller was. Nothing is carried across a gap.
 *
 * There are two ways to use them. shadow_stacks_read() goes through the whole stream. Or open a
 * cursor of your own, and hand each event to shadow_stacks_take(). Either way a reader is told of
 * each frame that is entered and left, and a thread's frames can be looked at at any time.
 *
 * An abridged stream leaves the same frames on a stack. But a reader is not told of frames that
 * came and went in elided code, the others lack `was_called`, and the instructions are too few.
 *
 * Shadow stacks use the `user` pointers of the stream's threads, paths and places.
 */
#pragma once

#include "decoder/flow/ordered.h"
#include "report/analysis/function_table.h"

/* What a thread has used up so far. The cost of a frame is the difference of two of these. */
struct thread_clock {
	uint64_t time;	       /* perf's; 0 if the trace has no clock */
	uint64_t switched_out; /* nanoseconds */
	uint64_t instructions;
};

/* How a frame is linked to the one below it. A tail call keeps the link. */
enum frame_link {
	LINK_NONE, /* nothing called it: it is the first frame of a thread or of a coroutine */
	LINK_CALL,
	LINK_INTERRUPT, /* also a system call */
	LINK_SIGNAL,
	LINK_OUTSIDE, /* its caller is outside the traced code */
	LINK_UNKNOWN, /* its caller was not seen, and the frame below is the mark [unknown] */
};

enum frame_exit {
	EXIT_RETURN,
	EXIT_JUMP,    /* a tail call has replaced it */
	EXIT_UNWOUND, /* by an exception, a longjmp() or an exec */
	EXIT_UNSEEN,  /* the call goes on, but in a gap, on a suspended stack or after the end */
};

struct frame {
	const struct function *function;
	/* These two are places in the frame below. Either is NULL where it is not known. */
	struct flow_place *return_to;
	struct flow_place *call_site; /* the call, or the instruction that was interrupted */
	struct thread_clock start;
	void *user; /* the reader's */

	/* From 1 at the outermost frame that the selection lets through; 0 below that one. */
	uint32_t level;
	uint8_t link;	  /* an enum frame_link */
	bool was_called;  /* it was called just now, not inferred, inherited or resumed */
	bool is_untraced; /* it has run outside the traced code */

	/* The rest is private to the stack. */
	uint8_t inner_calls;
	union {
		struct flow_place *after_setjmp;
		size_t unknown_span; /* in the mark [unknown] */
	};
};

/* The stack of one thread. */
struct shadow_stack {
	struct shadow_stacks *stacks;
	const struct ordered_thread *thread;
	struct thread_clock clock;
	struct flow_place *at; /* where the thread enters the frame that a reader is told of */
	void *user;	       /* the reader's; NULL at the start of each reading */

	/* The frames are those after `base`, up to and with `top`. A new frame may move them. */
	struct frame *base;
	struct frame *top;

	/* The rest is private to the stack. */
	struct frame *end;
	struct frame_reader *reader;
	uint32_t reported_levels; /* 0 while the selection leaves the thread out */
	struct stack_state *state;
};

/*
 * A reader sees the frames in their nesting, and each one that is entered is also left. The frame
 * below is `frame - 1`, and the stack's clock says when it happened.
 */
struct frame_reader {
	void (*enter)(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame);
	void (*leave)(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame,
		      enum frame_exit exit);
	/* Optional. The thread has been off its CPU for that long, up to the time on its clock. */
	void (*switched_in)(struct frame_reader *reader, struct shadow_stack *stack,
			    uint64_t nanoseconds);
};

/* Which frames a reader is told of. All zeros selects them all. */
struct frame_selection {
	const char *symbol; /* only frames of this function, and those above them */
	uint32_t depth;	    /* only so many levels */
	bool has_tid;
	int32_t tid;
	bool has_time_range; /* frames that reach beyond it are cut to it */
	struct time_range when;
};

/* Set the first group of fields, and leave the rest zero. */
struct shadow_stacks {
	struct ordered_stream *stream;
	struct function_table *functions;
	const struct sideband *sideband; /* for its forks and context switches; or NULL */
	bool is_filtered;		 /* the tracer was confined to some of the code */
	struct frame_selection selection;
	struct frame_reader *reader; /* or NULL */

	/* Of the last reading. */
	struct time_range seen; /* from the first time to the last, whatever the selection */
	uint64_t ticks;		/* how often the clock advanced */
	bool met_symbol;	/* a frame had the selection's symbol */

	struct stacks_state *state;
};

void shadow_stacks_deinit(struct shadow_stacks *stacks);

/*
 * Reads all of the stream, and leaves every frame at the end. The first reading can only enter an
 * inferred caller when the return to it comes. It returns true if there were any such callers.
 * Later readings enter them from the start, so that what ran before is nested in them.
 */
bool shadow_stacks_read(struct shadow_stacks *stacks);

/* ---- With a cursor of your own */

struct shadow_stack *shadow_stack_of(struct shadow_stacks *stacks, struct ordered_thread *thread);

void shadow_stacks_take(struct shadow_stacks *stacks, const struct flow_event *event);

/* One step of an event of FLOW_PATHS, in place of the whole event. `to` is where it went. */
void shadow_stacks_take_step(struct shadow_stacks *stacks, const struct flow_event *event,
			     const struct flow_step *step, struct flow_place *to);

/* Leaves every frame, and forgets where the threads were. The next event starts afresh. */
void shadow_stacks_reset(struct shadow_stacks *stacks);

/* ---- Looking at frames */

#define frames_for_each(frame, stack) \
	for (struct frame * (frame) = (stack)->base + 1; (frame) <= (stack)->top; (frame)++)

/* Where a frame below the top one waits: at its call, or else after it. NULL if it is not known. */
static inline struct flow_place *frame_waits_at(const struct frame *frame)
{
	return frame[1].call_site ?: frame[1].return_to;
}

const struct code_place *shadow_stacks_locate(struct shadow_stacks *stacks,
					      struct flow_place *place);

/* What the thread has used since the frame was entered. */
static inline struct thread_clock frame_cost(const struct shadow_stack *stack,
					     const struct frame *frame)
{
	return (struct thread_clock){ stack->clock.time - frame->start.time,
				      stack->clock.switched_out - frame->start.switched_out,
				      stack->clock.instructions - frame->start.instructions };
}
