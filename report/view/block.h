/*
 * The inside of a page, for its writers.
 */
#pragma once

#include "report/view/page.h"

struct column {
	struct column *next;
	const char *title;
	enum column_style style;
};

struct row {
	struct row *next;
	enum tone tone;
	struct value *cells;
};

struct table {
	struct arena *arena;
	struct column *columns;
	size_t column_count;
	struct row *rows;
	struct row *last_row;
	bool shares_scale;
};

enum block_kind {
	BLOCK_HEADLINE,
	BLOCK_HEADING,
	BLOCK_PARAGRAPH,
	BLOCK_LINE,
	BLOCK_REMARK,
	BLOCK_PREFORMATTED,
	BLOCK_FINDING,
	BLOCK_NOTE,
	BLOCK_FIELD,
	BLOCK_TABLE,
};

struct block {
	struct block *next;
	enum block_kind kind;
	enum tone tone;
	const char *text;
	const char *label; /* of a field */
	bool verbatim;	   /* a field that must stay on one line */
	const struct value *finding;
	struct table table;
};

struct page {
	struct arena *arena;
	struct block *first;
	struct block *last;
};

/* What a writer must know of a whole column before it draws one cell. */
struct scale {
	bool to_the_right;
	uint64_t low;
	uint64_t high; /* the largest number, or the last end of a range */
};

struct scale table_scale(const struct table *table, const struct column *column);
bool table_has_titles(const struct table *table);
bool table_has_lanes(const struct table *table);

/* NULL if the row is too short. */
const struct value *table_cell(const struct table *table, const struct row *row,
			       const struct column *column);

/* Where `number` lies on the scale, from 0 to 1. */
double scale_position(const struct scale *scale, uint64_t number);

/* False if the cell holds no range. */
bool cell_range(const struct value *cell, uint64_t *start, uint64_t *end);

static inline bool cell_is_number(const struct value *cell)
{
	return cell && cell->type >= VALUE_COUNT && cell->type <= VALUE_TIME;
}
