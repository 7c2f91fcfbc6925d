/*
 * Tables as text. In one that is too wide, drawings shrink first. Then paths lose their
 * directories, and then long names lose their middle. Other words and numbers are never cut.
 */
#include "reader/base/format.h"
#include "reader/base/text.h"
#include "report/view/terminal.h"

#define GAP 2
#define NARROWEST_DRAWING 8
#define WIDEST_BAR 20
#define WIDEST_RANGE 32
/* One very long name pushes its own row out of line, and not the whole table. */
#define WIDEST_TEXT 60
#define NARROWEST_NAME 16

static const char *cell_text(struct terminal *terminal, const struct column *column,
			     const struct value *cell)
{
	const char *text =
		cell && column_has_text(column) ? format_value(terminal->arena, cell) : "";

	return column->drops_directories ? path_basename(text) : text;
}

static bool may_be_cut(const struct column *column)
{
	return column->style == COLUMN_NAME || column->style == COLUMN_PATH;
}

static void measure_column(struct terminal *terminal, const struct table *table,
			   struct column *column)
{
	if (column->style == COLUMN_BAR && column->high)
		column->drawing_width = WIDEST_BAR;
	if (column->style == COLUMN_RANGE)
		column->drawing_width = WIDEST_RANGE;
	if (column_has_text(column))
		column->text_width = terminal_measure(column->title);
	for (const struct row *row = table->rows; row; row = row->next) {
		const struct value *cell = row_cell(row, column);
		size_t width = terminal_measure(cell_text(terminal, column, cell));

		column->text_width = max_u64(column->text_width, min_u64(width, WIDEST_TEXT));
		if (column->style == COLUMN_LANE)
			column->drawing_width =
				max_u64(column->drawing_width, strlen(value_text(cell, "") ?: ""));
	}
}

static size_t column_width(const struct column *column)
{
	return column->text_width + (column->text_width && column->drawing_width) +
	       column->drawing_width;
}

static size_t table_width(const struct table *table)
{
	size_t width = 0;

	column_for_each(column, table)
		if (column_width(column))
			width += column_width(column) + (width ? GAP : 0);
	return width;
}

/* Whether no two paths of the column would look the same without their directories. */
static bool basenames_differ(const struct table *table, const struct column *column)
{
	CLEANUP(map_deinit) struct map paths = { 0 };

	for (const struct row *row = table->rows; row; row = row->next) {
		const char *path = value_text(row_cell(row, column), "") ?: "";
		uint64_t key = hash_string(path_basename(path));

		if (!string_equals(map_get(&paths, key) ?: path, path))
			return false;
		map_set(&paths, key, (void *)path);
	}
	return true;
}

static void shrink_names(struct terminal *terminal, struct table *table, size_t room)
{
	column_for_each(column, table)
		if (column->style == COLUMN_PATH && table_width(table) > room &&
		    basenames_differ(table, column)) {
			column->drops_directories = true;
			measure_column(terminal, table, column);
		}
	for (size_t width = table_width(table); width > room; width--) {
		struct column *widest = NULL;

		column_for_each(column, table)
			if (may_be_cut(column) &&
			    column->text_width > (widest ? widest->text_width : NARROWEST_NAME))
				widest = column;
		if (widest)
			widest->text_width--;
	}
}

static void shrink_drawings(struct table *table, size_t room)
{
	size_t needed = table_width(table);
	size_t drawings = 0;

	column_for_each(column, table)
		drawings += column->drawing_width > NARROWEST_DRAWING;
	if (needed <= room || !drawings)
		return;

	size_t cut = (needed - room + drawings - 1) / drawings;

	column_for_each(column, table)
		if (column->drawing_width > NARROWEST_DRAWING)
			column->drawing_width -=
				min_u64(cut, column->drawing_width - NARROWEST_DRAWING);
}

static const char *full_block(const struct terminal *terminal)
{
	return terminal->style.unicode ? "█" : "#";
}

/* A count above zero gets at least the smallest bar. */
static void draw_bar(struct terminal *terminal, const struct column *column, uint64_t number)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	double share = scale_position(column, number);
	size_t length = max_u64((size_t)(share * 8 * (double)column->drawing_width), number > 0);

	for (size_t i = 0; i < length / 8; i++)
		terminal_put(terminal, full_block(terminal));
	if (terminal->style.unicode)
		terminal_put(terminal, eighths[length % 8]);
	else if (length && length < 8)
		terminal_put(terminal, ".");
}

static void draw_range(struct terminal *terminal, const struct column *column,
		       const struct value *cell)
{
	double width = (double)column->drawing_width;
	uint64_t start, end;

	if (!cell_range(cell, &start, &end))
		return;

	size_t first =
		min_u64((size_t)(scale_position(column, start) * width), column->drawing_width - 1);
	size_t limit = max_u64((size_t)(scale_position(column, end) * width), first + 1);
	const char *outside = terminal->style.unicode ? "·" : ".";
	const char *inside = terminal->style.unicode ? "━" : "=";

	for (size_t i = 0; i < column->drawing_width; i++)
		terminal_put(terminal, i >= first && i < limit ? inside : outside);
}

