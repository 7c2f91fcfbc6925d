/*
 * CoreSight: tracers that did not start, although the driver reported no error.
 */
#include <inttypes.h>

#include "decoder/etm/summary.h"
#include "decoder/etm/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* A field of TRCAUTHSTATUS. */
#define NSNID 0xc
#define NSNID_DISABLED 0x8

static bool anything_written(const struct facts *facts)
{
	vector_for_each(buffer, &facts->trace->buffers)
		if ((*buffer)->written || (*buffer)->saved)
			return true;
	return false;
}

static bool any_start_failed(const struct facts *facts)
{
	vector_for_each(buffer, &facts->trace->buffers)
		if (facts_failed_starts(facts, *buffer))
			return true;
	return false;
}

/* From ETMv4.4 on, the kernel's own tracing may not need the signal that this register shows. */
static bool is_locked(const struct etm_registers *registers)
{
	uint32_t version = registers->idr1 >> 4 & 0xff;

	return version >= 0x40 && version < 0x44 &&
	       (registers->auth_status & NSNID) == NSNID_DISABLED;
}

static void check_authentication(const struct facts *facts, struct findings *findings)
{
	const struct etm_cpus *cpus = etm_trace_cpus(facts->trace);

	if (facts->verdict != VERDICT_EMPTY || !facts_tracer_started(facts) || !cpus->list.count)
		return;
	vector_for_each(cpu, &cpus->list)
		if (!is_locked(&cpu->unit.registers))
			return;

	const struct etm_unit *first = &cpus->list.items[0].unit;
	struct finding *finding =
		finding_add(findings, LIKELY, "this device's firmware or fuses forbid tracing");

	finding_evidence(
		finding, first->offset,
		"TRCAUTHSTATUS is 0x%" PRIx32
		", and on every CPU it says that non-secure non-invasive debug is disabled",
		first->registers.auth_status);
	finding_advice(finding, "Use a development device, or firmware that turns the NIDEN signal "
				"on. No option of the recorder helps.");
	finding_blame(finding);
}

static void check_comparators(const struct facts *facts, struct findings *findings)
{
	const struct trace_pmu *pmu = &facts->machine->pmu;
	int64_t count = (int64_t)facts->filters->list.count, ranges = 0;

	vector_for_each(filter, &facts->filters->list)
		ranges += filter->action == ACTION_FILTER;

	/*
	 * The kernel refuses too many filters, or a mix of ranges and addresses, at an earlier
	 * point.
	 */
	if (!pmu->comparators.known || count + ranges <= 2 * pmu->comparators.value ||
	    count > pmu->ranges.value || (ranges && ranges < count))
		return;

	struct finding *finding =
		finding_add(findings, LIKELY,
			    "the kernel accepts the filter, but the tracer cannot start with it");

	finding_evidence(finding, NO_OFFSET,
			 "it needs %" PRId64 " address comparators, and CPU 0 has %" PRId64,
			 count + ranges, 2 * pmu->comparators.value);
	finding_advice(finding, "Use fewer filters: a range takes two comparators.");
	finding_blame(finding);
}

static void check_start(const struct facts *facts, struct findings *findings)
{
	if (facts->machine && !facts_useful_packets(facts))
		check_comparators(facts, findings);
	if (!facts->recording)
		return;
	check_authentication(facts, findings);
	vector_for_each(each, &facts->trace->buffers) {
		const struct buffer *buffer = *each;
		uint64_t failures = facts_failed_starts(facts, buffer);

		if (!failures)
			continue;

		struct finding *finding = finding_add(
			findings, LIKELY, "the driver could not enable the tracer or its sink");

		finding_evidence(
			finding, buffer->truncated.offset,
			"%s: %s of size 0 with the flag TRUNCATED, before any trace was written",
			buffer_name(findings, buffer->cpu, buffer->tid),
			counted(findings, failures, "AUX record"));
		if (facts->verdict == VERDICT_EMPTY && !anything_written(facts))
			finding_blame(finding);
	}
}

static const struct etm_cpu *find_working_cpu(const struct etm_cpus *cpus)
{
	vector_for_each(cpu, &cpus->list)
		if (cpu->hw_ids.count)
			return cpu;
	return NULL;
}

