#include "report/commands/dump/listing.h"

#include <inttypes.h>

#include "reader/base/schema.h"
#include "report/commands/dump/evlist.h"
#include "report/document/json.h"
#include "report/view/escape.h"

#define ARENA_KEPT (16 * KIB)

static const char *const kind_names[] = {
	[LINE_HEADER] = "header", [LINE_EVENT] = "event",   [LINE_FEATURE] = "feature",
	[LINE_RECORD] = "record", [LINE_PACKET] = "packet", [LINE_STREAM] = "stream",
	[LINE_DAMAGE] = "damage",
};

void listing_deinit(struct listing *listing)
{
	arena_deinit(&listing->arena);
	text_deinit(&listing->text);
}

struct line line_begin(struct listing *listing, enum line_kind kind, const char *name,
		       uint64_t offset, uint64_t size)
{
	if (listing->arena.size > ARENA_KEPT && !listing->lends_lines)
		arena_deinit(&listing->arena);
	return (struct line){
		.kind = kind,
		.name = name,
		.offset = offset,
		.size = size,
		.origin = value_create(&listing->arena, VALUE_OBJECT),
		.fields = value_create(&listing->arena, VALUE_OBJECT),
	};
}

/* The word is quoted if it could otherwise be read as several fields. */
static void append_word(struct text *text, const char *untrusted)
{
	if (*untrusted && !strpbrk(untrusted, " \"\\=[]{}")) {
		escape_append(text, untrusted);
		return;
	}

	CLEANUP(text_deinit) struct text quoted = { 0 };

	for (const char *next = untrusted; *next; next++) {
		if (*next == '"' || *next == '\\')
			text_append(&quoted, "\\");
		text_append_bytes(&quoted, next, 1);
	}
	text_append(text, "\"");
	escape_append(text, text_string(&quoted));
	text_append(text, "\"");
}

static void append_value(struct text *text, const struct value *value);

static void append_members(struct text *text, const struct value *container, const char *lead)
{
	value_for_each(member, container) {
		if (member->type == VALUE_BOOL && !member->number)
			continue;
		text_append(text, lead);
		lead = " ";
		if (member->key)
			append_word(text, member->key);
		if (member->type == VALUE_BOOL)
			continue;
		if (member->key)
			text_append(text, "=");
		append_value(text, member);
	}
}

static void append_value(struct text *text, const struct value *value)
{
	switch (value->type) {
	case VALUE_NULL:
	case VALUE_BOOL:
		text_append(text, "-");
		break;
	case VALUE_COUNT:
	case VALUE_BYTES:
	case VALUE_TIME:
		text_format(text, "%" PRIu64, value->number);
		break;
	case VALUE_INTEGER:
		text_format(text, "%" PRId64, value->integer);
		break;
	case VALUE_HEX:
		text_format(text, "0x%" PRIx64, value->number);
		break;
	case VALUE_SHARE:
		text_format(text, "%g", value->share);
		break;
	case VALUE_TEXT:
		append_word(text, value->text);
		break;
	case VALUE_LIST:
	case VALUE_OBJECT:
		text_append(text, value->type == VALUE_LIST ? "[" : "{");
		append_members(text, value, "");
		text_append(text, value->type == VALUE_LIST ? "]" : "}");
		break;
	}
}

static void append_heading(struct text *text, const struct line *line)
{
	text_format(text, "0x%08" PRIx64 "  ", line->offset);
	if (line->kind == LINE_PACKET) {
		text_format(text, "  %-9s", line->name);
	} else if (line->kind == LINE_RECORD) {
		text_format(text, "%-11s", line->name);
	} else {
		text_format(text, "%s ", kind_names[line->kind]);
		escape_append(text, line->name);
	}
}

static void write_text(struct listing *listing, const struct line *line)
{
	struct text *text = &listing->text;

	text_clear(text);
	append_heading(text, line);
	if (line->origin->first) {
		append_members(text, line->origin, " (");
		text_append(text, ")");
	}
	if (line->kind == LINE_EVENT)
		evlist_append(text, value_member(line->fields, KEY(attr)));
	else
		append_members(text, line->fields, " ");
	while (text->bytes[text->length - 1] == ' ')
		text->length--;
	text_append(text, "\n");
	fwrite_unlocked(text->bytes, 1, text->length, listing->out);
}

static void write_json(struct listing *listing, const struct line *line)
{
	struct value *object = value_create(&listing->arena, VALUE_OBJECT);

	value_add_text(object, KEY(kind), kind_names[line->kind]);
	value_add_text(object, KEY(name), line->name);
	value_add_count(object, KEY(offset), line->offset);
	value_add_bytes(object, KEY(size), line->size);
	value_add_copy(object, KEY(origin), line->origin);
	value_add_copy(object, KEY(fields), line->fields);
	json_write(listing->out, object);
}

void line_write(struct listing *listing, const struct line *line)
{
	if (listing_is_over(listing))
		return;
	listing->lines++;
	if (listing->json)
		write_json(listing, line);
	else
		write_text(listing, line);
}
