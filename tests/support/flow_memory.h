/*
 * Follows a trace through one piece of code in memory, with no recording around it.
 */
#pragma once

#include "decoder/etm/metadata.h"
#include "decoder/flow/flow.h"
#include "tests/support/random.h"

struct flow_memory {
	/* Set these, and leave the rest zero. */
	const uint8_t *code;
	size_t size;
	uint64_t start;
	bool keeps_order; /* which also sets `order`, and checks the stream against the counts */
	bool shares_code; /* as for a mapping of a file, at another address than its offset */
	const struct etm_unit *etm_unit; /* for CoreSight; NULL for Intel PT */
	/*
	 * Or NULL. It cuts the trace into chunks and parts, and lets the code expire now and then.
	 */
	struct random *random;

	uint64_t *counts;   /* by offset */
	uint64_t order;	    /* a hash of the ordered stream: its instructions, events and times */
	uint64_t edges;	    /* the sum of a hash of each edge that was counted */
	uint64_t of_thread; /* instructions */
	uint64_t followed;
	uint64_t skipped;
	uint64_t stops[STOP_REASON_COUNT];
	struct tally tally;

	struct code_origin origin;
	struct flow_sink sink;
};

void flow_memory_follow(struct flow_memory *memory, const uint8_t *trace, size_t size);
void flow_memory_deinit(struct flow_memory *memory);
bool flow_memory_equals(const struct flow_memory *a, const struct flow_memory *b);