/* Where several time steps share a column, the most important state is drawn. */
static void draw_lane(struct terminal *terminal, const struct column *column, const char *lane)
{
	size_t length = strlen(lane);
	size_t width = min_u64(column->drawing_width, length);

	for (size_t i = 0; i < width; i++) {
		size_t first = i * length / width;
		size_t count = (i + 1) * length / width - first;

		if (memchr(lane + first, '!', count)) {
			terminal_put_toned(terminal, TONE_BAD, true, "!");
		} else if (memchr(lane + first, '#', count)) {
			terminal_put(terminal, full_block(terminal));
		} else {
			terminal_put(terminal, memchr(lane + first, '-', count) ? "-" : " ");
		}
	}
}

static void put_aligned(struct terminal *terminal, const struct column *column, const char *text)
{
	size_t width = terminal_measure(text);

	if (column->to_the_right && width < column->text_width)
		terminal_move(terminal, terminal->column + column->text_width - width);
	terminal_put(terminal, text);
}

/* A name may be wider than its column, as far as the cells after it still fit on the line. */
static size_t room_for_name(struct terminal *terminal, const struct row *row,
			    const struct column *column)
{
	size_t taken = terminal->column;

	for (const struct column *next = column->next; next; next = next->next) {
		size_t width = column_width(next);

		if (!next->next && !next->to_the_right && !next->drawing_width)
			width = min_u64(width, terminal_measure(cell_text(terminal, next,
									  row_cell(row, next))));
		taken += width ? GAP + width : 0;
	}
	return max_u64(terminal->style.width - min_u64(taken, terminal->style.width),
		       NARROWEST_NAME);
}

static void put_cell(struct terminal *terminal, const struct row *row, const struct column *column)
{
	const struct value *cell = row_cell(row, column);
	const char *text = cell_text(terminal, column, cell);
	enum column_style style = column->style;

	if (may_be_cut(column))
		text = terminal_shorten(terminal, text, room_for_name(terminal, row, column));
	put_aligned(terminal, column, text);
	if (style == COLUMN_LANE) {
		draw_lane(terminal, column, value_text(cell, "") ?: "");
	} else if (style == COLUMN_RANGE) {
		draw_range(terminal, column, cell);
	} else if (style == COLUMN_BAR && cell_is_number(cell)) {
		terminal_put(terminal, " ");
		draw_bar(terminal, column, cell->number);
	}
}

/* With no row, the titles. */
static void put_row(struct terminal *terminal, const struct table *table, const struct row *row,
		    size_t start)
{
	enum tone tone = row ? row->tone : TONE_QUIET;

	if (tone != TONE_PLAIN)
		terminal_tone(terminal, tone, false);
	column_for_each(column, table) {
		if (!column_width(column))
			continue;
		if (terminal->column)
			terminal_move(terminal, terminal->column + GAP);
		terminal_move(terminal, start);
		if (row)
			put_cell(terminal, row, column);
		else
			put_aligned(terminal, column, column->title);
		start += column_width(column) + GAP;
	}
	if (tone != TONE_PLAIN)
		terminal_tone(terminal, TONE_PLAIN, false);
	terminal_newline(terminal);
}

static void put_remark(struct terminal *terminal, const char *remark, size_t indent)
{
	terminal_move(terminal, indent);
	terminal_tone(terminal, TONE_QUIET, false);
	terminal_wrap(terminal, remark, indent);
	terminal_tone(terminal, TONE_PLAIN, false);
}

void terminal_table(struct terminal *terminal, struct table *table, size_t indent)
{
	table_set_scales(table);
	column_for_each(column, table)
		measure_column(terminal, table, column);
	shrink_drawings(table, terminal->style.width - indent);
	shrink_names(terminal, table, terminal->style.width - indent);
	if (table->has_titles)
		put_row(terminal, table, NULL, indent);
	for (const struct row *row = table->rows; row; row = row->next) {
		if (row_is_subtitle(row)) {
			put_remark(terminal,
				   terminal_shorten(terminal, row->remark,
						    terminal->style.width - indent),
				   indent);
			continue;
		}
		put_row(terminal, table, row, indent);
		if (row->remark)
			put_remark(terminal, row->remark,
				   indent + column_width(table->columns) + GAP);
	}
	if (table->has_lanes) {
		terminal_move(terminal, indent);
		terminal_put_toned(terminal, TONE_QUIET, false,
				   arena_format(terminal->arena,
						"%s traced   - timing only   ! lost",
						full_block(terminal)));
		terminal_newline(terminal);
	}
}
