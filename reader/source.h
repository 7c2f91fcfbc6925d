/*
 * The byte source: a window that slides over a file or a pipe.
 *
 * It reads and never maps, so a file that shrinks under us merely ends early. A pipe can only
 * move forward.
 */
#pragma once

#include "reader/error.h"
#include "reader/span.h"

#define SOURCE_WINDOW (256 * KIB)

struct source {
	int fd;
	bool seekable;
	uint64_t base;	 /* where the recording starts in a seekable `fd` */
	uint64_t offset; /* of the next byte */
	uint64_t first;	 /* of the earliest byte that a seekable `fd` holds */
	int read_errno;	 /* the error that ended the input early, or 0 */

	uint8_t *window;
	size_t start;
	size_t end;
	size_t readahead;
	struct meter *meter; /* or NULL */
};

/* `path` is relative to `directory`, as in openat(). "-" is standard input. */
bool source_open(struct source *source, int directory, const char *path, struct error *error);

/* Reads a copy of the bytes, as a file in which they stand at `offset`. */
bool source_open_bytes_at(struct source *source, const void *bytes, size_t size, uint64_t offset,
			  struct error *error);

static inline bool source_open_bytes(struct source *source, const void *bytes, size_t size,
				     struct error *error)
{
	return source_open_bytes_at(source, bytes, size, 0, error);
}

void source_deinit(struct source *source);

size_t source_fill(struct source *source, size_t size);

/* Brings `size` bytes into the window. Returns how many are there: fewer only at the end. */
static inline size_t source_peek(struct source *source, size_t size)
{
	size_t buffered = source->end - source->start;

	return likely(buffered >= size) ? buffered : source_fill(source, size);
}

/* Valid until the next peek or seek. */
static inline const uint8_t *source_bytes(const struct source *source)
{
	return source->window + source->start;
}

static inline void source_consume(struct source *source, size_t size)
{
	source->start += size;
	source->offset += size;
}

/* False if the offset lies past the end or, in a pipe, behind us. */
bool source_seek(struct source *source, uint64_t offset);

/*
 * Reads up to `*size` bytes, and sets it to the number read. Memory is allocated only as bytes
 * arrive, so the size may be untrusted.
 */
uint8_t *source_load(struct source *source, uint64_t *size);

/* The size of a seekable source just now, or 0. */
uint64_t source_size(const struct source *source);

/*
 * Moves the next `size` bytes of a pipe to an unnamed temporary file, for what has to be read out
 * of order. The caller closes the span's fd. Returns false and sets errno if there is no room.
 */
bool source_spool(struct source *source, uint64_t size, struct span *span);

/*
 * Spools all the rest of a pipe, so that the source can seek in that rest. The window and the
 * number of `fd` stay as they are. Returns false and sets `read_errno` if there is no room.
 */
bool source_spool_rest(struct source *source);

/* The same, for all of a pipe from its start. At most one window may have been read. */
bool source_make_seekable(struct source *source, struct error *error);

/*
 * Creates a file with no name and returns its descriptor. The file is in TMPDIR, or in memory if
 * that fails.
 */
int create_temporary_file(void);
