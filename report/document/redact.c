#include "report/document/redact.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"

static void redact_leaf(struct stand_ins *stand_ins, struct value *value)
{
	value->text = value->marked ? stand_ins_render(stand_ins, value->marked)
				    : stand_in_for(stand_ins, value->privacy,
						   format_value(value->arena, value));
	value->type = VALUE_TEXT;
	value->privacy = PRIVATE_NOT;
}

/* Any argument may be a password, so a command line becomes one word. */
static void join_command(struct value *words)
{
	const char *line = format_command(words->arena, words);

	value_add_text(value_clear(words, VALUE_LIST), NULL, line)->privacy = PRIVATE_COMMAND;
}

/*
 * A number in a sentence can be recognised as an address only after the `fields` have been
 * replaced.
 */
static void redact_value(struct stand_ins *stand_ins, struct value *value, bool fields)
{
	bool is_field = !value->marked && value->privacy != PRIVATE_ADDRESS &&
			value->privacy != PRIVATE_TERMS && value->privacy != PRIVATE_VERSION;

	if (value->privacy == PRIVATE_NOT || (value->type < VALUE_TEXT && value->type != VALUE_HEX))
		return;
	if (value->privacy == PRIVATE_ALL)
		value_clear(value, VALUE_NULL);
	else if (value->privacy == PRIVATE_COMMAND && value->first)
		join_command(value);
	else if (value->type < VALUE_LIST && is_field == fields)
		redact_leaf(stand_ins, value);
	value_for_each(member, value)
		redact_value(stand_ins, member, fields);
}

static void add_redacted_key(struct value *tree)
{
	if (value_at(tree, KEY(schema)))
		value_set(tree, KEY(redacted), VALUE_BOOL)->number = true;
}

void redact_one(struct stand_ins *stand_ins, struct value *result)
{
	redact_value(stand_ins, result, true);
	redact_value(stand_ins, result, false);
	add_redacted_key(result);
}

void redact(struct value *results)
{
	CLEANUP(stand_ins_deinit) struct stand_ins stand_ins = { .arena = results->arena };

	/*
	 * A result that was saved with --redact is skipped, since redacting it again would only
	 * remove its sentences.
	 */
	value_for_each(result, results)
		if (value_number(result, KEY(redacted)))
			result->privacy = PRIVATE_NOT;
	redact_value(&stand_ins, results, true);
	redact_value(&stand_ins, results, false);
	value_for_each(result, results) {
		add_redacted_key(result);
		value_for_each(part, result)
			add_redacted_key(part);
	}
}
