#include "decoder/trace/trace.h"

#include "decoder/trace/aux_buffers.h"
#include "decoder/trace/workers.h"
#include "reader/limits.h"
#include "reader/look_ahead.h"

struct trace *trace_create_with(tracer_finder *find_tracer, struct recording *recording,
				struct trace_options options)
{
	struct trace *trace = alloc_one(struct trace);

	trace->recording = recording;
	trace->options = options;
	trace->find_tracer = find_tracer;
	trace->tracer = find_tracer(TRACER_UNKNOWN, recording->raw.kind);
	trace->aux_buffers = aux_buffers_create(trace);
	trace->config.workers = workers_create(
		!options.observer || options.observer->concurrent ? options.threads : 1);
	trace->config.lasting_fd = recording->source.fd;
	if (options.observer)
		trace->config.observer = *options.observer;
	return trace;
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	workers_destroy(trace->config.workers);
	if (trace->assembler)
		trace->assembler->destroy(trace->assembler);
	vector_for_each(stream, &trace->streams)
		stream_destroy(*stream);
	vector_deinit(&trace->streams);
	vector_deinit(&trace->buffers);
	aux_buffers_destroy(trace->aux_buffers);
	arena_deinit(&trace->arena);
	free(trace);
}

struct stream *trace_add_stream(struct trace *trace, const struct protocol *protocol,
				struct decoder *decoder, struct stream_id id)
{
	if (trace->streams.count >= MAX_STREAMS) {
		damage_note_limit(&trace->recording->damage,
				  trace->recording->walker.source->offset, MAX_STREAMS,
				  "trace streams");
		if (decoder)
			decoder->destroy(decoder);
		return NULL;
	}

	struct stream *stream = stream_create(&trace->config, trace->tracer, protocol, decoder, id);

	*vector_push(&trace->streams) = stream;
	return stream;
}

static struct assembler *need_assembler(struct trace *trace)
{
	if (trace->assembler)
		return trace->assembler;
	trace->sampled = events_any_samples(&trace->recording->events, SAMPLE_AUX);
	trace->tracer = trace->find_tracer(trace->info.tracer, NULL);
	trace->assembler = (trace->tracer->create_assembler ?: plain_assembler_create)(trace);
	return trace->assembler;
}

static void add_info(void *context, const struct record *record)
{
	struct trace *trace = context;

	if (trace->has_info)
		return;
	trace->has_info = true;
	if (!auxtrace_info_parse(&trace->info, record->body, &trace->arena))
		damage_note(
			&trace->recording->damage, DAMAGE_RECORD, record->offset,
			"a record of type AUXTRACE_INFO is too short for its fields, at %u bytes",
			record->size);
	need_assembler(trace);
}

/* With --tail-synthesize, perf writes AUXTRACE_INFO after the records that depend on it. */
static void need_info(struct trace *trace)
{
	if (trace->has_info || trace->looked_for_info)
		return;
	trace->looked_for_info = true;
	recording_look_ahead(trace->recording, RECORD_AUXTRACE_INFO, add_info, trace);
}

bool trace_info_is_late(const struct trace *trace)
{
	const struct record_count *payloads =
		recording_find_count(trace->recording, RECORD_AUXTRACE);

	return trace->has_info && payloads && payloads->offset < trace->info.offset;
}

static bool comes_from_tracer(uint32_t type)
{
	return type == RECORD_ITRACE_START || type == RECORD_AUX_OUTPUT_HW_ID ||
	       type == RECORD_AUX || type == RECORD_AUXTRACE;
}

void trace_infer_snapshots(struct trace *trace)
{
	trace->info.snapshot |= trace->tracer->info_omits_snapshot && !trace->sampled;
}

static void add_auxtrace(struct trace *trace, const struct record *record)
{
	struct assembler *assembler = need_assembler(trace);
	struct buffer *buffer = aux_buffers_add_auxtrace(trace->aux_buffers, record);

	if (buffer && record->payload_size)
		assembler->payload(assembler, buffer, record);
}

