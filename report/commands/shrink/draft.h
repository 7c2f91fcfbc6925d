/*
 * A draft: one attempt at the shrunk file, from the records and excerpts of one reading.
 */
#pragma once

#include "reader/writer.h"
#include "report/commands/shrink/excerpts.h"
#include "report/commands/shrink/redaction.h"
#include "report/commands/shrink/selection.h"

struct draft {
	const struct subset *subset;
	const struct selection *selection;
	struct excerpts *excerpts;
	const struct facts *reading; /* the second reading, which has reached the end */
	struct redaction *redaction; /* or NULL */

	bool is_followed; /* its diagnosis will be checked with --follow */

	struct writer writer;
	struct map ids;	  /* of events: those that the file will list */
	struct map paths; /* the hashes of those that its mappings have */
};

/* In this order. */
void draft_add_events(struct draft *draft);
void draft_add_records(struct draft *draft);
void draft_add_features(struct draft *draft);

/* In place of those three, for LAYOUT_RAW. */
void draft_add_bare_buffer(struct draft *draft);

/* For any layout: the features that say that the file is shrunk, and whether it is redacted. */
void draft_add_marks(struct draft *draft);

typedef VECTOR(struct stream_bytes) stream_parts;

/* The excerpts that a buffer carries. Those of a bare one have no buffer. The caller frees it. */
stream_parts draft_parts(struct draft *draft, const struct buffer *buffer);

/* Appends them as the hardware would have written them for `aux`, which may be NULL. */
void draft_pack_parts(const struct draft *draft, const struct aux_record *aux,
		      const stream_parts *parts, struct packer *payload);

/* Adds a record of a type that record_pack() knows. */
void draft_add_packed(struct draft *draft, const struct record *record);

static inline void draft_deinit(struct draft *draft)
{
	writer_deinit(&draft->writer);
	map_deinit(&draft->ids);
	map_deinit(&draft->paths);
}
