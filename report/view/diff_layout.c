#include "report/view/diff_layout.h"

#include "decoder/trace/protocol.h"
#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/divergence_layout.h"
#include "report/view/flow_layout.h"
#include "report/view/report_layout.h"
#include "report/view/sections.h"

#define MOST_ITEMS 6

static void add_runs(struct page *page, const struct value *diff)
{
	struct table *table = page_table(page, "", "", "", "");

	for (int side = 0; side < 2; side++) {
		const struct value *report = value_at(diff, side ? KEY(b) : KEY(a));
		struct value *row = table_row(table);

		value_add_text(row, NULL, side ? "B" : "A");
		value_add_text(row, NULL, format_input(value_text(report, KEY(file, path))));
		value_add_text(row, NULL, value_text(report, KEY(verdict)));
		if (value_has(report, KEY(trace)))
			value_add_text(row, NULL, describe_trace(row->arena, report));
	}
}

const char *describe_change(struct arena *arena, const struct value *counts)
{
	double a = (double)value_number(counts, KEY(a)), b = (double)value_number(counts, KEY(b));

	if (!value_has(counts, KEY(a)) || !value_has(counts, KEY(b)) || a == b)
		return "";
	if (a == 0)
		return "new";
	if (b == 0)
		return "gone";
	if (b < a / 1000)
		return "-99.9%";
	if (b >= 10 * a)
		return arena_format(arena, "x%.0f", b / a);
	return arena_format(arena, "%+.1f%%", (b - a) * 100 / a);
}

static void add_counts(struct table *table, const char *class, const char *name,
		       const struct value *counts)
{
	bool differs = value_number(counts, KEY(differs));
	struct value *row = table_toned_row(table, differs ? TONE_BAD : TONE_PLAIN);

	value_add_text(row, NULL, class);
	value_add_text(row, NULL, name);
	value_add_copy(row, NULL, value_at(counts, KEY(a)));
	value_add_copy(row, NULL, value_at(counts, KEY(b)));
	value_add_text(row, NULL, describe_change(row->arena, counts));
	value_add_text(row, NULL, differs ? "differs" : "");
}

static bool has_counts(const struct value *counts)
{
	return value_number(counts, KEY(a)) || value_number(counts, KEY(b));
}

static struct table *counts_table(struct page *page, const char *title)
{
	struct table *table = page_section(page, title, "", "");

	table_column(table, "A", COLUMN_BAR);
	table_column(table, "B", COLUMN_BAR);
	table_column(table, "change", COLUMN_RIGHT);
	table_column(table, "", COLUMN_PLAIN);
	table_share_scale(table);
	return table;
}

static bool is_known(const struct value *counts)
{
	return value_has(counts, KEY(a)) && value_has(counts, KEY(b));
}

/*
 * The total that the verdict rests on. It has its own table, because it would make the packets'
 * bars too short to read.
 */
static void add_branches(struct page *page, const struct value *diff)
{
	bool has_branches = is_known(value_at(diff, KEY(branches)));
	const struct value *counts =
		value_at(diff, has_branches ? KEY(branches) : KEY(flow_packets));

	if (!has_counts(counts))
		return;
	add_counts(counts_table(page, "What the program did"),
		   has_branches ? "branches" : "flow packets", "", counts);
	if (!has_branches && is_known(counts) && value_has(diff, KEY(a, trace)) &&
	    value_has(diff, KEY(b, trace)))
		page_paragraph(page, "One run has no count of branches, so flow packets are "
				     "compared instead, though they vary more. If that run is a "
				     "report that an earlier version saved, save it again.");
}

static void add_histograms(struct page *page, const struct value *diff)
{
	struct table *table = counts_table(
		page, has_counts(value_at(diff, KEY(flow_packets)))
			      ? "Counts (among packets, only data packets affect the verdict)"
			      : "Counts");

	for (enum packet_class kind = 0; kind < CLASS_COUNT; kind++) {
		const char *label = packet_class_name(kind);

		value_for_each(counts, value_at(diff, KEY(packets))) {
			if (!has_counts(counts) ||
			    !string_equals(value_text(counts, KEY(class)), packet_class_name(kind)))
				continue;
			add_counts(table, label, counts->key, counts);
			label = "";
		}
	}
	if (has_counts(value_at(diff, KEY(samples))))
		add_counts(table, "samples", "", value_at(diff, KEY(samples)));
}

