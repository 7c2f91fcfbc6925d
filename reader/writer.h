/*
 * The writer: puts events, records and features together as a perf.data in the file layout.
 *
 * It holds the whole file in memory, so it is for small ones. It makes the features that follow
 * from the rest by itself: EVENT_DESC, the AUXTRACE index, and the smallest TRACING_DATA with which
 * perf opens a file that has tracepoints.
 */
#pragma once

#include "reader/features.h"
#include "reader/packer.h"

struct written_event {
	struct attr attr;
	const char *name; /* borrowed; NULL if it has none */
	VECTOR(uint64_t) ids;
};

/* All zeros is empty. Set `big_endian` before anything is added. */
struct writer {
	bool big_endian;
	bool unfinished; /* as a killed perf leaves it: no data size, and no features */
	struct shrink_mark mark;
	VECTOR(struct written_event) events;
	struct packer data;
	VECTOR(struct section) auxtrace_index; /* from the start of the data */
	struct packer *features[FEATURE_BITS];
};

void writer_deinit(struct writer *writer);

/* The caller adds the IDs. Valid until the next event is added. */
struct written_event *writer_add_event(struct writer *writer, const struct attr *attr,
				       const char *name);

/* False, with nothing added, if the body is too large for a record. */
bool writer_add_record(struct writer *writer, uint32_t type, uint16_t misc, struct cursor body);

/* The bytes that follow the last record, outside its size. */
void writer_add_payload(struct writer *writer, struct cursor payload);

/* Makes the feature present, and returns its section to append to. */
struct packer *writer_feature(struct writer *writer, unsigned int id);

/* Fills an empty packer with the file. Call it once. */
void writer_finish(struct writer *writer, struct packer *file);
