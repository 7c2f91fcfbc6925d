/*
 * What a command shows, apart from how it looks: a sequence of blocks, which one writer turns into
 * text and another into HTML.
 *
 * Every string is untrusted and is escaped by the writer, so pass it as it is. A page borrows the
 * values, titles and labels given to it; they must last until it is written.
 *
 *	struct table *table = page_table(page, "symbol");
 *
 *	table_column(table, "samples", COLUMN_BAR);
 *	struct value *row = table_row(table);
 *	value_add_text(row, NULL, name);
 *	value_add_count(row, NULL, 42);
 */
#pragma once

#include <stdio.h>

#include "reader/base/value.h"

enum tone {
	TONE_PLAIN,
	TONE_QUIET,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
};

enum column_style {
	COLUMN_PLAIN, /* numbers to the right, text to the left */
	COLUMN_RIGHT,
	COLUMN_NAME,  /* text that loses its middle where its row would be wider than a terminal */
	COLUMN_PATH,  /* the same, but first the column's paths lose their directories */
	COLUMN_BAR,   /* a number, and a bar against the column's largest */
	COLUMN_LANE,  /* a letter a time step: '#' traced, '-' timing only, '!' lost, ' ' nothing */
	COLUMN_RANGE, /* a list of a start and a size, drawn on an axis that the column shares */
};

#define NARROW_WIDTH 80

struct page {
	struct arena *arena;
	bool unabridged; /* it is for a browser, where long tables do no harm */
	bool narrow;	 /* headings wrap, and a pipe gets 80 columns */
	struct block *first;
	struct block *last;
};

struct page *page_create(struct arena *arena);

PRINTF(3, 4) void page_headline(struct page *page, enum tone tone, const char *format, ...);
PRINTF(2, 3) void page_heading(struct page *page, const char *format, ...);
PRINTF(2, 3) void page_paragraph(struct page *page, const char *format, ...);

/* One for each text in the list. */
void page_paragraphs(struct page *page, const struct value *texts);

/* One line that is never wrapped, with no space between it and the next of its kind. */
PRINTF(3, 4) void page_line(struct page *page, enum tone tone, const char *format, ...);

/* Dimmed text under the line before, indented and wrapped. */
void page_remark(struct page *page, const char *text);

/* Lines that are never wrapped, such as code or a command to paste. Newlines and tabs work. */
void page_preformatted(struct page *page, const char *lines);

/* Notes are brief, unless they are a cause or explain stops. Routine and explained ones are left
 * out. */
void page_findings(struct page *page, const struct value *findings);

/* That of the first error or warning, or else `otherwise`. */
enum tone findings_tone(const struct value *findings, enum tone otherwise);

/* Fields that follow each other line up. One that is null or empty is left out. */
void page_field(struct page *page, const char *label, const struct value *value);
PRINTF(3, 4) void page_field_format(struct page *page, const char *label, const char *format, ...);

/* A field whose label is coloured, and keeps its spaces. */
void page_field_toned(struct page *page, enum tone tone, const char *label, const char *text);

/* A field that is never wrapped. */
void page_field_command(struct page *page, const char *label, const char *command);

/*
 * A table whose first columns are plain, and have the titles given. With no rows it is left out,
 * and so is a line of titles that are all "". A section joins the page, under its heading, with its
 * first row.
 */
#define page_table(page, ...) page_section(page, NULL, __VA_ARGS__)
#define page_section(page, heading, ...) table_create(page, heading, STRINGS(__VA_ARGS__))
#define STRINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
struct table *table_create(struct page *page, const char *heading, const char *const *titles);
void table_column(struct table *table, const char *title, enum column_style style);

/* Draws all its bars to one scale, so that columns can be compared. */
void table_share_scale(struct table *table);

/* A list, to which the caller adds a cell for each column. */
struct value *table_row(struct table *table);
struct value *table_toned_row(struct table *table, enum tone tone);

/* Dimmed text under the latest row, wrapped. NULL adds nothing. */
void table_remark(struct table *table, const char *text);

/* The same on a line of its own, as a title for the rows that follow. */
void table_subtitle(struct table *table, const char *text);

struct text_style {
	bool colour;
	bool unicode;
	unsigned width; /* 0 for the default */
};

void page_write_text(FILE *out, const struct page *page, struct text_style style);

/* One file that needs no other. Only a flame graph has a script. The title is the first headline.
 */
void page_write_html(FILE *out, const struct page *page);
