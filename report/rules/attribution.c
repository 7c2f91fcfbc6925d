/*
 * Can what was recorded be tied to tasks and to code?
 */
#include <inttypes.h>

#include "reader/base/format.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"
#include "report/sideband/unmapped.h"

#define MINOR_FRACTION 10 /* under a tenth of the samples with no mappings is only a note */

static bool has_flow(const struct facts *facts)
{
	return facts->trace_event && facts_useful_packets(facts);
}

static struct unmapped_processes find_unmapped(const struct facts *facts)
{
	const struct events *events = &facts->recording->events;

	/* Here the file states why mappings are missing, which is reported separately. */
	if (facts_blind_spot(facts, HIDES_RECORDS) || facts->stats.maps_timed_out.count ||
	    (!events_any_flag(events, ATTR_MMAP) && !events_any_flag(events, ATTR_MMAP2)))
		return (struct unmapped_processes){ 0 };
	/* On a whole CPU the tracer also starts in kernel threads, which map nothing. */
	if (has_flow(facts) && !facts_are_cpu_wide(facts) &&
	    !attr_flag(&facts->trace_event->attr, ATTR_EXCLUDE_USER))
		return unmapped_in_trace(&facts->sideband);
	return unmapped_in_samples(&facts->sideband);
}

static void check_unmapped(const struct facts *facts, struct findings *findings)
{
	struct unmapped_processes unmapped = find_unmapped(facts);

	if (!unmapped.count)
		return;

	struct finding *finding =
		finding_add(findings, PROVEN,
			    "%s ran code whose mappings were not recorded, so it has no names",
			    unmapped.count == 1 ? "a process"
						: arena_format(&findings->arena, "%s processes",
							       number(findings, unmapped.count)));

	if (unmapped.samples)
		finding_evidence(
			finding, unmapped.offset,
			"such processes have %s of the %s in user mode (%s); pid %d has the most",
			number(findings, unmapped.samples),
			counted(findings, unmapped.all_samples, "sample"),
			format_share(finding->arena,
				     (double)unmapped.samples / (double)unmapped.all_samples),
			unmapped.pid);
	else
		finding_evidence(finding, unmapped.offset,
				 "the tracer started in pid %d, which has no mapping",
				 unmapped.pid);
	if (unmapped.samples < unmapped.all_samples / MINOR_FRACTION)
		finding->severity = SEVERITY_NOTE;
	finding_advice(finding,
		       "Mappings are recorded only while their event is on, and only on the CPUs "
		       "that it watches. Keep it on while each program starts.");
	finding_advise(
		finding,
		ADVICE({ "The --control command 'disable' also stops the records of mappings, so a "
			 "program that starts while the events are off has no mappings. Record "
			 "with -D -1, and send 'disable' followed by the event's name. This needs "
			 "perf 5.12 or later.",
			 .option = "control" },
		       { "With -C, a program that starts on another CPU can have no mappings. Drop "
			 "-C, or start the program on those CPUs with taskset.",
			 .when = BY_PERF, .option = "cpu" },
		       { "Drop --synth, so that perf lists the mappings of running processes.",
			 .option = "synth" }));
}

static void check_sideband(const struct facts *facts, struct findings *findings)
{
	const struct events *events = &facts->recording->events;
	const struct trace *trace = facts->trace;
	struct occurrences timeouts = facts->stats.maps_timed_out;
	struct finding *finding;

	if (has_flow(facts) && !events_any_flag(events, ATTR_MMAP) &&
	    !events_any_flag(events, ATTR_MMAP2)) {
		finding = finding_add(
			findings, PROVEN,
			"no mappings were recorded, so addresses cannot be tied to files");
		finding_evidence(finding, facts->trace_event->offset, "no event has the mmap bit");
		finding_advice(finding,
			       "In the attr for perf_event_open, set mmap and mmap2 on one event.");
	}
	if (timeouts.count) {
		finding = finding_add(findings, PROVEN,
				      "perf gave up reading the mappings of a running process");
		finding_evidence(finding, timeouts.offset, "%s flagged as timed out",
				 counted(findings, timeouts.count, "mapping"));
		finding_advice(finding, "Record with a longer --proc-map-timeout, such as 5000.");
	}
	check_unmapped(facts, findings);
	if (has_flow(facts) && trace->tracer->driver.lacks_switches &&
	    trace->tracer->driver.lacks_switches(trace) &&
	    !attr_flag(&facts->trace_event->attr, ATTR_EXCLUDE_USER)) {
		finding = finding_add(
			findings, PROVEN,
			"no context switches were recorded, so trace cannot be tied to threads");
		finding_evidence(finding, trace->info.offset,
				 "buffers are per CPU, and perf had no source of switch events");
		if (!facts_threads_share_buffers(facts))
			finding->severity = SEVERITY_NOTE;
	}
}

/* The first of the IDs if none of them is a recorded thread's, and otherwise 0. */
static uint32_t first_foreign_id(const struct facts *facts, const struct context_ids *ids)
{
	uint32_t first = 0;

	for (size_t i = 0; i < ids->count; i++) {
		if (ids->items[i] && sideband_task(&facts->sideband, (int32_t)ids->items[i]))
			return 0;
		first = first ?: ids->items[i];
	}
	return first;
}

