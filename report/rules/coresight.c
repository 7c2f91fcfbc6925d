/*
 * CoreSight: requests that the driver did not carry out, and for which it reported no error.
 */
#include <inttypes.h>

#include "decoder/etm/summary.h"
#include "decoder/etm/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"
#include "report/rules/run.h"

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

/*
 * A task that was traced and whose PID namespace is known: one in a child namespace, if there is
 * any.
 */
static const struct task *find_task_with_pid_ns(const struct facts *facts)
{
	const struct task *in_root = NULL;

	vector_for_each(each, &facts->sideband.tasks) {
		const struct task *task = *each;

		if (!task->pid_namespace || !task->trace_starts.count)
			continue;
		if (task->pid_namespace != ROOT_PID_NAMESPACE)
			return task;
		in_root = task;
	}
	return in_root;
}

static bool machine_drops_ids(const struct facts *facts)
{
	return facts->machine && machine_in_pid_namespace(facts->machine) &&
	       kernel_at_least(facts->kernel, 5, 18, 0);
}

static struct finding *add_missing_ids(const struct facts *facts, struct findings *findings)
{
	const struct task *task = find_task_with_pid_ns(facts);
	bool in_root = task && task->pid_namespace == ROOT_PID_NAMESPACE;
	/* RHEL 9 calls itself 5.14, and takes drivers from much later kernels. */
	bool too_old = facts->kernel.major && !kernel_at_least(facts->kernel, 5, 18, 0) &&
		       !strstr(facts->kernel_release, ".el9");
	struct finding *finding = finding_add(
		findings, task || too_old ? PROVEN : LIKELY, "%s",
		in_root || too_old ? "context IDs were asked for, but the trace has none"
				   : "the kernel drops the request for context IDs, as it does "
				     "for a task in a child PID namespace");

	if (in_root || too_old)
		finding_advise(finding,
			       ADVICE({ .text = "Record on a tracer that supports context IDs." },
				      RECORD_PER_THREAD("Or, to do without context IDs, record")));
	if (too_old) {
		finding_evidence(finding, facts_feature_offset(facts, FEATURE_OSRELEASE),
				 "the usual cause does not apply: Linux %s is too old to drop the "
				 "IDs in a PID namespace",
				 quote_release(findings, facts->kernel_release));
	} else if (in_root) {
		finding_evidence(finding, task->namespaces_offset,
				 "the usual cause does not apply: thread %" PRId32
				 " was in the root PID namespace",
				 task->tid);
	} else if (task) {
		finding_evidence(finding, task->namespaces_offset,
				 "thread %" PRId32
				 " was in the PID namespace %s, which is not the root",
				 task->tid, address_words(findings, task->pid_namespace));
	} else if (machine_drops_ids(facts)) {
		finding_evidence(finding, NO_OFFSET,
				 "this process is in a PID namespace other than the root");
	} else if (facts->container.signs.count) {
		finding_evidence(finding, facts->container.signs.items[0].offset, "%s",
				 facts->container.signs.items[0].text);
	}
	return finding;
}

static void add_shares(struct findings *findings, struct finding *finding, const uint64_t *flow)
{
	uint64_t user = flow[ETM_LEVEL_USER];
	uint64_t kernel = flow[ETM_LEVEL_KERNEL];

	if (!user && !kernel)
		return;

	double share = 100.0 * (double)user / (double)(user + kernel);

	finding_evidence(finding, NO_OFFSET,
			 "user code, which perf will skip: %s (%.0f%%); kernel code, which it can "
			 "still decode: %s (%.0f%%)",
			 counted(findings, user, "flow packet"), share, number(findings, kernel),
			 100 - share);
}

