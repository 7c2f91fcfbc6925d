/*
 * The result of `calls` as a tree. Its two long lists, `stacks` and `ordered`, are not part of it:
 * they are written straight from the call tree and the list of calls.
 */
#pragma once

#include "reader/base/value.h"
#include "report/analysis/call_list.h"
#include "report/document/function_names.h"

struct findings;
struct profile;

/* What the trace can tell of time. */
struct call_timing {
	bool has_clock;
	bool has_switches; /* the recording says when threads were switched out */
};

/* The totals, the findings and the notes. Redact the tree next, and only then add to it. */
void calls_describe(const struct call_tree *tree, const struct shadow_stacks *stacks,
		    struct call_timing timing, const struct profile *profile,
		    const struct findings *findings, struct value *object);

/* A row for each node, with its `depth`, in the order in which a tree is drawn. */
void call_nodes_describe(const struct call_tree *tree, struct call_timing timing,
			 struct function_names *names, struct value *list);

/* Adds `slowest` and `spread`. Each stack has at most `depth` frames, the innermost; 0 is all. */
void slowest_calls_describe(const struct slowest_calls *calls, struct call_timing timing,
			    uint32_t depth, struct function_names *names, struct value *object);
