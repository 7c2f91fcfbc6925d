/*
 * Declarations that are shared only by the files that compare two runs.
 */
#pragma once

#include "report/rules/compare.h"

#define add_reason(comparison, ...) \
	(*vector_push(&(comparison)->reasons) = \
		 arena_format(&(comparison)->findings.arena, __VA_ARGS__))

bool policy_allows(const struct policy *policy, const struct finding *finding);
bool exceeds_tolerance(const struct count_pair *pair, const struct policy *policy);

/* Which counts were judged, and by what limits: "branches are within 10%". */
const char *describe_agreement(struct comparison *comparison, const struct run *a,
			       const struct run *b, const struct policy *policy);

/* Fills `comparison->functions`, adds a reason if one of them differs, and sets `undecided`. */
void compare_functions(struct comparison *comparison, const struct run *a, const struct run *b,
		       const struct policy *policy);

/* Whether the run's stops kept functions from being compared. */
bool misses_functions(const struct comparison *comparison, const struct run *run);

/* The headline for two followed runs between which no difference was found. */
const char *compare_functions_headline(struct comparison *comparison, const struct run *a,
				       const struct run *b, const struct policy *policy);
