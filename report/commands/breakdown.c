#include "report/commands/breakdown.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/document/breakdown.h"
#include "report/document/report.h"
#include "report/rules/stops.h"
#include "report/view/breakdown_layout.h"

static bool refuse_key(const struct arguments *arguments, const char *word, uint64_t allowed)
{
	CLEANUP(text_deinit) struct text known = { 0 };

	for (enum key key = 0; key < KEY_COUNT; key++) {
		if (allowed & BIT(key)) {
			text_separate(&known, ", ");
			text_append(&known, key_typed_name(key));
		}
	}
	return refuse(arguments, "--by has no key '%s'; the keys are %s", word,
		      text_string(&known));
}

static bool parse_keys(struct keys *keys, const struct arguments *arguments, uint64_t allowed,
		       const char *fallback)
{
	const char *list = argument_nth(arguments, OPT_BY, 0) ?: fallback;

	for (size_t n = 1; list; list = argument_nth(arguments, OPT_BY, n++)) {
		AUTO_FREE char *copy = alloc_string(list);

		for (char *rest = copy, *word; (word = strsep(&rest, ","));)
			if (!keys_add(keys, word, allowed))
				return refuse_key(arguments, word, allowed);
	}
	return true;
}

bool query_init(struct query *query, const struct arguments *arguments, const char *unit,
		uint64_t allowed_keys, const char *default_keys)
{
	*query = (struct query){
		.arguments = arguments,
		.top = UINT64_MAX,
		.facts.path = arguments->operands.items[0],
		.breakdown = { .facts = &query->facts, .uses.unit = unit },
	};
	query->notes = value_create(&query->arena, VALUE_LIST);
	return parse_keys(&query->breakdown.keys, arguments, allowed_keys, default_keys) &&
	       argument_number(arguments, OPT_TOP, &query->top);
}

void query_deinit(struct query *query)
{
	findings_deinit(&query->findings);
	breakdown_deinit(&query->breakdown);
	facts_deinit(&query->facts);
	recording_close(query->facts.recording);
	arena_deinit(&query->arena);
}

void query_note(struct query *query, const char *format, ...)
{
	va_list rest;

	va_start(rest, format);
	value_add_marked(query->notes, NULL, arena_vformat(&query->arena, format, rest));
	va_end(rest);
}

void query_note_doubts(struct query *query, const uint64_t doubts[DOUBT_COUNT])
{
	for (enum doubt doubt = DOUBT_TASK; doubt < DOUBT_COUNT; doubt++)
		if (doubts[doubt])
			query_note(query, "The file is not known for %s: %s.",
				   format_plural(&query->arena, doubts[doubt],
						 query->breakdown.uses.unit),
				   doubt_words(doubt));
}

static void note_how_to_get_names(struct query *query)
{
	const struct finding *missing = findings_get(&query->findings, rule_find("binary-missing"));

	if (missing)
		query_note(query, "Some code has no names. %s", missing->advice);
}

bool query_fill(struct query *query, struct groups *groups)
{
	if (!input_fill_breakdown(query->arguments, &query->breakdown, groups))
		return false;
	query->facts.finds_binaries = query->breakdown.keys.set & (BIT(KEY_SYMBOL) | BIT(KEY_LINE));
	rules_check(&query->findings,
		    &(struct rule_input){ .facts = &query->facts, .code = &query->breakdown.uses });
	note_how_to_get_names(query);
	breakdown_add_notes(&query->breakdown, query->notes);
	return true;
}

void query_complain_about_findings(const struct query *query)
{
	vector_for_each(each, &query->findings.list) {
		const struct finding *finding = *each;

		/* Damage to the file has lines of its own. */
		if (finding->explained_by || finding->rule->stage == STAGE_FILE ||
		    (finding->severity == SEVERITY_NOTE && !finding->explains_stops))
			continue;
		if (finding->certainty == PROVEN)
			complain("%s: %s: %s", query->facts.path, finding->rule->id,
				 finding->message);
		else
			complain("%s: %s (%s): %s", query->facts.path, finding->rule->id,
				 certainty_name(finding->certainty), finding->message);
	}
}

enum status query_refuse(struct query *query, const char *reason)
{
	complain_about_damage(query->facts.path, &query->facts.recording->damage);
	rules_check(&query->findings, &(struct rule_input){ .facts = &query->facts });
	query_complain_about_findings(query);
	complain("%s: cannot tell: %s", query->facts.path, reason);
	return STATUS_TROUBLE;
}

enum status query_output(struct query *query)
{
	const char *path = query->facts.path;
	struct value *result = value_create(&query->arena, VALUE_OBJECT);
	bool damaged = complain_about_damage(path, &query->facts.recording->damage);

	value_add_integer(result, KEY(schema), REPORT_SCHEMA);
	value_add_text(result, KEY(path), path);
	value_add_text(result, KEY(unit), query->breakdown.uses.unit);
	breakdown_describe(&query->breakdown, query->top, result);
	if (query->ptwrites)
		value_append(result, KEY(ptwrites), query->ptwrites);
	findings_describe(&query->findings, value_add_list(result, KEY(findings)));
	value_append(result, KEY(notes), query->notes);
	schema_classify(result, breakdown_shape);
	return output_result(query->arguments, result, breakdown_layout,
			     damaged ? STATUS_FOUND : STATUS_OK);
}
