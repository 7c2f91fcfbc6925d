#include "report/facts/setup.h"

#include "reader/base/schema.h"
#include "report/facts/facts.h"

static enum target typed_target(const struct facts *facts)
{
	const struct command_line *line = &facts->command_line;

	if (command_line_find(line, "pid") || command_line_find(line, "tid") ||
	    command_line_find(line, "app"))
		return TARGET_TASKS;
	if (command_line_find(line, "uid"))
		return TARGET_USER;
	if (command_line_find(line, "all-cpus") || !line->workload.count)
		return TARGET_CPUS;
	/* simpleperf's --cpu only limits where its tasks are traced. */
	if (command_line_find(line, "cpu") &&
	    !features_from_simpleperf(&facts->recording->features))
		return TARGET_CPUS;
	return TARGET_COMMAND;
}

/* What the user's own events have in common. perf sets its dummy events up by other rules. */
struct opened_events {
	size_t count;
	bool disabled; /* these four are true if they hold for any event */
	bool start_at_exec;
	bool inherited;
	bool overwrite;

	size_t cpus;  /* how many CPUs have an event */
	bool any_cpu; /* an event has a buffer for each thread, and none for each CPU */
	bool indexed; /* ID_INDEX gave the last two */
};

static void count_cpus(const struct events *events, const struct event *event, struct map *cpus,
		       struct opened_events *opened)
{
	vector_for_each(each, &event->ids) {
		struct event_id *id = events_find_id(events, *each);

		if (!id || !id->indexed)
			continue;
		opened->indexed = true;
		opened->any_cpu |= id->cpu < 0;
		if (!map_get(cpus, (uint32_t)id->cpu)) {
			map_set(cpus, (uint32_t)id->cpu, id);
			opened->cpus++;
		}
	}
}

static struct opened_events describe_events(const struct facts *facts)
{
	const struct events *events = &facts->recording->events;
	CLEANUP(map_deinit) struct map cpus = { 0 };
	struct opened_events opened = { 0 };

	vector_for_each(event, &events->list) {
		const struct attr *attr = &(*event)->attr;

		if (attr_is_software(attr, SOFTWARE_DUMMY) && events->list.count > 1)
			continue;
		opened.count++;
		opened.disabled |= attr_flag(attr, ATTR_DISABLED);
		opened.start_at_exec |= attr_flag(attr, ATTR_ENABLE_ON_EXEC);
		opened.inherited |= attr_flag(attr, ATTR_INHERIT);
		opened.overwrite |= attr_flag(attr, ATTR_WRITE_BACKWARD);
		count_cpus(events, *event, &cpus, &opened);
	}
	/* Without ID_INDEX, a tracer on whole CPUs still has one ID for each CPU. */
	if (!opened.indexed && facts->trace_event && facts->stats.follows_cpus)
		opened.cpus = facts->trace_event->ids.count;
	return opened;
}

/* Whether THREAD_MAP names a task that was running its program before this file began. */
static bool target_was_running(const struct facts *facts)
{
	const struct record_stats *stats = &facts->stats;
	const struct task *task = sideband_task(&facts->sideband, stats->first_thread);

	return stats->follows_tasks && stats->first_thread != stats->waiting_child &&
	       !(task && task->execs.count) && !stats->lost.count &&
	       !damage_hides_records(&facts->recording->damage);
}

static enum target shown_target(const struct facts *facts, const struct opened_events *opened)
{
	if (facts->stats.follows_cpus)
		return TARGET_CPUS;
	if (opened->start_at_exec)
		return TARGET_COMMAND;
	/* With -D the dummy event waits for an exec, even where perf attaches. */
	if (events_any_flag(&facts->recording->events, ATTR_ENABLE_ON_EXEC))
		return target_was_running(facts) ? TARGET_TASKS : TARGET_COMMAND;
	return facts->stats.follows_tasks ? TARGET_TASKS : TARGET_UNKNOWN;
}

