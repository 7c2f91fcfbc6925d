/*
 * What `diff --follow` adds to its tree from the order in which things ran.
 */
#pragma once

#include "reader/base/value.h"
#include "report/analysis/divergence.h"
#include "report/analysis/tree_comparison.h"

/* Adds `divergence` and `divergence_notes`. */
void divergence_describe(const struct divergence *divergence, struct value *diff);

/* Adds `flame_graph`, which only a page shows. */
void tree_comparison_describe(const struct tree_comparison *comparison, struct value *diff);
