/*
 * The trace over time. On a large machine neighbours share a lane, so that no loss goes unseen.
 */
#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/sections.h"

#define MOST_LANES 16

static size_t importance(char letter)
{
	static const char rising[] = " -#!";
	const char *found = strchr(rising, letter);

	return found ? (size_t)(found - rising) : 0;
}

static void merge_cells(char *merged, const struct value *lane)
{
	const char *cells = value_text(lane, KEY(cells)) ?: "";

	for (size_t i = 0; cells[i]; i++)
		if (importance(cells[i]) > importance(merged[i]))
			merged[i] = cells[i];
}

/* Takes up to `count` lanes, and yields the one after them. */
static const struct value *add_lane(struct table *table, const struct value *first, size_t count,
				    size_t length)
{
	struct value *row = table_row(table);
	char *cells = memset(arena_alloc(row->arena, length + 1), ' ', length);
	const char *label = describe_source(row->arena, first);
	const struct value *last = first;

	merge_cells(cells, first);
	for (; count > 1 && last->next; count--) {
		last = last->next;
		merge_cells(cells, last);
	}
	if (last == first)
		value_add_text(row, NULL, label);
	else
		value_add_format(row, NULL, "%s to %s", label, describe_source(row->arena, last));
	value_add_text(row, NULL, cells);
	return last->next;
}

void section_lanes(struct page *page, const struct value *report, const char *suffix)
{
	const struct value *timeline = value_at(report, KEY(trace, timeline));
	const struct value *lanes = value_at(timeline, KEY(lanes));
	size_t share = (value_length(lanes, "") + MOST_LANES - 1) / MOST_LANES;
	size_t length = 0;

	value_for_each(lane, lanes)
		length = max_u64(length, strlen(value_text(lane, KEY(cells)) ?: ""));
	if (length < 2)
		return;
	page_heading(page, "Timeline%s   %s", suffix,
		     format_duration(page->arena, length * value_number(timeline, KEY(step))));

	struct table *table = page_table(page, "");

	table_column(table, "", COLUMN_LANE);
	for (const struct value *lane = lanes->first; lane;)
		lane = add_lane(table, lane, share, length);
}
