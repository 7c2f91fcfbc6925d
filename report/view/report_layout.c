#include "report/view/report_layout.h"

#include <ctype.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/finding_text.h"
#include "report/view/flow_layout.h"
#include "report/view/sections.h"

#define MOST_EVENTS 8

/* An error or a warning sets the colour, even if the verdict is ok. */
static enum tone report_tone(const struct value *report)
{
	return findings_tone(value_at(report, KEY(findings)),
			     verdict_tone(value_text(report, KEY(verdict))));
}

void section_expectations(struct page *page, const struct value *expectations)
{
	struct table *table = page_section(page, "Expectations", "", "", "");

	value_for_each(expectation, expectations) {
		bool holds = value_number(expectation, KEY(holds));
		struct value *row = table_toned_row(table, holds ? TONE_GOOD : TONE_BAD);

		value_add_text(row, NULL, holds ? "holds" : "FAILS");
		value_add_text(row, NULL, value_text(expectation, KEY(text)));
		value_add_text(row, NULL, format_actual(page->arena, expectation));
	}
}

static void add_event(struct page *page, const struct value *event)
{
	const char *settings = value_text(event, KEY(settings)) ?: "";
	uint64_t samples = value_number(event, KEY(samples));

	page_line(page, TONE_PLAIN, "%s%s%s%s%s", value_text(event, KEY(name)) ?: "(unnamed)",
		  *settings ? "   " : "", settings, samples ? "   " : "",
		  samples ? format_plural(page->arena, samples, "sample") : "");
}

/* What a flag means is shown once, however many events have it. */
static void add_words(struct page *page, const struct value *event, struct map *shown_words)
{
	CLEANUP(text_deinit) struct text repeated = { 0 };

	value_for_each(item, value_at(event, KEY(words))) {
		const char *words = value_text(item, "") ?: "";
		uint64_t key = hash_string(words);
		size_t name_length = strcspn(words, ":(");

		if (map_get(shown_words, key) && words[name_length]) {
			text_separate(&repeated, ", ");
			text_append_bytes(&repeated, words,
					  name_length - (words[name_length] == '(' && name_length));
		} else {
			page_remark(page, words);
		}
		map_set(shown_words, key, item);
	}
	if (repeated.length)
		page_remark(page, arena_format(page->arena, "as above: %s", repeated.bytes));
}

static void add_events(struct page *page, const struct value *events)
{
	CLEANUP(map_deinit) struct map shown_words = { 0 };
	size_t count = value_length(events, "");
	size_t shown = 0;

	if (!count)
		return;
	page_heading(page, "Events");
	value_for_each(event, events) {
		if (shown == MOST_EVENTS && !value_number(event, KEY(traces)))
			continue;
		shown += shown < MOST_EVENTS;
		count--;
		add_event(page, event);
		add_words(page, event, &shown_words);
	}
	if (count)
		page_line(page, TONE_QUIET, "and %zu more; --json lists them all", count);
}

static void add_records(struct page *page, const struct value *records)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	value_for_each(count, records) {
		if (!value_number(count, ""))
			continue;
		text_separate(&text, "  ");
		text_format(&text, "%s=%s", count->key, format_value(page->arena, count));
	}
	page_field_format(page, "records", "%s", text_string(&text));
}

static void add_recording(struct page *page, const struct value *report)
{
	struct arena *arena = page->arena;
	const struct value *host = value_at(report, KEY(host));
	const struct value *container = value_at(host, KEY(container));
	const char *arch = value_text(host, KEY(arch));
	const char *layout = value_text(report, KEY(file, layout)) ?: "file";
	uint64_t size = value_number(report, KEY(file, size));

	page_heading(page, "Recording");
	page_field(page, "host", value_at(host, KEY(hostname)));
	if (value_text(host, KEY(kernel)))
		page_field_format(page, "kernel", "%s%s%s", value_text(host, KEY(kernel)),
				  arch ? " on " : "", arch ?: "");
	page_field(page, "CPU",
		   value_text(host, KEY(cpudesc)) ? value_at(host, KEY(cpudesc))
						  : value_at(host, KEY(cpuid)));
	if (!value_is_null(container))
		page_field_format(page, "container", "%s: %s",
				  value_text(container, KEY(certainty)) ?: "possible",
				  format_list(arena, value_at(container, KEY(signs)), "; "));
	page_field(page, "perf", value_at(host, KEY(perf_version)));
	page_field_command(page, "command", format_command(arena, value_at(host, KEY(cmdline))));
	page_field_format(page, "layout", "%s%s%s%s", layout, size ? ", " : "",
			  size ? format_bytes(arena, size) : "",
			  string_equals(value_text(report, KEY(file, byte_order)), "big")
				  ? ", big-endian"
				  : "");
	add_records(page, value_at(report, KEY(records)));
	if (value_length(report, KEY(bpf_programs)))
		page_field_format(
			page, "BPF", "%s; see ptinspect bpf",
			format_plural(arena, value_length(report, KEY(bpf_programs)), "program"));
}