static const char *describe_items(struct arena *arena, const struct value *list)
{
	CLEANUP(text_deinit) struct text text = { 0 };
	size_t shown = 0;

	value_for_each(item, list) {
		if (shown++ == MOST_ITEMS) {
			text_format(&text, " and %zu more", value_length(list, "") - MOST_ITEMS);
			break;
		}
		text_separate(&text, ", ");
		text_append(&text, value_text(item, KEY(path)) ?: format_value(arena, item));
	}
	return arena_string(arena, text.bytes ?: "none");
}

static const char *describe_setting(struct arena *arena, const char *field,
				    const struct value *value)
{
	if (string_equals(field, KEY(host, container)))
		return value_is_null(value)
			       ? "no sign of one"
			       : arena_format(
					 arena, "%s: %s", value_text(value, KEY(certainty)) ?: "",
					 format_list(arena, value_at(value, KEY(signs)), "; "));
	if (value_is_null(value))
		return "not recorded";
	return value->type == VALUE_LIST ? describe_items(arena, value)
					 : format_value(arena, value);
}

static const char *last_key(const char *field)
{
	const char *dot = strrchr(field, '.');

	return dot ? dot + 1 : field;
}

static const char *label_of(struct arena *arena, const struct value *diff, const char *field)
{
	const char *last = last_key(field);

	if (string_equals(field, KEY(bpf_programs)))
		return "BPF programs only";
	if (string_equals(last, KEY(perf_version)))
		return "perf";

	if (!string_starts_with(field, "events["))
		return last;

	const struct value *event = value_first(value_at(diff, KEY(a, events)));

	for (size_t n = strtoul(field + strlen("events["), NULL, 10); event && n; n--)
		event = event->next;
	if (value_number(event, KEY(traces)) || value_length(diff, KEY(a, events)) == 1)
		return last;
	return arena_format(arena, "%s of %s", last, value_text(event, KEY(name)) ?: "an event");
}

static void add_differences(struct page *page, const struct value *diff)
{
	struct arena *arena = page->arena;
	bool has_heading = false;

	value_for_each(difference, value_at(diff, KEY(differences))) {
		const char *field = value_text(difference, KEY(field));
		const char *label = label_of(arena, diff, field);

		if (!value_number(difference, KEY(matters)))
			continue;
		if (!has_heading)
			page_heading(page, "Setup differences");
		has_heading = true;
		if (string_equals(field, KEY(host, build_ids))) {
			page_field_format(page, "different builds", "%s",
					  describe_items(arena, value_at(difference, KEY(a))));
			continue;
		}
		page_field_format(page, arena_format(arena, "%s in A", label), "%s",
				  describe_setting(arena, field, value_at(difference, KEY(a))));
		page_field_format(page, arena_format(arena, "%s in B", label), "%s",
				  describe_setting(arena, field, value_at(difference, KEY(b))));
	}
}

static const char *list_minor_differences(struct arena *arena, const struct value *diff)
{
	CLEANUP(text_deinit) struct text names = { 0 };

	value_for_each(difference, value_at(diff, KEY(differences))) {
		const char *name =
			arena_format(arena, " %s,", last_key(value_text(difference, KEY(field))));

		if (!value_number(difference, KEY(matters)) && !strstr(text_string(&names), name))
			text_append(&names, name);
	}
	return names.length ? arena_copy(arena, names.bytes + 1, names.length - 2) : "";
}

static void add_same_setup(struct page *page, const struct value *diff)
{
	struct arena *arena = page->arena;
	const char *noise = list_minor_differences(arena, diff);

	if (value_length(diff, KEY(same)))
		page_heading(page, "Same setup");
	value_for_each(entry, value_at(diff, KEY(same))) {
		const char *field = value_text(entry, KEY(field));

		page_field_format(page, label_of(arena, diff, field), "%s",
				  describe_setting(arena, field, value_at(entry, KEY(value))));
	}
	if (*noise)
		page_paragraph(page, "Minor differences, which --json lists in full: %s.", noise);
}