static void show(struct setup *setup, const char *name, bool given)
{
	*vector_push(&setup->shown) =
		(struct shown_option){ name, given ? OPTION_GIVEN : OPTION_ABSENT };
}

static void show_cpus(struct setup *setup, const struct facts *facts,
		      const struct opened_events *opened)
{
	const struct value *online =
		features_value(&facts->recording->features, FEATURE_NRCPUS, KEY(cpus_online));

	if (setup->target == TARGET_COMMAND || setup->target == TARGET_TASKS) {
		show(setup, "all-cpus", false);
		show(setup, "cpu", false);
		show(setup, "cgroup", false);
	} else if (setup->target == TARGET_CPUS && online && opened->cpus &&
		   !facts_one_core_type(facts)) {
		show(setup, "all-cpus", opened->cpus >= online->number);
		show(setup, "cpu", opened->cpus < online->number);
	}
}

/* -t and --per-thread both imply -i, so the events cannot show whether -t or -i was given. */
static void show_tasks(struct setup *setup, const struct facts *facts,
		       const struct opened_events *opened)
{
	const struct trace *trace = facts->trace;
	bool knows_buffers = opened->indexed || trace->buffers.count;
	bool per_thread = opened->indexed ? opened->any_cpu : knows_buffers && !trace->per_cpu;

	if (knows_buffers)
		show(setup, "per-thread", per_thread);
	if (opened->inherited || setup->target == TARGET_COMMAND || setup->target == TARGET_CPUS)
		show(setup, "tid", false);
	if (opened->inherited)
		show(setup, "no-inherit", false);
	else if (setup->target == TARGET_COMMAND && knows_buffers && !per_thread)
		show(setup, "no-inherit", true);
}

/* On whole CPUs the events are opened alike with and without -D. */
static void show_times(struct setup *setup, const struct facts *facts,
		       const struct opened_events *opened)
{
	if (opened->start_at_exec || !opened->disabled)
		show(setup, "delay", false);
	else if (setup->target == TARGET_COMMAND || setup->target == TARGET_TASKS)
		show(setup, "delay",
		     events_any_flag(&facts->recording->events, ATTR_ENABLE_ON_EXEC));
	show(setup, "overwrite", opened->overwrite);
	/* The events waited for an exec, and that exec is in an earlier file. */
	if (opened->start_at_exec && target_was_running(facts))
		show(setup, "switch-output", true);
}

void setup_init(struct setup *setup, const struct facts *facts)
{
	const struct command_line *line = &facts->command_line;

	if (line->is_record) {
		*setup = (struct setup){ typed_target(facts), line->offset, line, { 0 } };
		return;
	}

	struct opened_events opened = describe_events(facts);

	*setup = (struct setup){ .offset = NO_OFFSET };
	if (!opened.count)
		return;
	setup->offset = events_first(&facts->recording->events)->offset;
	setup->target = shown_target(facts, &opened);
	show_cpus(setup, facts, &opened);
	show_tasks(setup, facts, &opened);
	show_times(setup, facts, &opened);
}

void setup_deinit(struct setup *setup)
{
	vector_deinit(&setup->shown);
}

enum presence setup_option(const struct setup *setup, const char *name)
{
	if (setup->line)
		return command_line_find(setup->line, name) ? OPTION_GIVEN : OPTION_ABSENT;
	vector_for_each(option, &setup->shown)
		if (string_equals(option->name, name))
			return option->presence;
	return OPTION_UNKNOWN;
}

const char *setup_value(const struct setup *setup, const char *name)
{
	const struct typed_option *option =
		setup->line ? command_line_find(setup->line, name) : NULL;

	return option ? option->value : NULL;
}

bool facts_are_cpu_wide(const struct facts *facts)
{
	return facts->setup.target == TARGET_CPUS;
}

bool facts_are_attached(const struct facts *facts)
{
	return facts->setup.target == TARGET_TASKS;
}