static const char *verdict_in_capitals(struct arena *arena, const struct value *report)
{
	char *verdict = arena_string(arena, value_text(report, KEY(verdict)) ?: "");

	for (char *letter = verdict; *letter; letter++)
		*letter = (char)(*letter == '-' ? ' ' : toupper((unsigned char)*letter));
	return verdict;
}

void note_shrinking(struct page *page, const struct value *report, const char *name)
{
	if (value_number(report, KEY(file, redacted)))
		page_paragraph(page,
			       "%s was shrunk and redacted, so its counts are not those of the "
			       "run, and its names, paths and addresses are replaced.",
			       name);
	else if (value_number(report, KEY(file, shrunk)))
		page_paragraph(page, "%s was shrunk, so its counts are not those of the run.",
			       name);
}

void report_layout(struct page *page, const struct value *report)
{
	uint64_t failed = 0;

	value_for_each(expectation, value_at(report, KEY(expectations)))
		failed += !value_number(expectation, KEY(holds));
	page_headline(page, failed ? TONE_BAD : report_tone(report), "%s: %s%s. %s",
		      format_input(value_text(report, KEY(file, path))),
		      verdict_in_capitals(page->arena, report),
		      failed ? arena_format(page->arena, "; FAILS %s",
					    format_plural(page->arena, failed, "expectation"))
			     : "",
		      value_text(report, KEY(headline)) ?: "");
	note_shrinking(page, report, "This file");
	page_findings(page, value_at(report, KEY(findings)));
	section_expectations(page, value_at(report, KEY(expectations)));
	section_chain(page, report, "");
	section_flow(page, report);
	section_histogram(page, report);
	section_streams(page, report);
	section_lanes(page, report, "");
	section_filters(page, report, "");
	add_events(page, value_at(report, KEY(events)));
	add_recording(page, report);
}

void report_layout_line(struct page *page, const struct value *report)
{
	CLEANUP(text_deinit) struct text reasons = { 0 };
	bool passed = value_number(report, KEY(passed));

	value_for_each(finding, value_at(report, KEY(findings))) {
		if (value_text(finding, KEY(explained_by)) ||
		    (string_equals(value_text(finding, KEY(severity)), "note") &&
		     !value_number(finding, KEY(fails))))
			continue;
		text_separate(&reasons, ", ");
		text_append(&reasons, value_text(finding, KEY(id)) ?: "");
		if (value_number(finding, KEY(candidate)))
			text_append(&reasons, " (candidate)");
		else if (!string_equals(value_text(finding, KEY(certainty)), "proven"))
			text_format(&reasons, " (%s)", value_text(finding, KEY(certainty)) ?: "");
	}
	value_for_each(expectation, value_at(report, KEY(expectations))) {
		if (value_number(expectation, KEY(holds)))
			continue;
		text_separate(&reasons, ", ");
		text_format(&reasons, "expected %s", value_text(expectation, KEY(text)) ?: "");
	}
	page_line(page, passed ? report_tone(report) : TONE_BAD, "%s  %-8s  %s%s%s",
		  passed ? "pass" : "FAIL", value_text(report, KEY(verdict)) ?: "",
		  format_input(value_text(report, KEY(file, path))), reasons.length ? ": " : "",
		  text_string(&reasons));
}
