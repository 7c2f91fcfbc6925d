/*
 * The inside of a page, for its writers.
 */
#pragma once

#include "report/view/page.h"

struct column {
	struct column *next;
	size_t index;
	const char *title;
	enum column_style style;

	/* What a writer must know of all its cells before it draws one. */
	bool to_the_right;
	uint64_t low;
	uint64_t high; /* the largest number, or the last end of a range */
	size_t text_width;
	size_t drawing_width;
	bool drops_directories; /* from its paths, since the table is too wide for them */
};

struct row {
	struct row *next;
	enum tone tone;
	struct value *cells;
	const char *remark; /* or NULL */
};

struct table {
	struct page *page;
	const char *heading;
	struct column *columns;
	struct row *rows;
	struct row *last_row;
	size_t row_count;
	bool shares_scale;
	bool has_titles;
	bool has_lanes;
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
	BLOCK_FLAME_GRAPH,
};

struct block {
	struct block *next;
	enum block_kind kind;
	enum tone tone;
	const char *text;
	const char *label; /* of a field */
	bool verbatim;	   /* a field that must stay on one line */
	const struct value *finding;
	struct table *table;
	struct flame_graph *graph;
};

#define column_for_each(column, table) \
	for (struct column * (column) = (table)->columns; (column); (column) = (column)->next)

struct block *page_add_block(struct page *page, enum block_kind kind, enum tone tone);

/* Sets each column's alignment and scale. */
void table_set_scales(struct table *table);

/* NULL if the row is too short. */
const struct value *row_cell(const struct row *row, const struct column *column);

/* Where `number` lies on the column's scale, from 0 to 1. */
double scale_position(const struct column *column, uint64_t number);

/* False if the cell holds no range. */
bool cell_range(const struct value *cell, uint64_t *start, uint64_t *end);

static inline bool row_is_subtitle(const struct row *row)
{
	return row->remark && !row->cells->first;
}

static inline bool cell_is_number(const struct value *cell)
{
	return cell && cell->type >= VALUE_COUNT && cell->type <= VALUE_TIME;
}

static inline bool column_has_drawing(const struct column *column)
{
	return column->style == COLUMN_BAR || column->style == COLUMN_LANE ||
	       column->style == COLUMN_RANGE;
}

static inline bool column_has_text(const struct column *column)
{
	return column->style != COLUMN_LANE && column->style != COLUMN_RANGE;
}
