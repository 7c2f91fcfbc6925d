/*
 * A run of a file's bytes that may not have been read yet.
 *
 * Trace payloads are passed around as spans, so that the thread that decodes a large one is also
 * the one that reads it, straight into its own cache.
 */
#pragma once

#include <stdatomic.h>

#include "reader/base/compiler.h"

/* Counts the bytes that any thread reads from a recording, for the progress display. */
struct meter {
	_Atomic uint64_t bytes;
};

static inline void meter_add(struct meter *meter, uint64_t bytes)
{
	if (meter)
		atomic_fetch_add_explicit(&meter->bytes, bytes, memory_order_relaxed);
}

struct span {
	uint64_t size;
	uint64_t offset;      /* in the recording, as shown to people */
	const uint8_t *bytes; /* borrowed; if NULL, the bytes are in `fd` at `position` */
	int fd;
	uint64_t position;
	struct meter *meter; /* or NULL */
};

static inline struct span span_of(const uint8_t *bytes, size_t size, uint64_t offset)
{
	return (struct span){ .size = size, .offset = offset, .bytes = bytes };
}

/* Splits off the first `size` bytes, or all if there are fewer. */
struct span span_take(struct span *span, uint64_t size);

/*
 * Copies bytes, starting `at` bytes into the span. Returns fewer only at its end, or if the file
 * has shrunk.
 */
size_t span_read(const struct span *span, uint64_t at, void *to, size_t size);
