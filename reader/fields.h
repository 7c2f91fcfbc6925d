/*
 * Layouts as tables, for bytes that are only shown: each field is read into a `struct value`.
 *
 * Reading stops at the first field that is not there, which leaves the cursor overrun, and lists
 * stop growing once their arena holds MAX_TABLE_BYTES.
 */
#pragma once

#include "reader/base/value.h"
#include "reader/cursor.h"

struct field {
	void (*read)(const struct field *field, struct cursor *bytes, struct value *parent);
	const char *key; /* NULL for the one field of a list of scalars */
	enum value_type type;
	unsigned int size; /* in bytes; of a list, that of its count */
	const struct field *members;
};

#define FIELDS(...) ((const struct field[]){ __VA_ARGS__, { 0 } })

/* clang-format off */
#define FIELD_COUNT(key, size)		{ field_number, key, VALUE_COUNT, size, NULL }
#define FIELD_INTEGER(key, size)	{ field_number, key, VALUE_INTEGER, size, NULL }
#define FIELD_SIGNED(key, size)		{ field_signed, key, VALUE_INTEGER, size, NULL }
#define FIELD_BYTES(key, size)		{ field_number, key, VALUE_BYTES, size, NULL }
#define FIELD_HEX(key, size)		{ field_number, key, VALUE_HEX, size, NULL }
#define FIELD_TIME(key)			{ field_number, key, VALUE_TIME, 8, NULL }
#define FIELD_FLAG(key)			{ field_number, key, VALUE_BOOL, 1, NULL }
#define FIELD_STRING(key)		{ field_string, key, VALUE_TEXT, 0, NULL }
#define FIELD_CHARS(key, size)		{ field_chars, key, VALUE_TEXT, size, NULL }
#define FIELD_PADDING(size)		{ field_padding, NULL, VALUE_NULL, size, NULL }
#define FIELD_BY(function, key)		{ function, key, VALUE_NULL, 0, NULL }
#define FIELD_OBJECT(key, ...)		{ field_object, key, VALUE_OBJECT, 0, FIELDS(__VA_ARGS__) }
#define FIELD_LIST(key, size, ...)	{ field_list, key, VALUE_LIST, size, FIELDS(__VA_ARGS__) }
/* clang-format on */

/*
 * Used as the size of a text field or of a list's count: the file gives no size, and the field
 * takes all remaining bytes.
 */
#define TO_THE_END 0

void fields_read(const struct field *fields, struct cursor *bytes, struct value *parent);

/* Adds a list of `count` items, each laid out as `members`. */
void fields_read_list(const struct field *members, uint64_t count, struct cursor *bytes,
		      struct value *parent, const char *key);

/* Whether to read another item into a list or object that claims `count`. */
bool fields_expect_more(const struct cursor *bytes, const struct value *container, uint64_t count);

/* The readers behind the macros. A string is perf's, with its size before it. */
void field_number(const struct field *field, struct cursor *bytes, struct value *parent);
void field_signed(const struct field *field, struct cursor *bytes, struct value *parent);
void field_string(const struct field *field, struct cursor *bytes, struct value *parent);
void field_chars(const struct field *field, struct cursor *bytes, struct value *parent);
void field_padding(const struct field *field, struct cursor *bytes, struct value *parent);
void field_object(const struct field *field, struct cursor *bytes, struct value *parent);
void field_list(const struct field *field, struct cursor *bytes, struct value *parent);

/* All that is left of `bytes`, as a string of hex digits. */
void value_add_hex_digits(struct value *parent, const char *key, struct cursor bytes);
