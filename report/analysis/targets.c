#include "report/analysis/targets.h"

#include "decoder/bpf/programs.h"
#include "decoder/trace/tracer.h"
#include "report/analysis/keys.h"
#include "report/analysis/target_cache.h"

static void count_target(void *context, uint64_t address, struct attribution attribution,
			 struct target_thread thread, uint64_t count)
{
	struct target_counter *counter = context;
	const struct dso *dso = attribution.location.dso;
	bool needs_offset =
		counter->keys & (KEYS_OF_NAMES | BIT(KEY_FILTER)) || (dso && dso->kind == DSO_BPF);
	bool has_pid = counter->keys & (BIT(KEY_PID) | BIT(KEY_COMM)) && attribution.pid != NO_TASK;
	struct group_key key = {
		.location = location_for_keys(attribution.location, needs_offset),
		.address = counter->keys & (BIT(KEY_FILTER) | BIT(KEY_ADDRESS)) ? address : 0,
		.comm = thread.comm,
		.pid = has_pid ? attribution.pid : UNKNOWN_ID,
		.tid = thread.tid == NO_TASK ? UNKNOWN_ID : thread.tid,
	};

	if (counter->of_ptwrites && !address)
		key.address = UNKNOWN_ADDRESS;
	counter->doubts[attribution.doubt] += count;
	groups_add(&counter->groups, &key, count);
}

static uint64_t count_batch(struct target_sink *sink, const struct target_batch *batch)
{
	struct target_counter *counter = container_of(sink, struct target_counter, sink);
	struct target_cache **cache = &counter->caches[workers_thread_index()];

	if (!*cache)
		*cache = target_cache_create(counter->sideband, counter->keys);

	uint64_t alike_until = target_cache_add(*cache, batch);

	if (target_cache_is_full(*cache)) {
		pthread_mutex_lock(&counter->lock);
		target_cache_drain(*cache, count_target, counter);
		pthread_mutex_unlock(&counter->lock);
	}
	return alike_until;
}

static void count_exits(struct target_sink *sink, const struct occurrences *exits)
{
	struct target_counter *counter = container_of(sink, struct target_counter, sink);

	pthread_mutex_lock(&counter->lock);
	occurrences_add(&counter->exits_without_address, exits);
	pthread_mutex_unlock(&counter->lock);
}

static void on_stream(void *context, struct stream *stream)
{
	struct target_counter *counter = context;

	if (stream->decoder)
		stream->tracer->read_targets(stream, &counter->sink);
}

struct stream_observer target_counter_start(struct target_counter *counter)
{
	counter->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	counter->sink = (struct target_sink){ count_batch, count_exits,
					      .setup = &counter->sideband->setup };
	if (counter->ptwrites) {
		target_counter_start(counter->ptwrites);
		counter->ptwrites->of_ptwrites = true;
		counter->sink.ptwrites = &counter->ptwrites->sink;
	}
	return (struct stream_observer){ .created = on_stream,
					 .context = counter,
					 .concurrent = true };
}

void target_counter_finish(struct target_counter *counter)
{
	if (counter->ptwrites)
		target_counter_finish(counter->ptwrites);
	array_for_each(cache, counter->caches)
		if (*cache)
			target_cache_drain(*cache, count_target, counter);
}

void target_counter_add_to_bpf(const struct target_counter *counter, struct bpf_programs *programs)
{
	vector_for_each(group, &counter->groups.list) {
		struct dso_offset location = (*group)->key.location;

		if (location.dso && location.dso->kind == DSO_BPF)
			bpf_function_add_targets(bpf_programs_function_named(programs,
									     location.dso->name,
									     location.offset),
						 (*group)->count);
	}
}

void target_counter_deinit(struct target_counter *counter)
{
	array_for_each(cache, counter->caches)
		if (*cache)
			target_cache_destroy(*cache);
	groups_deinit(&counter->groups);
}
