/*
 * The one loop over a recording's records. Each command says what it needs, and gets facts.
 */
#pragma once

#include "report/facts/facts.h"

/* These go with the NEED_ bits of sideband.h. What was not asked for is unknown, not absent. */
enum {
	NEED_TRACE = NEED_SIDEBAND + 1,
	NEED_BPF = NEED_TRACE << 1,
	NEED_FOR_RULES = NEED_TASKS | NEED_MAPPINGS | NEED_TRACE | NEED_BPF,
};

struct read_plan {
	unsigned int needs;
	struct trace_options trace;

	/*
	 * Read only the sideband, and the BPF programs if needed. The caller rewinds and reads
	 * again. The sideband is kept, but `bpf` is good only until the rewind.
	 */
	bool sideband_pass;

	/*
	 * Optional. Sees each record, even if malformed, after the sideband and before the trace.
	 */
	void (*observe)(void *context, const struct record *record);
	/* Optional. True ends the reading, and leaves the trace unfinished. */
	bool (*stop)(void *context);
	void *context;
	bool prints; /* `observe` prints, so no progress bar may be drawn */
};

/* Set `path`, `recording` and `options` first. Fails only if `options.maps` cannot be read. */
bool facts_read(struct facts *facts, const struct read_plan *plan, struct error *error);

/* This is also safe for facts that were never read. */
void facts_deinit(struct facts *facts);
