/*
 * A timeline: what a stream held over time, in a fixed amount of memory. All zeros is empty.
 *
 * Cells are a power of two of nanoseconds wide, and start at multiples of that width. The width
 * doubles whenever a time does not fit, so a cell's flags say what happened somewhere within it.
 */
#pragma once

#include "reader/base/compiler.h"

#define TIMELINE_CELLS 256

enum timeline_flag {
	TIMELINE_TRACED = 1, /* flow or data packets, or bytes that we cannot decode */
	TIMELINE_TIMING = 2, /* trace, but no such packet */
	TIMELINE_LOST = 4,
};

struct timeline {
	uint64_t start; /* the earliest time marked, or 0 if there is none */
	uint64_t end;	/* the latest */
	unsigned int shift;
	uint8_t cells[TIMELINE_CELLS]; /* the first holds `start` */
};

/* Both ends are included, and 0 < start <= end. */
void timeline_mark(struct timeline *timeline, uint64_t start, uint64_t end, unsigned int flags);

/* The flags of all cells that meet these times, both included. */
unsigned int timeline_flags(const struct timeline *timeline, uint64_t start, uint64_t end);

static inline bool timeline_share_a_cell(const struct timeline *timeline, uint64_t a, uint64_t b)
{
	return a >> timeline->shift == b >> timeline->shift;
}
