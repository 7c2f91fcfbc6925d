#include "report/history/backdrop.h"

void backdrop_deinit(struct backdrop *backdrop)
{
	history_deinit(&backdrop->history);
	schedule_deinit(&backdrop->schedule);
	arena_deinit(&backdrop->arena);
}

static void add_record(struct backdrop *backdrop, const struct record *record)
{
	uint64_t time = history_add(&backdrop->history, record, &backdrop->damage);

	schedule_add(&backdrop->schedule, record, &backdrop->damage);
	if (record->malformed)
		return;
	if (record->type == RECORD_AUXTRACE_INFO && !backdrop->has_info) {
		backdrop->has_info =
			auxtrace_info_parse(&backdrop->info, record->body, &backdrop->arena);
	} else if (record->type == RECORD_AUXTRACE) {
		backdrop->reference = backdrop->reference ?: record->auxtrace.reference;
		backdrop->follows_tasks |= record->auxtrace.tid > 0;
	} else if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC) {
		backdrop->first_exec = min_u64(backdrop->first_exec ?: time, time);
	}
}

static void add_trace_event(struct backdrop *backdrop, const struct events *events)
{
	vector_for_each(each, &events->list) {
		const struct event *event = *each;

		if (event->attr.type != backdrop->info.pmu_type)
			continue;

		const struct event_id *id =
			event->ids.count ? events_find_id(events, event->ids.items[0]) : NULL;

		backdrop->config = event->attr.config;
		backdrop->starts_at_exec = attr_flag(&event->attr, ATTR_ENABLE_ON_EXEC);
		/* Where the trace is inside samples, no AUXTRACE record has said so. */
		if (!backdrop->reference)
			backdrop->follows_tasks |=
				backdrop->starts_at_exec || (id && id->indexed && id->tid > 0);
		return;
	}
}

void backdrop_read(struct backdrop *backdrop, struct recording *recording)
{
	struct record record;

	while (recording_next(recording, &record))
		add_record(backdrop, &record);
	history_settle(&backdrop->history, END_OF_TIME, &backdrop->damage);
	schedule_finish(&backdrop->schedule);
	if (backdrop->has_info)
		add_trace_event(backdrop, &recording->events);
	if (recording_count(recording, RECORD_LOST))
		backdrop->first_exec = 0;
}

/* What the launcher had mapped before it ran the workload was never traced. */
struct period backdrop_span(const struct backdrop *backdrop)
{
	return (struct period){ backdrop->starts_at_exec ? backdrop->first_exec : 0, END_OF_TIME };
}

static bool has_mappings(const struct backdrop *backdrop, int32_t pid)
{
	return series_state_at(&backdrop->history.processes, pid, END_OF_TIME);
}

static bool was_traced(const struct backdrop *backdrop, int32_t pid)
{
	return schedule_is_traced(&backdrop->schedule, pid);
}

/* False, with nothing changed, if that would leave no suspect. */
static bool narrow(const struct backdrop *backdrop, struct suspects *suspects,
		   bool (*keeps)(const struct backdrop *backdrop, int32_t pid))
{
	size_t kept = 0;

	for (size_t i = 0; i < suspects->count; i++)
		if (keeps(backdrop, suspects->pids[i]))
			suspects->pids[kept++] = suspects->pids[i];
	suspects->count = kept ?: suspects->count;
	return kept;
}

struct suspects backdrop_suspects(const struct backdrop *backdrop, int32_t cpu, int32_t tid,
				  struct period period)
{
	struct suspects suspects = { 0 };

	if (tid > 0) {
		const struct thread *thread = history_thread(&backdrop->history, tid, period.to);

		if (thread || has_mappings(backdrop, tid))
			suspects.pids[suspects.count++] = thread ? thread->pid : tid;
		return suspects;
	}
	/* Switch records tell of every task on the CPU, and the tracer may have followed few. */
	if (schedule_running(&backdrop->schedule, cpu, period, &suspects) &&
	    (!backdrop->follows_tasks || narrow(backdrop, &suspects, was_traced) ||
	     narrow(backdrop, &suspects, has_mappings)))
		return suspects;
	if (!backdrop->follows_tasks || !schedule_all_traced(&backdrop->schedule, &suspects))
		suspects.count = 0;
	return suspects;
}

static void add_candidate(struct attribution *result, int32_t pid, struct place place)
{
	if (result->doubt == DOUBT_UNMAPPED) {
		*result = (struct attribution){ pid, place,
						place.image ? DOUBT_NONE : DOUBT_AMBIGUOUS };
		return;
	}
	result->pid = NO_TASK;
	if (result->place.image != place.image)
		*result = (struct attribution){ .pid = NO_TASK, .doubt = DOUBT_AMBIGUOUS };
	else if (result->place.offset != place.offset)
		result->place.offset = UNKNOWN_OFFSET;
}

struct attribution backdrop_attribute(const struct backdrop *backdrop,
				      const struct suspects *suspects, uint64_t address,
				      struct period period)
{
	const struct history *history = &backdrop->history;
	struct attribution result = {
		.pid = suspects->count == 1 ? suspects->pids[0] : NO_TASK,
		.doubt = suspects->count ? DOUBT_UNMAPPED : DOUBT_TASK,
	};

	for (size_t i = 0; i < suspects->count && !(address >> 63); i++) {
		struct place place = { 0 };

		if (history_locate(history, suspects->pids[i], address, period, &place) !=
		    MAPPED_NOWHERE)
			add_candidate(&result, suspects->pids[i], place);
	}
	if (result.doubt == DOUBT_NONE || result.doubt == DOUBT_AMBIGUOUS)
		return result;

	/* A 32-bit kernel is known only by its map, and one that starts at 0 says nothing. */
	struct place place = history_locate_in_kernel(history, address, period);

	if (address >> 63 || (place.image != &unknown_kernel_image && history->anchor.symbol))
		return (struct attribution){ result.pid, place, DOUBT_NONE };
	return result;
}
