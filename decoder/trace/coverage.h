/*
 * Coverage: which of the bytes in one buffer's AUX records are also in its AUXTRACE records.
 *
 * Adjoining ranges are merged, so a buffer with no loss needs only one range of each kind. If there
 * are too many ranges to keep, bytes in doubt count as saved. All zeros is empty.
 */
#pragma once

#include "decoder/trace/buffer.h"
#include "reader/base/vector.h"

struct position_range {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* of the first AUX record that covers it */
	uint64_t time;
};

struct coverage {
	VECTOR(struct position_range) written;
	VECTOR(struct position_range) saved;
};

void coverage_deinit(struct coverage *coverage);
void coverage_add_aux(struct coverage *coverage, const struct aux_event *aux_event);
void coverage_add_auxtrace(struct coverage *coverage, uint64_t position, uint64_t size);

/* Counts each stretch that is missing, from the position `from` on, as one loss. */
struct loss coverage_unsaved(struct coverage *coverage, uint64_t from);
