#include "report/facts/blind_spots.h"

#include "report/facts/facts.h"

#define NANOSECONDS_PER_MILLISECOND 1000000
#define STRAY_BYTES 64 /* padding, or the end of a packet, before a sync point */

static void note(struct facts *facts, enum blind_spot_kind kind, uint64_t offset,
		 const char *clause)
{
	facts->blind_spots[kind] = (struct blind_spot){ clause, offset };
}

static void note_option(struct facts *facts, enum blind_spot_kind kind, const char *option,
			const char *clause)
{
	if (setup_has(&facts->setup, option))
		note(facts, kind, facts->setup.offset, clause);
}

static void find_missing_records(struct facts *facts)
{
	const struct record_stats *stats = &facts->stats;

	if (stats->lost.count || stats->repeated_loss_count)
		note(facts, BLIND_LOST_RECORDS,
		     stats->lost.count ? stats->lost.offset : stats->lost_samples.offset,
		     "the kernel dropped some records");
	if (damage_hides_records(&facts->recording->damage))
		note(facts, BLIND_UNREAD_RECORDS, NO_OFFSET, "the file is not whole");
	note_option(facts, BLIND_OVERWRITE, "overwrite", "--overwrite keeps only the last records");
	vector_for_each(buffer, &facts->trace->buffers)
		if ((*buffer)->began_earlier)
			note(facts, BLIND_OTHER_FILES, NO_OFFSET,
			     "the trace began before this file, as with --switch-output");
	note_option(facts, BLIND_OTHER_FILES, "switch-output",
		    "--switch-output spreads the run over several files");
}

/* Tasks that were running before perf started have only the mappings that perf synthesizes. */
static bool existing_mappings_left_out(const struct setup *setup)
{
	const char *synth = setup_value(setup, "synth");

	return synth && !strstr(synth, "mmap") && !strstr(synth, "all");
}

/* A kernel thread also has no user mappings, so their absence does not prove --synth. */
static bool existing_mappings_may_be_left_out(const struct facts *facts)
{
	if (facts->setup.line || (!facts_are_attached(facts) && !facts_are_cpu_wide(facts)))
		return false;
	code_mappings_for_each(mapping, &facts->sideband)
		if (!mapping->segment->kernel && !mapping->time)
			return false;
	return true;
}

static void find_missing_mappings(struct facts *facts)
{
	const struct events *events = &facts->recording->events;
	bool is_raw = facts->recording->layout == LAYOUT_RAW;

	if (!(facts->sideband.needs & NEED_MAPPINGS))
		note(facts, BLIND_NO_MAPPINGS, NO_OFFSET,
		     "this command does not read the mappings");
	else if (is_raw && !facts->options.maps)
		note(facts, BLIND_NO_MAPPINGS, NO_OFFSET, "a raw buffer holds no mappings");
	else if (!is_raw && !events_any_flag(events, ATTR_MMAP) &&
		 !events_any_flag(events, ATTR_MMAP2))
		note(facts, BLIND_NO_MAPPINGS, NO_OFFSET, "no event recorded mappings");
	else if (facts->stats.maps_timed_out.count)
		note(facts, BLIND_NO_MAPPINGS, facts->stats.maps_timed_out.offset,
		     "perf ran out of time while it read a process's mappings");
	else if (existing_mappings_left_out(&facts->setup))
		note(facts, BLIND_NO_MAPPINGS, facts->setup.offset,
		     "--synth left out the mappings that already existed");
	else if (existing_mappings_may_be_left_out(facts))
		note(facts, BLIND_NO_MAPPINGS, NO_OFFSET,
		     "--synth may have left out the mappings that already existed");
}

static void find_missing_tasks(struct facts *facts)
{
	const struct event *event = facts->trace_event ?: events_first(&facts->recording->events);

	if (event && !attr_flag(&event->attr, ATTR_INHERIT) && !facts_are_cpu_wide(facts)) {
		vector_for_each(task, &facts->sideband.tasks) {
			if ((*task)->forks.count) {
				note(facts, BLIND_NO_INHERIT, (*task)->forks.offset,
				     "new threads and children were not followed");
				break;
			}
		}
	}
	if (facts_are_attached(facts) && setup_option(&facts->setup, "tid") == OPTION_UNKNOWN)
		note(facts, BLIND_SOME_THREADS, facts->setup.offset,
		     "the events are not inherited, so perhaps only some threads were recorded "
		     "(-t)");
	note_option(facts, BLIND_SOME_THREADS, "tid", "only some threads were recorded (-t)");
	note_option(facts, BLIND_SOME_CGROUPS, "cgroup", "only some cgroups were recorded (-G)");
	if (!facts->trace_event && (event = facts_one_core_type(facts)))
		note(facts, BLIND_SOME_CPUS, event->offset, "only one type of core was sampled");
	note_option(facts, BLIND_SOME_CPUS, "cpu", "only some CPUs were recorded");
}

