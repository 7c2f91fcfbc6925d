/*
 * Whether a count of a followed trace is exact, or only a lower bound.
 *
 * --expect, diff, lcov and the text all use this answer. A count is exact if nothing hid any part
 * of the run, and the counted code was traced.
 */
#pragma once

#include "report/facts/range.h"
#include "report/sideband/dso.h"

struct profile;

/* Why any code at all may have run more often than it was seen to. */
struct lower_bound {
	const char *why; /* a marked clause, or NULL if nothing was hidden */
	/* Only holes and decode errors hid code, not the options of the recording. */
	bool only_losses;
};

/* Once the profile has its stops and its uses. */
struct lower_bound find_lower_bound(struct profile *profile);

/* A clause if the privilege levels or the address filters leave out any of this code, or NULL. */
const char *why_untraced(const struct profile *profile, const struct dso *dso,
			 struct range offsets);

/* Whether any of it was seen to run, or is not traced. */
bool code_may_have_run(const struct profile *profile, const struct dso *dso, struct range offsets);
