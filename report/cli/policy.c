#include "report/cli/policy.h"

#include "reader/base/text.h"
#include "report/cli/suggest.h"
#include "report/rules/rule.h"

bool is_finding_id(const struct arguments *arguments, const char *id)
{
	struct suggestion suggestion = { .typed = id };

	if (rule_find(id))
		return true;
	for (size_t n = 0; rule_nth(n); n++)
		suggestion_offer(&suggestion, rule_nth(n)->id);
	usage_error(arguments, "no finding has the id '%s'; did you mean '%s'?", id,
		    suggestion.nearest);
	return false;
}

bool policy_is_valid(const struct arguments *arguments)
{
	const char *id;

	for (size_t n = 0; (id = argument_nth(arguments, "allow", n)); n++)
		if (!is_finding_id(arguments, id))
			return false;
	return true;
}

static bool is_allowed(const struct arguments *arguments, const char *id)
{
	const char *allowed;

	for (size_t n = 0; (allowed = argument_nth(arguments, "allow", n)); n++)
		if (string_equals(allowed, id))
			return true;
	return false;
}

/* "never" ranks above all severities. */
static unsigned int rank(const char *level)
{
	unsigned int severity = SEVERITY_NOTE;

	while (severity <= SEVERITY_ERROR && !string_equals(severity_name(severity), level))
		severity++;
	return severity;
}

bool policy_fails(const struct arguments *arguments, const struct value *finding)
{
	unsigned int threshold = rank(argument(arguments, "fail-on") ?: "error");

	return threshold <= SEVERITY_ERROR && rank(value_text(finding, "severity")) >= threshold &&
	       !is_allowed(arguments, value_text(finding, "id"));
}