/* Before a recording, it is unknown whether there will be new tasks. */
static void foresee_missing_tasks(struct facts *facts)
{
	if (facts_are_cpu_wide(facts))
		return;
	note_option(facts, BLIND_NO_INHERIT, "tid", "with -t the event is not inherited");
	note_option(facts, BLIND_NO_INHERIT, "no-inherit",
		    "with --no-inherit the event is not inherited");
	note_option(facts, BLIND_NO_INHERIT, "per-thread",
		    "with --per-thread the event is not inherited");
}

uint64_t facts_time_span(const struct facts *facts)
{
	return facts->sideband.earliest ? facts->sideband.latest - facts->sideband.earliest : 0;
}

/* In milliseconds. UINT64_MAX where it is unknown, waits for a command (-1), or lists periods. */
static uint64_t delay_of(const struct setup *setup)
{
	const char *delay = setup_value(setup, "delay");

	if (!setup_has(setup, "delay"))
		return 0;
	return !delay || strchr(delay, '-') ? UINT64_MAX : strtoull(delay, NULL, 10);
}

bool facts_may_have_stayed_off(const struct facts *facts)
{
	uint64_t delay = delay_of(&facts->setup);

	/* The delay begins a little before or after the first record. */
	return setup_has(&facts->setup, "control") ||
	       delay > facts_time_span(facts) / NANOSECONDS_PER_MILLISECOND / 2;
}

static void find_missing_periods(struct facts *facts)
{
	const struct event *event = facts->trace_event;

	if (facts->trace->info.snapshot)
		note(facts, BLIND_SNAPSHOT, facts->trace->info.offset,
		     "a snapshot keeps only the latest trace");
	if (facts->trace->sampled)
		note(facts, BLIND_AUX_SAMPLING, NO_OFFSET,
		     "--aux-sample keeps only short pieces of trace");
	vector_for_each(each, &facts->recording->events.list)
		if (event && (*each)->attr.aux_action & (AUX_START_PAUSED | AUX_PAUSE))
			note(facts, BLIND_PAUSE, (*each)->offset, "the tracer was paused at times");
	note_option(facts, BLIND_DELAY, "control", "--control can turn the events off");
	if (delay_of(&facts->setup))
		note_option(facts, BLIND_DELAY, "delay", "a delay left out part of the run");
	if (facts_are_cpu_wide(facts) && !facts->setup.line)
		note(facts, BLIND_UNSEEN_OPTIONS, NO_OFFSET,
		     "the file lacks perf's arguments, so it does not show whether -D or -G was "
		     "given");
}

static void find_missing_trace(struct facts *facts)
{
	const struct occurrences *overflows = &facts->anomalies[ANOMALY_OVERFLOW];

	if (facts->truncated || facts->partial || facts->unsaved ||
	    (facts->collision && !facts->trace->tracer->driver.collision.leaves_no_hole))
		note(facts, BLIND_LOST_TRACE, NO_OFFSET, "some trace was lost");
	if (overflows->count)
		note(facts, BLIND_OVERFLOW, overflows->offset, "the tracer overflowed");
	if (facts->undecoded[UNDECODED_BEFORE_SYNC] + facts->undecoded[UNDECODED_SKIPPED] >
	    STRAY_BYTES)
		note(facts, BLIND_UNDECODED, NO_OFFSET, "some trace could not be decoded");
}

void blind_spots_find(struct facts *facts)
{
	memset(facts->blind_spots, 0, sizeof(facts->blind_spots));
	if (!facts->recording) {
		foresee_missing_tasks(facts);
		return;
	}
	find_missing_records(facts);
	find_missing_mappings(facts);
	find_missing_tasks(facts);
	find_missing_periods(facts);
	find_missing_trace(facts);
}

const struct blind_spot *facts_blind_spot(const struct facts *facts, uint64_t set)
{
	for (enum blind_spot_kind kind = 0; kind < BLIND_SPOT_KINDS; kind++)
		if (set & BIT(kind) && facts->blind_spots[kind].clause)
			return &facts->blind_spots[kind];
	return NULL;
}
