#include "decoder/etm/walk.h"

#include "decoder/trace/context_ids.h"

struct etm_walk etm_walk_start(const struct etm_source *source)
{
	return (struct etm_walk){ .source = *source, .tid = source->stream->tid };
}

void etm_walk_set_context_id(struct etm_walk *walk, uint32_t context_id)
{
	const struct etm_source *source = &walk->source;

	walk->tid =
		context_id_thread(source->sink->setup, etm_unit_thread(source->unit, context_id),
				  source->stream->tid);
}

struct exec_context etm_walk_exec_context(const struct etm_walk *walk)
{
	return (struct exec_context){ .cpu = walk->source.stream->cpu,
				      .tid = walk->tid,
				      .offset = walk->offset };
}

void etm_walk_stop(struct etm_walk *walk, enum stop_reason reason, uint64_t address)
{
	worker_stop(walk->worker, reason, address, walk->offset);
	walk->has_stopped = true;
}

void etm_walk_skip(struct etm_walk *walk, uint64_t branches)
{
	if (!walk->has_begun || !branches)
		return;
	if (!walk->has_stopped)
		etm_walk_stop(walk, STOP_LOST, 0);
	worker_skipped(walk->worker, branches);
}

void etm_walk_lose_track(struct etm_walk *walk, uint64_t address)
{
	if (walk->has_stopped)
		worker_note_lost_track(walk->worker, address);
	else
		etm_walk_stop(walk, STOP_LOST, 0);
}

bool etm_source_has_perf_time(const struct etm_source *source)
{
	const struct trace_setup *setup = source->sink->setup;

	return source->unit->has_virtual_time && setup && setup->time_conv.usable;
}

void etm_walk_log_time(struct etm_walk *walk)
{
	uint64_t time = walk->timestamp;

	walk->timestamp = 0;
	if (!time || !walk->has_begun || !walk->source.sink->ordered)
		return;
	if (etm_source_has_perf_time(&walk->source))
		time = time_conv_apply(&walk->source.sink->setup->time_conv, time);
	worker_log_time(walk->worker, time);
}
