/*
 * Questions that several rules ask of the facts.
 */
#include "report/facts/facts.h"

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_OK] = "ok",	       [VERDICT_LOSSY] = "lossy",
		[VERDICT_EMPTY] = "empty",     [VERDICT_NO_TRACE] = "no-trace",
		[VERDICT_UNKNOWN] = "unknown",
	};

	return names[verdict];
}

const struct observations *facts_observations(const struct facts *facts)
{
	static const struct observations none;

	return facts->recording ? &facts->recording->features.observations : &none;
}

uint64_t facts_feature_offset(const struct facts *facts, enum feature_id id)
{
	const struct feature *feature = &facts->recording->features.by_id[id];

	return feature->present ? feature->section.offset : NO_OFFSET;
}

uint64_t facts_record_offset(const struct facts *facts, enum record_type type)
{
	const struct record_count *count = recording_find_count(facts->recording, type);

	return count ? count->offset : NO_OFFSET;
}

bool facts_tracer_started(const struct facts *facts)
{
	return facts->trace_bytes || recording_count(facts->recording, RECORD_ITRACE_START) ||
	       recording_count(facts->recording, RECORD_AUX) ||
	       recording_count(facts->recording, RECORD_AUXTRACE);
}

bool facts_trace_is_zeros(const struct facts *facts)
{
	vector_for_each(stream, &facts->trace->streams)
		if ((*stream)->nonzero)
			return false;
	return facts->trace_bytes;
}

bool facts_branches_disabled(const struct facts *facts)
{
	const struct tracer_ops *tracer = facts_tracer(facts);

	if (!facts->trace_event)
		return facts->request && facts->request->event.branches_off;
	return tracer->driver.branches_disabled &&
	       tracer->driver.branches_disabled(&facts->trace_event->attr);
}

bool facts_snapshot_at_exit(const struct facts *facts)
{
	const struct typed_option *snapshot = command_line_find(&facts->command_line, "snapshot");

	return snapshot && snapshot->value && snapshot->value[0] == 'e';
}

bool facts_threads_share_buffers(const struct facts *facts)
{
	size_t threads = 0;

	vector_for_each(task, &facts->sideband.tasks)
		threads += (*task)->ran || (*task)->forks.count;
	return facts->trace->per_cpu && (threads > 1 || facts_are_cpu_wide(facts) ||
					 recording_count(facts->recording, RECORD_SWITCH_CPU_WIDE));
}

uint64_t facts_failed_starts(const struct facts *facts, const struct buffer *buffer)
{
	const struct tracer_ops *tracer = facts->trace->tracer;

	return tracer->driver.failed_starts ? tracer->driver.failed_starts(facts->trace, buffer)
					    : 0;
}

bool facts_stayed_paused(const struct facts *facts)
{
	if (!facts->recording)
		return facts->request->event.starts_paused && !probe_can_resume(facts->request);
	if (!facts->trace_event || !(facts->trace_event->attr.aux_action & AUX_START_PAUSED))
		return false;
	vector_for_each(event, &facts->recording->events.list)
		if ((*event)->attr.aux_action & AUX_RESUME && (*event)->samples)
			return false;
	return true;
}

static bool tracer_ran(const struct facts *facts)
{
	if (facts->trace_bytes)
		return true;
	return facts->trace->tracer->driver.silent_when_filtered &&
	       (!facts->trace->info.snapshot || facts_snapshot_at_exit(facts)) &&
	       !facts->truncated &&
	       (recording_count(facts->recording, RECORD_ITRACE_START) ||
		recording_count(facts->recording, RECORD_AUX));
}

bool facts_tracer_ran_idle(const struct facts *facts)
{
	return facts->verdict == VERDICT_EMPTY && tracer_ran(facts) && !facts->unsaved &&
	       !facts->partial && !facts_branches_disabled(facts) && !facts_stayed_paused(facts) &&
	       !workload_was_missed(&facts->workload);
}
