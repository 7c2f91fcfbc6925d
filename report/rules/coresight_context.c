/*
 * CoreSight: does the trace have the context IDs that say which thread ran?
 */
#include <inttypes.h>

#include "decoder/etm/summary.h"
#include "decoder/etm/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"
#include "report/rules/run.h"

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

const struct rule_group coresight_context_rules = {
	.title = "CoreSight: the tracer",
	.tracer = &etm_tracer,
	.rules = RULES(&etm_contextid_missing_rule),
};