static void check_foreign_ids(const struct facts *facts, struct findings *findings)
{
	const struct tracer_ops *tracer = facts->trace->tracer;

	if (!has_flow(facts) || !tracer->driver.thread_ids || !facts->sideband.tasks.count)
		return;

	struct context_ids ids = tracer->driver.thread_ids(facts->trace);
	uint32_t id = first_foreign_id(facts, &ids);

	if (!id)
		return;

	struct linux_release fixed = tracer->driver.withholds_foreign_ids;
	struct finding *finding = finding_add(
		findings, LIKELY,
		"the trace's context IDs match no recorded thread, as when perf runs in "
		"a PID namespace");

	finding_evidence(finding, facts->trace_event->offset,
			 "the trace names thread %" PRIu32 ", but no record names that thread", id);
	if (fixed.major && kernel_at_least(facts->kernel, fixed.major, fixed.minor, 0)) {
		finding->certainty = POSSIBLE;
		finding_evidence(
			finding, facts_feature_offset(facts, FEATURE_OSRELEASE),
			"but since Linux %u.%u this driver writes no IDs in a PID namespace",
			fixed.major, fixed.minor);
	}
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
	if (facts_threads_share_buffers(facts))
		finding->severity = SEVERITY_WARNING;
}

static bool traces_kernel(const struct facts *facts)
{
	return has_flow(facts) && !attr_flag(&facts->trace_event->attr, ATTR_EXCLUDE_KERNEL);
}

/* An event that recorded kernel code, if the file lacks the kernel's address. Otherwise NULL. */
static const struct event *find_unmapped_kernel(const struct facts *facts,
						const struct mapping **zeroed)
{
	struct occurrences samples = facts->stats.kernel_samples;
	const struct event *event = traces_kernel(facts) ? facts->trace_event : NULL;

	/* A user-only event can still skid into the kernel. */
	vector_for_each(each, &facts->recording->events.list)
		if (!event && samples.count && (*each)->samples &&
		    !attr_flag(&(*each)->attr, ATTR_EXCLUDE_KERNEL))
			event = *each;
	/* simpleperf always maps the kernel at 0, even if it can read the kernel's addresses. */
	if (!event || damage_hides_records(&facts->recording->damage) ||
	    features_from_simpleperf(&facts->recording->features))
		return NULL;
	code_mappings_for_each(mapping, &facts->sideband) {
		if (!string_starts_with(mapping->segment->path, "[kernel"))
			continue;
		if (mapping->start || mapping->segment->file_offset)
			return NULL;
		*zeroed = mapping;
	}
	return event;
}

static void check_kptr(const struct facts *facts, struct findings *findings)
{
	const struct machine *machine = facts->machine;
	const struct mapping *zeroed = NULL;
	const struct event *event = facts->recording ? find_unmapped_kernel(facts, &zeroed) : NULL;
	bool restricted = machine && facts->request->event.kernel &&
			  machine_may_trace_kernel(machine) && machine->kptr_restrict.known &&
			  !machine_grants_kernel_addresses(machine);

	if (facts->recording ? !event : !restricted)
		return;

	struct finding *finding = finding_add(
		findings, restricted ? PROVEN : LIKELY,
		"kernel addresses are hidden from perf, so kernel code cannot be named or decoded");

	finding_command(finding, "sudo sysctl kernel.kptr_restrict=0");
	if (restricted)
		finding_evidence(finding, NO_OFFSET, "kptr_restrict is %" PRId64 "%s",
				 machine->kptr_restrict.value,
				 machine->kptr_restrict.value >= 2
					 ? ", which hides them from root too"
					 : ", and the process lacks CAP_SYSLOG");
	if (!event)
		return;
	finding_evidence(finding, event->offset, "%s records kernel code",
			 quote_terms(findings, event->name));
	if (zeroed)
		finding_evidence(finding, zeroed->offset, "the kernel's mapping has the address 0");
	else
		finding_evidence(finding, NO_OFFSET, "there is no [kernel.kallsyms] mapping");
	if (!restricted && !sideband_next_code(&facts->sideband, NULL))
		finding_lower_certainty(
			finding,
			&(struct blind_spot){ "there is no other mapping either", NO_OFFSET });
}

static void check_foreign_tasks(const struct facts *facts, struct findings *findings)
{
	const struct record_stats *stats = &facts->stats;
	bool in_namespace = facts->machine && machine_in_pid_namespace(facts->machine);

	if (facts->recording ? !stats->foreign_tasks.count
			     : !in_namespace || !facts_are_cpu_wide(facts))
		return;

	struct finding *finding = finding_add(
		findings, PROVEN, "tasks outside perf's PID namespace are all recorded as pid 0");

	if (in_namespace)
		finding_evidence(finding, NO_OFFSET,
				 "this process is in a PID namespace other than the root");
	if (!facts->recording)
		return;
	finding_evidence(finding, stats->foreign_tasks.offset,
			 "%s with pid 0 cannot belong to the idle task, which has no user code",
			 counted(findings, stats->foreign_tasks.count, "record"));
	if (!stats->pid_zero_samples)
		return;
	finding_evidence(
		finding, NO_OFFSET, "%s of %s have pid 0, and perf will give them a wrong name",
		number(findings, stats->pid_zero_samples),
		counted(findings, recording_count(facts->recording, RECORD_SAMPLE), "sample"));
	finding_command(finding, "ptinspect samples --own-pid-ns %s",
			quote_path(findings, facts->path));
}

