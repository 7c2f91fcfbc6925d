#include "report/view/breakdown_layout.h"

#include <inttypes.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"

#define MOST_OFFSETS 3

static void add_key_cell(struct value *cells, const struct value *key)
{
	bool may_be_absent =
		string_equals(key->key, KEY(filter)) || string_equals(key->key, KEY(container));

	if (value_is_null(key))
		value_add_text(cells, NULL, may_be_absent ? "[none known]" : "[unknown]");
	else
		value_add_copy(cells, NULL, key);
}

static enum column_style style_of_key(const char *key)
{
	if (string_equals(key, KEY(pid)) || string_equals(key, KEY(tid)) ||
	    string_equals(key, KEY(cpu)))
		return COLUMN_RIGHT;
	if (string_equals(key, KEY(dso)) || string_equals(key, KEY(line)))
		return COLUMN_PATH;
	return string_equals(key, KEY(symbol)) ? COLUMN_NAME : COLUMN_PLAIN;
}

/* A row's keys come first, then its numbers. */
struct layout {
	struct page *page;
	struct table *table;
	const char *count_key;
	const char *share_key; /* or NULL */
	uint64_t whole;
	const struct value *costs; /* their totals, or NULL. Their columns replace the period's */
};

static bool is_key(const struct layout *layout, const struct value *member)
{
	return member && !string_equals(member->key, KEY(entries)) &&
	       !string_equals(member->key, layout->count_key);
}

/* The key that is shown after `key`, or first after NULL. A DSO comes last, after its symbol. */
static const struct value *next_key(const struct layout *layout, const struct value *row,
				    const struct value *key)
{
	const struct value *last =
		value_member(row, KEY(symbol)) ? value_member(row, KEY(dso)) : NULL;
	const struct value *next = key ? key->next : value_first(row);

	if (key && key == last)
		return NULL;
	if (next && next == last)
		next = next->next;
	return is_key(layout, next) ? next : last;
}

#define key_for_each(key, layout, row) \
	for (const struct value *(key) = NULL; ((key) = next_key((layout), (row), (key)));)

/* `sizes` is the row, or one of its offsets. */
static struct value *begin_row(const struct layout *layout, const struct value *row,
			       const struct value *sizes)
{
	uint64_t count = value_number(sizes, layout->count_key);
	struct value *cells = table_toned_row(layout->table, sizes != row ? TONE_QUIET
							     : count	  ? TONE_PLAIN
									  : TONE_WARNING);

	value_add_count(cells, NULL, count);
	if (layout->share_key)
		value_add_share(cells, NULL,
				(double)value_number(sizes, layout->share_key) /
					(double)(layout->whole ?: 1));
	if (value_member(row, KEY(period)) && !layout->costs)
		value_add_copy(cells, NULL, value_member(sizes, KEY(period)));
	value_for_each(cost, layout->costs)
		value_add_if(value_member(sizes, cost->key), cells, NULL, VALUE_COUNT,
			     value_number(sizes, cost->key));
	if (value_member(row, KEY(entries)))
		value_add_copy(cells, NULL, value_member(row, KEY(entries)));
	return cells;
}

static void add_offset_cell(struct value *cells, const char *indent, const struct value *offset)
{
	if (value_member(offset, KEY(offset)))
		value_add_format(cells, NULL, "%s%s+0x%" PRIx64, indent,
				 path_basename(value_text(offset, KEY(dso))),
				 value_number(offset, KEY(offset)));
	else
		value_add_format(cells, NULL, "%s0x%" PRIx64, indent,
				 value_number(offset, KEY(address)));
}

static void add_offset_row(const struct layout *layout, const struct value *row,
			   const struct value *offset)
{
	struct value *cells = begin_row(layout, row, offset);

	key_for_each(key, layout, row)
		if (string_equals(key->key, KEY(symbol)))
			add_offset_cell(cells, "  ", offset);
		else
			value_add_text(cells, NULL, "");
}

