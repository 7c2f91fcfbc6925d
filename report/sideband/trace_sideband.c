#include "report/sideband/trace_sideband.h"

#define MAX_CHANGES 64 /* of one address, that are looked at within one time range */

void trace_sideband_deinit(struct trace_sideband *sideband)
{
	arena_deinit(&sideband->arena);
}

void trace_sideband_add_record(struct trace_sideband *sideband, const struct record *record)
{
	uint64_t time = sideband->model->now;

	sideband->has_samples |= record->type == RECORD_SAMPLE;
	if (record->malformed)
		return;
	if (record->type == RECORD_AUXTRACE_INFO && !sideband->has_info) {
		sideband->has_info =
			auxtrace_info_parse(&sideband->setup.info, record->body, &sideband->arena);
	} else if (record->type == RECORD_AUXTRACE) {
		sideband->setup.reference = sideband->setup.reference ?: record->auxtrace.reference;
		sideband->follows_tasks |= record->auxtrace.tid > 0;
	} else if (record->type == RECORD_TIME_CONV) {
		sideband->setup.time_conv = time_conv_parse(record->body);
	} else if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC) {
		sideband->first_exec = min_u64(sideband->first_exec ?: time, time);
	}
}

static void add_trace_event(struct trace_sideband *sideband, const struct events *events)
{
	vector_for_each(each, &events->list) {
		const struct event *event = *each;

		if (event->attr.type != sideband->setup.info.pmu_type)
			continue;

		const struct event_id *id =
			event->ids.count ? events_find_id(events, event->ids.items[0]) : NULL;

		sideband->setup.config = event->attr.config;
		/*
		 * TIME_CONV converts to perf's default clock, but with -k the records use another
		 * clock.
		 */
		if (attr_flag(&event->attr, ATTR_USE_CLOCKID))
			sideband->setup.time_conv.usable = false;
		sideband->starts_at_exec = attr_flag(&event->attr, ATTR_ENABLE_ON_EXEC);
		/* Where the trace is inside samples, no AUXTRACE record has said so. */
		if (!sideband->setup.reference)
			sideband->follows_tasks |=
				sideband->starts_at_exec || (id && id->indexed && id->tid > 0);
		return;
	}
}

static void list_traced(struct trace_sideband *sideband)
{
	if (sideband->model->history.of_tasks.is_set)
		return;
	struct candidate_pids *traced = &sideband->traced;

	vector_for_each(task, &sideband->model->tasks) {
		if (!(*task)->traced)
			continue;
		if (traced->count == MAX_CANDIDATE_PIDS) {
			traced->count = 0;
			return;
		}
		traced->pids[traced->count] = (*task)->tid;
		traced->tids[traced->count++] = (*task)->tid;
	}
	vector_for_each(task, &sideband->model->tasks)
		for (size_t i = 0; i < traced->count; i++)
			if ((*task)->pid == traced->pids[i] && (*task)->tid != (*task)->pid)
				traced->tids[i] = NO_TASK;
}

void trace_sideband_finish(struct trace_sideband *sideband, const struct recording *recording)
{
	sideband->raw = recording->layout == LAYOUT_RAW;
	sideband->sampled = events_any_samples(&recording->events, SAMPLE_AUX);
	list_traced(sideband);
	if (!sideband->raw && !sideband->model->history.of_tasks.is_set)
		sideband->setup.threads = &sideband->model->by_tid;
	if (sideband->has_info)
		add_trace_event(sideband, &recording->events);
	if (recording_count(recording, RECORD_LOST))
		sideband->first_exec = 0;
}

/* For a trace with no clock. What the launcher mapped before the exec was never traced. */
static struct time_range untimed_range(const struct trace_sideband *sideband)
{
	return (struct time_range){ sideband->starts_at_exec ? sideband->first_exec : 0,
				    END_OF_TIME };
}

struct time_range trace_sideband_time_range(const struct trace_sideband *sideband,
					    const struct time_range *clock)
{
	uint64_t earliest = sideband->model->earliest;

	/* Before the first record, the clocks may not even be the same. */
	return clock && earliest && clock->to >= earliest ? *clock : untimed_range(sideband);
}

static bool has_mappings(const struct trace_sideband *sideband, int32_t pid)
{
	return history_has_address_space(sideband->model, pid);
}

static bool was_traced(const struct trace_sideband *sideband, int32_t pid)
{
	const struct task *process = sideband_task(sideband->model, pid);

	return process && process->traced;
}

/* False, with nothing changed, if that would leave no candidate. */
static bool narrow(const struct trace_sideband *sideband, struct candidate_pids *candidates,
		   bool (*keeps)(const struct trace_sideband *sideband, int32_t pid))
{
	size_t kept = 0;

	for (size_t i = 0; i < candidates->count; i++) {
		if (keeps(sideband, candidates->pids[i])) {
			candidates->pids[kept] = candidates->pids[i];
			candidates->tids[kept++] = candidates->tids[i];
		}
	}
	candidates->count = kept ?: candidates->count;
	return kept;
}

