/*
 * Whether a run passes, and whether two runs are the same.
 *
 * A is the baseline: a change is measured against its counts.
 */
#pragma once

#include "report/rules/functions.h"

#define DEFAULT_TOLERANCE 10

struct policy {
	enum severity fail_on; /* the least severity that fails */
	bool never_fails;
	const char **allowed;	 /* ids of findings that neither fail nor differ; NULL-terminated */
	double tolerance;	 /* in percent */
	bool compares_functions; /* then both runs must have been followed */
};

bool policy_fails(const struct policy *policy, const struct finding *finding);

struct comparison {
	VECTOR(struct count_pair) packets;
	struct count_pair branches;
	struct count_pair flow_packets; /* judged only where a run has no count of branches */
	struct count_pair samples;
	function_pairs functions;     /* those that differ come first */
	const char *undecided;	      /* why the runs cannot be shown to be the same, or NULL */
	VECTOR(const char *) reasons; /* the runs are different if there is one */
	/* The first stage at which the chains differ, or STAGE_NONE. */
	enum stage_id parting;
	const char *headline;
	struct findings findings; /* those that explain the difference; owns the sentences */
};

/* The result points into the runs. */
void comparison_init(struct comparison *comparison, const struct run *a, const struct run *b,
		     const struct policy *policy);
void comparison_deinit(struct comparison *comparison);
