#include "report/rules/compare_parts.h"
#include "report/rules/wording.h"

static bool is_known(const struct count_pair *pair)
{
	return pair->knows_a && pair->knows_b;
}

/*
 * Code that one run could not follow leads, since it can hide other functions. Then come the
 * program's own functions before its libraries', and those that only one run entered.
 */
static int by_interest(const void *left, const void *right)
{
	const struct function_pair *a = left, *b = right;
	const struct count_pair *x = &a->entries, *y = &b->entries;

	return compare_u64(y->differs, x->differs) ?: compare_u64(is_known(x), is_known(y))
		?: compare_u64(!strstr(b->dso, ".so"), !strstr(a->dso, ".so"))
		?: compare_u64(!y->a || !y->b, !x->a || !x->b)
		?: compare_u64(max_u64(y->a, y->b), max_u64(x->a, x->b))
		?: strcmp(x->name, y->name) ?: strcmp(a->dso, b->dso);
}

static void add_function_reason(struct comparison *comparison, const struct run *a,
				const struct run *b, size_t others)
{
	struct findings *findings = &comparison->findings;
	const struct function_pair *lead = comparison->functions.items;
	const struct count_pair *pair = &lead->entries;
	const struct run *fewer = !pair->knows_a || (pair->knows_b && pair->a < pair->b) ? a : b;
	const struct run *more = fewer == a ? b : a;
	const char *name = quote_name(findings, pair->name);
	const char *rest = arena_format(
		&findings->arena, "%s%s%s",
		fewer->following.stops.count ? ", as far as the trace could be followed" : "",
		others ? "; other functions that differ: " : "",
		others ? number(findings, others) : "");

	if (!is_known(pair))
		add_reason(comparison, "%s could not be followed in %s, where %s entered %s",
			   fewer->name, quote_path(findings, lead->dso), more->name, name);
	else if (!pair->a || !pair->b)
		add_reason(comparison, "Only %s enters %s%s", more->name, name, rest);
	else
		add_reason(comparison, "A enters %s %s, and B %s%s", name,
			   counted(findings, pair->a, "time"), counted(findings, pair->b, "time"),
			   rest);
}

/* What one run entered and the other could not follow is not known to be the same. */
void compare_functions(struct comparison *comparison, const struct run *a, const struct run *b,
		       const struct policy *policy)
{
	size_t differing = 0;

	comparison->half_named = functions_pair_up(&comparison->functions, a, b);
	vector_for_each(function, &comparison->functions) {
		struct count_pair *pair = &function->entries;

		pair->differs =
			!is_known(pair) || !pair->a || !pair->b || exceeds_tolerance(pair, policy);
		differing += pair->differs;
	}
	vector_sort(&comparison->functions, by_interest);
	if (differing)
		add_function_reason(comparison, a, b, differing - 1);
}

/* Whether that run could not be followed in code that the other entered. */
bool misses_functions(const struct comparison *comparison, bool is_a)
{
	vector_for_each(function, &comparison->functions)
		if (!(is_a ? function->entries.knows_a : function->entries.knows_b))
			return true;
	return false;
}

const char *compare_functions_headline(struct comparison *comparison, const struct run *a,
				       const struct run *b, const struct policy *policy)
{
	struct arena *arena = &comparison->findings.arena;

	if (comparison->half_named)
		return arena_format(arena,
				    "SAME, as far as can be told. %s is stripped in one run only, "
				    "so not all of its functions were compared.",
				    quote_path(&comparison->findings, comparison->half_named));
	return arena_format(arena,
			    "SAME. Both runs entered the same %s, and the counts of entries and "
			    "%s%s.",
			    counted(&comparison->findings, comparison->functions.count, "function"),
			    describe_agreement(comparison, a, b, policy),
			    a->following.stops.count || b->following.stops.count
				    ? ", but not all of the trace could be followed"
				    : "");
}