struct candidate_pids trace_sideband_candidates(const struct trace_sideband *sideband, int32_t cpu,
						int32_t tid, struct time_range when)
{
	struct candidate_pids candidates = { .valid = ALL_TIME };

	if (sideband->raw) /* the process of --maps */
		return (struct candidate_pids){ 1, { NO_TASK }, { NO_TASK }, ALL_TIME };
	if (tid > 0) {
		const struct task_state *thread = history_task_state(sideband->model, tid, when.to);

		history_narrow_to_state(sideband->model, tid, when.to, &candidates.valid);
		candidates.tids[0] = tid;
		if (thread || has_mappings(sideband, tid))
			candidates.pids[candidates.count++] = thread ? thread->pid : tid;
		return candidates;
	}
	/* Switch records name every task on the CPU, but the tracer may have followed only some. */
	if (schedule_running(&sideband->model->schedule, cpu, when, &candidates) &&
	    (!sideband->follows_tasks || narrow(sideband, &candidates, was_traced) ||
	     narrow(sideband, &candidates, has_mappings)))
		return candidates;

	struct time_range valid = candidates.valid;

	candidates = sideband->follows_tasks ? sideband->traced : (struct candidate_pids){ 0 };
	candidates.valid = valid;
	return candidates;
}

const char *trace_sideband_comm(const struct trace_sideband *sideband, int32_t tid,
				struct time_range when, struct time_range *valid)
{
	const struct task_state *first = history_task_state(sideband->model, tid, when.from);
	const struct task_state *last = history_task_state(sideband->model, tid, when.to);

	history_narrow_to_state(sideband->model, tid, when.to, valid);
	return last && (!first || !first->comm || first->comm == last->comm) ? last->comm : NULL;
}

/* Only a maps file can give a process kernel addresses. */
static bool may_map(const struct trace_sideband *sideband, uint64_t address)
{
	return sideband->raw || !(address >> 63);
}

static int32_t only_pid(const struct candidate_pids *candidates)
{
	return candidates->count == 1 ? candidates->pids[0] : NO_TASK;
}

struct attribution attribute_to_guest(const struct candidate_pids *candidates)
{
	return (struct attribution){ only_pid(candidates), .location.dso = &guest_dso };
}

static void add_candidate(struct attribution *result, int32_t pid, struct dso_offset location)
{
	if (result->doubt == DOUBT_UNMAPPED) {
		*result = (struct attribution){ pid, location,
						location.dso ? DOUBT_NONE : DOUBT_AMBIGUOUS };
		return;
	}
	result->pid = NO_TASK;
	if (result->location.dso != location.dso)
		*result = (struct attribution){ .pid = NO_TASK, .doubt = DOUBT_AMBIGUOUS };
	else if (result->location.offset != location.offset)
		result->location.offset = UNKNOWN_OFFSET;
}

struct attribution trace_sideband_attribute(const struct trace_sideband *sideband,
					    const struct candidate_pids *candidates,
					    uint64_t address, struct time_range when)
{
	const struct sideband *model = sideband->model;
	struct attribution result = {
		.pid = only_pid(candidates),
		.doubt = candidates->count ? DOUBT_UNMAPPED : DOUBT_TASK,
	};

	for (size_t i = 0; i < candidates->count && may_map(sideband, address); i++) {
		struct dso_offset location = { 0 };

		if (history_locate(model, candidates->pids[i], address, when, &location) !=
		    MAPPED_NOWHERE)
			add_candidate(&result, candidates->pids[i], location);
	}
	if (result.doubt == DOUBT_NONE || result.doubt == DOUBT_AMBIGUOUS)
		return result;

	/* A 32-bit kernel is known only by its map, and one that starts at 0 says nothing. */
	struct dso_offset location = history_locate_in_kernel(model, address, when);

	if (address >> 63 || (location.dso != &unknown_kernel_dso && model->anchor.symbol))
		return (struct attribution){ result.pid, location, DOUBT_NONE };
	return result;
}

static struct extent extent_at(const struct trace_sideband *sideband,
			       const struct candidate_pids *candidates, uint64_t address,
			       uint64_t time, struct address_range within)
{
	struct extent extent = { within, ALL_TIME };

	for (size_t i = 0; i < candidates->count && may_map(sideband, address); i++)
		history_narrow_to_mapping(sideband->model, candidates->pids[i], address, time,
					  &extent);
	history_narrow_in_kernel(sideband->model, address, time, &extent);
	return extent;
}

struct extent trace_sideband_extent(const struct trace_sideband *sideband,
				    const struct candidate_pids *candidates, uint64_t address,
				    struct time_range when)
{
	struct address_range half = { address & BIT(63), address | INT64_MAX };
	struct extent last = extent_at(sideband, candidates, address, when.to, half);
	struct extent earlier = last;

	for (unsigned int step = 0; earlier.valid.from > when.from; step++) {
		if (step == MAX_CHANGES)
			return (struct extent){ { address, address }, last.valid };
		earlier = extent_at(sideband, candidates, address, earlier.valid.from - 1,
				    earlier.addresses);
	}
	return (struct extent){ earlier.addresses, last.valid };
}

struct time_range trace_sideband_unchanged(const struct trace_sideband *sideband,
					   const struct candidate_pids *candidates, uint64_t time)
{
	struct time_range when = ALL_TIME;

	history_narrow_to_kernel_space(sideband->model, time, &when);
	for (size_t i = 0; i < candidates->count; i++)
		history_narrow_to_space(sideband->model, candidates->pids[i], time, &when);
	return when;
}
