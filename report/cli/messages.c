#include "report/cli/messages.h"

#include <inttypes.h>

#include "reader/base/format.h"
#include "report/document/stand_ins.h"
#include "report/view/escape.h"

#define FIRST_AFTER_COMMAND 2

static int private_count;
static char *const *private_words;

void messages_redact(int argc, char *const *argv)
{
	private_count = argc;
	private_words = argv;
}

/* An operand, or an option's value, which may be attached to it. */
static const char *private_part(const char *word)
{
	if (string_starts_with(word, "--"))
		return strchr(word, '=') ? strchr(word, '=') + 1 : "";
	return word[0] == '-' ? word + 1 + (word[1] != '\0') : word;
}

/*
 * A plain word, such as a file named "data", may also be a word of our message. It counts as the
 * argument only if it is quoted or has a colon.
 */
static bool is_named_at(const char *message, const char *next, const char *word)
{
	if (!*word || (next > message && !strchr(" '", next[-1])) ||
	    !string_starts_with(next, word))
		return false;
	return strpbrk(word, "/.") ? strchr(" :',;/", next[strlen(word)]) != NULL
				   : next[strlen(word)] && strchr(":'", next[strlen(word)]);
}

static const char *without_arguments(struct arena *arena, const char *message)
{
	CLEANUP(text_deinit) struct text out = { 0 };

	for (const char *next = message; *next;) {
		size_t longest = 0;
		int number = 0;

		for (int n = FIRST_AFTER_COMMAND; n < private_count; n++) {
			const char *word = private_part(private_words[n]);

			if (is_named_at(message, next, word) && strlen(word) > longest) {
				longest = strlen(word);
				number = n;
			}
		}
		if (longest)
			text_format(&out, "(argument %d)", number);
		else
			text_append_bytes(&out, next, 1);
		next += longest ?: 1;
	}
	return arena_string(arena, text_string(&out));
}

static const char *render(struct arena *arena, const char *message)
{
	CLEANUP(stand_ins_deinit) struct stand_ins stand_ins = { .arena = arena };

	if (!private_count)
		return private_render(arena, message, NULL, NULL);
	return without_arguments(arena, stand_ins_render(&stand_ins, message));
}

void complain(const char *format, ...)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(text_deinit) struct text message = { 0 };
	CLEANUP(text_deinit) struct text escaped = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vformat(&message, format, arguments);
	va_end(arguments);
	escape_append(&escaped, render(&arena, text_string(&message)));
	fflush(stdout);
	fprintf(stderr, "ptinspect: %s\n", text_string(&escaped));
}

void complain_about_file(const char *path, const struct error *error)
{
	path = format_input(path);
	if (error->offset == NO_OFFSET)
		complain("%s: %s", path, error->message);
	else
		complain("%s: at offset %" PRIu64 ": %s", path, error->offset, error->message);
}

bool complain_about_damage(const char *path, const struct damage *damage)
{
	array_for_each(list, damage->kinds) {
		for (size_t i = 0; i < damage_kept(list); i++)
			complain_about_file(path, &list->first[i]);
		if (list->count > damage_kept(list))
			complain("%s: and %" PRIu64 " more like that", path,
				 list->count - damage_kept(list));
	}
	return damage_any(damage);
}
