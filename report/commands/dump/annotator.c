#include "report/commands/dump/annotator.h"

#include <inttypes.h>

#include "decoder/trace/tracer.h"
#include "reader/base/schema.h"

#define MAX_WAITING_BYTES (8 * MIB)
#define MAX_PACKET_IN_RUN 32

/* What the lines of one batch share. */
struct batch_context {
	const struct target_batch *batch;
	struct time_range when;
	struct candidate_pids candidates;
};

void annotator_deinit(struct annotator *annotator)
{
	resolver_deinit(&annotator->resolver);
	vector_deinit(&annotator->waiting);
}

static struct attribution attribute(const struct annotator *annotator,
				    const struct batch_context *shared, uint64_t address)
{
	if (shared->batch->in_guest)
		return attribute_to_guest(&shared->candidates);
	return trace_sideband_attribute(annotator->sideband, &shared->candidates, address,
					shared->when);
}

static void describe_location(struct annotator *annotator, struct dso_offset location,
			      struct value *fields)
{
	struct resolver *resolver = &annotator->resolver;
	struct search search = resolver_select_and_keep(resolver, location.dso);
	bool has_offset = location.offset != UNKNOWN_OFFSET;
	const char *symbol = has_offset ? resolver_symbol(resolver, location.offset) : NULL;
	uint64_t inside = symbol ? resolver_symbol_offset(resolver, location.offset) : NO_OFFSET;

	if (inside != NO_OFFSET)
		value_add_format(fields, KEY(symbol), "%s+0x%" PRIx64, symbol, inside);
	else if (symbol)
		value_add_text(fields, KEY(symbol), symbol);
	value_add_text(fields, KEY(dso), location.dso->name);
	if (!symbol && has_offset && dso_has_offsets(location.dso))
		value_add_hex(fields, KEY(dso_offset), location.offset);
	if (symbol && search.name && search.status == BINARY_UNVERIFIED && !search.embedded)
		annotator->unverified = location.dso->name;
}

/* The only candidate, or else the one whose code the last address was in. -1 if there is none. */
static int running_candidate(const struct annotated_stream *annotated,
			     const struct candidate_pids *candidates)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->count == 1 || candidates->pids[i] == annotated->last_pid)
			return (int)i;
	return -1;
}

static bool may_have_run(const struct annotator *annotator, const struct candidate_pids *candidates,
			 int runner, int32_t tid)
{
	const struct task *task = sideband_task(annotator->sideband->model, tid);

	for (int i = 0; i < (int)candidates->count; i++)
		if ((runner < 0 || i == runner) &&
		    (candidates->tids[i] == tid ||
		     (candidates->tids[i] == NO_TASK && task && task->pid == candidates->pids[i])))
			return true;
	return false;
}

static void annotate(struct annotated_stream *annotated, const struct batch_context *shared,
		     const struct line *line)
{
	struct annotator *annotator = annotated->annotator;
	const struct value *address =
		value_member(line->fields, KEY(ip)) ?: value_member(line->fields, KEY(address));
	bool has_address = address && address->type == VALUE_HEX;
	struct attribution attribution = { .pid = annotated->last_pid };
	uint64_t wanted = annotator->listing->selection->tid;
	bool selects = wanted != UINT64_MAX && annotated->stream->tid == NO_TASK;

	if (has_address)
		attribution = attribute(annotator, shared, address->number);
	annotated->last_pid = attribution.pid;

	int runner = running_candidate(annotated, &shared->candidates);
	int32_t tid = runner < 0 ? NO_TASK : shared->candidates.tids[runner];

	if (selects && (wanted > INT32_MAX ||
			!may_have_run(annotator, &shared->candidates, runner, (int32_t)wanted)))
		return;
	if (annotated->stream->tid == NO_TASK && tid != NO_TASK && (has_address || selects))
		value_add_integer(line->origin, KEY(tid), tid);
	else if (selects)
		value_add_bool(line->origin, KEY(tid_uncertain), true);
	if (has_address && shared->batch->timed && !annotator->sideband->raw)
		value_add(line->origin, KEY(time), VALUE_TIME, shared->batch->from);
	if (attribution.location.dso)
		describe_location(annotator, attribution.location, line->fields);
	line_write(annotator->listing, line);
}