static const struct rule sideband_missing_rule = {
	.id = "sideband-missing",
	.severity = SEVERITY_WARNING,
	.check = check_sideband,
	.title = "context switches or mappings are missing",
	.cause = "Trace holds only addresses. To tie them to threads and files, perf needs context "
		 "switches (where buffers are per CPU) and mappings.",
	.recognised =
		"There are four signs. Intel PT traces user code into per-CPU buffers, and nothing "
		"records context switches; this is only a note if just one thread ran. No event "
		"records mappings. perf timed out while it read /proc/PID/maps. Or a process was "
		"sampled or traced in code that no mapping describes, for example because it "
		"started while --control had the events off; this is only a note if such processes "
		"have less than a tenth of the samples.",
	.perf_messages = MESSAGES("You may want to increase the time limit by --proc-map-timeout"),
	.look_alikes = "With --per-thread no switches are needed. In records-lost they were asked "
		       "for, and dropped.",
	.fix = "Do not pass --no-switch-events, or record with --per-thread, which leaves out new "
	       "threads and children.",
	.advice = ADVICE({ "Drop --no-switch-events.", .option = "no-switch-events" },
			 { .text = "Switch events need Linux and perf 4.3 or later. Older versions "
				   "record them only for root." },
			 RECORD_PER_THREAD("Or record")),
};

static const struct rule contextid_foreign_rule = {
	.id = "contextid-foreign",
	.severity = SEVERITY_NOTE,
	.check = check_foreign_ids,
	.title = "the trace's thread IDs are those of another PID namespace",
	.cause = "Arm SPE, and CoreSight before Linux 5.18, write the ID that a thread has in the "
		 "root PID namespace. The records hold the ID that it has in the recorder's "
		 "namespace. A decoder that trusts the trace then finds no mappings for that "
		 "thread. ptinspect ignores such IDs, and identifies the thread by its own buffer "
		 "or by the context switches.",
	.recognised = "The trace has context IDs other than 0, and no record names any of them. "
		      "The finding is a warning if several threads share per-CPU buffers.",
	.look_alikes = "In etm-contextid-missing the trace has no IDs, or only 0.",
	.fix = "Record in the root PID namespace: on the host, or in a container that was started "
	       "with --pid=host.",
};

static const struct rule kptr_restricted_rule = {
	.id = "kptr-restricted",
	.severity = SEVERITY_WARNING,
	.check = check_kptr,
	.time = AT_ANY_TIME,
	.title = "kernel addresses were hidden",
	.cause = "kernel.kptr_restrict, or perf_event_paranoid, kept perf from reading the "
		 "kernel's addresses. The file does not show which of the two it was. ptinspect "
		 "probe reads both settings.",
	.recognised = "Kernel code was recorded, but there is no [kernel.kallsyms] mapping, or its "
		      "addresses are 0.",
	.perf_messages = MESSAGES("Kernel address maps (/proc/{kallsyms,modules}) * restricted",
				  "Check /proc/kallsyms permission or run as root"),
	.look_alikes = "A recording of user code only also lacks that mapping, which does no harm.",
	.fix = "Set kptr_restrict to 0. Or set it to 1, and record with CAP_SYSLOG. The value 2 "
	       "hides the addresses from root too.",
};

static const struct rule pidns_foreign_tasks_rule = {
	.id = "pidns-foreign-tasks",
	.severity = SEVERITY_WARNING,
	.check = check_foreign_tasks,
	.time = AT_ANY_TIME,
	.title = "tasks outside the container were all recorded as pid 0",
	.cause = "Records hold the pids of the recorder's PID namespace. A system-wide recording "
		 "from inside a container also sees all other tasks, and each of them gets pid 0. "
		 "perf then shows them all under the name of the last one.",
	.recognised = "A user-mode sample, a COMM record or a user mapping has pid 0. The idle "
		      "task, which really has pid 0, never produces these.",
	.look_alikes = "Kernel-mode samples with pid 0 normally belong to the idle task, and are "
		       "not reported.",
	.fix = "Record only your workload (drop -a), or run the container with --pid=host. To "
	       "leave the others out of this file, use --own-pid-ns.",
	.advice = ADVICE(
		{ "Record only your workload: drop -a.", .option = "all-cpus" },
		{ .text = "To see every task by its own pid, run the container with --pid=host. To "
			  "leave the others out of this file, use ptinspect's --own-pid-ns." }),
};

const struct rule_group attribution_rules = {
	.title = "Attribution",
	.rules = RULES(&sideband_missing_rule, &contextid_foreign_rule, &kptr_restricted_rule,
		       &pidns_foreign_tasks_rule),
};
