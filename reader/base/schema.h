/*
 * The keys of the JSON documents, and the table that gives each field's type and privacy.
 *
 * Code names a key as KEY(cpu), and a path as KEY(host, kernel). These are the strings "cpu" and
 * "host.kernel", but they compile only if schema_table.h has such keys. The rows of that table are:
 *
 *	SHAPE(name, rows)		the fields of one kind of object, declared as name_shape
 *	FIELD(key, TYPE, privacy)	one value of VALUE_TYPE, or null. ANY stands for any type
 *	LIST(key, TYPE, privacy)	a list of such values
 *	MAP(key, TYPE, privacy)		an object of such values, whose keys are data
 *	OBJECT(key, shape, privacy)	an object; OBJECT_LIST and OBJECT_MAP hold several
 *	OTHER_FIELDS(privacy)		last in a shape: the privacy of keys that it does not list
 *	BARE_KEY(key)			a key that belongs to no shape
 *
 * The privacy may be left out. --redact then replaces text and hex numbers as it replaces names,
 * and so it does in a field that the table lacks. It keeps other numbers, and the parts of a text
 * of ours that are not marked as private (value_add_marked()).
 */
#pragma once

#include "reader/base/value.h"

struct schema_field {
	const char *key;	   /* NULL in the row that ends a shape */
	enum value_type container; /* VALUE_LIST, VALUE_OBJECT for a map, or else VALUE_NULL */
	enum value_type type;	   /* of the value, or of each in the container */
	const struct schema_field *shape; /* if that type is VALUE_OBJECT */
	enum private_kind privacy;
};

/* Gives each field of an object the table's privacy, unless its writer has already chosen one. */
void schema_classify(struct value *object, const struct schema_field *shape);

/* JSON has one kind of number, and holds times as text. This gives what was read its type again. */
void schema_restore_numbers(struct value *object, const struct schema_field *shape);

/* Each key becomes a variable that is declared, so that KEY() can mention it, but never defined. */
#define SHAPE(name, ...) \
	extern const struct schema_field name##_shape[]; \
	__VA_ARGS__
#define SCHEMA_ROW(key, ...) BARE_KEY(key)
#define BARE_KEY(key) extern char json_key_##key;
#define OTHER_FIELDS(privacy)
#include "reader/base/schema_table.h"

/* clang-format off */
#define KEY(...) KEY_PATH(__VA_ARGS__, KEY_PATH_3, KEY_PATH_2, KEY_PATH_1, 0)(__VA_ARGS__)
#define KEY_PATH(a, b, c, macro, ...) macro
#define KEY_PATH_1(a) KEY_CHECKED(#a, json_key_##a)
#define KEY_PATH_2(a, b) KEY_CHECKED(#a "." #b, json_key_##a + json_key_##b)
#define KEY_PATH_3(a, b, c) \
	KEY_CHECKED(#a "." #b "." #c, json_key_##a + json_key_##b + json_key_##c)
#define KEY_CHECKED(path, mention) _Generic(mention, default: (path))
/* clang-format on */
