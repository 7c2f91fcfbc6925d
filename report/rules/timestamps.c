/*
 * Can the trace be placed in time, and so be lined up with context switches and mappings?
 */
#include "decoder/etm/summary.h"
#include "decoder/etm/tracer.h"
#include "decoder/pt/tracer.h"
#include "decoder/spe/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

static void report_none(const struct facts *facts, struct findings *findings, const char *reason)
{
	struct finding *finding =
		finding_add(findings, PROVEN, "the trace has no usable timestamps");

	finding_evidence(finding, facts->trace_event->offset, "%s", reason);
	if (facts->trace->tracer == &spe_tracer &&
	    attr_flag(&facts->trace_event->attr, ATTR_USE_CLOCKID))
		finding_advise(finding, ADVICE({ "Drop -k.", .option = "clockid" },
					       { .text = "The trace's time can be matched only "
							 "with perf's default clock." },
					       { "Add ts_enable=1 to the event.",
						 .skip = recorder_has_term(&findings->recorder,
									   "ts_enable") },
					       RECORD_PER_THREAD("Or record")));
	/* simpleperf tells threads apart by their context IDs, and needs no time for it. */
	if (facts_threads_share_buffers(facts) &&
	    !features_from_simpleperf(&facts->recording->features)) {
		finding->severity = SEVERITY_WARNING;
		finding_evidence(
			finding, NO_OFFSET,
			"several threads share each CPU's buffer, and only time tells them apart");
	}
}

static bool is_traced(const struct sideband *sideband, struct task_id id)
{
	const struct task *process = id.tid > 0 ? sideband_task(sideband, id.pid) : NULL;

	return process && process->traced;
}

/* Whether the records show a switch between two threads while the tracer kept running. */
static bool ran_through_a_switch(const struct facts *facts)
{
	const struct sideband *sideband = &facts->sideband;

	if (facts_are_cpu_wide(facts))
		return recording_count(facts->recording, RECORD_SWITCH_CPU_WIDE);
	vector_for_each(each, &sideband->restarts.switch_ins)
		if (is_traced(sideband, each->from) && is_traced(sideband, each->task))
			return facts->trace->per_cpu;
	return false;
}

/* Without MTC and CYC packets, the time is known only at a sync point and where tracing starts. */
static void check_coarse_time(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;

	if (event->attr.config & (PT_CONFIG_MTC | PT_CONFIG_CYC) || !ran_through_a_switch(facts))
		return;

	/* perf gives mtc_period a default only on a CPU that has MTC, and keeps it with mtc=0. */
	bool turned_off = event->attr.config & PT_CONFIG_MTC_PERIOD ||
			  (event->name && strstr(event->name, "mtc=0"));
	struct finding *finding =
		finding_add(findings, PROVEN,
			    "the trace's timestamps are too coarse to tell its threads apart");

	if (turned_off)
		finding->severity = SEVERITY_WARNING;
	finding_evidence(finding, event->offset,
			 "the event has %s, so the time is known only at sync points and where "
			 "tracing starts",
			 turned_off ? "mtc=0" : "no mtc");
	finding_evidence(finding, NO_OFFSET,
			 "the tracer kept running across context switches, so it is not known "
			 "which thread ran the code near a switch");
	finding_advise(
		finding,
		ADVICE({ "Record with mtc=1.", .skip = !turned_off },
		       { "Record on a CPU that has MTC packets (Skylake or later), with mtc=1.",
			 .skip = turned_off },
		       { "Or trace one process, and not whole CPUs.", .when = CPU_WIDE },
		       RECORD_PER_THREAD("Or record")));
}

static void check_zeros(const struct facts *facts, struct findings *findings)
{
	struct occurrences zeros = etm_zero_timestamps(facts->trace);

	if (!zeros.count)
		return;

	struct finding *finding = finding_add(findings, PROVEN, "the trace's timestamps are all 0");

	finding_evidence(finding, zeros.offset, "the trace starts with %s, and all of them are 0",
			 counted(findings, zeros.count, "timestamp"));
	/* perf orders per-CPU buffers by time, and waits for a timestamp that never comes. */
	if (facts->trace->per_cpu && findings->recorder.traits & BY_PERF)
		finding->severity = SEVERITY_WARNING;
	finding_advise(finding,
		       ADVICE({ "If perf script prints nothing, give it --itrace=Z, which ignores "
				"the timestamps.",
				.when = BY_PERF },
			      { .text = "For real times, the machine's firmware must start the "
					"CoreSight timestamp generator." }));
}

static void check_timestamps(const struct facts *facts, struct findings *findings)
{
	const struct trace *trace = facts->trace;

	if (!facts->trace_event || !facts_useful_packets(facts) ||
	    !trace->tracer->driver.why_timeless)
		return;

	const char *reason = trace->tracer->driver.why_timeless(trace, &facts->trace_event->attr);

	if (reason)
		report_none(facts, findings, reason);
	else if (trace->tracer == &pt_tracer)
		check_coarse_time(facts, findings);
	else if (trace->tracer == &etm_tracer)
		check_zeros(facts, findings);
}

static const struct rule no_timestamps_rule = {
	.id = "no-timestamps",
	.severity = SEVERITY_NOTE,
	.check = check_timestamps,
	.title = "the trace cannot be placed in time",
	.cause = "Without timestamps in the trace, perf cannot match it with context switches and "
		 "mappings. The finding is a warning if several threads share per-CPU buffers.",
	.recognised = "For Intel PT: tsc is off, or the kernel gave no way to convert the TSC, or "
		      "the tracer kept running across context switches with neither mtc nor cyc. "
		      "For CoreSight: buffers are per CPU and the timestamp option is off, or "
		      "every timestamp in the first 64 KiB of each stream is 0. For Arm SPE: "
		      "buffers are per CPU, there are no CONTEXT packets, and either ts_enable is "
		      "off or the records use another clock (-k).",
	.look_alikes =
		"CoreSight with --per-thread has no timestamps by default, and needs none. "
		"Intel PT needs no mtc where it stops at each context switch, since it writes "
		"the time whenever it starts. On a CPU that lacks MTC packets, coarse time is only "
		"a note.",
	.fix = "Keep tsc and mtc (Intel PT), timestamp (CoreSight) or ts_enable (Arm SPE) on, or "
	       "record with --per-thread, which leaves out new threads and children. Where "
	       "CoreSight's timestamps are all 0, give perf script --itrace=Z.",
	.advice = ADVICE(
		{ "Record with tsc=1. The kernel must also use the TSC as a stable clock source, "
		  "which may not be the case in a virtual machine.",
		  .when = BY_PERF, .tracer = &pt_tracer },
		{ "Add the term timestamp to the event.", .when = BY_PERF, .tracer = &etm_tracer },
		{ "Add ts_enable=1 to the event.", .tracer = &spe_tracer },
		RECORD_PER_THREAD("Or record"),
		{ "If you need times, add --record-timestamp.", .when = BY_SIMPLEPERF }),
};

const struct rule_group timestamps_rules = {
	.title = "Timestamps",
	.rules = RULES(&no_timestamps_rule),
};
