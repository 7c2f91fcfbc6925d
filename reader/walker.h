/*
 * Splits one data section into records, without parsing their fields.
 *
 * A record's size is the only way to the next one, so a bad size ends the walk. Inside the zstd
 * stream it ends only that stream.
 */
#pragma once

#include "reader/record.h"
#include "reader/source.h"

#define UNTIL_END_OF_FILE UINT64_MAX

struct walker {
	struct source *source;
	struct damage *damage;
	bool big_endian;
	uint64_t end;	 /* of the section, or UNTIL_END_OF_FILE */
	bool unfinished; /* perf did not finish the file, so it may end inside a record */

	bool ended;
	uint64_t payload_left;
	struct decompressor *decompressor;
	bool decompressing_failed;
	uint64_t compressed_offset;
};

void walker_deinit(struct walker *walker);

/* Fills in the record up to its body, after skipping what is left of the last payload. */
bool walker_next(struct walker *walker, struct record *record);

/* The record's parser calls these where it has a payload or holds compressed bytes. */
bool walker_expect_payload(struct walker *walker, struct record *record);
void walker_decompress(struct walker *walker, const struct record *record, struct cursor bytes);

/* Returns the next piece of the payload. A piece in memory is valid until the next call. */
bool walker_next_payload(struct walker *walker, struct span *span);

/* Leaves the compressed record that was just read out of the limit on their number. */
void walker_discount_record(struct walker *walker);
