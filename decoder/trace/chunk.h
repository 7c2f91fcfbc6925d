/*
 * A chunk: some of a stream's bytes, and where in the file each of them is.
 *
 * Bytes that were gathered out of frames lie apart in the file. Their offsets are rarely needed, so
 * a spread lists only where each run of them starts, and the rest is worked out on demand.
 */
#pragma once

#include "reader/base/compiler.h"

/*
 * Counting from the chunk's offset, a run skips the last byte of each group of this size, because
 * that byte belongs to the frame.
 */
#define SPREAD_PERIOD 16

struct spread_run {
	uint16_t index;	   /* of its first byte in the chunk; a run may be empty */
	uint16_t distance; /* of that byte from the chunk's offset */
};

struct spread {
	uint32_t count;
	struct spread_run runs[]; /* in order, from index 0 */
};

struct chunk {
	const uint8_t *bytes;
	size_t size;
	uint64_t offset;	     /* in the file */
	const struct spread *spread; /* NULL if the bytes lie together */
};

static inline size_t spread_size(size_t run_count)
{
	return sizeof(struct spread) + run_count * sizeof(struct spread_run);
}

/* The file offset of bytes[index]. */
static inline uint64_t chunk_offset(const struct chunk *chunk, size_t index)
{
	if (!chunk->spread)
		return chunk->offset + index;

	const struct spread_run *run = chunk->spread->runs;

	for (size_t count = chunk->spread->count; count > 1; count -= count / 2)
		run += run[count / 2].index <= index ? count / 2 : 0;

	size_t steps = index - run->index;

	return chunk->offset + run->distance + steps +
	       (run->distance % SPREAD_PERIOD + steps) / (SPREAD_PERIOD - 1);
}

/* Changes a spread so that it fits a chunk of the same offset without its first `size` bytes. */
static inline void spread_drop(struct spread *spread, size_t size)
{
	uint16_t distance = (uint16_t)chunk_offset(&(struct chunk){ .spread = spread }, size);
	uint32_t kept = 1;

	for (uint32_t i = 1; i < spread->count; i++)
		if (spread->runs[i].index > size)
			spread->runs[kept++] =
				(struct spread_run){ (uint16_t)(spread->runs[i].index - size),
						     spread->runs[i].distance };
	spread->runs[0] = (struct spread_run){ 0, distance };
	spread->count = kept;
}
