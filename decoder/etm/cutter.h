/*
 * The cutter: divides one buffer's saved bytes into the pieces that its AUX records delimit.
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
	struct occurrences ragged; /* framed, but not a whole number of frames */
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

/* All zeros, with its route initialised, is a new cutter. */
struct cutter {
	struct route route;
	struct etm_formats formats;
	VECTOR(struct aux_piece) pieces;
	size_t first_piece; /* those before it are done with */
	uint64_t next;	    /* the position after the last byte that was routed */
	uint64_t cut;	    /* the position where the last piece ended */
};

void cutter_deinit(struct cutter *cutter);

void cutter_add_aux(struct cutter *cutter, const struct aux_event *aux_event);

/*
 * Takes from the front of `bytes` all that AUX records have covered or passed over. Of the rest,
 * it takes only enough to have taken `least` bytes.
 */
void cutter_take(struct cutter *cutter, struct saved_bytes *bytes, uint64_t least);

void cutter_finish(struct cutter *cutter);
