/*
 * The trace: its packets in all, and stream by stream.
 */
#include "reader/base/schema.h"
#include "report/document/report_parts.h"

static void add_undecoded(struct value *parent, const uint64_t *bytes)
{
	struct value *undecoded = value_add_object(parent, KEY(undecoded));

	for (enum undecoded_reason reason = 0; reason < UNDECODED_COUNT; reason++)
		value_add_bytes(undecoded, undecoded_reason_name(reason), bytes[reason]);
}

static void add_snapshots(const struct snapshots *snapshots, struct value *stream)
{
	value_add_count(stream, KEY(snapshots), snapshots->count);

	struct value *spans = value_add_list(stream, KEY(snapshot_spans));

	vector_for_each(snapshot, &snapshots->listed) {
		struct value *object = value_add_object(spans, NULL);
		uint64_t gap;
		bool knows_gap = snapshots_gap_before(snapshots, snapshot, &gap);

		value_add(object, KEY(offset), VALUE_INTEGER, snapshot->offset);
		value_add_if(snapshot->span.to, object, KEY(start), VALUE_TIME,
			     snapshot->span.from);
		value_add_if(snapshot->span.to, object, KEY(end), VALUE_TIME, snapshot->span.to);
		value_add_bool(object, KEY(continues), snapshot->continues);
		value_add_if(knows_gap, object, KEY(gap), VALUE_TIME, gap);
	}
}

static void summarize_stream(const struct trace *trace, const struct stream *stream,
			     struct value *object)
{
	const struct protocol *protocol = stream->protocol;

	value_add_text(object, KEY(kind), protocol->name);
	value_add_if(stream->cpu != NO_CPU, object, KEY(cpu), VALUE_INTEGER, stream->cpu);
	value_add_if(stream->tid != NO_TASK, object, KEY(tid), VALUE_INTEGER, stream->tid);
	value_add_if(stream->trace_id != NO_TRACE_ID, object, KEY(trace_id), VALUE_INTEGER,
		     stream->trace_id);
	value_add_bytes(object, KEY(bytes), stream->bytes);
	value_add_bytes(object, KEY(decoded), stream->tally.decoded);
	add_undecoded(object, stream->tally.undecoded);
	add_snapshots(trace->info.snapshot ? &stream->snapshots : &(struct snapshots){ 0 }, object);

	struct value *packets = value_add_object(object, KEY(packets));
	struct value *classes = value_add_object(object, KEY(classes));

	for (size_t kind = 0; kind < protocol->kind_count; kind++)
		value_add_count(packets, protocol->kinds[kind].name, stream->tally.packets[kind]);
	for (enum packet_class class = 0; class < CLASS_COUNT; class ++)
		value_add_count(classes, packet_class_name(class),
				tally_class(&stream->tally, protocol, class));
}

static const char *mode_name(const struct trace *trace)
{
	if (trace->sampled)
		return "sampled";
	return trace->info.snapshot ? "snapshot" : "continuous";
}

/* CPUs can use different protocols, and then the totals have the kinds of all. */
static void add_packets(const struct protocol *protocol, const struct tally *tally,
			struct value *packets, struct value *classes)
{
	for (size_t i = 0; i < protocol->kind_count; i++) {
		const struct packet_kind *kind = &protocol->kinds[i];
		struct value *total = value_member(packets, kind->name);

		if (!total) {
			total = value_add_count(packets, kind->name, 0);
			value_add_text(classes, kind->name, packet_class_name(kind->class));
		}
		total->number += tally->packets[i];
	}
}

static void add_branches(const struct facts *facts, struct value *object)
{
	const struct trace *trace = facts->trace;
	struct tally sum = { 0 };

	vector_for_each(stream, &trace->streams)
		tally_add(&sum, &(*stream)->tally);
	value_add_if(facts->verdict != VERDICT_UNKNOWN && !trace->tracer->driver.is_sampler, object,
		     KEY(branches), VALUE_COUNT, tally_branches(&sum));
}

void summarize_trace(const struct facts *facts, struct value *report)
{
	const struct trace *trace = facts->trace;

	if (!trace->protocol) {
		value_add_null(report, KEY(trace));
		return;
	}

	struct value *object = value_add_object(report, KEY(trace));

	value_add_text(object, KEY(kind), trace->protocol->name);
	value_add_text(object, KEY(title), trace->protocol->title);
	value_add_text(object, KEY(mode), mode_name(trace));
	value_add_bool(object, KEY(per_cpu), trace->per_cpu);
	value_add_bytes(object, KEY(bytes), facts->trace_bytes);
	add_branches(facts, object);
	add_undecoded(object, facts->undecoded);

	struct value *classes = value_add_object(object, KEY(classes));

	for (enum packet_class class = 0; class < CLASS_COUNT; class ++)
		value_add_count(classes, packet_class_name(class), facts->classes[class]);

	struct value *packets = value_add_object(object, KEY(packets));
	struct value *packet_classes = value_add_object(object, KEY(packet_classes));
	struct value *streams = value_add_list(object, KEY(streams));

	add_packets(trace->protocol, &(struct tally){ 0 }, packets, packet_classes);
	vector_for_each(stream, &trace->streams) {
		add_packets((*stream)->protocol, &(*stream)->tally, packets, packet_classes);
		summarize_stream(trace, *stream, value_add_object(streams, NULL));
	}
	summarize_timeline(facts, object);
	if (trace->tracer->describe_trace)
		trace->tracer->describe_trace(trace, object);
}
