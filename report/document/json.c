#include "report/document/json.h"

#include <inttypes.h>
#include <jansson.h>

#include "reader/base/text.h"
#include "reader/base/utf8.h"

#define LONG_LIST 64
#define DELETE '\x7f'

static json_t *encode_text(const char *string)
{
	CLEANUP(text_deinit) struct text valid = { 0 };

	utf8_append_valid(&valid, string);
	return json_string(text_string(&valid));
}

static json_t *encode(const struct value *value);

static json_t *encode_list(const struct value *list)
{
	json_t *array = alloc_checked(json_array());

	value_for_each(item, list)
		json_array_append_new(array, encode(item));
	return array;
}

static json_t *encode_object(const struct value *object)
{
	CLEANUP(text_deinit) struct text key = { 0 };
	json_t *members = alloc_checked(json_object());

	value_for_each(member, object) {
		text_clear(&key);
		utf8_append_valid(&key, member->key ?: "");
		json_object_set_new(members, text_string(&key), encode(member));
	}
	return members;
}

static json_t *encode(const struct value *value)
{
	switch (value ? value->type : VALUE_NULL) {
	case VALUE_NULL:
		break;
	case VALUE_BOOL:
		return json_boolean(value->number);
	case VALUE_COUNT:
	case VALUE_BYTES:
		/* jansson's integers are signed. */
		return alloc_checked(value->number > INT64_MAX ? json_real((double)value->number)
							       : json_integer(value->integer));
	case VALUE_INTEGER:
		return alloc_checked(json_integer(value->integer));
	case VALUE_HEX:
		return alloc_checked(json_sprintf("0x%" PRIx64, value->number));
	case VALUE_TIME:
		return alloc_checked(json_sprintf("%" PRIu64, value->number));
	case VALUE_SHARE:
		return alloc_checked(value->share > 0 && value->share < 1
					     ? json_real(value->share)
					     : json_integer(value->share >= 1));
	case VALUE_TEXT:
		return alloc_checked(encode_text(value->text));
	case VALUE_LIST:
		return encode_list(value);
	case VALUE_OBJECT:
		return encode_object(value);
	}
	return json_null();
}

/* DEL is the one control character that jansson leaves as it is. */
static int write_piece(const char *piece, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (piece[i] == DELETE)
			fputs("\\u007F", out);
		else
			putc_unlocked(piece[i], out);
	}
	return 0;
}

static void write_and_free(FILE *out, json_t *json)
{
	json_dump_callback(json, write_piece, out,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	json_decref(json);
}

static bool holds_long_list(const struct value *value)
{
	if (value->type == VALUE_LIST)
		return value->number > LONG_LIST;
	value_for_each(member, value)
		if (holds_long_list(member))
			return true;
	return false;
}

static void write_value(FILE *out, const struct value *value);

void json_write_members(FILE *out, const struct value *container)
{
	value_for_each(member, container) {
		if (container->type == VALUE_OBJECT) {
			write_and_free(out, alloc_checked(encode_text(member->key ?: "")));
			putc(':', out);
		}
		write_value(out, member);
		if (member->next)
			putc(',', out);
	}
}

/* jansson's copy of a tree is larger than the tree, so it gets a long list item by item. */
static void write_value(FILE *out, const struct value *value)
{
	if (!value || !holds_long_list(value)) {
		write_and_free(out, encode(value));
		return;
	}

	bool is_list = value->type == VALUE_LIST;

	putc(is_list ? '[' : '{', out);
	json_write_members(out, value);
	putc(is_list ? ']' : '}', out);
}

void json_write(FILE *out, const struct value *tree)
{
	write_value(out, tree);
	putc('\n', out);
}

const char *json_quote(struct arena *arena, const char *text_or_null)
{
	AUTO_FREE char *quoted = NULL;
	size_t size;
	FILE *memory = alloc_checked(open_memstream(&quoted, &size));

	write_and_free(memory,
		       text_or_null ? alloc_checked(encode_text(text_or_null)) : json_null());
	fclose(memory);
	return arena_string(arena, alloc_checked(quoted));
}

static uint64_t count_of_real(double real)
{
	return real < 0x1p64 ? (uint64_t)real : UINT64_MAX;
}

static void decode_real(struct value *parent, const char *key, double real)
{
	if (real < 0)
		value_add_integer(parent, key, real > -0x1p63 ? (int64_t)real : INT64_MIN);
	else if (real > 0 && real < 1)
		value_add_share(parent, key, real);
	else
		value_add_count(parent, key, count_of_real(real));
}

/* jansson's parser bounds the depth. */
static void decode(struct value *parent, const char *key, json_t *json)
{
	const char *name;
	json_t *item;
	size_t index;

	if (json_is_object(json)) {
		struct value *object = value_add_object(parent, key);

		json_object_foreach(json, name, item)
			decode(object, arena_string(parent->arena, name), item);
	} else if (json_is_array(json)) {
		struct value *list = value_add_list(parent, key);

		json_array_foreach(json, index, item) decode(list, NULL, item);
	} else if (json_is_integer(json)) {
		json_int_t number = json_integer_value(json);

		value_add(parent, key, number < 0 ? VALUE_INTEGER : VALUE_COUNT, (uint64_t)number);
	} else if (json_is_real(json)) {
		decode_real(parent, key, json_real_value(json));
	} else if (json_is_boolean(json)) {
		value_add_bool(parent, key, json_is_true(json));
	} else {
		value_add_text(parent, key, json_string_value(json));
	}
}

struct value *json_read(struct arena *arena, const char *text, size_t size,
			struct json_problem *problem)
{
	json_error_t error;
	json_t *json = json_loadb(text, size, 0, &error);

	/* Another tool may have spelt out a number that we wrote with an exponent. */
	if (!json && json_error_code(&error) == json_error_numeric_overflow)
		json = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, &error);
	if (json) {
		struct value *holder = value_create(arena, VALUE_LIST);

		decode(holder, NULL, json);
		json_decref(json);
		return holder->first;
	}
	*problem = (struct json_problem){
		.message = arena_string(arena, error.text),
		.line = error.line > 0 ? (unsigned)error.line : 1,
		.offset = (size_t)error.position,
	};
	return NULL;
}

void json_normalise(struct value *value)
{
	if (value->type == VALUE_TEXT)
		value->text = utf8_valid_copy(value->arena, value->text);
	else if (value->type == VALUE_HEX)
		value->text = arena_format(value->arena, "0x%" PRIx64, value->number);
	else if (value->type == VALUE_TIME)
		value->text = arena_format(value->arena, "%" PRIu64, value->number);

	if (value->type == VALUE_HEX || value->type == VALUE_TIME)
		value->type = VALUE_TEXT;
	else if (value->type == VALUE_BYTES ||
		 (value->type == VALUE_INTEGER && value->integer >= 0))
		value->type = VALUE_COUNT;
	if (value->type == VALUE_COUNT && value->number > INT64_MAX)
		value->number = count_of_real((double)value->number);
	value_for_each(member, value)
		json_normalise(member);
}
