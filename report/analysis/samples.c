#include "report/analysis/samples.h"

#include "report/analysis/keys.h"

#define KEYS_OF_THREADS (BIT(KEY_COMM) | KEYS_OF_NAMESPACES)

/* The other keys do not depend on time, so their samples are counted as they come. */
#define KEYS_OF_HISTORY (KEYS_OF_THREADS | KEYS_OF_CODE)

/*
 * The period of samples that do not give one. With a frequency it is unknown, and each sample
 * counts as one.
 */
static uint64_t fixed_period(const struct attr *attr)
{
	return attr_flag(attr, ATTR_FREQ) ? 1 : attr->sample_period ?: 1;
}

static struct brief_sample abridge(const struct record *record, uint64_t time)
{
	const struct attr *attr = &record->id.event->attr;
	bool has_task = attr_samples(attr, SAMPLE_TID);

	return (struct brief_sample){
		.time = time,
		.ip = record->sample.ip,
		.period = attr_samples(attr, SAMPLE_PERIOD) ? record->sample.period
							    : fixed_period(attr),
		.cgroup = record->sample.cgroup,
		.pid = has_task ? record->id.pid : UNKNOWN_ID,
		.tid = has_task ? record->id.tid : UNKNOWN_ID,
		.cpu = record->id.cpu == NO_CPU ? UNKNOWN_ID : record->id.cpu,
		.event = (uint16_t)record->id.event->index,
		.misc = record->misc,
	};
}

static struct dso_offset locate(const struct sideband *sideband, const struct brief_sample *sample)
{
	struct time_range instant = { sample->time, sample->time };
	struct dso_offset location = { 0 };

	if (misc_is_guest(sample->misc))
		location.dso = &guest_dso;
	else if (misc_cpu_mode(sample->misc) == MODE_KERNEL)
		location = history_locate_in_kernel(sideband, sample->ip, instant);
	else if (misc_cpu_mode(sample->misc) != MODE_HYPERVISOR && sample->pid > 0)
		history_locate(sideband, sample->pid, sample->ip, instant, &location);
	return location;
}

static void add_thread(const struct sample_counter *counter, const struct brief_sample *sample,
		       struct group_key *key)
{
	const struct task_state *thread =
		history_task_state(&counter->facts->sideband, sample->tid, sample->time);

	if (counter->keys & BIT(KEY_COMM) && (sample->pid == 0 || sample->pid == NO_TASK)) {
		key->pid = sample->pid;
		key->foreign = misc_cpu_mode(sample->misc) == MODE_USER;
	}
	if (!thread || thread->pid != sample->pid)
		return;
	key->comm = counter->keys & BIT(KEY_COMM) ? thread->comm : NULL;
	key->cgroup_ns = counter->keys & BIT(KEY_CGROUP_NS) ? thread->cgroup_ns : 0;
	key->pid_ns = counter->keys & BIT(KEY_PID_NS) ? thread->pid_ns : 0;
}

static void count_sample(void *context, const struct brief_sample *sample)
{
	struct sample_counter *counter = context;
	const struct event *event = counter->facts->recording->events.list.items[sample->event];
	uint64_t keys = counter->keys;
	struct group_key key = {
		.event = event,
		.address = keys & BIT(KEY_ADDRESS) ? sample->ip : 0,
		.cgroup = keys & KEYS_OF_CGROUPS ? sample->cgroup : 0,
		.pid = keys & (BIT(KEY_PID) | BIT(KEY_TID)) ? sample->pid : UNKNOWN_ID,
		.tid = keys & BIT(KEY_TID) ? sample->tid : UNKNOWN_ID,
		.cpu = keys & BIT(KEY_CPU) ? sample->cpu : UNKNOWN_ID,
	};

	if (keys & KEYS_OF_THREADS)
		add_thread(counter, sample, &key);
	if (keys & KEYS_OF_CODE && attr_samples(&event->attr, SAMPLE_IP))
		key.location = location_for_keys(locate(&counter->facts->sideband, sample),
						 keys & KEYS_OF_NAMES);
	groups_add_sample(&counter->groups, &key, sample->period);
}

/* At FINISHED_ROUND n, flush up to the latest time of round n-1. */
static void finish_round(struct sample_counter *counter)
{
	struct recording *recording = counter->facts->recording;
	const struct event *first = events_first(&recording->events);

	/* Each file of a directory has rounds of its own, and a ring that overwrites has none. */
	if (recording->layout == LAYOUT_DIRECTORY || !first ||
	    attr_flag(&first->attr, ATTR_WRITE_BACKWARD))
		return;
	history_flush_until(&counter->facts->sideband, counter->last_round);
	backlog_release(&counter->backlog, counter->last_round);
	counter->last_round = counter->facts->sideband.latest;
}

/* Whether samples must wait for the sideband. They need not if an earlier pass has read it. */
static bool uses_backlog(const struct sample_counter *counter)
{
	return counter->keys & KEYS_OF_HISTORY && !counter->facts->sideband.finished;
}

