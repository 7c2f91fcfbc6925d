/*
 * A saved `report --json`, read back after whatever an editor, a shell or git has done to it.
 */
#pragma once

#include "reader/source.h"
#include "report/document/report.h"

#define MAX_BASELINE_BYTES (256 * MIB)
#define BASELINE_PREFIX_BYTES KIB

/*
 * The first says whether a file's first bytes are JSON. The second also accepts other text, which
 * cannot be a recording.
 */
bool baseline_is_json(const uint8_t *bytes, size_t size);
bool baseline_recognise(const uint8_t *bytes, size_t size);

/* Fails unless it is one report whose schema and shape we know. */
bool baseline_parse(struct report *report, struct arena *arena, const uint8_t *bytes, size_t size,
		    struct error *error);

/* The same for all the rest of a source. */
bool baseline_read(struct report *report, struct arena *arena, struct source *source,
		   struct error *error);

/* Prepares a saved report to be judged and shown like a fresh one. */
void baseline_prepare_to_show(struct report *report);
