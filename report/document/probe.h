/*
 * A probe and its findings as a tree: the JSON of `probe`.
 */
#pragma once

#include "reader/base/value.h"
#include "report/facts/facts.h"
#include "report/rules/compare.h"

/* The tree lives in the findings' arena. `passed` is set to whether no finding fails the policy. */
struct value *probe_describe(const struct facts *facts, struct findings *findings,
			     const struct policy *policy, bool *passed);
