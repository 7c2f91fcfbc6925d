#include "report/view/block.h"

void table_column(struct table *table, const char *title, enum column_style style)
{
	struct column **end = &table->columns;

	while (*end)
		end = &(*end)->next;
	*end = arena_one(table->arena, struct column);
	(*end)->title = title ?: "";
	(*end)->style = style;
	table->column_count++;
}

void table_share_scale(struct table *table)
{
	table->shares_scale = true;
}

struct value *table_toned_row(struct table *table, enum tone tone)
{
	struct row *row = arena_one(table->arena, struct row);

	row->tone = tone;
	row->cells = value_create(table->arena, VALUE_LIST);
	*(table->last_row ? &table->last_row->next : &table->rows) = row;
	table->last_row = row;
	return row->cells;
}

struct value *table_row(struct table *table)
{
	return table_toned_row(table, TONE_PLAIN);
}

const struct value *table_cell(const struct table *table, const struct row *row,
			       const struct column *column)
{
	const struct value *cell = row->cells->first;

	for (const struct column *at = table->columns; cell && at != column; at = at->next)
		cell = cell->next;
	return cell;
}

bool table_has_titles(const struct table *table)
{
	for (const struct column *column = table->columns; column; column = column->next)
		if (*column->title)
			return true;
	return false;
}

bool table_has_lanes(const struct table *table)
{
	for (const struct column *column = table->columns; column; column = column->next)
		if (column->style == COLUMN_LANE)
			return true;
	return false;
}

bool cell_range(const struct value *cell, uint64_t *start, uint64_t *end)
{
	if (value_length(cell, "") != 2)
		return false;
	*start = value_number(cell->first, "");
	*end = add_saturating(*start, value_number(cell->last, ""));
	return true;
}

static struct scale column_scale(const struct table *table, const struct column *column)
{
	struct scale scale = {
		.to_the_right = column->style == COLUMN_RIGHT || column->style == COLUMN_BAR,
		.low = column->style == COLUMN_RANGE ? UINT64_MAX : 0,
	};

	for (const struct row *row = table->rows; row; row = row->next) {
		const struct value *cell = table_cell(table, row, column);
		uint64_t start, end;

		if (cell_is_number(cell)) {
			scale.to_the_right = true;
			scale.high = max_u64(scale.high, cell->number);
		} else if (column->style == COLUMN_RANGE && cell_range(cell, &start, &end)) {
			scale.low = min_u64(scale.low, start);
			scale.high = max_u64(scale.high, end);
		}
	}
	return scale;
}

struct scale table_scale(const struct table *table, const struct column *column)
{
	struct scale scale = column_scale(table, column);

	for (const struct column *other = table->columns; other; other = other->next)
		if (table->shares_scale && column->style == COLUMN_BAR &&
		    other->style == COLUMN_BAR)
			scale.high = max_u64(scale.high, column_scale(table, other).high);
	return scale;
}

double scale_position(const struct scale *scale, uint64_t number)
{
	if (scale->high <= scale->low)
		return 0;
	return (double)(number - scale->low) / (double)(scale->high - scale->low);
}
