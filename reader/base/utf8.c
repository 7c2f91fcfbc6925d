#include "reader/base/utf8.h"

struct range {
	uint32_t first;
	uint32_t last;
};

uint32_t utf8_next(const char **string)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)(*string)++;

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return UTF8_INVALID;

	unsigned size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t character = bytes[0] & (0x7fU >> size);

	for (unsigned i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UTF8_INVALID;
		character = character << 6 | (bytes[i] & 0x3fU);
	}
	if (character < smallest[size] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return UTF8_INVALID;
	*string += size - 1;
	return character;
}

void utf8_append(struct text *text, uint32_t character)
{
	static const uint8_t lead[] = { [1] = 0, [2] = 0xc0, [3] = 0xe0, [4] = 0xf0 };
	unsigned size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
	uint8_t bytes[4];

	for (unsigned i = size - 1; i > 0; i--, character >>= 6)
		bytes[i] = (uint8_t)(0x80 | (character & 0x3f));
	bytes[0] = (uint8_t)(lead[size] | character);
	text_append_bytes(text, bytes, size);
}

void utf8_append_valid(struct text *text, const char *string)
{
	while (*string) {
		uint32_t character = utf8_next(&string);

		utf8_append(text, character == UTF8_INVALID ? UTF8_REPLACEMENT : character);
	}
}

const char *utf8_valid_copy(struct arena *arena, const char *string)
{
	CLEANUP(text_deinit) struct text valid = { 0 };

	utf8_append_valid(&valid, string ?: "");
	return string ? arena_string(arena, text_string(&valid)) : NULL;
}

/* Only the large blocks of wide characters; a wrong width only misaligns a column. */
static size_t character_width(uint32_t character)
{
	static const struct range wide[] = {
		{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf },	  { 0xac00, 0xd7a3 },	{ 0xf900, 0xfaff },
		{ 0xff00, 0xff60 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
	};

	if (character < 0x370)
		return character < 0x300;
	array_for_each(range, wide)
		if (character >= range->first && character <= range->last)
			return 2;
	return 1;
}

size_t utf8_width(const char *string, size_t size)
{
	const char *end = string + size;
	size_t width = 0;

	while (width < size && (uint8_t)string[width] < 0x80)
		width++;
	for (string += width; string < end;)
		width += character_width(utf8_next(&string));
	return width;
}
