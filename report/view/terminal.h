/*
 * A writer of plain text: it tracks its column, escapes what it is given, and wraps on request.
 *
 * Spaces are held back until something follows them, so no line ends in a space.
 */
#pragma once

#include "report/view/block.h"

struct terminal {
	FILE *out;
	struct text_style style;
	struct arena *arena;
	bool wraps_headings;
	size_t column;
	size_t spaces; /* held back, and counted in `column` */
};

/* The columns that terminal_put() would take. */
size_t terminal_measure(const char *untrusted);

void terminal_put(struct terminal *terminal, const char *untrusted);

/* Fits a name into `width` columns. An ellipsis replaces what is in brackets, and then the middle.
 */
const char *terminal_shorten(struct terminal *terminal, const char *untrusted, size_t width);

/* Breaks at spaces outside quotes, and goes on at `indent`. Ends the line. */
void terminal_wrap(struct terminal *terminal, const char *untrusted, size_t indent);

/* Does nothing if the output is already past `column`. */
void terminal_move(struct terminal *terminal, size_t column);
void terminal_newline(struct terminal *terminal);

/* Holds until the next call. */
void terminal_tone(struct terminal *terminal, enum tone tone, bool bold);

/* The same as terminal_put(), in a tone of its own. */
void terminal_put_toned(struct terminal *terminal, enum tone tone, bool bold,
			const char *untrusted);

void terminal_table(struct terminal *terminal, struct table *table, size_t indent);
