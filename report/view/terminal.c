#include "report/view/terminal.h"

#include "reader/base/utf8.h"
#include "report/view/escape.h"

size_t terminal_measure(const char *untrusted)
{
	CLEANUP(text_deinit) struct text rest = { 0 };
	size_t plain = printable_prefix(untrusted);

	escape_append(&rest, untrusted + plain);
	return plain + utf8_width(text_string(&rest), rest.length);
}

static void put_escaped(struct terminal *terminal, const char *escaped, size_t size)
{
	size_t visible = size;

	while (visible && escaped[visible - 1] == ' ')
		visible--;
	if (visible) {
		for (; terminal->spaces; terminal->spaces--)
			putc_unlocked(' ', terminal->out);
		fwrite(escaped, 1, visible, terminal->out);
	}
	terminal->spaces += size - visible;
	terminal->column += utf8_width(escaped, size);
}

void terminal_put(struct terminal *terminal, const char *untrusted)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	escape_append(&text, untrusted);
	put_escaped(terminal, text_string(&text), text.length);
}

/* Returns the end of the longest prefix of `escaped` that takes at most `width` columns. */
static const char *skip_columns(const char *escaped, size_t width)
{
	for (const char *next = escaped; *next; escaped = next) {
		utf8_next(&next);

		size_t taken = utf8_width(escaped, (size_t)(next - escaped));

		if (taken > width)
			break;
		width -= taken;
	}
	return escaped;
}

/* What closes the bracket that `open` points at, or NULL if nothing does. */
static const char *closing_bracket(const char *open)
{
	char close = *open == '<' ? '>' : ')';
	size_t depth = 0;

	for (const char *next = open; *next; next++) {
		depth += *next == *open;
		if (*next == close && !--depth)
			return next;
	}
	return NULL;
}

/*
 * A long C++ or Rust name is mostly template arguments and parameters, which are its least useful
 * parts.
 */
static const char *empty_brackets(struct arena *arena, const char *name, const char *ellipsis)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	while (*name) {
		size_t plain = strcspn(name, "<(");
		const char *close = name[plain] ? closing_bracket(name + plain) : NULL;
		size_t length = close ? plain + 1 : strlen(name);

		text_append_bytes(&text, name, length);
		name += length;
		if (close && (size_t)(close - name) > strlen(ellipsis)) {
			text_append(&text, ellipsis);
			name = close;
		}
	}
	return arena_string(arena, text_string(&text));
}

#define SHORTEST_NAME 12 /* the fewest columns that indentation may leave for a name */

/* Escaping what is already escaped changes nothing, so the result can be put like any text. */
const char *terminal_shorten(struct terminal *terminal, const char *untrusted, size_t width)
{
	if (terminal_measure(untrusted) <= width)
		return untrusted;

	int indent = (int)min_u64(strspn(untrusted, " "), width - min_u64(width, SHORTEST_NAME));

	if (indent)
		return arena_format(terminal->arena, "%*s%s", indent, "",
				    terminal_shorten(terminal, untrusted + strspn(untrusted, " "),
						     width - (size_t)indent));

	const char *ellipsis = terminal->style.unicode ? "…" : "...";
	const char *escaped = empty_brackets(terminal->arena,
					     escape_string(terminal->arena, untrusted), ellipsis);
	size_t whole = terminal_measure(escaped);

	if (whole <= width)
		return escaped;

	size_t kept = width - terminal_measure(ellipsis);
	const char *tail = skip_columns(escaped, whole - kept * 2 / 3);
	const char *head_end = skip_columns(escaped, kept - terminal_measure(tail));

	return arena_format(terminal->arena, "%.*s%s%s", (int)(head_end - escaped), escaped,
			    ellipsis, tail);
}

/* What is quoted may be copied into a shell, so it counts as one word. */
static size_t word_length(const char *word)
{
	const char *closing = *word == '\'' || *word == '`' ? strchr(word + 1, *word) : NULL;
	size_t quoted = closing ? (size_t)(closing - word) : 0;

	return quoted + strcspn(word + quoted, " ");
}

void terminal_wrap(struct terminal *terminal, const char *untrusted, size_t indent)
{
	const char *word = escape_string(terminal->arena, untrusted);

	while (*word) {
		size_t length = word_length(word);

		if (terminal->column > indent &&
		    terminal->column + utf8_width(word, length) > terminal->style.width) {
			terminal_newline(terminal);
			terminal_move(terminal, indent);
		}
		length += strspn(word + length, " ");
		put_escaped(terminal, word, length);
		word += length;
	}
	terminal_newline(terminal);
}

void terminal_move(struct terminal *terminal, size_t column)
{
	if (column <= terminal->column)
		return;
	terminal->spaces += column - terminal->column;
	terminal->column = column;
}

void terminal_newline(struct terminal *terminal)
{
	putc('\n', terminal->out);
	terminal->column = 0;
	terminal->spaces = 0;
}

void terminal_tone(struct terminal *terminal, enum tone tone, bool bold)
{
	static const char *const codes[] = {
		[TONE_PLAIN] = "",	[TONE_QUIET] = ";2", [TONE_GOOD] = ";32",
		[TONE_WARNING] = ";33", [TONE_BAD] = ";31",
	};

	if (terminal->style.colour)
		fprintf(terminal->out, "\033[0%s%sm", bold ? ";1" : "", codes[tone]);
}

void terminal_put_toned(struct terminal *terminal, enum tone tone, bool bold, const char *untrusted)
{
	terminal_tone(terminal, tone, bold);
	terminal_put(terminal, untrusted);
	terminal_tone(terminal, TONE_PLAIN, false);
}
