#include "report/view/flow_layout.h"

#include "decoder/flow/sink.h"
#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/breakdown_layout.h"
#include "report/view/diff_layout.h"
#include "report/view/thread_ends_layout.h"

#define MOST_STOPS 10
#define MOST_ROWS_IN_REPORT 10
#define MOST_FUNCTIONS 20

static size_t room_for(const struct page *page, size_t most)
{
	return page->unabridged ? SIZE_MAX : most;
}

static void add_left_out(struct page *page, size_t count, size_t shown, const char *noun)
{
	if (count > shown)
		page_line(page, TONE_QUIET, "and %s; --json and --format html list them all",
			  format_plural(page->arena, count - shown, noun));
}

/* A share of exactly 0 or 1 is read from a saved report as a count. */
static const char *share_at(struct arena *arena, const struct value *object, const char *path)
{
	const struct value *share = value_at(object, path);

	if (share && share->type == VALUE_SHARE)
		return format_value(arena, share);
	return format_share(arena, (double)value_number(object, path));
}

static const char *describe_total(struct arena *arena, const struct value *flow)
{
	return format_plural(arena, value_number(flow, KEY(total)), "instruction");
}

/* Nothing counts the branches that an overflow dropped. */
static const char *cost_of(struct arena *arena, const struct value *stop)
{
	const char *cost = share_at(arena, stop, KEY(share));

	return string_equals(value_text(stop, KEY(reason)), stop_reason_name(STOP_LOST)) &&
			       string_equals(cost, format_share(arena, 0))
		       ? "unknown"
		       : cost;
}

static const char *describe_followed(struct arena *arena, const struct value *flow)
{
	uint64_t branches = value_number(flow, KEY(branches));
	uint64_t stops = 0;

	value_for_each(stop, value_at(flow, KEY(stops)))
		stops += value_number(stop, KEY(count));
	if (!branches)
		return "The trace has no branches.";
	return arena_format(arena, "Followed %s of %s branch%s%s%s.",
			    share_at(arena, flow, KEY(followed)), format_count(arena, branches),
			    branches == 1 ? "" : "es", stops ? ", with " : "",
			    stops ? format_plural(arena, stops, "stop") : "");
}

static const char *describe_flow(struct arena *arena, const struct value *flow)
{
	return arena_format(arena, "%s. %s", describe_total(arena, flow),
			    describe_followed(arena, flow));
}

static void add_stops(struct page *page, const struct value *stops)
{
	struct table *table = page_section(page, "Stops", "stops");
	size_t shown = 0;

	table_column(table, "cost", COLUMN_RIGHT);
	table_column(table, "reason", COLUMN_PLAIN);
	table_column(table, "first at", COLUMN_PLAIN);
	table_column(table, "dso", COLUMN_PATH);
	value_for_each(stop, stops) {
		if (shown == room_for(page, MOST_STOPS))
			break;

		struct value *row = table_row(table);

		shown++;
		value_add_copy(row, NULL, value_at(stop, KEY(count)));
		value_add_text(row, NULL, cost_of(page->arena, stop));
		value_add_copy(row, NULL, value_at(stop, KEY(reason)));
		value_add_text(row, NULL, format_value(page->arena, value_at(stop, KEY(address))));
		value_add_copy(row, NULL, value_at(stop, KEY(dso)));
		table_remark(table, value_text(stop, KEY(why)));
	}
	add_left_out(page, value_length(stops, ""), shown, "more place");
}

