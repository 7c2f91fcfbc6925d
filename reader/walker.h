/*
 * The walker: cuts one data section into records, and knows nothing of their fields.
 *
 * A record's size is the only way to the next one, so a bad size ends the walk. Inside the zstd
 * stream it ends only that stream.
 */
#pragma once

#include "reader/inflater.h"
#include "reader/record.h"
#include "reader/source.h"

#define UNTIL_END_OF_FILE UINT64_MAX

struct walker {
	struct source *source;
	struct damage *damage;
	bool big_endian;
	uint64_t end;	 /* of the section, or UNTIL_END_OF_FILE */
	bool unfinished; /* an end in mid-record is then no news */

	bool ended;
	uint64_t payload_left;
	struct inflater *inflater;
	bool inflating_failed;
	uint64_t compressed_offset;
};

void walker_deinit(struct walker *walker);

/* Fills in the record up to its body, after skipping what is left of the last payload. */
bool walker_next(struct walker *walker, struct record *record);

/* For whoever parses the record to call, where it has a payload or holds compressed bytes. */
bool walker_expect_payload(struct walker *walker, struct record *record);
void walker_inflate(struct walker *walker, const struct record *record, struct cursor bytes);

/* The next piece of the payload. A piece in memory is lent until the next call. */
bool walker_next_payload(struct walker *walker, struct span *span);