static uint64_t take_batch(struct target_sink *sink, const struct target_batch *batch)
{
	struct annotated_stream *annotated = container_of(sink, struct annotated_stream, sink);
	struct annotator *annotator = annotated->annotator;
	bool has_lines = annotator->waiting_stream == annotated;

	if (!has_lines && !batch->count)
		return 0;

	struct time_range clock = { batch->from, batch->to };
	struct batch_context shared = { batch, .when = trace_sideband_time_range(
						       annotator->sideband,
						       batch->timed ? &clock : NULL) };

	shared.candidates =
		trace_sideband_candidates(annotator->sideband, batch->cpu, batch->tid, shared.when);
	if (has_lines) {
		vector_for_each(line, &annotator->waiting)
			annotate(annotated, &shared, line);
		annotator->waiting.count = 0;
		annotator->waiting_stream = NULL;
		annotator->listing->lends_lines = false;
	}
	if (batch->count)
		annotated->last_pid =
			attribute(annotator, &shared, batch->addresses[batch->count - 1]).pid;
	return 0;
}

static void ignore_exits(UNUSED struct target_sink *sink, UNUSED const struct occurrences *exits)
{
}

void annotated_stream_init(struct annotated_stream *annotated, struct annotator *annotator,
			   struct stream *stream)
{
	*annotated = (struct annotated_stream){
		.annotator = annotator,
		.stream = stream,
		.sink = { take_batch, ignore_exits, .takes_empty = true,
			  .setup = &annotator->sideband->setup },
		.last_pid = NO_TASK,
	};
	stream->tracer->read_targets(stream, &annotated->sink);
	annotated->reader = stream->decoder->listener;
}

void annotated_stream_deinit(struct annotated_stream *annotated)
{
	if (annotated->reader.release)
		annotated->reader.release(annotated->reader.context);
}

void annotated_stream_add_packet(struct annotated_stream *annotated, const struct packet *packet)
{
	const struct packet_listener *reader = &annotated->reader;
	uint8_t padded[MAX_PACKET_IN_RUN + RUN_MARGIN] = { 0 };

	if (reader->packet) {
		reader->packet(reader->context, packet);
	} else if (reader->run && packet->size <= MAX_PACKET_IN_RUN) {
		memcpy(padded, packet->bytes, packet->size);
		reader->run(reader->context,
			    &(struct chunk){ padded, packet->size, .offset = packet->offset });
	}
}

void annotated_stream_lose_sync(struct annotated_stream *annotated, uint64_t offset,
				bool bad_packet)
{
	if (annotated->reader.lost_sync)
		annotated->reader.lost_sync(annotated->reader.context, offset, bad_packet);
	annotated->last_pid = NO_TASK;
}

void annotator_flush(struct annotator *annotator)
{
	struct annotated_stream *annotated = annotator->waiting_stream;

	if (!annotated)
		return;
	if (annotated->reader.flush)
		annotated->reader.flush(annotated->reader.context);
	else
		take_batch(&annotated->sink,
			   &(struct target_batch){ .cpu = NO_CPU, .tid = annotated->stream->tid });
}

void annotated_stream_write(struct annotated_stream *annotated, const struct line *line)
{
	struct annotator *annotator = annotated->annotator;

	if (annotator->waiting_stream != annotated)
		annotator_flush(annotator);
	*vector_push(&annotator->waiting) = *line;
	annotator->waiting_stream = annotated;
	annotator->listing->lends_lines = true;
	if (annotator->listing->arena.size > MAX_WAITING_BYTES)
		annotator_flush(annotator);
}