void flow_layout(struct page *page, const struct value *flow)
{
	bool is_whole = value_number(flow, KEY(total)) && !value_length(flow, KEY(stops));

	page->narrow = true;
	page_headline(
		page,
		findings_tone(value_at(flow, KEY(findings)), is_whole ? TONE_GOOD : TONE_WARNING),
		"%s: %s.", format_input(value_text(flow, KEY(path))),
		describe_total(page->arena, flow));
	page_line(page, TONE_PLAIN, "%s", describe_followed(page->arena, flow));
	page_findings(page, value_at(flow, KEY(findings)));
	section_thread_ends(page, flow);
	add_stops(page, value_at(flow, KEY(stops)));
	if (value_length(flow, KEY(rows)) &&
	    (value_length(flow, KEY(stops)) || value_length(flow, KEY(last))))
		page_heading(page, "Instructions");
	section_rows(page, flow, SIZE_MAX);
	page_paragraphs(page, value_at(flow, KEY(notes)));
}

void section_flow(struct page *page, const struct value *report)
{
	const struct value *flow = value_at(report, KEY(flow));

	if (value_is_null(flow) || !value_has(report, KEY(trace)))
		return;
	page_heading(page, "%s", describe_flow(page->arena, flow));
	section_rows(page, flow, room_for(page, MOST_ROWS_IN_REPORT));
	page_paragraphs(page, value_at(flow, KEY(notes)));
	add_stops(page, value_at(flow, KEY(stops)));
}

static void add_functions(struct page *page, const char *heading, const struct value *functions,
			  size_t most)
{
	struct table *table = page_section(page, heading, NULL);
	size_t shown = 0;

	table_column(table, "symbol", COLUMN_NAME);
	table_column(table, "A", COLUMN_BAR);
	table_column(table, "B", COLUMN_BAR);
	table_column(table, "change", COLUMN_RIGHT);
	table_column(table, "dso", COLUMN_PLAIN);
	table_share_scale(table);
	value_for_each(function, functions) {
		if (shown == most)
			break;

		struct value *row = table_toned_row(
			table, value_number(function, KEY(differs)) ? TONE_BAD : TONE_PLAIN);
		bool is_known = value_has(function, KEY(a)) && value_has(function, KEY(b));

		shown++;
		value_add_copy(row, NULL, value_at(function, KEY(symbol)));
		value_add_copy(row, NULL, value_at(function, KEY(a)));
		value_add_copy(row, NULL, value_at(function, KEY(b)));
		value_add_text(row, NULL,
			       is_known ? describe_change(row->arena, function) : "unknown");
		value_add_text(row, NULL, path_basename(value_text(function, KEY(dso)) ?: ""));
	}
	add_left_out(page, value_length(functions, ""), shown, "more function");
}

static bool has_note(const struct value *notes, const struct value *wanted)
{
	value_for_each(note, notes)
		if (values_equal(note, wanted))
			return true;
	return false;
}

static void add_notes_of_both(struct page *page, const struct value *diff)
{
	const struct value *a = value_at(diff, KEY(a, flow, notes)),
			   *b = value_at(diff, KEY(b, flow, notes));

	value_for_each(note, a)
		page_paragraph(page, "%s: %s", has_note(b, note) ? "A and B" : "A",
			       value_text(note, "") ?: "");
	value_for_each(note, b)
		if (!has_note(a, note))
			page_paragraph(page, "B: %s", value_text(note, "") ?: "");
}

void section_functions(struct page *page, const struct value *diff)
{
	if (!value_at(diff, KEY(functions)))
		return;
	add_functions(page, "Functions that were entered a different number of times",
		      value_at(diff, KEY(functions)), room_for(page, MOST_FUNCTIONS));
	add_functions(page, "Functions that may differ, but were not fully traced",
		      value_at(diff, KEY(uncertain_functions)), room_for(page, MOST_FUNCTIONS));
	if (page->unabridged)
		add_functions(page, "Functions that were entered about as often",
			      value_at(diff, KEY(same_functions)), SIZE_MAX);
	page_heading(page, "Instructions");
	page_field_format(page, "A", "%s",
			  describe_flow(page->arena, value_at(diff, KEY(a, flow))));
	page_field_format(page, "B", "%s",
			  describe_flow(page->arena, value_at(diff, KEY(b, flow))));
	add_notes_of_both(page, diff);
}
