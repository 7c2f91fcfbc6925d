/*
 * A chunk: some of a stream's bytes, and where in the file each of them is.
 *
 * Bytes that were gathered out of frames lie apart in the file. Their offsets are rarely needed, so
 * an offset map lists only where each run of them starts, and the rest is worked out on demand.
 */
#pragma once

#include "reader/base/compiler.h"

/*
 * Counting from the chunk's offset, a run skips the last byte of each group of this size, because
 * that byte belongs to the frame.
 */
#define CHUNK_FRAME_SIZE 16

struct offset_run {
	uint16_t index;	   /* of its first byte in the chunk; a run may be empty */
	uint16_t distance; /* of that byte from the chunk's offset */
};

struct offset_map {
	uint32_t count;
	struct offset_run runs[]; /* in order, from index 0 */
};

struct chunk {
	const uint8_t *bytes;
	size_t size;
	uint64_t offset;		     /* in the file */
	const struct offset_map *offset_map; /* NULL if the bytes lie together */
};

static inline size_t offset_map_size(size_t run_count)
{
	return sizeof(struct offset_map) + run_count * sizeof(struct offset_run);
}

/* The file offset of bytes[index]. */
static inline uint64_t chunk_offset(const struct chunk *chunk, size_t index)
{
	if (!chunk->offset_map)
		return chunk->offset + index;

	const struct offset_run *run = chunk->offset_map->runs;

	for (size_t count = chunk->offset_map->count; count > 1; count -= count / 2)
		run += run[count / 2].index <= index ? count / 2 : 0;

	size_t steps = index - run->index;

	return chunk->offset + run->distance + steps +
	       (run->distance % CHUNK_FRAME_SIZE + steps) / (CHUNK_FRAME_SIZE - 1);
}

/*
 * Changes an offset map so that it fits a chunk of the same offset without its first `size` bytes.
 */
static inline void offset_map_drop(struct offset_map *offset_map, size_t size)
{
	uint16_t distance =
		(uint16_t)chunk_offset(&(struct chunk){ .offset_map = offset_map }, size);
	uint32_t kept = 1;

	for (uint32_t i = 1; i < offset_map->count; i++)
		if (offset_map->runs[i].index > size)
			offset_map->runs[kept++] =
				(struct offset_run){ (uint16_t)(offset_map->runs[i].index - size),
						     offset_map->runs[i].distance };
	offset_map->runs[0] = (struct offset_run){ 0, distance };
	offset_map->count = kept;
}
