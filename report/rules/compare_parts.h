/*
 * What the files that compare two runs share among themselves.
 */
#pragma once

#include "report/rules/compare.h"

#define add_reason(comparison, ...) \
	(*vector_push(&(comparison)->reasons) = \
		 arena_format(&(comparison)->findings.arena, __VA_ARGS__))

bool exceeds_tolerance(const struct count_pair *pair, const struct policy *policy);

/* Which counts were judged, and by what limits: "branches are within 10%". */
const char *describe_agreement(struct comparison *comparison, const struct run *a,
			       const struct run *b, const struct policy *policy);

/* Fills `comparison->functions`, and adds a reason if one of them differs. */
void compare_functions(struct comparison *comparison, const struct run *a, const struct run *b,
		       const struct policy *policy);

/* Whether that run could not be followed in code that the other entered. */
bool misses_functions(const struct comparison *comparison, bool is_a);

/* The headline for two followed runs between which no difference was found. */
const char *compare_functions_headline(struct comparison *comparison, const struct run *a,
				       const struct run *b, const struct policy *policy);
