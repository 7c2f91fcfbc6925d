#include "decoder/etm/assembler.h"

#include "decoder/etm/bare.h"

/* Each payload adds this to the size of the queue, so that many small ones reach its limit too. */
#define PAYLOAD_OVERHEAD 256

/* perf reads every ring once a round, so after two, all records older than a payload are in. */
#define ROUNDS_TO_AWAIT_IDS 2

struct queued_payload {
	struct queued_payload *next;
	struct aux_splitter *splitter;
	struct saved_bytes bytes;
	uint64_t overhead;
	uint64_t round;
	void *copy; /* of the bytes, if the reader only lent them */
};

struct etm_assembler {
	struct assembler base;
	struct trace *trace;
	struct etm_cpus cpus;
	struct router router;

	struct queued_payload *first;
	struct queued_payload *last;
	uint64_t waiting_bytes;
	uint64_t round;
};

/* For a trace whose metadata names no tracer that we know. */
static const struct protocol unknown_protocol = { .name = "cs_etm", .title = "Arm CoreSight" };

static struct etm_assembler *etm_assembler_of(struct assembler *base)
{
	return container_of(base, struct etm_assembler, base);
}

static struct aux_splitter *splitter_of(struct etm_assembler *assembler, struct buffer *buffer)
{
	if (!buffer->state) {
		struct aux_splitter *splitter = alloc_one(struct aux_splitter);

		route_init(&splitter->route, &assembler->router, buffer);
		buffer->state = splitter;
	}
	return buffer->state;
}

static bool awaits_ids(const struct etm_assembler *assembler, const struct queued_payload *payload)
{
	const struct etm_formats *formats = &payload->splitter->formats;

	return etm_cpus_await_ids(&assembler->cpus) &&
	       (formats->framed.count || !formats->raw.count) &&
	       assembler->round - payload->round < ROUNDS_TO_AWAIT_IDS;
}

static void drop_first(struct etm_assembler *assembler)
{
	struct queued_payload *payload = assembler->first;

	assembler->waiting_bytes -= payload->overhead;
	assembler->first = payload->next;
	free(payload->copy);
	free(payload);
}

/* Passes on all that is ready, and as much more as leaves at most `limit` bytes waiting. */
static void release(struct etm_assembler *assembler, uint64_t limit)
{
	struct queued_payload *payload;

	while ((payload = assembler->first)) {
		uint64_t excess =
			assembler->waiting_bytes - min_u64(assembler->waiting_bytes, limit);
		uint64_t size = payload->bytes.span.size;

		if (!excess && awaits_ids(assembler, payload))
			return;
		aux_splitter_take(payload->splitter, &payload->bytes, excess);
		assembler->waiting_bytes -= size - payload->bytes.span.size;
		if (payload->bytes.span.size)
			return;
		drop_first(assembler);
	}
}

static void enqueue(struct etm_assembler *assembler, struct aux_splitter *splitter,
		    struct saved_bytes bytes)
{
	struct queued_payload *payload = alloc_one(struct queued_payload);
	bool ends_record = bytes.position + bytes.span.size == bytes.record_end;

	*payload = (struct queued_payload){
		.splitter = splitter,
		.bytes = bytes,
		.overhead = ends_record ? PAYLOAD_OVERHEAD : 0,
		.round = assembler->round,
	};
	*(assembler->first ? &assembler->last->next : &assembler->first) = payload;
	assembler->last = payload;
	assembler->waiting_bytes += bytes.span.size + payload->overhead;
	release(assembler, ETM_MAX_WAITING_BYTES);

	struct span *left = assembler->first ? &payload->bytes.span : NULL;

	if (left && left->bytes)
		left->bytes = payload->copy = alloc_copy(left->bytes, left->size);
}

static void on_record(struct assembler *base, const struct record *record)
{
	struct etm_assembler *assembler = etm_assembler_of(base);

	etm_cpus_add_record(&assembler->cpus, record);
	assembler->round += record->type == RECORD_FINISHED_ROUND;
	if (record->type == RECORD_FINISHED_ROUND || record->type == RECORD_AUX_OUTPUT_HW_ID)
		release(assembler, ETM_MAX_WAITING_BYTES);
}

static void on_aux(struct assembler *base, struct buffer *buffer, const struct aux_event *aux_event)
{
	struct etm_assembler *assembler = etm_assembler_of(base);

	aux_splitter_add_aux(splitter_of(assembler, buffer), aux_event);
	release(assembler, ETM_MAX_WAITING_BYTES);
}

