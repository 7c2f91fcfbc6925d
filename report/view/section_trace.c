/*
 * The histogram, and the streams that it sums.
 */
#include <inttypes.h>

#include "decoder/trace/protocol.h"
#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "reader/base/vector.h"
#include "report/view/sections.h"

#define MOST_STREAMS 12
#define MOST_SNAPSHOTS 16
/* Intel PT has four kinds of flow packet, so zeros are shown too. CoreSight has dozens. */
#define MOST_ZEROS 4

enum tone verdict_tone(const char *verdict)
{
	if (string_equals(verdict, "ok"))
		return TONE_GOOD;
	if (string_equals(verdict, "empty"))
		return TONE_BAD;
	return string_equals(verdict, "no-trace") ? TONE_PLAIN : TONE_WARNING;
}

const char *describe_trace(struct arena *arena, const struct value *report)
{
	const struct value *trace = value_at(report, KEY(trace));
	const char *mode = value_text(trace, KEY(mode)) ?: "continuous";

	if (value_is_null(trace))
		return "no trace";
	return arena_format(arena, "%s   %s   %s%s",
			    value_text(trace, KEY(title)) ?: value_text(trace, KEY(kind)) ?: "Trace",
			    format_plural(arena, value_length(trace, KEY(streams)), "stream"),
			    format_bytes(arena, value_number(trace, KEY(bytes))),
			    string_equals(mode, "continuous") ? ""
							      : arena_format(arena, "   %s", mode));
}

static bool has_label(const struct value *source, const char *key)
{
	return value_has(source, key) && value_number(source, key) < INT32_MAX;
}

const char *describe_source(struct arena *arena, const struct value *source)
{
	if (has_label(source, KEY(cpu)))
		return arena_format(arena, "CPU %" PRIu64, value_number(source, KEY(cpu)));
	if (has_label(source, KEY(tid)))
		return arena_format(arena, "thread %" PRIu64, value_number(source, KEY(tid)));
	return "all";
}

static bool is_of_class(const struct value *trace, const struct value *packet, const char *class)
{
	const struct value *found = value_member(value_at(trace, KEY(packet_classes)), packet->key);

	return string_equals(value_text(found, "") ?: "other", class);
}

static void add_count(struct table *table, const char *class, const char *name, uint64_t count)
{
	struct value *row = table_row(table);

	value_add_text(row, NULL, class);
	value_add_text(row, NULL, name);
	value_add_count(row, NULL, count);
}

static void add_class(struct table *table, const struct value *trace, enum packet_class class)
{
	const char *name = packet_class_name(class);
	const char *label = name;
	size_t kinds = 0;

	value_for_each(packet, value_at(trace, KEY(packets)))
		kinds += is_of_class(trace, packet, name);
	value_for_each(packet, value_at(trace, KEY(packets))) {
		uint64_t count = value_number(packet, "");

		if (is_of_class(trace, packet, name) &&
		    (count || (class == CLASS_FLOW && kinds <= MOST_ZEROS))) {
			add_count(table, label, packet->key, count);
			label = "";
		}
	}
	if (class == CLASS_FLOW && kinds && *label)
		add_count(table, label, "(any)", 0);
}

static void add_undecoded(struct page *page, const struct value *trace)
{
	static const struct {
		const char *key;
		const char *words;
	} reasons[] = {
		{ KEY(undecoded, before_sync), "before a sync point" },
		{ KEY(undecoded, skipped), "skipped" },
		{ KEY(undecoded, overlap), "repeated by a later snapshot" },
		{ KEY(undecoded, cut_off), "cut off" },
	};
	CLEANUP(text_deinit) struct text text = { 0 };

	array_for_each(reason, reasons) {
		uint64_t size = value_number(trace, reason->key);

		if (!size)
			continue;
		text_separate(&text, ", ");
		text_format(&text, "%s %s", format_bytes(page->arena, size), reason->words);
	}
	if (text.length)
		page_line(page, TONE_QUIET, "not decoded: %s", text.bytes);
}

static bool has_packets(const struct value *trace)
{
	value_for_each(packet, value_at(trace, KEY(packets)))
		if (value_number(packet, ""))
			return true;
	return false;
}

void section_histogram(struct page *page, const struct value *report)
{
	const struct value *trace = value_at(report, KEY(trace));

	if (value_is_null(trace))
		return;
	page_heading(page, "%s", describe_trace(page->arena, report));

	struct table *table = page_table(page, "", "");

	table_column(table, "", COLUMN_BAR);
	/* Where nothing was decoded, zeros would claim that the trace is empty. */
	for (enum packet_class each = 0; has_packets(trace) && each < CLASS_COUNT; each++)
		add_class(table, trace, each);
	add_undecoded(page, trace);
}

struct ranked_stream {
	const struct value *stream;
	size_t place;
};

static int larger_first(const void *left, const void *right)
{
	const struct ranked_stream *a = left, *b = right;

	return compare_u64(value_number(b->stream, KEY(bytes)), value_number(a->stream, KEY(bytes)))
		       ?: compare_u64(a->place, b->place);
}

static const char *describe_stream(struct arena *arena, const struct value *stream)
{
	const char *source = describe_source(arena, stream);

	if (!has_label(stream, KEY(trace_id)))
		return source;
	return arena_format(arena, "%s, ID 0x%" PRIx64,
			    string_equals(source, "all") ? "no CPU" : source,
			    value_number(stream, KEY(trace_id)));
}