static void add_sample(struct sample_counter *counter, const struct brief_sample *sample)
{
	if (uses_backlog(counter))
		backlog_add(&counter->backlog, sample);
	else
		count_sample(counter, sample);
}

/* How far a counter has advanced. An inherited event counts separately for each thread. */
static uint64_t advance(struct sample_counter *counter, const struct record *record,
			struct counter_value read)
{
	bool per_thread = attr_flag(&record->id.event->attr, ATTR_INHERIT);
	uint64_t key = read.id << 32 ^ (per_thread ? (uint32_t)record->id.tid : 0);
	uint64_t *last = map_get(&counter->last_values, key);

	if (!last)
		map_set(&counter->last_values, key, last = arena_one(&counter->arena, uint64_t));

	/* A lower value comes from a new thread that reuses an ID. */
	uint64_t period = read.value - (read.value < *last ? 0 : *last);

	*last = read.value;
	return period;
}

/* As in perf, a sample that reads counters (:S) is one for each counter that has advanced. */
static void split_sample(struct sample_counter *counter, const struct record *record)
{
	const struct attr *attr = &record->id.event->attr;
	const struct sideband *sideband = &counter->facts->sideband;
	struct brief_sample sample = abridge(
		record, sideband->finished && record->id.time ? record->id.time : sideband->now);
	struct counter_value read;
	bool is_split = false;

	/* A ring that overwrites is saved newest first, so its counters seem to run backwards. */
	for (size_t i = 0;
	     attr_samples(attr, SAMPLE_READ) && !attr_flag(attr, ATTR_WRITE_BACKWARD) &&
	     sample_counter_value(&record->sample, attr->read_format, i, &read);
	     i++) {
		const struct event_id *id =
			events_find_id(&counter->facts->recording->events, read.id);

		if (!id)
			continue;
		is_split = true;
		sample.event = (uint16_t)id->event->index;
		sample.period = advance(counter, record, read);
		if (sample.period)
			add_sample(counter, &sample);
	}
	if (!is_split)
		add_sample(counter, &sample);
}

static void observe(void *context, const struct record *record)
{
	struct sample_counter *counter = context;

	if (record->type == RECORD_FINISHED_ROUND && uses_backlog(counter))
		finish_round(counter);
	else if (record->type == RECORD_SAMPLE && !record->malformed)
		split_sample(counter, record);
}

struct read_plan sample_counter_plan(struct sample_counter *counter)
{
	uint64_t keys = counter->keys;

	counter->backlog = (struct backlog){ .deliver = count_sample, .context = counter };
	return (struct read_plan){
		.needs = NEED_FOR_RULES | (keys & KEYS_OF_HISTORY ? NEED_HISTORY : 0),
		.observe = observe,
		.context = counter,
	};
}

void sample_counter_deinit(struct sample_counter *counter)
{
	backlog_deinit(&counter->backlog);
	groups_deinit(&counter->groups);
	map_deinit(&counter->last_values);
	arena_deinit(&counter->arena);
}

/*
 * Whether the events that have samples record this field. If none has samples, all events are
 * checked.
 */
static bool samples_have(const struct events *events, enum sample_field field)
{
	bool any_samples = false;

	vector_for_each(event, &events->list) {
		if ((*event)->samples && attr_samples(&(*event)->attr, field))
			return true;
		any_samples |= (*event)->samples != 0;
	}
	return !any_samples && events_any_samples(events, field);
}

const char *samples_why_unanswerable(const struct recording *recording, uint64_t keys)
{
	const struct events *events = &recording->events;

	if (features_from_simpleperf(&recording->features) &&
	    keys & (KEYS_OF_CGROUPS | KEYS_OF_NAMESPACES))
		return "simpleperf records neither cgroups nor namespaces";
	if (keys & KEYS_OF_CGROUPS && !samples_have(events, SAMPLE_CGROUP))
		return "its samples do not record the cgroup; record with perf record "
		       "--all-cgroups";
	if (keys & KEYS_OF_NAMESPACES && !recording_count(recording, RECORD_NAMESPACES))
		return WHY_NO_NAMESPACES;
	if (keys & BIT(KEY_CPU) && !samples_have(events, SAMPLE_CPU))
		return features_from_simpleperf(&recording->features)
			       ? "its samples do not record the CPU"
			       : "its samples do not record the CPU; record with perf record "
				 "--sample-cpu";
	if (keys & (KEYS_OF_TASKS | KEYS_OF_NAMESPACES) && !samples_have(events, SAMPLE_TID))
		return "its samples do not record the task; record with PERF_SAMPLE_TID";
	if (keys & (KEYS_OF_CODE | BIT(KEY_ADDRESS)) && !samples_have(events, SAMPLE_IP))
		return "its samples have no address; record with PERF_SAMPLE_IP";
	return NULL;
}
