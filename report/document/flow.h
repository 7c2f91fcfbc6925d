/*
 * A profile as a tree: the result of `flow`, and the `flow` of a report.
 */
#pragma once

#include "reader/base/value.h"
#include "report/analysis/binary_summary.h"
#include "report/rules/finding.h"

/* Of `findings`, it takes those about the code, and every warning and error. */
void flow_describe(const struct profile *profile, const struct findings *findings, uint64_t top,
		   struct value *object);

/* Adds a summary of each binary that ran. */
void binaries_describe(const struct profile *profile, struct value *list);