static void add_stream(struct table *table, const struct value *stream, struct arena *arena)
{
	bool decoded = value_number(stream, KEY(decoded));
	struct value *row = table_row(table);

	value_add_text(row, NULL, describe_stream(arena, stream));
	value_add_if(decoded, row, NULL, VALUE_COUNT, value_number(stream, KEY(classes, flow)));
	value_add_if(decoded, row, NULL, VALUE_COUNT, value_number(stream, KEY(classes, timing)));
	value_add_bytes(row, NULL, value_number(stream, KEY(bytes)));
}

static void add_streams(struct page *page, const struct value *streams)
{
	VECTOR(struct ranked_stream) ranked = { 0 };
	uint64_t rest = 0;

	value_for_each(stream, streams) {
		struct ranked_stream entry = { stream, ranked.count };

		*vector_push(&ranked) = entry;
	}
	if (ranked.count > MOST_STREAMS)
		vector_sort(&ranked, larger_first);

	struct table *table =
		page_section(page, ranked.count > MOST_STREAMS ? "Largest streams" : "Streams", "");

	table_column(table, "flow", COLUMN_RIGHT);
	table_column(table, "timing", COLUMN_RIGHT);
	table_column(table, "size", COLUMN_BAR);
	vector_for_each(entry, &ranked) {
		if (entry - ranked.items < MOST_STREAMS)
			add_stream(table, entry->stream, page->arena);
		else
			rest += value_number(entry->stream, KEY(bytes));
	}
	if (ranked.count > MOST_STREAMS)
		page_line(page, TONE_QUIET, "and %zu more with %s; --json lists them all",
			  ranked.count - MOST_STREAMS, format_bytes(page->arena, rest));
	vector_deinit(&ranked);
}

static const char *describe_gap(struct arena *arena, const struct value *snapshot)
{
	if (value_number(snapshot, KEY(continues)))
		return "none";
	if (!value_has(snapshot, KEY(gap)))
		return "of unknown length";
	return format_duration(arena, value_number(snapshot, KEY(gap)));
}

static void add_snapshot(struct table *table, const struct value *stream,
			 const struct value *snapshot, uint64_t number)
{
	struct value *row = table_row(table);
	struct arena *arena = row->arena;
	uint64_t start = value_number(snapshot, KEY(start));
	uint64_t end = max_u64(value_number(snapshot, KEY(end)), start);

	value_add_text(row, NULL, number == 1 ? describe_stream(arena, stream) : "");
	value_add_format(row, NULL, "%" PRIu64 " of %" PRIu64, number,
			 value_number(stream, KEY(snapshots)));
	value_add_if(start, row, NULL, VALUE_TIME, start);
	value_add_text(row, NULL, start ? format_duration(arena, end - start) : "-");
	value_add_text(row, NULL, number == 1 ? "" : describe_gap(arena, snapshot));
}

static void add_snapshots(struct page *page, const struct value *streams)
{
	struct table *table = page_section(page, "Snapshots", "", "", "start");
	uint64_t count = 0, shown = 0;

	table_column(table, "length", COLUMN_RIGHT);
	table_column(table, "gap before it", COLUMN_RIGHT);
	value_for_each(stream, streams) {
		uint64_t number = 0;

		count += value_number(stream, KEY(snapshots));
		value_for_each(snapshot, value_at(stream, KEY(snapshot_spans))) {
			if (shown == MOST_SNAPSHOTS)
				break;
			add_snapshot(table, stream, snapshot, ++number);
			shown++;
		}
	}
	if (count > shown)
		page_line(page, TONE_QUIET, "and %" PRIu64 " more; see --json", count - shown);
}

static void add_tracer(struct table *table, const struct value *cpu)
{
	static const char *const keys[] = { KEY(format), KEY(context_ids_asked),
					    KEY(context_ids_seen), KEY(user_flow),
					    KEY(kernel_flow) };
	struct value *row = table_row(table);

	value_add_format(row, NULL, "CPU %" PRIu64, value_number(cpu, KEY(cpu)));
	value_add_copy(row, NULL, value_at(cpu, KEY(kind)));
	value_add_if(has_label(cpu, KEY(trace_id)), row, NULL, VALUE_HEX,
		     value_number(cpu, KEY(trace_id)));
	array_for_each(key, keys)
		value_add_copy(row, NULL, value_at(cpu, *key));
}

static void add_tracers(struct page *page, const struct value *cpus)
{
	struct table *table = page_section(page, "Tracers", "", "kind", "trace ID", "format",
					   "context IDs asked", "seen", "user flow", "kernel flow");
	size_t count = value_length(cpus, ""), shown = 0;

	/* Empty streams come last, and are left out first where not all fit. */
	value_for_each(cpu, cpus) {
		if (count > MOST_STREAMS && shown &&
		    (shown == MOST_STREAMS || !value_text(cpu, KEY(format))))
			break;
		add_tracer(table, cpu);
		shown++;
	}
	if (count > shown)
		page_line(page, TONE_QUIET, "and %zu more; --json lists them all", count - shown);
}

void section_streams(struct page *page, const struct value *report)
{
	if (value_length(report, KEY(trace, streams)) > 1)
		add_streams(page, value_at(report, KEY(trace, streams)));
	add_tracers(page, value_at(report, KEY(trace, cpus)));
	add_snapshots(page, value_at(report, KEY(trace, streams)));
}