/* Whether a second drawing would differ only in pids and addresses. */
static bool filters_draw_the_same(const struct value *diff)
{
	const struct value *a = value_first(value_at(diff, KEY(a, filters)));
	const struct value *b = value_first(value_at(diff, KEY(b, filters)));

	for (; a && b; a = a->next, b = b->next)
		if (!string_equals(value_text(a, KEY(typed)), value_text(b, KEY(typed))) ||
		    !value_length(a, KEY(file_mappings)) ||
		    !values_equal(value_at(a, KEY(file_mappings)), value_at(b, KEY(file_mappings))))
			return false;
	return !a && !b;
}

static void add_filters(struct page *page, const struct value *diff)
{
	if (filters_draw_the_same(diff)) {
		section_filters(page, value_at(diff, KEY(b)), " of B, and likewise of A");
		return;
	}
	section_filters(page, value_at(diff, KEY(a)), " of A");
	section_filters(page, value_at(diff, KEY(b)), " of B");
}

/* What decides which code is traced or how often it is sampled, or NULL if none of it differs. */
static const char *differing_setting(struct arena *arena, const struct value *diff)
{
	value_for_each(difference, value_at(diff, KEY(differences))) {
		const char *field = value_text(difference, KEY(field));

		if (string_equals(field, KEY(filters)) || (string_starts_with(field, KEY(events)) &&
							   value_number(difference, KEY(matters))))
			return label_of(arena, diff, field);
	}
	return NULL;
}

static void add_other_explanations(struct page *page, const struct value *diff)
{
	const char *setting = differing_setting(page->arena, diff);
	const struct value *lead = value_first(value_at(diff, KEY(findings)));

	if (value_number(lead, KEY(candidate)))
		page_paragraph(page,
			       "The two runs do not show whether any candidate is the cause.");
	if (setting && !value_number(lead, KEY(cause)))
		page_paragraph(
			page, "The runs differ in their %s, which can change the counts by itself.",
			setting);
	else if (!lead && !value_has(diff, KEY(divergence)))
		page_paragraph(page, "No finding explains this, and the events and filters are the "
				     "same. The workload itself may have behaved differently.");
}

static void add_gate_failure(struct page *page, const struct value *diff)
{
	if (value_at(diff, KEY(gate)) && !value_number(diff, KEY(gate, passed)))
		page_line(page, TONE_BAD, "B FAILS %s.",
			  value_length(diff, KEY(gate, findings)) ? "--fail-on" : "--expect");
	value_for_each(finding, value_at(diff, KEY(gate, findings)))
		page_line(page, TONE_BAD, "  %s: %s", value_text(finding, KEY(id)) ?: "",
			  value_text(finding, KEY(message)) ?: "");
}

void diff_layout(struct page *page, const struct value *diff)
{
	bool is_different = string_equals(value_text(diff, KEY(verdict)), "different");
	enum tone tone = value_number(diff, KEY(passed))
				 ? verdict_tone(value_text(diff, KEY(a, verdict)))
				 : TONE_BAD;

	page->narrow = value_at(diff, KEY(divergence));
	page_headline(page, tone, "%s",
		      divergence_headline(page->arena, diff) ?: value_text(diff, KEY(headline)));
	add_gate_failure(page, diff);
	add_runs(page, diff);
	note_shrinking(page, value_at(diff, KEY(a)), "A");
	note_shrinking(page, value_at(diff, KEY(b)), "B");
	section_expectations(page, value_at(diff, KEY(b, expectations)));
	page_findings(page, value_at(diff, KEY(findings)));
	if (is_different) {
		add_other_explanations(page, diff);
		section_chains(page, diff);
	}
	section_divergence(page, diff);
	section_flame_graph(page, diff);
	section_functions(page, diff);
	add_branches(page, diff);
	add_histograms(page, diff);
	section_lanes(page, value_at(diff, KEY(a)), " of A");
	section_lanes(page, value_at(diff, KEY(b)), " of B");
	add_differences(page, diff);
	add_same_setup(page, diff);
	add_filters(page, diff);
}
