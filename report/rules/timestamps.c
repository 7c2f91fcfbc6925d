/*
 * Can the trace be placed in time, and so be lined up with context switches and mappings?
 */
#include "decoder/etm/tracer.h"
#include "decoder/pt/tracer.h"
#include "decoder/spe/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

static void check_timestamps(const struct facts *facts, struct findings *findings)
{
	const struct trace *trace = facts->trace;
	const char *reason =
		facts->trace_event && facts_useful_packets(facts) && trace->tracer->why_timeless
			? trace->tracer->why_timeless(trace, &facts->trace_event->attr)
			: NULL;

	if (!reason)
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "the trace has no usable timestamps");

	finding_evidence(finding, facts->trace_event->offset, "%s", reason);
	/* simpleperf tells threads apart by their context IDs, and needs no time for it. */
	if (facts_threads_share_buffers(facts) &&
	    !features_from_simpleperf(&facts->recording->features)) {
		finding->severity = SEVERITY_WARNING;
		finding_evidence(
			finding, NO_OFFSET,
			"several threads share each CPU's buffer, and only time tells them apart");
	}
}

static const struct rule no_timestamps_rule = {
	.id = "no-timestamps",
	.severity = SEVERITY_NOTE,
	.check = check_timestamps,
	.title = "the trace cannot be placed in time",
	.cause = "Without time in the trace, perf cannot line it up with context switches and "
		 "mappings. That is a warning where several threads share per-CPU buffers.",
	.recognised = "Intel PT has tsc off, or no conversion from the TSC; CoreSight has per-CPU "
		      "buffers and no timestamp option; Arm SPE has per-CPU buffers, no ts_enable "
		      "and no CONTEXT packets.",
	.look_alikes = "CoreSight with --per-thread has no timestamps by default, and needs none.",
	.fix = "Keep tsc (Intel PT), timestamp (CoreSight) or ts_enable (Arm SPE) on, or record "
	       "with --per-thread, "
	       "which leaves out new threads and children.",
	.advice = ADVICE(
		{ "Record with tsc=1, and with the TSC as a stable clock source, which a virtual "
		  "machine may lack.",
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
