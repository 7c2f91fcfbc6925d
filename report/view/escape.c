#include "report/view/escape.h"

#include <inttypes.h>

#include "reader/base/utf8.h"

static bool is_invisible(uint32_t character)
{
	static const struct {
		uint32_t first;
		uint32_t last;
	} ranges[] = {
		{ 0x80, 0x9f },	      /* C1 controls */
		{ 0x61c, 0x61c },     /* Arabic letter mark */
		{ 0x200b, 0x200f },   /* zero width, and direction marks */
		{ 0x2028, 0x202e },   /* line breaks, embeddings and overrides */
		{ 0x2060, 0x206f },   /* isolates */
		{ 0xfeff, 0xfeff },   /* byte order mark */
		{ 0xfffe, 0xffff },   /* not allowed in XML */
		{ 0xe0000, 0xe007f }, /* tags */
	};

	array_for_each(range, ranges)
		if (character >= range->first && character <= range->last)
			return true;
	return false;
}

size_t printable_prefix(const char *string)
{
	size_t length = 0;

	while (string[length] >= ' ' && string[length] <= '~')
		length++;
	return length;
}

static void escape_character(struct text *text, const char **string)
{
	uint8_t byte = (uint8_t)(*string)[0];
	uint32_t character = utf8_next(string);

	if (character == UTF8_INVALID || character < 0x80)
		text_format(text, "\\x%02x", byte);
	else if (!is_invisible(character))
		utf8_append(text, character);
	else if (character <= 0xffff)
		text_format(text, "\\u%04" PRIx32, character);
	else
		text_format(text, "\\U%08" PRIx32, character);
}

void escape_append(struct text *text, const char *untrusted)
{
	while (*untrusted) {
		size_t length = printable_prefix(untrusted);

		text_append_bytes(text, untrusted, length);
		untrusted += length;
		if (*untrusted)
			escape_character(text, &untrusted);
	}
}

const char *escape_string(struct arena *arena, const char *untrusted)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	escape_append(&text, untrusted);
	return arena_copy(arena, text_string(&text), text.length);
}

void escape_write_markup(FILE *out, const char *untrusted)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	escape_append(&text, untrusted);
	for (const char *next = text_string(&text); *next; next++) {
		if (*next == '<')
			fputs("&lt;", out);
		else if (*next == '>')
			fputs("&gt;", out);
		else if (*next == '&')
			fputs("&amp;", out);
		else if (*next == '"' || *next == '\'')
			fprintf(out, "&#%d;", *next);
		else
			putc(*next, out);
	}
}
