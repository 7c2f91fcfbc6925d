#include "decoder/etm/router.h"

#include "decoder/etm/decoder.h"
#include "reader/limits.h"

struct output {
	struct stream *stream;
	uint64_t piece;		  /* the piece that its last bytes came from */
	uint64_t snapshot_offset; /* of the snapshot that they came from */
};

void router_init(struct router *router, struct trace *trace, const struct etm_cpus *cpus)
{
	*router = (struct router){ .trace = trace, .cpus = cpus };
	router->splitter = frame_splitter_create();
}

void router_deinit(struct router *router)
{
	map_deinit(&router->outputs);
	frame_splitter_destroy(router->splitter);
}

void route_init(struct route *route, struct router *router, const struct buffer *buffer)
{
	const struct etm_cpu *cpu = etm_cpus_find(router->cpus, buffer->cpu);

	cpu = cpu ?: etm_cpus_first(router->cpus);
	*route = (struct route){ .router = router, .buffer = buffer, .piece = ++router->pieces };
	/* A guess, until an AUX record says: ETE usually comes with a TRBE, which writes raw. */
	route->raw = cpu && cpu->unit.protocol == &ete_protocol;
}

static uint64_t output_key(struct stream_id id)
{
	return hash_bytes(0, &id, sizeof(id));
}

/* With no `unit`, the stream is not decoded. NULL past the limit on streams. */
static struct output *open_output(struct router *router, const struct etm_unit *unit,
				  struct stream_id id)
{
	struct output *output = map_get(&router->outputs, output_key(id));

	if (output)
		return output;

	/* Past the limit, trace_add_stream() only notes damage, so do not make a decoder. */
	bool decoded = unit && router->trace->streams.count < MAX_STREAMS;
	struct stream *stream = trace_add_stream(
		router->trace, unit ? &unit->protocol->base : router->trace->protocol,
		decoded ? etm_decoder_create(unit) : NULL, id);

	if (!stream)
		return NULL;
	output = arena_one(&router->trace->arena, struct output);
	output->stream = stream;
	map_set(&router->outputs, output_key(id), output);
	return output;
}

static struct stream_id own_id(const struct route *route)
{
	const struct buffer *buffer = route->buffer;
	const struct etm_cpu *cpu = etm_cpus_find(route->router->cpus, buffer->cpu);

	return (struct stream_id){ buffer->cpu, buffer->tid, cpu ? cpu->trace_id : NO_TRACE_ID };
}

/* A thread's raw trace may come from any CPU. Like perf, use the first one's registers. */
static struct output *own_output(const struct route *route)
{
	const struct etm_cpus *cpus = route->router->cpus;
	const struct etm_cpu *cpu = etm_cpus_find(cpus, route->buffer->cpu) ?: etm_cpus_first(cpus);

	return open_output(route->router, cpu ? &cpu->unit : NULL, own_id(route));
}

/* A snapshot of a shared sink counts for a stream only if it holds some of that stream's bytes. */
static void join_snapshot(const struct route *route, struct output *output)
{
	if (route->snapshot.offset > output->snapshot_offset) {
		output->snapshot_offset = route->snapshot.offset;
		stream_begin_snapshot(output->stream, route->snapshot);
	}
}

/* Readies an output for bytes of the current piece. */
static struct stream *prepare_output(struct route *route, struct output *output)
{
	if (output->piece != route->piece)
		stream_gap(output->stream);
	output->piece = route->piece;
	join_snapshot(route, output);
	map_set(&route->unmarked, (uintptr_t)output, output);
	return output->stream;
}

static void on_set_aside(void *context, enum undecoded_reason reason, uint64_t size,
			 uint64_t offset)
{
	struct output *output = own_output(context);

	if (!output)
		return;
	if (reason == UNDECODED_OVERLAP)
		join_snapshot(context, output);
	stream_set_aside(output->stream, reason, size, offset);
}

static void note_unlabelled(struct route *route, const struct chunk *chunk)
{
	for (size_t i = 0; i < chunk->size; i++)
		if (chunk->bytes[i])
			occurrences_note(&route->router->unlabelled, chunk_offset(chunk, i));
	on_set_aside(route, UNDECODED_BEFORE_SYNC, chunk->size, chunk->offset);
}

static void on_data(void *context, uint8_t trace_id, const struct chunk *chunk)
{
	struct route *route = context;
	const struct buffer *buffer = route->buffer;
	const struct etm_cpu *owner = etm_cpus_owner(route->router->cpus, trace_id, buffer->cpu);
	struct stream_id id = { owner ? owner->unit.cpu : NO_CPU, buffer->tid, trace_id };

	if (trace_id == FRAME_NO_ID) {
		note_unlabelled(route, chunk);
		return;
	}
	/* Reserved IDs mark flushes and triggers, unless an old kernel gave one to a CPU. */
	if (!owner && !etm_trace_id_is_valid(trace_id)) {
		on_set_aside(route, UNDECODED_FRAMING, chunk->size, chunk->offset);
		return;
	}

	struct output *output = open_output(route->router, owner ? &owner->unit : NULL, id);

	if (output)
		stream_feed_chunk(prepare_output(route, output), chunk);
}

static void on_barrier(void *context)
{
	struct route *route = context;

	route->piece = ++route->router->pieces;
}

static struct frame_sink sink_of(struct route *route)
{
	return (struct frame_sink){ on_data, on_set_aside, on_barrier, route };
}

void route_cut(struct route *route)
{
	struct frame_sink sink = sink_of(route);

	frames_end(&route->frames, &sink);
	on_barrier(route);
}

static void feed_frames(struct route *route, struct span span)
{
	struct frame_sink sink = sink_of(route);
	uint8_t bytes[FRAME_BATCH_SIZE];

	while (span.size) {
		struct span part = span_take(&span, sizeof(bytes));
		struct chunk chunk = { part.bytes, part.size, part.offset, NULL };

		if (!part.bytes) {
			chunk.bytes = bytes;
			chunk.size = span_read(&part, 0, bytes, sizeof(bytes));
		}
		frames_split(route->router->splitter, &route->frames, &chunk, &sink);
		if (chunk.size < part.size) /* the file has shrunk */
			on_set_aside(route, UNDECODED_CUT_OFF, part.size - chunk.size, part.offset);
	}
}

void route_feed(struct route *route, struct span span)
{
	if (!route->raw) {
		feed_frames(route, span);
		return;
	}

	struct output *output = own_output(route);

	if (output)
		stream_feed(prepare_output(route, output), span);
}

void route_set_aside(struct route *route, enum undecoded_reason reason, struct span span)
{
	on_set_aside(route, reason, span.size, span.offset);
}

static void mark_streams(const struct route *route, struct mark mark)
{
	struct output *own = map_get(&route->router->outputs, output_key(own_id(route)));

	if (own && !route->unmarked.count)
		stream_mark(own->stream, mark);
	map_for_each(entry, &route->unmarked)
		stream_mark(((struct output *)entry->value)->stream, mark);
}

void route_mark(struct route *route, struct mark mark)
{
	mark_streams(route, mark);
	map_deinit(&route->unmarked);
}

void route_mark_hole(struct route *route, uint64_t offset)
{
	mark_streams(route, (struct mark){ .lost = true, .is_hole = true, .offset = offset });
}
