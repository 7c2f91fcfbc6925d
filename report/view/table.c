#include "report/view/block.h"

struct table *table_create(struct page *page, const char *heading, const char *const *titles)
{
	struct table *table = arena_one(page->arena, struct table);

	table->page = page;
	table->heading = heading;
	while (*titles)
		table_column(table, *titles++, COLUMN_PLAIN);
	if (!heading)
		page_add_block(page, BLOCK_TABLE, TONE_PLAIN)->table = table;
	return table;
}

void table_column(struct table *table, const char *title, enum column_style style)
{
	struct column **end = &table->columns;
	size_t index = 0;

	for (; *end; index++)
		end = &(*end)->next;
	*end = arena_one(table->page->arena, struct column);
	**end = (struct column){ .index = index, .title = title, .style = style };
	table->has_titles |= *title != '\0';
	table->has_lanes |= style == COLUMN_LANE;
}

void table_share_scale(struct table *table)
{
	table->shares_scale = true;
}

struct value *table_toned_row(struct table *table, enum tone tone)
{
	struct row *row = arena_one(table->page->arena, struct row);

	if (table->heading && !table->rows) {
		page_heading(table->page, "%s", table->heading);
		page_add_block(table->page, BLOCK_TABLE, TONE_PLAIN)->table = table;
	}
	row->tone = tone;
	row->cells = value_create(table->page->arena, VALUE_LIST);
	*(table->last_row ? &table->last_row->next : &table->rows) = row;
	table->last_row = row;
	table->row_count++;
	return row->cells;
}

struct value *table_row(struct table *table)
{
	return table_toned_row(table, TONE_PLAIN);
}

void table_remark(struct table *table, const char *text)
{
	table->last_row->remark = text;
}

void table_subtitle(struct table *table, const char *text)
{
	table_row(table);
	table_remark(table, text);
}

const struct value *row_cell(const struct row *row, const struct column *column)
{
	const struct value *cell = row->cells->first;

	for (size_t i = 0; cell && i < column->index; i++)
		cell = cell->next;
	return cell;
}

bool cell_range(const struct value *cell, uint64_t *start, uint64_t *end)
{
	if (value_length(cell, "") != 2)
		return false;
	*start = value_number(cell->first, "");
	*end = add_saturating(*start, value_number(cell->last, ""));
	return true;
}

static void set_scale(const struct table *table, struct column *column)
{
	column->to_the_right = column->style == COLUMN_RIGHT || column->style == COLUMN_BAR;
	column->low = column->style == COLUMN_RANGE ? UINT64_MAX : 0;
	for (const struct row *row = table->rows; row; row = row->next) {
		const struct value *cell = row_cell(row, column);
		uint64_t start, end;

		if (cell_is_number(cell)) {
			column->to_the_right = true;
			column->high = max_u64(column->high, cell->number);
		} else if (column->style == COLUMN_RANGE && cell_range(cell, &start, &end)) {
			column->low = min_u64(column->low, start);
			column->high = max_u64(column->high, end);
		}
	}
}

void table_set_scales(struct table *table)
{
	uint64_t longest_bar = 0;

	column_for_each(column, table) {
		set_scale(table, column);
		if (column->style == COLUMN_BAR)
			longest_bar = max_u64(longest_bar, column->high);
	}
	column_for_each(column, table)
		if (table->shares_scale && column->style == COLUMN_BAR)
			column->high = longest_bar;
}

double scale_position(const struct column *column, uint64_t number)
{
	if (column->high <= column->low)
		return 0;
	return (double)(number - column->low) / (double)(column->high - column->low);
}