static NOINLINE void add_aux_sample(struct trace *trace, const struct record *record)
{
	need_info(trace);

	struct assembler *assembler = need_assembler(trace);

	trace->aux_samples++;
	if (!record->sample.aux.left) {
		occurrences_note(&trace->empty_samples, record->offset);
		return;
	}

	struct buffer *buffer = aux_buffers_sampled_buffer(trace->aux_buffers, record);

	if (buffer)
		assembler->sample(assembler, buffer, record);
}

static NOINLINE void add_other(struct trace *trace, const struct record *record)
{
	if (comes_from_tracer(record->type))
		need_info(trace);
	switch (record->type) {
	case RECORD_AUXTRACE:
		add_auxtrace(trace, record);
		return;
	case RECORD_AUX:
		if (record->aux.flags & AUX_OVERWRITE)
			trace_infer_snapshots(trace);
		aux_buffers_add_sideband(trace->aux_buffers, record);
		return;
	case RECORD_AUXTRACE_INFO:
		add_info(trace, record);
		break;
	case RECORD_ITRACE_START:
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		aux_buffers_add_sideband(trace->aux_buffers, record);
		break;
	default:
		break;
	}
	if (trace->assembler && trace->assembler->record)
		trace->assembler->record(trace->assembler, record);
}

void trace_add_record(struct trace *trace, const struct record *record)
{
	if (record->malformed)
		return;
	if (record->type != RECORD_SAMPLE)
		add_other(trace, record);
	else if (unlikely(attr_samples(&record->id.event->attr, SAMPLE_AUX)))
		add_aux_sample(trace, record);
}

static void read_raw(struct trace *trace)
{
	if (trace->tracer->create_assembler) {
		trace->assembler = trace->tracer->create_assembler(trace);
		trace->assembler->raw(trace->assembler);
		return;
	}

	struct stream *stream =
		trace_add_stream(trace, trace->tracer->protocols[0],
				 trace->tracer->create_decoder(trace->options.simd),
				 (struct stream_id){ NO_CPU, NO_TASK, NO_TRACE_ID });
	struct span span;

	while (recording_next_payload(trace->recording, &span))
		stream_feed(stream, span);
}

/* As unsigned, so that what has no owner comes last. */
static int compare_ids(int32_t a, int32_t b)
{
	return compare_u64((uint32_t)a, (uint32_t)b);
}

static int compare_streams(const void *first, const void *second)
{
	const struct stream *a = *(struct stream *const *)first;
	const struct stream *b = *(struct stream *const *)second;
	int order = compare_ids(a->cpu, b->cpu) ?: compare_ids(a->tid, b->tid);

	return order ?: compare_ids(a->trace_id, b->trace_id) ?: compare_u64(a->offset, b->offset);
}

static int compare_buffers(const void *first, const void *second)
{
	const struct buffer *a = *(struct buffer *const *)first;
	const struct buffer *b = *(struct buffer *const *)second;

	return compare_ids(a->cpu, b->cpu) ?: compare_ids(a->tid, b->tid);
}

void trace_finish(struct trace *trace)
{
	if (trace->recording->layout == LAYOUT_RAW)
		read_raw(trace);
	trace->sampled = events_any_samples(&trace->recording->events, SAMPLE_AUX);
	aux_buffers_finish(trace->aux_buffers);
	if (trace->assembler)
		trace->assembler->finish(trace->assembler);
	vector_for_each(stream, &trace->streams)
		stream_gap(*stream);
	workers_wait(trace->config.workers);

	vector_sort(&trace->streams, compare_streams);
	vector_sort(&trace->buffers, compare_buffers);
	vector_for_each(stream, &trace->streams)
		stream_finish(*stream, &trace->recording->damage);
	if (trace->streams.count)
		trace->protocol = trace->streams.items[0]->protocol;
}
