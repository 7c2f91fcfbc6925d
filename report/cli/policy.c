#include "report/cli/policy.h"

#include "reader/base/text.h"
#include "report/cli/suggest.h"
#include "report/rules/engine.h"

bool is_finding_id(const struct arguments *arguments, const char *id)
{
	struct suggestion suggestion = { .typed = id };

	if (rule_find(id))
		return true;
	for (size_t n = 0; rule_nth(n); n++)
		suggestion_offer(&suggestion, rule_nth(n)->id);
	return refuse(arguments, "no finding has the id '%s'%s", id,
		      suggestion_near(&suggestion) ? suggestion_hint(&suggestion, "'", "'").chars
						   : "; ptinspect explain lists them");
}

static bool parse_tolerance(const struct arguments *arguments, double *tolerance)
{
	const char *text = argument(arguments, OPT_TOLERANCE);
	char *end;

	if (!text)
		return true;
	*tolerance = strtod(text, &end);
	if (end > text && end == text + strspn(text, " 0123456789.")) {
		end += strspn(end, " ");
		if (!*end || string_equals(end, "%"))
			return true;
	}
	return refuse(arguments, "--tolerance takes a percentage, such as 5 or 2.5%%, and not '%s'",
		      text);
}

bool policy_parse(struct policy *policy, const struct arguments *arguments, struct arena *arena)
{
	const char *level = argument(arguments, OPT_FAIL_ON) ?: "error";

	*policy = (struct policy){
		.never_fails = string_equals(level, "never"),
		.allowed = arena_alloc(arena, (arguments->given.count + 1) * sizeof(const char *)),
		.tolerance = DEFAULT_TOLERANCE,
		.compares_functions = argument(arguments, OPT_FOLLOW),
	};
	while (policy->fail_on < SEVERITY_ERROR &&
	       !string_equals(severity_name(policy->fail_on), level))
		policy->fail_on++;
	for (size_t n = 0; (policy->allowed[n] = argument_nth(arguments, OPT_ALLOW, n)); n++)
		if (!is_finding_id(arguments, policy->allowed[n]))
			return false;
	return parse_tolerance(arguments, &policy->tolerance);
}
