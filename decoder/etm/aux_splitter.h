/*
 * The AUX splitter: divides one buffer's saved bytes into the pieces that its AUX records delimit.
 *
 * The tracer is stopped and its sink drained for each AUX record, so each stands alone, and only
 * the record says whether it is raw or in frames. Bytes that no record covers are still
 * decoded, in the format of the piece before.
 */
#pragma once

#include "decoder/etm/router.h"

/* What a buffer's AUX records said. */
struct etm_formats {
	struct occurrences raw; /* these two count only records with bytes */
	struct occurrences framed;
	struct occurrences ragged; /* marked as framed, but not a whole number of frames */
};

/* All or part of an AUXTRACE record's payload. */
struct saved_bytes {
	struct span span;
	uint64_t position;
	uint64_t record_end; /* the position after the payload, padding included */
	bool begins_snapshot;
};

struct aux_piece {
	uint64_t start;
	uint64_t end;
	bool raw;
	struct mark mark;
};

/* All zeros, with its route initialised, is a new splitter. */
struct aux_splitter {
	struct route route;
	struct etm_formats formats;
	VECTOR(struct aux_piece) pieces;
	size_t first_piece; /* those before it have been used up */
	uint64_t next;	    /* the position after the last byte that was routed */
	uint64_t cut;	    /* the position where the last piece ended */
};

void aux_splitter_deinit(struct aux_splitter *splitter);

void aux_splitter_add_aux(struct aux_splitter *splitter, const struct aux_event *aux_event);

/*
 * Routes the bytes at the front of `bytes` whose AUX records have come, or can no longer come. If
 * those are fewer than `least`, it routes more without their records.
 */
void aux_splitter_take(struct aux_splitter *splitter, struct saved_bytes *bytes, uint64_t least);

void aux_splitter_finish(struct aux_splitter *splitter);
