/*
 * ptinspect explain: the long text of a finding, or the list of all. A finding is picked by its id,
 * or by the words of a message that perf prints for that problem.
 */
#include <ctype.h>
#include <fnmatch.h>

#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/cli/output.h"
#include "report/cli/policy.h"
#include "report/document/report.h"
#include "report/rules/engine.h"
#include "report/view/findings_manual.h"
#include "report/view/page.h"

static const struct option_spec options[] = {
	OPTION_OUTPUT,
	OPTION_FORMAT("text|json|man"),
	{ 0 },
};

static void describe(const struct rule_group *group, const struct rule *rule, struct value *object)
{
	value_add_text(object, KEY(id), rule->id);
	value_add_text(object, KEY(section), group->title);
	value_add_text(object, KEY(severity), severity_name(rule->severity));
	value_add_text(object, KEY(title), rule->title);
	value_add_text(object, KEY(cause), rule->cause);
	value_add_text(object, KEY(recognised), rule->recognised);
	value_add_text(object, KEY(look_alikes), rule->look_alikes);
	value_add_text(object, KEY(fix), rule->fix);

	struct value *messages = value_add_list(object, KEY(perf_messages));

	for (const char *const *message = rule->perf_messages; message && *message; message++)
		value_add_text(messages, NULL, *message);
}

/*
 * The words of a text, each between spaces. Punctuation is dropped, since a shell or a mail program
 * may have changed it, but any of the characters in `kept` stays.
 */
static const char *words_of(const char *text, const char *kept, struct arena *arena)
{
	char *words = arena_alloc(arena, strlen(text) + 3), *end = words;

	*end++ = ' ';
	for (; *text; text++) {
		if (isalnum((unsigned char)*text) || strchr(kept, *text))
			*end++ = (char)tolower((unsigned char)*text);
		else if (isspace((unsigned char)*text) && end[-1] != ' ')
			*end++ = ' ';
	}
	if (end[-1] != ' ')
		*end++ = ' ';
	*end = '\0';
	return words;
}

/* The user may quote a whole message with more around it, or only a few words of one. */
static bool is_quoted(const struct rule *rule, const char *quotation, struct arena *arena)
{
	const char *quoted = words_of(quotation, "", arena);

	for (const char *const *message = rule->perf_messages; message && *message; message++) {
		const char *words = words_of(*message, "*", arena);

		if (fnmatch(arena_format(arena, "*%s*", words), quoted, 0) == 0 ||
		    (quoted[1] && strstr(words, quoted)))
			return true;
	}
	return false;
}

static struct value *describe_rules(struct arena *arena, const char *wanted)
{
	struct value *result = value_create(arena, VALUE_OBJECT);
	const struct rule_group *group;

	value_add_integer(result, KEY(schema), REPORT_SCHEMA);

	struct value *rules = value_add_list(result, KEY(rules));

	for (size_t n = 0; (group = rule_group_nth(n)); n++)
		for (const struct rule *const *rule = group->rules; *rule; rule++)
			if (!wanted || string_equals((*rule)->id, wanted) ||
			    (!rule_find(wanted) && is_quoted(*rule, wanted, arena)))
				describe(group, *rule, value_add_object(rules, NULL));
	return result;
}

static void lay_out_list(struct page *page, const struct value *result)
{
	const char *section = NULL;
	struct table *table = NULL;

	value_for_each(rule, value_at(result, KEY(rules))) {
		if (!table || !string_equals(section, value_text(rule, KEY(section)))) {
			section = value_text(rule, KEY(section));
			table = page_section(page, section, "", "");
		}

		struct value *row = table_row(table);

		value_add_format(row, NULL, "%-24s", value_text(rule, KEY(id)));
		value_add_text(row, NULL, value_text(rule, KEY(title)));
	}
	page_paragraph(page, "To read about one of them, run ptinspect explain ID. You can also "
			     "give an error message from perf in place of the ID.");
}

static void lay_out_rule(struct page *page, const struct value *rule)
{
	const struct value *messages = value_at(rule, KEY(perf_messages));
	enum stage_id stage = rule_find(value_text(rule, KEY(id)))->stage;

	page_headline(page, TONE_PLAIN, "%s (%s): %s", value_text(rule, KEY(id)),
		      value_text(rule, KEY(severity)), value_text(rule, KEY(title)));
	if (stage && stage != STAGE_FILE)
		page_paragraph(
			page,
			"It belongs to the %s stage. As a cause or a candidate it is an error for "
			"an empty trace, and a warning for missing samples.",
			stage_name(stage));
	for (const struct rule_part *part = rule_parts; part->key; part++) {
		page_heading(page, "%s", part->heading);
		page_paragraph(page, "%s", value_text(rule, part->key));
	}
	if (value_first(messages))
		page_heading(page, PERF_MESSAGES_HEADING);
	value_for_each(message, messages)
		page_paragraph(page, "\"%s\"", value_text(message, ""));
}

static void lay_out_rules(struct page *page, const struct value *result)
{
	const struct value *rules = value_at(result, KEY(rules));

	if (value_first(rules)->next)
		page_paragraph(page, "These words match several findings. To see which one a "
				     "recording has, run ptinspect report --follow on it.");
	value_for_each(rule, rules)
		lay_out_rule(page, rule);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(text_deinit) struct text words = { 0 };

	vector_for_each(operand, &arguments->operands) {
		text_separate(&words, " ");
		text_append(&words, *operand);
	}

	const char *wanted = arguments->operands.count ? text_string(&words) : NULL;

	if (wanted && !strpbrk(wanted, SPACES) && !is_finding_id(arguments, wanted))
		return STATUS_TROUBLE;

	struct value *result = describe_rules(&arena, wanted);

	if (!value_first(value_at(result, KEY(rules)))) {
		usage_error(arguments, "no finding matches these words; use ptinspect report to "
				       "check a recording, or ptinspect probe to check an event");
		return STATUS_TROUBLE;
	}
	return output_result(arguments, result, wanted ? lay_out_rules : lay_out_list, STATUS_OK);
}

const struct command explain_command = {
	.name = "explain",
	.operands = "[ID or MESSAGE]",
	.question = "What does this finding, or this message from perf, mean?",
	.max_operands = SIZE_MAX,
	.options = options,
	.run = run,
};
