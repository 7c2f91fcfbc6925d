/*
 * The cursor: the only way to read a file's bytes.
 *
 * A cursor walks a borrowed range and knows its byte order and its place in the file. A read that
 * does not fit yields zero and marks the cursor as overrun, and so does every read after it. A
 * parser therefore reads all its fields and asks once, at the end, whether they were there; the
 * cursor then stands where the first missing field began.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "reader/base/compiler.h"

struct cursor {
	const uint8_t *next;
	size_t left;
	uint64_t offset; /* of `next`, in the file */
	bool big_endian;
	bool overrun;
};

/* Text inside a cursor's range. It holds no NUL, and none need follow it. */
struct slice {
	const char *chars;
	size_t length;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, uint64_t offset,
					bool big_endian)
{
	return (struct cursor){ bytes, size, offset, big_endian, false };
}

static inline bool cursor_ok(const struct cursor *cursor)
{
	return !cursor->overrun;
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->overrun = true;
	cursor->left = 0;
}

/* Lends the next `size` bytes, or returns NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->next;

	if (unlikely(size > cursor->left)) {
		cursor_fail(cursor);
		return NULL;
	}
	if (size) {
		cursor->next += size;
		cursor->left -= size;
		cursor->offset += size;
	}
	return bytes;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor_bytes(cursor, size);
}

/* Copies the next `size` bytes, or zeros. */
static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);

	if (likely(bytes))
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	uint8_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	uint16_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return cursor->big_endian ? be16toh(value) : le16toh(value);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return cursor->big_endian ? be32toh(value) : le32toh(value);
}

static inline int32_t cursor_s32(struct cursor *cursor)
{
	return (int32_t)cursor_u32(cursor);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return cursor->big_endian ? be64toh(value) : le64toh(value);
}

/* DWARF's numbers of variable length: seven bits a byte, the lowest first. */
static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = cursor_uleb128(cursor);
	size_t bits = 7 * (before - cursor->left);
	uint64_t sign = bits && bits < 64 ? BIT(bits - 1) : 0;

	return (int64_t)((value ^ sign) - sign);
}

/* Splits off the next `size` bytes. If they are not there, both cursors are overrun. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;

	cursor_skip(cursor, size);
	if (cursor_ok(cursor))
		part.left = size;
	else
		cursor_fail(&part);
	return part;
}

/*
 * Whether `count` items of at least `item_size` bytes can follow. Check this before you trust a
 * count.
 */
static inline bool cursor_holds(struct cursor *cursor, uint64_t count, uint64_t item_size)
{
	uint64_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || size > cursor->left)
		cursor_fail(cursor);
	return cursor_ok(cursor);
}

static inline struct cursor cursor_take_array(struct cursor *cursor, uint64_t count,
					      uint64_t item_size)
{
	return cursor_take(cursor, cursor_holds(cursor, count, item_size) ? count * item_size : 0);
}

/* A field of `size` bytes that holds text, up to its first NUL. */
static inline struct slice cursor_chars(struct cursor *cursor, uint64_t size)
{
	const char *chars = (const char *)cursor_bytes(cursor, size);

	return chars ? (struct slice){ chars, strnlen(chars, size) } : (struct slice){ "", 0 };
}

/* perf's string: a u32 size, then a padded field of that size. */
static inline struct slice cursor_string(struct cursor *cursor)
{
	uint32_t size = cursor_u32(cursor);

	return cursor_chars(cursor, size);
}

/* Text that ends at a NUL, which is skipped too. */
static inline struct slice cursor_c_string(struct cursor *cursor)
{
	struct cursor ahead = *cursor;
	struct slice string = cursor_chars(&ahead, ahead.left);

	cursor_skip(cursor, string.length + 1);
	return string;
}
