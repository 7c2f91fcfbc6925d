#include "report/rules/compare_parts.h"
#include "report/rules/rule.h"
#include "report/rules/wording.h"

/*
 * Sorts the program's own functions before those of its libraries. Within each group, functions
 * that only one run entered come first.
 */
static int by_interest(const void *left, const void *right)
{
	const struct function_pair *a = left, *b = right;
	const struct count_pair *x = &a->entries, *y = &b->entries;

	return compare_u64(y->differs, x->differs) ?: compare_u64(b->is_uncertain, a->is_uncertain)
		?: compare_u64(!strstr(b->dso, ".so"), !strstr(a->dso, ".so"))
		?: compare_u64(!y->a || !y->b, !x->a || !x->b)
		?: compare_u64(max_u64(y->a, y->b), max_u64(x->a, x->b))
		?: strcmp(x->name, y->name) ?: strcmp(a->dso, b->dso);
}

static void add_function_reason(struct comparison *comparison, size_t others)
{
	struct findings *findings = &comparison->findings;
	const struct count_pair *pair = &comparison->functions.items[0].entries;
	const char *name = quote_name(findings, pair->name);
	const char *rest =
		others ? arena_format(&findings->arena, "; other functions that differ: %s",
				      number(findings, others))
		       : "";

	if (!pair->a || !pair->b)
		add_reason(comparison, "Only %s enters %s%s", pair->a ? "A" : "B", name, rest);
	else
		add_reason(comparison, "A enters %s %s, and B %s%s", name,
			   counted(findings, pair->a, "time"), counted(findings, pair->b, "time"),
			   rest);
}

/* A rebuild moves functions, so two filters also match if they were typed in the same way. */
static bool has_filter(const struct run *run, const struct run_filter *wanted)
{
	vector_for_each(filter, &run->filters)
		if ((filter->typed && string_equals(filter->typed, wanted->typed)) ||
		    (filter->is_resolved && wanted->is_resolved &&
		     filter->action == wanted->action &&
		     string_equals(path_basename(filter->path ?: ""),
				   path_basename(wanted->path ?: "")) &&
		     range_overlap(filter->range, wanted->range) == wanted->range.size))
			return true;
	return false;
}

/* Whether its filters may have left out code that the other run traced. */
static bool traces_less(const struct run *run, const struct run *other)
{
	vector_for_each(filter, &other->filters)
		if (run->filters.count && !has_filter(run, filter))
			return true;
	return run->filters.count && !other->filters.count;
}

/* A lower bound shows a difference only if the other count is exact and is below that bound. */
static void judge(struct function_pair *function, const struct run *a, const struct run *b,
		  const struct policy *policy)
{
	struct count_pair *pair = &function->entries;
	bool a_is_exact = !a->following.lower_bound.why && (pair->a || !traces_less(a, b));
	bool b_is_exact = !b->following.lower_bound.why && (pair->b || !traces_less(b, a));

	pair->knows_a &= a_is_exact || pair->a;
	pair->knows_b &= b_is_exact || pair->b;

	bool is_known = pair->knows_a && pair->knows_b;
	bool looks_different = !is_known || !pair->a || !pair->b || exceeds_tolerance(pair, policy);

	pair->differs =
		looks_different && is_known && (pair->a < pair->b ? a_is_exact : b_is_exact);
	function->is_uncertain = looks_different && !pair->differs;
}

/* With --allow, the user accepts what a finding says was lost or could not be followed. */
static bool losses_are_allowed(const struct run *run, const struct policy *policy)
{
	bool any = false;

	vector_for_each(stop, &run->following.stops)
		if (stop->reason != STOP_LOST && !stop->dso)
			return false;
	vector_for_each(finding, &run->findings.list) {
		if (!(*finding)->explains_stops && !(*finding)->rule->loses_data)
			continue;
		if (!policy_allows(policy, *finding))
			return false;
		any = true;
	}
	return any && run->following.lower_bound.only_losses;
}

static const char *why_unseen(struct comparison *comparison, const struct run *run,
			      const struct run *other, const struct policy *policy)
{
	struct findings *findings = &comparison->findings;

	if (run->following.lower_bound.why && !losses_are_allowed(run, policy))
		return arena_format(&findings->arena, "%s may have run more than was seen: %s",
				    run->name, run->following.lower_bound.why);
	if (!traces_less(run, other))
		return NULL;
	vector_for_each(function, &comparison->functions)
		if (!(*run->key == 'a' ? function->entries.knows_a : function->entries.knows_b))
			return arena_format(
				&findings->arena,
				"%s entered %s, which the filters of %s may leave out", other->name,
				quote_name(findings, function->entries.name), run->name);
	return NULL;
}

void compare_functions(struct comparison *comparison, const struct run *a, const struct run *b,
		       const struct policy *policy)
{
	struct findings *findings = &comparison->findings;
	const char *unpaired = functions_pair_up(&comparison->functions, a, b, &findings->arena);
	size_t differing = 0;

	vector_for_each(function, &comparison->functions) {
		judge(function, a, b, policy);
		differing += function->entries.differs;
	}
	vector_sort(&comparison->functions, by_interest);
	if (differing)
		add_function_reason(comparison, differing - 1);
	if (a->verdict == VERDICT_NO_TRACE)
		return;
	comparison->undecided =
		why_unseen(comparison, b, a, policy) ?: why_unseen(comparison, a, b, policy);
	if (unpaired && !comparison->undecided)
		comparison->undecided = arena_format(
			&findings->arena,
			"%s lacks symbols, and is not known to be the same build in both runs, so "
			"its functions were not compared; install its debug files",
			quote_path(findings, unpaired));
}

bool misses_functions(const struct comparison *comparison, const struct run *run)
{
	return comparison->undecided && run->following.stops.count;
}

const char *compare_functions_headline(struct comparison *comparison, const struct run *a,
				       const struct run *b, const struct policy *policy)
{
	struct arena *arena = &comparison->findings.arena;

	return arena_format(arena,
			    "SAME. Both runs entered the same %s, and the counts of entries and "
			    "%s%s.",
			    counted(&comparison->findings, comparison->functions.count, "function"),
			    describe_agreement(comparison, a, b, policy),
			    a->following.stops.count || b->following.stops.count
				    ? ", but not all of the trace could be followed"
				    : "");
}
