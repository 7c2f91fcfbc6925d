#include "report/analysis/operations.h"

#include "report/analysis/keys.h"

static int32_t thread_of(const struct candidate_pids *candidates, int32_t pid)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->pids[i] == pid)
			return candidates->tids[i];
	return NO_TASK;
}

static void add_thread(const struct operation_counter *counter, int32_t tid, struct time_range when,
		       struct group_key *key)
{
	const struct sideband *model = counter->sideband->model;
	const struct task_state *state = history_task_state(model, tid, when.to);
	struct time_range valid = ALL_TIME;

	if (counter->keys & BIT(KEY_TID))
		key->tid = tid;
	if (counter->keys & BIT(KEY_COMM))
		key->comm = trace_sideband_comm(counter->sideband, tid, when, &valid);
	if (state && counter->keys & BIT(KEY_CGROUP_NS))
		key->cgroup_ns = state->cgroup_ns;
	if (state && counter->keys & BIT(KEY_PID_NS))
		key->pid_ns = state->pid_ns;
}

static void add_data(uint64_t keys, const struct operation *operation, struct group_key *key)
{
	if (keys & (BIT(KEY_DATA_ADDRESS) | BIT(KEY_DATA_PAGE)) && operation->has_data_address) {
		key->has_data_address = true;
		key->data_address = keys & BIT(KEY_DATA_ADDRESS)
					    ? operation->data_address
					    : data_page(operation->data_address);
	}
	if (keys & BIT(KEY_DATA_SOURCE) && operation->has_data_source) {
		key->has_data_source = true;
		key->data_source = operation->data_source;
	}
}

static uint64_t count_record(struct target_sink *sink, const struct target_batch *record)
{
	struct operation_counter *counter = container_of(sink, struct operation_counter, sink);
	const struct trace_sideband *sideband = counter->sideband;
	uint64_t keys = counter->keys, pc = record->addresses[0];
	struct time_range when = trace_sideband_time_range(
		sideband, record->timed ? &(struct time_range){ record->from, record->to } : NULL);
	struct candidate_pids candidates =
		trace_sideband_candidates(sideband, record->cpu, record->tid, when);
	struct attribution owner = trace_sideband_attribute(sideband, &candidates, pc, when);
	int32_t tid = thread_of(&candidates, owner.pid);
	struct group_key key = {
		.address = keys & BIT(KEY_ADDRESS) ? pc : 0,
		.pid = keys & KEYS_OF_TASKS && owner.pid != NO_TASK ? owner.pid : UNKNOWN_ID,
		.tid = UNKNOWN_ID,
		.cpu = keys & BIT(KEY_CPU) && record->cpu != NO_CPU ? record->cpu : UNKNOWN_ID,
	};

	if (keys & KEYS_OF_CODE) {
		key.location = location_for_keys(owner.location, keys & KEYS_OF_NAMES);
		counter->doubts[owner.doubt]++;
	}
	if (tid != NO_TASK)
		add_thread(counter, tid, when, &key);
	else
		counter->of_unknown_thread++;
	add_data(keys, record->operation, &key);
	groups_add_operation(counter->groups, &key, &record->operation->costs);
	return 0;
}

static void on_stream(void *context, struct stream *stream)
{
	struct operation_counter *counter = context;

	if (stream->decoder && stream->tracer->driver.is_sampler)
		stream->tracer->read_targets(stream, &counter->sink);
}

struct stream_observer operation_counter_start(struct operation_counter *counter)
{
	counter->sink = (struct target_sink){ count_record, .setup = &counter->sideband->setup };
	return (struct stream_observer){ .created = on_stream, .context = counter };
}

void operation_counter_finish(struct operation_counter *counter, const struct event *event)
{
	vector_for_each(each, &counter->groups->list) {
		struct group *group = *each;

		if (!group->costs)
			continue;
		group->key.event = event;
		if (__builtin_mul_overflow(group->count, event->attr.sample_period ?: 1,
					   &group->period))
			group->period = UINT64_MAX;
	}
}

const char *operations_why_unanswerable(const struct facts *facts, uint64_t keys)
{
	if (keys & KEYS_OF_CGROUPS)
		return "Arm SPE's sample records do not say which cgroup ran; group them by pid or "
		       "comm";
	if (keys & KEYS_OF_NAMESPACES && !recording_count(facts->recording, RECORD_NAMESPACES))
		return WHY_NO_NAMESPACES;
	if (keys & BIT(KEY_CPU) && !facts->trace->per_cpu)
		return "its buffers are per thread, so they do not say which CPU ran; record "
		       "without --per-thread";
	return NULL;
}
