/*
 * Each address filter, drawn against the code that it could have matched.
 */
#include <inttypes.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/document/stand_ins.h"
#include "report/view/sections.h"

#define MOST_FILTERS 8
#define MOST_MAPPINGS 4

/* Yields the row, for a last cell. */
static struct value *add_range(struct table *table, const char *label, uint64_t start,
			       uint64_t size)
{
	struct value *row = table_row(table);

	value_add_text(row, NULL, label);
	value_add_hex(row, NULL, start);
	value_add_hex(row, NULL, add_saturating(start, size));

	struct value *range = value_add_list(row, NULL);

	value_add_hex(range, NULL, start);
	value_add_bytes(range, NULL, size);
	return row;
}

static bool is_overlapped(const struct value *filter, const struct value *code)
{
	value_for_each(mapping, value_at(filter, KEY(mappings)))
		if (value_number(mapping, KEY(offset)) == value_number(code, KEY(offset)) &&
		    value_number(mapping, KEY(size)) == value_number(code, KEY(size)))
			return true;
	return false;
}

/* A filter on a file counts in offsets, and any other in addresses. */
static size_t add_overlapped_mappings(struct table *table, const struct value *filter)
{
	const char *axis = value_text(filter, KEY(path)) ? KEY(offset) : KEY(start);
	size_t count = 0;

	value_for_each(mapping, value_at(filter, KEY(mappings))) {
		if (++count > MOST_MAPPINGS)
			continue;

		struct value *row = add_range(table, "code", value_number(mapping, axis),
					      value_number(mapping, KEY(size)));

		value_add_format(row, NULL, "in pid %" PRId64 " at %s",
				 (int64_t)value_number(mapping, KEY(pid)),
				 format_value(row->arena, value_at(mapping, KEY(start))));
	}
	return count;
}

static void add_other_mappings(struct table *table, const struct value *filter)
{
	size_t count = 0;

	value_for_each(code, value_at(filter, KEY(file_mappings))) {
		if (count == MOST_MAPPINGS || is_overlapped(filter, code))
			continue;
		add_range(table, "code", value_number(code, KEY(offset)),
			  value_number(code, KEY(size)));
		count++;
	}
}

/* Where the kernel's range is where it should be, the rows above already show it. */
static void add_misplaced_range(struct table *table, const struct value *filter)
{
	value_for_each(range, value_at(filter, KEY(ranges)))
		if (value_number(range, KEY(misplaced)))
			value_add_text(add_range(table, "in effect",
						 value_number(range, KEY(offset)),
						 value_number(range, KEY(size))),
				       NULL, "the range that the kernel keeps");
}

static void add_filter(struct page *page, const struct value *filter, bool redacted)
{
	page_line(page, TONE_PLAIN, "%s", value_text(filter, KEY(typed)) ?: "");
	if (value_has(filter, KEY(address)))
		page_line(page, TONE_QUIET, "  ptinspect record gave it to the kernel by address");
	if (!value_has(filter, KEY(offset))) {
		page_line(page, TONE_QUIET, "  the recording does not hold its range");
		return;
	}
	/* Redacted addresses do not keep their distances, so a drawing of them would mislead. */
	if (redacted && value_number(filter, KEY(offset)) >= REDACTED_ADDRESS) {
		page_line(
			page, TONE_QUIET, "  it overlaps %s",
			format_plural(page->arena, value_length(filter, KEY(mappings)), "mapping"));
		return;
	}

	struct table *table = page_table(page, "", "from", "to");

	table_column(table, "", COLUMN_RANGE);
	table_column(table, "", COLUMN_PLAIN);
	add_range(table, value_text(filter, KEY(action)) ?: "filter",
		  value_number(filter, KEY(offset)), value_number(filter, KEY(size)));

	size_t met = add_overlapped_mappings(table, filter);

	add_other_mappings(table, filter);
	add_misplaced_range(table, filter);
	if (!met)
		page_line(page, TONE_QUIET, "it overlaps no mapping in the recording");
	if (met > MOST_MAPPINGS)
		page_line(page, TONE_QUIET, "and %zu more mappings", met - MOST_MAPPINGS);
}

void section_filters(struct page *page, const struct value *report, const char *suffix)
{
	size_t count = value_length(report, KEY(filters));
	size_t shown = 0;

	if (!count)
		return;
	page_heading(page, "%s%s", count == 1 ? "Filter" : "Filters", suffix);
	value_for_each(filter, value_at(report, KEY(filters)))
		if (shown++ < MOST_FILTERS)
			add_filter(page, filter, value_number(report, KEY(redacted)));
	if (count > MOST_FILTERS)
		page_line(page, TONE_QUIET, "and %zu more filters", count - MOST_FILTERS);
}
