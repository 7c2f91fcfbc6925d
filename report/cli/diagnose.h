/*
 * From a recording to its report, for the commands that show or compare one.
 */
#pragma once

#include "report/cli/arguments.h"
#include "report/cli/follow.h"
#include "report/document/report.h"

/*
 * `path` is a recording or a saved report.
 * Honours --raw, -j, --follow, --sysroot and the like, and for a run with a key, --sysroot-KEY.
 * Complains and fails if nothing can be read.
 */
bool diagnose_to_show(struct report *report, const struct arguments *arguments, const char *path,
		      struct arena *arena);

/* What a report was made from. All zeros is empty, and it stays empty for a saved report. */
struct diagnosis {
	struct recording *recording;
	struct facts facts;
	struct breakdown breakdown;
	struct following following;
};

void diagnosis_deinit(struct diagnosis *diagnosis);

/*
 * The same for `diff`, which treats any text file as a baseline, even a broken one. The diagnosis
 * is kept.
 */
bool diagnose_or_load(struct report *report, struct diagnosis *diagnosis,
		      const struct arguments *arguments, const char *path, struct arena *arena);

/* Complains and returns false if --follow was given, but the report has no results of following. */
bool was_followed_if_asked(const struct report *report, const struct arguments *arguments,
			   const char *path);
