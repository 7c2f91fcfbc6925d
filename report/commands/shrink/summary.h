/*
 * What `shrink` says of its work: what it kept and dropped, and what a redacted file still shows.
 */
#pragma once

#include "report/cli/arguments.h"
#include "report/document/report.h"

/* A recording, read and diagnosed. */
struct diagnosis {
	struct facts facts;
	struct report report;
	struct arena arena;
};

struct value *shrink_summary(const struct arguments *arguments, const struct diagnosis *original,
			     const struct diagnosis *shrunk, struct arena *arena);
