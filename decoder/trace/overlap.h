/*
 * Overlap: where one snapshot of a buffer ends within the next.
 *
 * A snapshot's position is known only modulo the buffer's size, and the hardware may have gone
 * round any number of times. So positions give candidates, which are checked against the bytes.
 */
#pragma once

#include "reader/span.h"

/* The last bytes of a snapshot. All zeros is an empty tail, which is found nowhere. */
struct snapshot_tail {
	uint8_t *bytes; /* its owner frees them */
	size_t size;
};

void snapshot_tail_keep(struct snapshot_tail *tail, struct span snapshot);

/*
 * Returns how many bytes at the start of `next` the previous snapshot already holds, or 0.
 * `suggested` is the number that the positions imply.
 */
uint64_t snapshot_overlap(const struct snapshot_tail *tail, const struct span *next,
			  uint64_t suggested);

/*
 * The same, for when the positions imply no overlap. A program that repeats itself can repeat its
 * trace. So the tail must occur in `next` exactly once, and more bytes must follow it.
 */
uint64_t snapshot_overlap_by_content(const struct snapshot_tail *tail, const struct span *next);
