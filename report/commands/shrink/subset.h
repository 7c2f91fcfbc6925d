/*
 * The subset: the file offsets, tasks, buffers and streams that stand for a whole recording.
 *
 * They are chosen without knowing any rule: whatever a finding cites, and the first few of each
 * kind. `quota` scales every "few", here and in the rest of this folder.
 */
#pragma once

#include "report/rules/run.h"

struct subset {
	const struct facts *facts;
	uint64_t quota;
	struct map cited; /* file offsets */
	struct map tasks; /* thread IDs: of what is cited or filtered, and of its ancestors */
	struct map typical_tasks; /* the first of each kind, of which less is kept */
	struct map buffers;	  /* addresses of the facts' buffers */
	VECTOR(const struct stream *) streams;
};

/* Uses nothing of `facts->recording`, which may have been rewound since. */
void subset_init(struct subset *subset, const struct facts *facts, const struct run *run,
		 uint64_t quota);
void subset_deinit(struct subset *subset);

/*
 * Whether a stop is caused by a file's code. Other stops show up in the findings about the trace.
 */
static inline bool must_keep_stop(const struct run_stop *stop)
{
	return stop->dso && (stop->reason == STOP_MISMATCH || stop->reason == STOP_NO_CODE);
}

bool is_filtered_file(const struct subset *subset, struct slice path);

/* The buffer whose records are to carry this stream's bytes, or NULL if there is none. */
const struct buffer *buffer_of_stream(const struct trace *trace, const struct stream *stream);

/* Counts one more of a kind. True while there have been at most `limit`. */
static inline bool among_first(struct map *counts, uint64_t kind, uint64_t limit)
{
	uintptr_t count = (uintptr_t)map_get(counts, kind);

	if (count < limit)
		map_set(counts, kind, (void *)(count + 1)); /* NOLINT(performance-no-int-to-ptr) */
	return count < limit;
}

/* Makes a kind from a list of numbers. */
#define KIND(...) \
	hash_bytes(0, (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ }))