/* Where there is no symbol, one offset takes its place. Several get rows below. */
static void add_row(const struct layout *layout, const struct value *row)
{
	struct value *cells = begin_row(layout, row, row);
	const struct value *offset = value_first(value_member(row, KEY(offsets)));
	uint64_t count = value_number(row, layout->count_key);
	bool has_one_offset = offset && value_number(offset, layout->count_key) == count;

	key_for_each(key, layout, row)
		if (has_one_offset && string_equals(key->key, KEY(symbol)))
			add_offset_cell(cells, "", offset);
		else if (count)
			add_key_cell(cells, key);
		else
			value_add_copy(cells, NULL, key);
	for (size_t n = 0; offset && !has_one_offset && n < MOST_OFFSETS;
	     offset = offset->next, n++)
		add_offset_row(layout, row, offset);
}

/* The numbers lead, since names can be of any length. */
static void lay_out_rows(struct layout *layout, const struct value *breakdown, size_t most)
{
	const struct value *row = value_first(value_at(breakdown, KEY(rows)));
	uint64_t left_out = value_number(breakdown, KEY(row_count));

	if (row) {
		layout->table = page_table(layout->page, layout->count_key);
		if (layout->share_key)
			table_column(layout->table, "share", COLUMN_RIGHT);
		if (value_member(row, KEY(period)) && !layout->costs)
			table_column(layout->table, "period", COLUMN_RIGHT);
		value_for_each(cost, layout->costs)
			table_column(layout->table, cost->key, COLUMN_RIGHT);
		if (value_member(row, KEY(entries)))
			table_column(layout->table, "entries", COLUMN_RIGHT);
	}
	key_for_each(key, layout, row)
		table_column(layout->table, key->key, style_of_key(key->key));
	for (; row && most; row = row->next, most--, left_out--)
		add_row(layout, row);
	if (left_out)
		page_line(layout->page, TONE_QUIET, "and %s",
			  format_plural(layout->page->arena, left_out, "more row"));
}

static struct layout layout_of(struct page *page, const char *unit, const struct value *breakdown)
{
	const char *count_key = arena_format(page->arena, "%ss", unit);
	uint64_t period = value_number(breakdown, KEY(period));
	const struct value *costs = value_member(breakdown, KEY(costs));
	const char *sort = value_text(breakdown, KEY(sort));

	if (sort)
		return (struct layout){ page, NULL, count_key, sort, value_number(costs, sort),
					costs };
	return (struct layout){ page,
				NULL,
				count_key,
				period ? KEY(period) : count_key,
				period ?: value_number(breakdown, KEY(total)),
				costs };
}

void section_rows(struct page *page, const struct value *breakdown, size_t most)
{
	struct layout layout = layout_of(page, value_text(breakdown, KEY(unit)), breakdown);

	lay_out_rows(&layout, breakdown, most);
}

/*
 * Events cannot be compared, so each has its own table. If there is no other key, one list of the
 * events is enough.
 */
static void section_events(struct page *page, const struct value *result)
{
	struct layout layout = layout_of(page, value_text(result, KEY(unit)), result);
	const struct value *key = value_first(value_first(value_at(result, KEY(rows))));

	if (key && string_equals(key->key, KEY(event)) && !is_key(&layout, key->next)) {
		layout.share_key = NULL;
		layout.costs = NULL;
		lay_out_rows(&layout, result, SIZE_MAX);
		return;
	}
	value_for_each(event, value_at(result, KEY(events))) {
		page_heading(page, "%s: %s", value_text(event, KEY(event)),
			     format_plural(page->arena, value_number(event, KEY(total)), "sample"));
		layout = layout_of(page, value_text(result, KEY(unit)), event);
		lay_out_rows(&layout, event, SIZE_MAX);
	}
}

void breakdown_layout(struct page *page, const struct value *result)
{
	const struct value *ptwrites = value_member(result, KEY(ptwrites));

	page_headline(page, TONE_PLAIN, "%s: %s", format_input(value_text(result, KEY(path))),
		      format_plural(page->arena, value_number(result, KEY(total)),
				    value_text(result, KEY(unit))));
	if (value_member(result, KEY(events)))
		section_events(page, result);
	else
		section_rows(page, result, SIZE_MAX);
	if (ptwrites) {
		page_heading(
			page, "%s",
			format_plural(page->arena, value_number(ptwrites, KEY(total)), "PTWRITE"));
		section_rows(page, ptwrites, SIZE_MAX);
	}
	page_paragraphs(page, value_at(result, KEY(notes)));
	page_findings(page, value_at(result, KEY(findings)));
}
