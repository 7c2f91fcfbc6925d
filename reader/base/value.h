/*
 * A tree of typed values, in the shape of JSON.
 *
 * A leaf's type says what it means (a count, a size, an address), not how it looks; that is left
 * to whoever shows it. Text is never trusted. A tree lives in one arena, and members keep the
 * order in which they were added.
 *
 * Looking up what is not there yields NULL, and every accessor accepts NULL, so a path into a
 * tree of unknown origin needs no checks on the way.
 */
#pragma once

#include "reader/base/private.h"

enum value_type {
	VALUE_NULL,
	VALUE_BOOL,
	VALUE_COUNT,
	VALUE_INTEGER, /* a pid, a CPU or an offset: a label, not an amount */
	VALUE_BYTES,
	VALUE_HEX,   /* an address, a mask or an inode */
	VALUE_TIME,  /* in nanoseconds */
	VALUE_SHARE, /* from 0 to 1 */
	VALUE_TEXT,
	VALUE_LIST,
	VALUE_OBJECT,
};

struct value {
	enum value_type type;
	enum private_kind privacy; /* for redaction; by default, a private name */
	const char *marked;	   /* of a sentence: its text with the private parts marked */
	const char *key;	   /* NULL for an item of a list */
	struct value *next;
	union {
		uint64_t number; /* also the length of a list or an object */
		int64_t integer;
		double share;
		const char *text;
	};
	struct value *first;
	struct value *last;
	struct arena *arena;
};

struct value *value_create(struct arena *arena, enum value_type type);

/* Adopts a value of the same arena that has no parent yet. */
struct value *value_append(struct value *parent, const char *key, struct value *value);

/* Text is copied. A key is not, so it must be a literal or live in the arena. */
struct value *value_add(struct value *parent, const char *key, enum value_type type,
			uint64_t number);
struct value *value_add_text(struct value *parent, const char *key, const char *text_or_null);
struct value *value_add_chars(struct value *parent, const char *key, const char *chars,
			      size_t length);
PRINTF(3, 4)
struct value *value_add_format(struct value *parent, const char *key, const char *format, ...);
struct value *value_add_share(struct value *parent, const char *key, double share);
struct value *value_add_copy(struct value *parent, const char *key, const struct value *original);

/* Adds our own text, such as a sentence or an enum's name. Only its marked parts are private. */
struct value *value_add_marked(struct value *parent, const char *key, const char *marked_or_null);

/* Empties a value and gives it a new type. value_set() does so to a member, or adds one. */
struct value *value_clear(struct value *value, enum value_type type);
struct value *value_set(struct value *object, const char *key, enum value_type type);

#define value_add_null(parent, key) value_add(parent, key, VALUE_NULL, 0)
#define value_add_bool(parent, key, truth) value_add(parent, key, VALUE_BOOL, !!(truth))
#define value_add_count(parent, key, count) value_add(parent, key, VALUE_COUNT, count)
#define value_add_integer(parent, key, n) value_add(parent, key, VALUE_INTEGER, (uint64_t)(n))
#define value_add_bytes(parent, key, size) value_add(parent, key, VALUE_BYTES, size)
#define value_add_hex(parent, key, number) value_add(parent, key, VALUE_HEX, number)
#define value_add_time(parent, key, time) value_add(parent, key, VALUE_TIME, time)
#define value_add_list(parent, key) value_add(parent, key, VALUE_LIST, 0)
#define value_add_object(parent, key) value_add(parent, key, VALUE_OBJECT, 0)

/* The number if it is known, and null if not. */
#define value_add_if(known, parent, key, type, number) \
	value_add(parent, key, (known) ? (type) : VALUE_NULL, (uint64_t)(number))

struct value *value_member(const struct value *object, const char *key);

/* Follows keys joined by dots, such as "host.kernel". */
struct value *value_at(const struct value *object, const char *path);

/* These yield 0 or NULL where the path leads to no such thing. The path "" is the value itself. */
uint64_t value_number(const struct value *object, const char *path);
const char *value_text(const struct value *object, const char *path);
size_t value_length(const struct value *object, const char *path);

/* The order of an object's members does not count, and a missing value equals null. */
bool values_equal(const struct value *a, const struct value *b);

static inline bool value_is_null(const struct value *value)
{
	return !value || value->type == VALUE_NULL;
}

/* Whether the path leads to anything but null. */
static inline bool value_has(const struct value *object, const char *path)
{
	return !value_is_null(value_at(object, path));
}

static inline struct value *value_first(const struct value *container)
{
	return container ? container->first : NULL;
}

#define value_for_each(item, container) \
	for (struct value * (item) = value_first(container); (item); (item) = (item)->next)
