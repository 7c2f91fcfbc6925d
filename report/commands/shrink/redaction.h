/*
 * What --redact lets into a shrunk recording: the fields that are known to be safe, and stand-ins.
 *
 * Each function takes NULL for no redaction, and then changes nothing.
 */
#pragma once

#include "report/document/stand_ins.h"
#include "report/facts/facts.h"

struct redaction {
	const struct facts *facts;
	struct stand_ins stand_ins;
	VECTOR(const struct mapping *) kernel_mappings;
	struct map build_ids; /* by hash, to their numbers */
};

/* It must not move afterwards. The arena holds the stand-ins. */
void redaction_init(struct redaction *redaction, const struct facts *facts, struct arena *arena);
void redaction_deinit(struct redaction *redaction);

const char *redact_text(struct redaction *redaction, enum private_kind kind, const char *text);

void redact_attr(const struct redaction *redaction, struct attr *attr);

/* Changes the fields that record_pack() writes. The trace in a sample is left to the caller. */
void redact_record(struct redaction *redaction, struct record *record);

/* Fills an empty copy. perf's messages are free text, so they are left out of a redacted one. */
void redact_observations(struct redaction *redaction, const struct observations *original,
			 struct observations *copy);

/* Adds what a redacted file can still show, as phrases. */
void redaction_list_shown(const struct facts *facts, struct value *list);
