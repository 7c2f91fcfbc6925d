/*
 * ptinspect explain: the long text of a finding, or the list of all.
 */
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
	value_add_text(object, "id", rule->id);
	value_add_text(object, "section", group->title);
	value_add_text(object, "severity", severity_name(rule->severity));
	value_add_text(object, "title", rule->title);
	value_add_text(object, "cause", rule->cause);
	value_add_text(object, "recognised", rule->recognised);
	value_add_text(object, "look_alikes", rule->look_alikes);
	value_add_text(object, "fix", rule->fix);
}

static struct value *describe_rules(struct arena *arena, const char *only_id)
{
	struct value *result = value_create(arena, VALUE_OBJECT);
	const struct rule_group *group;

	value_add_integer(result, "schema", REPORT_SCHEMA);

	struct value *rules = value_add_list(result, "rules");

	for (size_t n = 0; (group = rule_group_nth(n)); n++)
		for (const struct rule *const *rule = group->rules; *rule; rule++)
			if (!only_id || string_equals((*rule)->id, only_id))
				describe(group, *rule, value_add_object(rules, NULL));
	return result;
}

static void lay_out_list(struct page *page, const struct value *result)
{
	const char *section = NULL;
	struct table *table = NULL;

	value_for_each(rule, value_at(result, "rules")) {
		if (!table || !string_equals(section, value_text(rule, "section"))) {
			section = value_text(rule, "section");
			table = page_section(page, section, "", "");
		}

		struct value *row = table_row(table);

		value_add_format(row, NULL, "%-24s", value_text(rule, "id"));
		value_add_text(row, NULL, value_text(rule, "title"));
	}
	page_paragraph(page, "For the whole text of one: ptinspect explain ID");
}

static void lay_out_rule(struct page *page, const struct value *result)
{
	const struct value *rule = value_first(value_at(result, "rules"));

	page_headline(page, TONE_PLAIN, "%s (%s): %s", value_text(rule, "id"),
		      value_text(rule, "severity"), value_text(rule, "title"));
	for (const struct rule_part *part = rule_parts; part->key; part++) {
		page_heading(page, "%s", part->heading);
		page_paragraph(page, "%s", value_text(rule, part->key));
	}
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const char *id = arguments->operands.count ? arguments->operands.items[0] : NULL;

	if (id && !is_finding_id(arguments, id))
		return STATUS_TROUBLE;
	return output_result(arguments, describe_rules(&arena, id),
			     id ? lay_out_rule : lay_out_list, STATUS_OK);
}

const struct command explain_command = {
	.name = "explain",
	.operands = "[ID]",
	.question = "What does this finding mean, and how do I fix it?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
