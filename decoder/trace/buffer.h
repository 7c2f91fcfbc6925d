/*
 * An AUX buffer: the ring that the hardware fills, one for each CPU or for each thread.
 *
 * The kernel reports what was written in AUX records, and perf saves it in AUXTRACE records. In
 * both, a position counts all the bytes that were ever written to the buffer. Either record may
 * come first.
 */
#pragma once

#include "decoder/trace/stream.h"
#include "reader/record.h"

/* One kind of loss: how often it happened, and where and when it first did. */
struct loss {
	uint64_t count;
	uint64_t offset; /* of the AUX record */
	uint64_t time;	 /* 0 if unknown */
	uint64_t bytes;	 /* known only for `unsaved` */
};

struct buffer {
	/*
	 * Only one of `cpu` and `tid` is set. Neither is set in the buffer that collects the AUX
	 * records with no known owner.
	 */
	int32_t cpu;
	int32_t tid;

	uint64_t aux_records;
	uint64_t written; /* bytes, by AUX records */
	uint64_t saved;	  /* bytes, by AUXTRACE records: padding and overlap too */

	struct loss truncated;
	struct loss partial;
	struct loss collision;
	struct loss unsaved; /* in an AUX record, but in no AUXTRACE record; set at the finish */
	/* How many of `truncated` had size 0 and came before any AUX record with bytes. */
	uint64_t truncated_before_data;
	/* Its first record starts at a position above 0, as in a later file of --switch-output. */
	bool began_earlier;

	void *state; /* the assembler's, which also frees it */
};

/* An AUX record, with what the records around it add. */
struct aux_event {
	uint64_t position; /* with AUX_OVERWRITE, of the end of the bytes */
	uint64_t size;
	uint64_t flags;
	uint64_t offset; /* of the record */
	struct mark mark;
};
