#include "report/view/finding_text.h"

#include <inttypes.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"

const char *format_evidence(struct arena *arena, const struct value *finding,
			    const struct value *evidence)
{
	const char *text = value_text(evidence, KEY(text)) ?: "";

	if (!value_has(evidence, KEY(offset)) || value_number(finding, KEY(cause)))
		return text;
	return arena_format(arena, "%s [at 0x%" PRIx64 "]", text,
			    value_number(evidence, KEY(offset)));
}

const char *format_finding_label(struct arena *arena, const struct value *finding)
{
	const char *certainty = value_text(finding, KEY(certainty)) ?: "proven";
	const char *severity = value_text(finding, KEY(severity)) ?: "note";

	if (value_number(finding, KEY(cause)))
		return arena_format(arena, "%s cause", certainty);
	if (value_number(finding, KEY(candidate)))
		return "candidate";
	if (string_equals(certainty, "proven"))
		return severity;
	return arena_format(arena, "%s (%s)", severity, certainty);
}

const char *format_run(const struct value *finding)
{
	const char *run = value_text(finding, KEY(run));

	if (!run)
		return "";
	return string_equals(run, "a") ? " in A" : " in B";
}

const char *format_actual(struct arena *arena, const struct value *expectation)
{
	const struct value *actual = value_at(expectation, KEY(actual));

	if (value_text(expectation, KEY(undecided)))
		return arena_format(arena, "cannot be decided: %s",
				    value_text(expectation, KEY(undecided)));
	if (value_is_null(actual))
		return "the recording cannot tell";
	return arena_format(arena, "it is %s", format_value(arena, actual));
}
