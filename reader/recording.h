/*
 * A recording: a perf.data file, pipe or directory, read once from start to end.
 *
 * Opening fails only if nothing can be read. From then on, whatever is wrong goes to `damage` and
 * the iterator gives all the records that can still be found, unknown types included. Events,
 * features and damage are complete once it has ended. The records of simpleperf's INIT_MAP feature
 * come last, and are not counted.
 */
#pragma once

#include "reader/features.h"
#include "reader/growth.h"
#include "reader/init_map.h"

enum layout {
	LAYOUT_FILE,
	LAYOUT_PIPE,
	LAYOUT_DIRECTORY,
	LAYOUT_RAW, /* a bare trace buffer: no records, and one payload */
};

struct record_count {
	uint32_t type;
	uint64_t count;
	uint64_t offset; /* of the first */
};

/* What the user says of a bare trace buffer. Any may be NULL; all must outlive the recording. */
struct raw_options {
	const char *kind;
	const char *framing;
	const char *registers;
};

struct recording {
	enum layout layout;
	struct raw_options raw; /* with LAYOUT_RAW */
	struct header header;
	struct events events;
	struct features features;
	struct damage damage;
	struct map counts; /* type -> struct record_count */
	bool has_kcore;
	uint64_t size; /* of all its files, or 0 for a pipe */
	struct meter meter;
	struct growth growth; /* of a file that ends early, once it has been read */

	struct source source;
	struct walker walker;
	bool ended; /* the data has ended, and the features were read */
	struct init_map init_map;

	int directory; /* or -1 */
	VECTOR(char *) parts;
	size_t parts_opened;
	struct source part_source;
	struct record_count *last_count;
	struct arena arena; /* for `counts` and `parts` */
};

struct recording_options {
	struct raw_options raw; /* with no kind, it is a perf.data */
	/* If not NULL, the recording takes this and does not open the path. */
	struct source *source;
	bool seekable; /* copy a pipe to a temporary file first, so that it can be read again */
};

struct recording *recording_open(const char *path, struct recording_options options,
				 struct error *error);
void recording_close(struct recording *recording);

static inline void recording_close_indirect(struct recording **recording)
{
	recording_close(*recording);
}

/* Starts over, as if newly opened. Only for a source that is seekable. */
bool recording_rewind(struct recording *recording, struct error *error);

bool recording_next(struct recording *recording, struct record *record);

/*
 * Returns the next piece of the last record's payload. A piece in memory is valid until the next
 * call.
 */
bool recording_next_payload(struct recording *recording, struct span *span);

/*
 * All of the payload at once, to be read in any order. From a pipe it comes in a temporary file:
 * if `*temporary` is then set, close the span's fd.
 */
bool recording_whole_payload(struct recording *recording, struct span *span, bool *temporary);

/* NULL if there was no such record. */
const struct record_count *recording_find_count(const struct recording *recording, uint32_t type);
uint64_t recording_count(const struct recording *recording, uint32_t type);

const char *layout_name(enum layout layout);
