/*
 * Places in the code and whole stacks, with their names, addresses and source lines.
 *
 * The names live as long as the function table of the shadow stacks that they came from.
 */
#pragma once

#include "report/analysis/shadow_stack.h"

struct named_place {
	const struct function *function; /* NULL if nothing is known of the place */
	bool has_address;
	uint64_t address;
	const char *line; /* PATH:NUMBER, or NULL */
};

struct backtrace_frame {
	/* The call that it waits in; in the innermost frame, the current place. */
	struct named_place at;
	enum frame_link link;
};

/* The outermost frame comes first. */
typedef VECTOR(struct backtrace_frame) backtrace;

/*
 * Names places with the addresses that the thread's process had at `time`. That is 0 if it is not
 * known.
 */
struct place_namer {
	struct shadow_stacks *stacks;
	const struct ordered_thread *thread;
	uint64_t time;
};

/* `place` may be NULL. */
struct named_place name_place(struct place_namer namer, struct flow_place *place);

/* The same for a place in a frame of this function. */
struct named_place name_place_in(struct place_namer namer, const struct function *function,
				 struct flow_place *place);

/* Appends `count` frames of a shadow stack, the last of which is at `innermost`. */
void backtrace_fill(backtrace *trace, struct place_namer namer, const struct frame *frames,
		    size_t count, struct flow_place *innermost);
