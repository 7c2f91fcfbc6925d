#include "reader/base/format.h"

#include <inttypes.h>

#include "reader/base/text.h"

#define PLAIN_IN_A_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"
#define SECOND UINT64_C(1000000000)

const char *format_count(struct arena *arena, uint64_t count)
{
	if (count < 1000)
		return arena_format(arena, "%" PRIu64, count);
	return arena_format(arena, "%s,%03" PRIu64, format_count(arena, count / 1000),
			    count % 1000);
}

const char *format_bytes(struct arena *arena, uint64_t size)
{
	const char *prefix = "KMGTPE";
	double amount = (double)size / 1024;

	if (size < KIB)
		return arena_format(arena, "%" PRIu64 " B", size);
	for (; amount >= 1023.95; prefix++)
		amount /= 1024;
	return arena_format(arena, "%.1f %ciB", amount, *prefix);
}

const char *format_duration(struct arena *arena, uint64_t nanoseconds)
{
	double amount = (double)nanoseconds;

	if (nanoseconds >= SECOND)
		return arena_format(arena, "%.1f s", amount / 1e9);
	if (nanoseconds >= 1000000)
		return arena_format(arena, "%.1f ms", amount / 1e6);
	if (nanoseconds >= 1000)
		return arena_format(arena, "%.1f us", amount / 1e3);
	return arena_format(arena, "%" PRIu64 " ns", nanoseconds);
}

const char *format_timestamp(struct arena *arena, uint64_t nanoseconds)
{
	return arena_format(arena, "%" PRIu64 ".%09" PRIu64, nanoseconds / SECOND,
			    nanoseconds % SECOND);
}

const char *format_input(const char *path)
{
	return !path || string_equals(path, "-") ? "standard input" : path;
}

const char *format_plural(struct arena *arena, uint64_t count, const char *noun)
{
	return arena_format(arena, "%s %s%s", format_count(arena, count), noun,
			    count == 1 ? "" : "s");
}

const char *format_list(struct arena *arena, const struct value *list, const char *separator)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	value_for_each(item, list) {
		text_separate(&text, separator);
		if (item->key)
			text_format(&text, "%s=", item->key);
		text_append(&text, format_value(arena, item));
	}
	return arena_string(arena, text_string(&text));
}

const char *format_share(struct arena *arena, double share)
{
	if (share <= 0 || share >= 1)
		return share <= 0 ? "0%" : "100%";
	if (share < 0.001 || share > 0.999)
		return share < 0.001 ? "<0.1%" : ">99.9%";
	return arena_format(arena, "%.1f%%", share * 100);
}

const char *format_value(struct arena *arena, const struct value *value)
{
	switch (value ? value->type : VALUE_NULL) {
	case VALUE_NULL:
		break;
	case VALUE_BOOL:
		return value->number ? "yes" : "no";
	case VALUE_COUNT:
		return format_count(arena, value->number);
	case VALUE_INTEGER:
		return arena_format(arena, "%" PRId64, value->integer);
	case VALUE_BYTES:
		return format_bytes(arena, value->number);
	case VALUE_HEX:
		return arena_format(arena, "0x%" PRIx64, value->number);
	case VALUE_TIME:
		return arena_format(arena, "%" PRIu64 ".%06" PRIu64 " s", value->number / SECOND,
				    value->number % SECOND / 1000);
	case VALUE_SHARE:
		return format_share(arena, value->share);
	case VALUE_TEXT:
		return value->text;
	case VALUE_LIST:
	case VALUE_OBJECT:
		return format_list(arena, value, " ");
	}
	return "-";
}

const char *format_quoted(struct arena *arena, const char *word)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	for (; *word; word++) {
		if (*word == '\'')
			text_append(&text, "'\\''");
		else
			text_append_bytes(&text, word, 1);
	}
	return arena_format(arena, "'%s'", text_string(&text));
}

const char *format_shell_word(struct arena *arena, const char *word)
{
	bool plain = *word && !word[strspn(word, PLAIN_IN_A_SHELL)];

	return plain ? arena_string(arena, word) : format_quoted(arena, word);
}

const char *format_command(struct arena *arena, const struct value *words)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	value_for_each(word, words) {
		text_separate(&text, " ");
		text_append(&text, format_shell_word(arena, format_value(arena, word)));
	}
	return arena_string(arena, text_string(&text));
}
