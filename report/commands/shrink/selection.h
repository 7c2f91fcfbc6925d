/*
 * The selection: copies of the records that are kept, in file order.
 *
 * A record is kept if a finding cites it, if it is among the first of its kind, or if it is among
 * the first of a task of the subset. A cited mapping, an exec or an exit brings along the AUX and
 * SWITCH records just before it, which show whether the tracer stopped for it (see restarts.h).
 * What the writer restates (attrs, features, rounds) is not kept here.
 */
#pragma once

#include "report/commands/shrink/subset.h"

struct kept_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
	const struct buffer *buffer; /* of the trace's own records, and of samples with trace */
	uint64_t lost;		     /* the sum of the counts of the records that it stands for */
};

/* Set `subset`; the rest starts as zeros. */
struct selection {
	const struct subset *subset;
	VECTOR(struct kept_record *) records;

	struct map counts;    /* by kind */
	struct map followed;  /* thread ID -> its last FORK or exec that was kept */
	struct map written;   /* the buffers of which an AUX record with bytes has come */
	struct map last_loss; /* kind -> the last such LOST or LOST_SAMPLES record that was kept */
	struct map lead_ins;  /* ring buffer -> the latest records in it, if they were not kept */
	struct arena arena;
};

void selection_deinit(struct selection *selection);

void selection_offer(struct selection *selection, const struct record *record);

/* The record as the reader gave it, with the sum of losses. The events must be whole. */
struct record kept_record_parse(const struct kept_record *kept, const struct events *events);