/* Only the idle task has the ID 0, and it has no user code. */
static void check_zero_ids(const struct facts *facts, struct findings *findings,
			   const struct etm_contexts *contexts)
{
	if (contexts->ids.count != 1 || contexts->ids.items[0] ||
	    (!contexts->flow[ETM_LEVEL_USER] && facts_are_cpu_wide(facts)))
		return;

	bool is_note = !facts_threads_share_buffers(facts);
	struct finding *finding = finding_add(
		findings, PROVEN,
		"every context ID is 0, so the trace does not say whose code ran%s",
		is_note && facts->trace->per_cpu
			? "; if it does not decode, see 'ptinspect explain etm-contextid-missing'"
			: "");

	finding_evidence(finding, contexts->packets.offset, "the ID is 0 in all of %s",
			 counted(findings, contexts->packets_with_id, "context packet"));
	finding_advise(
		finding,
		ADVICE({ "A kernel at EL2 (VHE) keeps thread IDs in another register: record with "
			 "the term contextid2, which needs Linux and perf 5.12 or later.",
			 .when = BY_PERF, .term = "contextid1" },
		       { "A kernel at EL2 (VHE) keeps thread IDs in another register. Tracing that "
			 "register needs Linux 5.12 or later, and a simpleperf that knows "
			 "contextid2.",
			 .when = BY_SIMPLEPERF, .term = "contextid1" },
		       { .text = "In all cases, the kernel must be built with "
				 "CONFIG_PID_IN_CONTEXTIDR." },
		       RECORD_PER_THREAD("Or record")));
	if (is_note)
		finding->severity = SEVERITY_NOTE;
}

static void check_context_ids(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;

	if (!facts->recording) {
		if (machine_drops_ids(facts) && !(findings->recorder.traits & PER_THREAD))
			add_missing_ids(facts, findings);
		return;
	}
	if (event && !(event->attr.config & (ETM_CONFIG_CONTEXTID1 | ETM_CONFIG_CONTEXTID2)))
		return;

	struct etm_contexts contexts = etm_asked_contexts(facts->trace);

	check_zero_ids(facts, findings, &contexts);
	if (!contexts.packets.count || contexts.packets_with_id)
		return;

	struct finding *finding = add_missing_ids(facts, findings);

	finding_evidence(finding, contexts.packets.offset,
			 "the event asks for context IDs, but there is none in %s",
			 counted(findings, contexts.packets.count, "context packet"));
	if (facts->trace->per_cpu) {
		add_shares(findings, finding, contexts.flow);
	} else {
		finding->severity = SEVERITY_NOTE;
		finding_advice(
			finding,
			"No context IDs are needed, because each thread has a buffer of its own.");
	}
}

static void compare_containers(const struct run *run, const struct run *other,
			       struct findings *findings UNUSED, struct finding *finding)
{
	if (run->in_container && !other->in_container && other->flow)
		finding_evidence(finding, NO_OFFSET,
				 "%s, which shows no sign of a container, does not have this fault",
				 other->name);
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

static const struct rule etm_contextid_missing_rule = {
	.id = "etm-contextid-missing",
	.severity = SEVERITY_WARNING,
	.check = check_context_ids,
	.time = AT_ANY_TIME,
	.compare = compare_containers,
	.title = "context IDs were asked for but not traced",
	.cause = "A context ID is a thread's ID in the root PID namespace. To avoid leaking these "
		 "IDs, the driver silently leaves them out whenever it starts the tracer for a "
		 "task in another namespace. perf then cannot tell whose user code ran, and skips "
		 "it. Kernel code can still be decoded.",
	.recognised = "The event's config and perf's copy of the tracer's registers ask for "
		      "context IDs, and no context packet carries one. A NAMESPACES record proves "
		      "the cause. The finding is also reported if all IDs are 0. Then either they "
		      "come from the wrong register (a kernel at EL2 needs contextid2), or the "
		      "kernel was built without CONFIG_PID_IN_CONTEXTIDR.",
	.look_alikes = "With --per-thread perf does not ask for IDs, and needs none. ETMv3 and PTM "
		       "packets do not say whether they hold an ID, so with them the symptom is a "
		       "trace that decodes wrongly.",
	.fix = "Run the workload in the host's PID namespace (docker run --pid=host), or record "
	       "with --per-thread, which leaves out new threads and children.",
	.advice = ADVICE(
		{ .text = "Run the workload in the host's PID namespace (docker run --pid=host)." },
		RECORD_PER_THREAD("Or record")),
};

const struct rule_group coresight_rules = {
	.title = "CoreSight: the tracer",
	.tracer = &etm_tracer,
	.rules = RULES(&etm_start_failed_rule, &etm_cpu_no_sink_rule, &etm_contextid_missing_rule),
};
