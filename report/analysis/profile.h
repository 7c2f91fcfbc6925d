/*
 * A profile: a followed trace with its names, and with the reason for each stop.
 *
 * Every command that follows instructions takes its rows, findings and tests from one of these.
 */
#pragma once

#include "report/analysis/breakdown.h"
#include "report/analysis/flow.h"
#include "report/analysis/visibility.h"
#include "report/symbols/code.h"

struct filter;

/* The symbol is NULL where it is not known. */
struct named_instruction {
	struct dso_offset location;
	uint64_t address;
	const char *symbol;
};

/* The stops that share their reason and DSO. */
struct profile_stop {
	struct flow_stop all;
	struct named_instruction first;
	uint64_t lost_branches;	   /* its share of the profile's lost branches */
	enum code_absence absence; /* why the code was missing at the first stop, if it was */
};

/* A filter whose range is known and mapped, and in which nothing was seen to run. */
struct idle_filter {
	const struct filter *filter;
	struct named_instruction start;
};

/* Set `breakdown`, and leave the rest zero. */
struct profile {
	struct breakdown *breakdown;
	struct flow flow;

	VECTOR(struct profile_stop *) stops; /* the costliest first */
	struct map stops_by_dso;
	uint64_t lost_branches; /* an estimate of the branches in lost or undecoded trace */
	struct lower_bound lower_bound;
	VECTOR(struct idle_filter) idle_filters;
	struct arena arena;
};

/* Once the flow is finished, and the breakdown has been filled with its groups. */
void profile_finish(struct profile *profile);

/* Also destroys the flow's code store. */
void profile_deinit(struct profile *profile);

/* NULL if there was none. */
const struct profile_stop *profile_find_stop(const struct profile *profile, enum stop_reason reason,
					     const struct dso *dso);

/* How often the function that starts there was entered. The resolver must be on its DSO. */
uint64_t profile_entries(const struct profile *profile, struct dso_offset start);

static inline uint64_t profile_branches(const struct profile *profile)
{
	return profile->flow.followed + profile->flow.skipped;
}

/* Of all the trace's branches, the lost ones too; 0 if it has none. */
static inline double profile_share(const struct profile *profile, uint64_t branches)
{
	return (double)branches / (double)(profile_branches(profile) + profile->lost_branches ?: 1);
}