/* An event for one CPU that has no sink is refused when its buffer is mapped. */
static void check_sinks(const struct facts *facts, struct findings *findings)
{
	const struct etm_cpus *cpus = etm_trace_cpus(facts->trace);
	const struct etm_cpu *working = find_working_cpu(cpus);
	struct finding *finding = NULL;

	if (!working || facts->trace->per_cpu || !anything_written(facts) ||
	    any_start_failed(facts))
		return;
	vector_for_each(cpu, &cpus->list) {
		if (!cpu->starts.count || cpu->hw_ids.count)
			continue;
		if (finding)
			finding->count++;
		else
			finding = finding_add(
				findings, LIKELY,
				"code ran untraced on a CPU that has no path to the sink");
		finding_evidence(finding, cpu->starts.offset,
				 "the tracer was started on CPU %" PRId32 ", which got no trace ID",
				 cpu->unit.cpu);
	}
	if (!finding)
		return;
	finding_evidence(finding, working->hw_ids.offset, "CPU %" PRId32 " got one",
			 working->unit.cpu);
	if (facts->trace_event && strchr(facts->trace_event->name, '@'))
		finding_advice(finding,
			       "Leave out @SINK, so that each CPU takes its default sink. Or pin "
			       "the task to CPUs that reach the sink, with taskset.");
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
}

static const struct rule etm_start_failed_rule = {
	.id = "etm-start-failed",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_WARNING,
	.check = check_start,
	.time = AT_ANY_TIME,
	.title = "the CoreSight tracer could not be started",
	.cause = "The driver sets up the path to the sink and the tracer only when a task is "
		 "scheduled in, long after perf has opened the event. That fails if another "
		 "session holds the sink, if the hardware lacks an option, or if a filter needs "
		 "more address comparators than there are. perf shows no error in these cases, nor "
		 "when the device forbids tracing.",
	.recognised =
		"A buffer has an AUX record of size 0 with the flag TRUNCATED before any trace, "
		"and no trace ID had been announced for its CPU. Or the trace is empty, and "
		"TRCAUTHSTATUS of every tracer, up to ETMv4.3, says that tracing is disabled. "
		"Before recording, ptinspect probe checks that there are enough comparators.",
	.look_alikes =
		"A full buffer leaves the same records, but after real trace (aux-truncated).",
	.fix = "Stop any other session that uses the sink, through perf or through "
	       "/sys/bus/coresight. Then drop options and filters until it starts. A larger buffer "
	       "does not help.",
	.advice = ADVICE({ .text = "Stop any other session that uses the sink, through perf events "
				   "or through /sys/bus/coresight." },
			 { "Try with fewer filters.", .when = FILTERED },
			 { "Try without cycacc.", .when = BY_PERF, .term = "cycacc" },
			 { "Try without branch_broadcast.", .term = "branch_broadcast" },
			 { "Try without the preset.", .term = "preset" },
			 { .text = "A larger buffer does not help." }),
};

static const struct rule etm_cpu_no_sink_rule = {
	.id = "etm-cpu-no-sink",
	.severity = SEVERITY_WARNING,
	.check = check_sinks,
	.title = "a CPU cannot reach the sink",
	.cause = "If there is no path from a CPU's tracer to the chosen sink, the driver leaves "
		 "that CPU untraced and reports success.",
	.recognised = "With a buffer for each thread, a CPU has an ITRACE_START and no "
		      "AUX_OUTPUT_HW_ID record, while another CPU has one.",
	.look_alikes = "A filter that matched nothing on that CPU still leaves its trace ID. "
		       "Kernels before 6.3 announce no IDs, so this fault cannot be seen on them. "
		       "With a buffer for each CPU, perf fails at once. A context switch proves "
		       "nothing, since the tracer may have been off.",
	.fix = "Pin the task to CPUs that reach the sink, with taskset.",
};

const struct rule_group coresight_rules = {
	.title = "CoreSight: the tracer",
	.tracer = &etm_tracer,
	.rules = RULES(&etm_start_failed_rule, &etm_cpu_no_sink_rule),
};