static void on_payload(struct assembler *base, struct buffer *buffer, const struct record *record)
{
	struct etm_assembler *assembler = etm_assembler_of(base);
	uint64_t size = record->payload_size;
	uint64_t position = min_u64(record->auxtrace.position, UINT64_MAX - size);
	struct saved_bytes bytes = { .position = position,
				     .record_end = position + size,
				     .begins_snapshot = assembler->trace->info.snapshot };

	while (recording_next_payload(assembler->trace->recording, &bytes.span)) {
		enqueue(assembler, splitter_of(assembler, buffer), bytes);
		bytes.position += bytes.span.size;
		bytes.begins_snapshot = false;
	}
}

static void on_sample(struct assembler *base, struct buffer *buffer, const struct record *record)
{
	struct route *route = &splitter_of(etm_assembler_of(base), buffer)->route;
	const struct cursor *aux = &record->sample.aux;

	route_cut(route);
	route_feed(route, span_of(aux->next, aux->left, aux->offset));
	route_cut(route);
	route_mark(route, (struct mark){ .start = record->id.time, .end = record->id.time });
}

static void on_raw(struct assembler *base)
{
	struct etm_assembler *assembler = etm_assembler_of(base);
	struct trace *trace = assembler->trace;
	struct etm_cpu *cpu = arena_one(&trace->arena, struct etm_cpu);
	struct buffer buffer = { .cpu = NO_CPU, .tid = NO_TASK };
	struct etm_bare bare;
	struct route route;
	struct error error;
	struct span span;

	if (!etm_bare_setup(&bare, trace->recording, &error)) /* check_raw() has said why */
		return;
	cpu->unit = bare.unit;
	assembler->cpus.bare = cpu;
	trace->protocol = &bare.unit.protocol->base;
	route_init(&route, &assembler->router, &buffer);
	route.raw = !bare.framed;
	while (recording_next_payload(trace->recording, &span))
		route_feed(&route, span);
	route_cut(&route);
	map_deinit(&route.unmarked);
}

static void finish(struct assembler *base)
{
	struct etm_assembler *assembler = etm_assembler_of(base);

	release(assembler, 0);
	vector_for_each(buffer, &assembler->trace->buffers)
		if ((*buffer)->state)
			aux_splitter_finish((*buffer)->state);
}

static void destroy(struct assembler *base)
{
	struct etm_assembler *assembler = etm_assembler_of(base);

	while (assembler->first)
		drop_first(assembler);
	vector_for_each(buffer, &assembler->trace->buffers) {
		if ((*buffer)->state)
			aux_splitter_deinit((*buffer)->state);
		free((*buffer)->state);
	}
	router_deinit(&assembler->router);
	etm_cpus_deinit(&assembler->cpus);
	free(assembler);
}

struct assembler *etm_assembler_create(struct trace *trace)
{
	struct etm_assembler *assembler = alloc_one(struct etm_assembler);

	assembler->base = (struct assembler){ on_record, on_aux,  on_payload, on_sample,
					      finish,	 destroy, on_raw };
	assembler->trace = trace;
	etm_cpus_init(&assembler->cpus, trace->info.words, &trace->recording->damage);
	router_init(&assembler->router, trace, &assembler->cpus);

	const struct etm_cpu *first = etm_cpus_first(&assembler->cpus);

	trace->protocol = first ? &first->unit.protocol->base : &unknown_protocol;
	return &assembler->base;
}

const struct etm_cpus *etm_trace_cpus(const struct trace *trace)
{
	return &etm_assembler_of(trace->assembler)->cpus;
}

struct occurrences etm_unlabelled_bytes(const struct trace *trace)
{
	return etm_assembler_of(trace->assembler)->router.unlabelled;
}

struct etm_formats etm_buffer_formats(const struct buffer *buffer)
{
	const struct aux_splitter *splitter = buffer->state;

	return splitter ? splitter->formats : (struct etm_formats){ 0 };
}

const struct etm_unit *etm_stream_unit(const struct trace *trace, const struct stream *stream)
{
	const struct etm_cpus *cpus = etm_trace_cpus(trace);
	const struct etm_cpu *cpu = etm_cpus_find(cpus, stream->cpu);

	if (!cpu && (stream->trace_id == NO_TRACE_ID || cpus->bare))
		cpu = etm_cpus_first(cpus);
	return cpu ? &cpu->unit : NULL;
}
