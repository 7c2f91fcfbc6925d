#include "report/rules/redacted.h"

#include "reader/base/private.h"
#include "reader/base/text.h"
#include "report/facts/shrunk.h"
#include "report/rules/rule.h"

struct stand_in_search {
	const char *own_path;
	bool found;
};

static const char *note_span(void *context, enum private_kind kind, const char *text)
{
	struct stand_in_search *search = context;

	/* An event's terms survive redaction, but a filter's file and a replaced word do not. */
	if (kind == PRIVATE_TERMS)
		search->found |= strchr(text, '@') || strstr(text, "name");
	else if (kind != PRIVATE_VERSION)
		search->found |= !string_equals(text, search->own_path);
	return text;
}

static bool has_stand_in(struct findings *findings, const struct facts *facts, const char *sentence)
{
	struct stand_in_search search = { facts->path, false };

	private_render(&findings->arena, sentence ?: "", note_span, &search);
	return search.found;
}

/* Returns whether any was dropped. */
static bool drop_commands(struct findings *findings, const struct facts *facts,
			  struct finding *finding)
{
	size_t count = finding->commands.count;

	finding->commands.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!has_stand_in(findings, facts, finding->commands.items[i]))
			finding->commands.items[finding->commands.count++] =
				finding->commands.items[i];
	return finding->commands.count < count;
}

/* Drops a last sentence that introduces the commands, and leaves a space after the others. */
static const char *without_lead_in(struct findings *findings, const char *advice)
{
	size_t length = strlen(advice);

	if (!length || advice[length - 1] != ':')
		return arena_format(&findings->arena, "%s ", advice);
	while (length && !(length >= 2 && string_starts_with(advice + length - 2, ". ")))
		length--;
	return arena_copy(&findings->arena, advice, length);
}

void withdraw_advice_on_stand_ins(struct findings *findings, const struct facts *facts)
{
	static const char *const ask_original =
		"The names in this file were replaced by --redact. For advice that needs the real "
		"names, run this command on the original recording.";

	if (!facts->recording || !is_redacted(facts->recording))
		return;
	vector_for_each(each, &findings->list) {
		struct finding *finding = *each;
		bool lost_command = drop_commands(findings, facts, finding);

		/* A rule about code would send the user to look for a file that does not exist. */
		if (finding->rule->check_code && !finding->rule->check)
			finding->advice = ask_original;
		else if (has_stand_in(findings, facts, finding->advice))
			finding_advice(finding, "%s %s", finding->rule->fix, ask_original);
		else if (lost_command)
			finding_advice(finding, "%s%s", without_lead_in(findings, finding->advice),
				       ask_original);
	}
}
