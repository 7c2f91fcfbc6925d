#include "report/view/stack_layout.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"

/* In text, a stack with more rows than both of these together loses its middle. */
#define INNERMOST_ROWS 24
#define OUTERMOST_ROWS 8

const char *place_function(const struct value *place)
{
	return value_text(place, KEY(function)) ?: "[unknown]";
}

const char *place_source(const struct value *place)
{
	return value_text(place, KEY(line)) ?: value_text(place, KEY(dso)) ?: "";
}

const char *describe_place(struct arena *arena, const struct value *place)
{
	const struct value *address = value_at(place, KEY(address));
	const char *line = value_text(place, KEY(line));

	if (!line && value_is_null(address))
		return place_function(place);
	return arena_format(arena, "%s at %s", place_function(place),
			    line ? path_basename(line) : format_value(arena, address));
}

/* Equal frames in a row, as recursion makes them. */
struct frame_run {
	const struct value *frame;
	size_t innermost; /* the number of that one */
	size_t count;
};

static const char *remark_on(struct arena *arena, const struct frame_run *run)
{
	const char *entered_by = value_text(run->frame, KEY(entered_by));

	if (run->count > 1)
		return arena_format(arena, "the same frame %s times",
				    format_count(arena, run->count));
	if (string_equals(entered_by, "signal"))
		return "a signal handler, which interrupted the frame below";
	if (string_equals(entered_by, "interrupt"))
		return "entered by an interrupt or a system call";
	if (string_equals(entered_by, "unknown") && value_has(run->frame, KEY(dso)))
		return "the trace does not show what called this";
	return NULL;
}

static void add_run(struct table *table, const struct frame_run *run)
{
	const struct value *address = value_at(run->frame, KEY(address));
	struct value *row = table_toned_row(table, run->innermost ? TONE_PLAIN : TONE_WARNING);

	value_add_format(row, NULL, "#%zu", run->innermost);
	value_add_text(row, NULL, value_is_null(address) ? "" : format_value(row->arena, address));
	value_add_text(row, NULL, place_function(run->frame));
	value_add_text(row, NULL, place_source(run->frame));
	table_remark(table, remark_on(row->arena, run));
}

void add_stack(struct page *page, const struct value *stack)
{
	size_t number = value_length(stack, ""), count = 0;
	struct frame_run *runs = arena_alloc(page->arena, number * sizeof(*runs));
	struct table *table = page_table(page, "stack");

	table_column(table, "", COLUMN_RIGHT);
	table_column(table, "", COLUMN_NAME);
	table_column(table, "", COLUMN_PATH);
	value_for_each(frame, stack) {
		if (!count || !values_equal(frame, runs[count - 1].frame))
			runs[count++].frame = frame;
		runs[count - 1].innermost = --number;
		runs[count - 1].count++;
	}
	for (size_t shown = 0; count--; shown++) {
		if (shown == INNERMOST_ROWS && count > OUTERMOST_ROWS && !page->unabridged) {
			value_add_text(table_toned_row(table, TONE_QUIET), NULL, "...");
			count = OUTERMOST_ROWS - 1;
		}
		add_run(table, &runs[count]);
	}
}
