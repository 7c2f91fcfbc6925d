#include "report/analysis/ranking.h"

static int compare_cells(const struct cell *a, const struct cell *b)
{
	if (a->type != b->type || a->type == VALUE_NULL)
		return compare_u64(b->type, a->type);
	if (a->type != VALUE_TEXT)
		return compare_u64(a->number, b->number);
	return a->text == b->text ? 0 : strcmp(a->text, b->text);
}

static int by_cells(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;
	int order = 0;

	for (size_t i = 0; a->cells != b->cells && !order && i < a->width; i++)
		order = compare_cells(&a->cells[i], &b->cells[i]);
	return order;
}

static int by_location(const struct row *a, const struct row *b)
{
	if (!a->location.dso || !b->location.dso)
		return compare_u64(!a->location.dso, !b->location.dso);
	return (a->location.dso == b->location.dso
			? 0
			: strcmp(a->location.dso->name, b->location.dso->name))
		       ?: compare_u64(a->location.offset, b->location.offset);
}

static int by_cells_and_location(const void *left, const void *right)
{
	return by_cells(left, right) ?: by_location(left, right);
}

static int by_size(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return compare_u64(b->sort_value, a->sort_value) ?: compare_u64(b->period, a->period)
		       ?: compare_u64(b->count, a->count) ?: by_cells_and_location(a, b);
}

static void add_to(struct row *sum, const struct row *row)
{
	sum->count += row->count;
	sum->entries += row->entries;
	sum->offset_count += row->offset_count;
	sum->has_costs |= row->has_costs;
	sum->sort_value += row->sort_value;
	costs_add(&sum->costs, &row->costs);
	sum->period = add_saturating(sum->period, row->period);
}

void fold_last_row(row_list *rows)
{
	if (rows->count < 2)
		return;

	struct row *last = &rows->items[rows->count - 1];

	if (last[-1].cells == last->cells && last[-1].event == last->event &&
	    !by_location(last - 1, last)) {
		add_to(last - 1, last);
		rows->count--;
	}
}

static void merge_locations(row_list *rows)
{
	size_t kept = 0;

	vector_sort(rows, by_cells_and_location);
	vector_for_each(row, rows) {
		if (kept && by_cells_and_location(&rows->items[kept - 1], row) == 0)
			add_to(&rows->items[kept - 1], row);
		else
			rows->items[kept++] = *row;
	}
	rows->count = kept;
}

/* Sums the rows from `*next` on that have equal cells. Those with a location come first. */
static struct row take_row(const struct row **next, const struct row *end, struct arena *arena)
{
	const struct row *first = *next;
	struct row sum = { .cells = first->cells, .width = first->width };
	size_t located = 0;

	for (; *next < end && by_cells(first, *next) == 0; ++*next) {
		add_to(&sum, *next);
		located += (*next)->location.dso != NULL;
	}
	sum.offset_count += located;
	if (located) {
		struct row *offsets = arena_alloc(arena, located * sizeof(*offsets));

		memcpy(offsets, first, located * sizeof(*offsets));
		qsort(offsets, located, sizeof(*offsets), by_size);
		sum.offsets = offsets;
	}
	return sum;
}

static void rank(row_list *rows, struct arena *arena)
{
	size_t kept = 0;

	if (!rows->count)
		return;
	merge_locations(rows);
	for (const struct row *next = rows->items, *end = next + rows->count; next < end;)
		rows->items[kept++] = take_row(&next, end, arena);
	rows->count = kept;
	vector_sort(rows, by_size);
}

static int by_event(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return a->event == b->event ? 0 : strcmp(a->event, b->event);
}

static int by_total(const void *left, const void *right)
{
	const struct event_rows *a = left;
	const struct event_rows *b = right;

	return compare_u64(b->total, a->total) ?: strcmp(a->event, b->event);
}

static void rank_each_event(struct breakdown *breakdown)
{
	row_list *rows = &breakdown->rows;

	vector_sort(rows, by_event);
	if (!rows->count || by_event(rows->items, vector_last(rows)) == 0)
		return;
	vector_for_each(row, rows) {
		if (row == rows->items || by_event(row - 1, row) != 0)
			vector_push(&breakdown->events)->event = row->event;

		struct event_rows *event = &breakdown->events.items[breakdown->events.count - 1];

		*vector_push(&event->rows) = *row;
		event->total += row->count;
		event->period = add_saturating(event->period, row->period);
	}
	vector_sort(&breakdown->events, by_total);
	vector_for_each(event, &breakdown->events)
		rank(&event->rows, &breakdown->arena);
}

void rank_rows(struct breakdown *breakdown)
{
	if (breakdown->has_periods)
		rank_each_event(breakdown);
	if (!breakdown->events.count || !(breakdown->keys.set & BIT(KEY_EVENT))) {
		rank(&breakdown->rows, &breakdown->arena);
		return;
	}
	breakdown->rows.count = 0;
	vector_for_each(event, &breakdown->events)
		vector_for_each(row, &event->rows)
			*vector_push(&breakdown->rows) = *row;
}
