/*
 * Was the event opened in a way that could record what the user wanted?
 */
#include <inttypes.h>

#include "reader/base/schema.h"
#include "report/facts/facts.h"
#include "report/facts/filters.h"
#include "report/rules/rule.h"
#include "report/rules/run.h"

/* The modifier h by itself excludes both levels, and is easily typed in place of H. */
static void check_sampled_levels(const struct facts *facts, struct findings *findings)
{
	const struct event *excluded = NULL;

	vector_for_each(event, &facts->recording->events.list) {
		if (!facts_event_samples(facts, *event))
			continue;
		if (!attr_flag(&(*event)->attr, ATTR_EXCLUDE_USER) ||
		    !attr_flag(&(*event)->attr, ATTR_EXCLUDE_KERNEL))
			return;
		excluded = *event;
	}
	if (!excluded)
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "both user and kernel code were excluded");

	finding_evidence(finding, excluded->offset, "%s has exclude_user and exclude_kernel",
			 quote_terms(findings, excluded->name));
	finding_blame(finding);
}

/* A tracepoint or a context switch occurs in the kernel, whichever code led to it. */
static void check_kernel_events(const struct facts *facts, struct findings *findings)
{
	vector_for_each(event, &facts->recording->events.list) {
		if (!facts_event_samples(facts, *event) || !event_excludes_itself(*event))
			continue;

		struct finding *finding = finding_add(
			findings, LIKELY, "the event occurs in kernel code, which was excluded");

		finding_evidence(finding, (*event)->offset, "%s has exclude_kernel",
				 quote_terms(findings, (*event)->name));
		finding_advise(finding, ADVICE(INCLUDE_THE_KERNEL));
		finding_blame(finding);
	}
}

static void check_kernel_thread(const struct facts *facts, const struct event *event,
				struct findings *findings)
{
	bool has_no_code = facts->sideband.tasks.count && !facts->workload.has_code &&
			   !workload_was_missed(&facts->workload) &&
			   !facts_blind_spot(facts, HIDES_RECORDS | BIT(BLIND_NO_MAPPINGS));

	/* A task that was already running may be inside one long system call. */
	if (!event || !attr_flag(&event->attr, ATTR_EXCLUDE_KERNEL) ||
	    !(has_no_code || (facts->trace_event && facts_are_attached(facts))))
		return;

	struct finding *finding =
		finding_add(findings, POSSIBLE, "kernel code was excluded, and the task may %s",
			    has_no_code ? "be a kernel thread" : "have stayed in the kernel");

	finding_advise(finding, ADVICE(INCLUDE_THE_KERNEL));
	finding_evidence(finding, event->offset, "the event has exclude_kernel");
	if (has_no_code)
		finding_evidence(finding, NO_OFFSET, "no task has any user code mapped");
	finding_blame(finding);
}

static void check_privilege(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;
	struct finding *finding;

	if (facts_lack_samples(facts)) {
		check_sampled_levels(facts, findings);
		check_kernel_events(facts, findings);
		check_kernel_thread(facts, events_first(&facts->recording->events), findings);
	}
	if (!event || !facts_tracer_ran_idle(facts))
		return;

	bool no_user = attr_flag(&event->attr, ATTR_EXCLUDE_USER);
	bool no_kernel = attr_flag(&event->attr, ATTR_EXCLUDE_KERNEL);

	/* Each filter is judged against the privilege levels by itself. */
	if (facts->filters->list.count && !(no_user && no_kernel))
		return;
	if (no_user && no_kernel) {
		finding = finding_add(findings, PROVEN, "both user and kernel code were excluded");
		finding_evidence(finding, event->offset,
				 "the event has exclude_user and exclude_kernel");
	} else if (no_user) {
		finding = finding_add(findings, POSSIBLE,
				      "user code was excluded, and no kernel code was traced");
		finding_evidence(finding, event->offset, "the event has exclude_user");
	} else {
		check_kernel_thread(facts, event, findings);
		return;
	}
	finding_blame(finding);
}

static const struct event *find_user_only_event(const struct facts *facts)
{
	const char *pmu = facts->trace->tracer->pmu;
	bool judge_tracer =
		pmu && facts->trace_event && command_line_event_has(&facts->command_line, pmu);

	if (command_line_names_privilege(&facts->command_line, judge_tracer ? pmu : ""))
		return NULL;
	vector_for_each(each, &facts->recording->events.list) {
		const struct event *event = *each;

		if (attr_flag(&event->attr, ATTR_EXCLUDE_KERNEL) &&
		    !attr_is_software(&event->attr, SOFTWARE_DUMMY) &&
		    (!judge_tracer || event == facts->trace_event))
			return event;
	}
	return NULL;
}

/* Above 2, the event is refused outright. */
static bool machine_downgrades(const struct facts *facts)
{
	const struct machine *machine = facts->machine;

	return machine && facts->request->event.kernel && facts->request->event.user &&
	       !machine_may_trace_kernel(machine) && machine->paranoid.value == 2;
}

static void check_downgrade(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->recording ? find_user_only_event(facts) : NULL;
	bool by_machine = machine_downgrades(facts);

	/* Whoever may record whole CPUs may record the kernel too. */
	if (!(facts->recording ? event != NULL : by_machine) ||
	    !setup_lacks(&facts->setup, "all-user") ||
	    findings->recorder.traits & (BY_SIMPLEPERF | CPU_WIDE))
		return;

	struct finding *finding = finding_add(
		findings, by_machine ? PROVEN : LIKELY,
		"perf lacks the privilege for kernel code, and so records user code only");

	if (by_machine)
		finding_evidence(finding, NO_OFFSET,
				 "perf_event_paranoid is 2, and the process lacks CAP_PERFMON");
	if (event)
		finding_evidence(finding, event->offset, "%s has exclude_kernel",
				 quote_terms(findings, event->name));
	finding_evidence(finding, facts->setup.offset,
			 "the command line has no u modifier and no --all-user");
	if (event && findings->recorder.traits & UNPRIVILEGED)
		finding_evidence(finding, event->offset,
				 "the trace buffer has the unprivileged default size, 128 KiB");
	finding_command(finding, "sudo sysctl kernel.perf_event_paranoid=1");
}

static bool has_pmu(const struct facts *facts, const char *prefix)
{
	value_for_each(pmu,
		       features_value(&facts->recording->features, FEATURE_PMU_MAPPINGS, KEY(pmus)))
		if (string_starts_with(value_text(pmu, KEY(name)) ?: "", prefix))
			return true;
	return false;
}

static const struct event *find_clock_event(const struct facts *facts)
{
	vector_for_each(event, &facts->recording->events.list)
		if (attr_is_clock(&(*event)->attr))
			return *event;
	return NULL;
}

static void check_clock_fallback(const struct facts *facts, struct findings *findings)
{
	const struct event *event = find_clock_event(facts);
	const struct command_line *line = &facts->command_line;
	bool typed_any = command_line_find(line, "event") || command_line_find(line, "group");

	if (!event || !line->is_record || command_line_event_has(line, "-clock") ||
	    (typed_any && !command_line_event_has(line, "cycles")))
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "%s could not count cycles, and fell back to %s",
			    recorder_name(&findings->recorder),
			    event->attr.config == SOFTWARE_CPU_CLOCK ? "cpu-clock" : "task-clock");
	uint64_t pmus = facts_feature_offset(facts, FEATURE_PMU_MAPPINGS);

	finding_evidence(finding, facts->command_line.offset,
			 typed_any ? "the command line asks for cycles"
				   : "the command line names no event, which means cycles");
	finding_evidence(finding, event->offset, "the event that was opened is a software timer");
	if (pmus != NO_OFFSET && !has_pmu(facts, "cpu") && !has_pmu(facts, "arm"))
		finding_evidence(finding, pmus,
				 "the machine lists no CPU PMU, so it is likely a virtual machine");
}

static void compare_pmu(const struct run *run, const struct run *other, const char *pmu,
			struct finding *finding)
{
	if (pmu && run->pmus.count && !run_has_pmu(run, pmu) && run_has_pmu(other, pmu))
		finding_evidence(finding, NO_OFFSET, "only the machine of %s has the %s PMU",
				 other->name, pmu);
}

static void compare_pmus(const struct run *run, const struct run *other,
			 struct findings *findings UNUSED, struct finding *finding)
{
	compare_pmu(run, other, "cpu", finding);
	compare_pmu(run, other, "cpu_core", finding);
	tracers_for_each(tracer)
		compare_pmu(run, other, tracer->pmu, finding);
}

static const struct rule privilege_excluded_rule = {
	.id = "privilege-excluded",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_ERROR,
	.check = check_privilege,
	.explains_counts = true,
	.title = "the code ran at a level that was excluded",
	.cause = "The modifiers u and k each exclude the other level. A kernel thread has no user "
		 "code, and an event that excludes both levels traces nothing.",
	.recognised = "The trace is empty, and the event has exclude_user or exclude_kernel. With "
		      "both flags, the finding is proven. With one, it is only a candidate, "
		      "because the file cannot show which code the user wanted. In a recording "
		      "with no samples, it is reported if every event has both flags, or if an "
		      "event that occurs in the kernel has exclude_kernel.",
	.look_alikes = "Where an address filter names code of the excluded level, see "
		       "filter-kernel-excluded.",
	.fix = "End the event in u for user code, k for kernel code, or neither for both.",
	.advice = ADVICE({ "Drop --all-kernel.", .option = "all-kernel" },
			 { "Drop --all-user.", .option = "all-user" }),
};

static const struct rule paranoid_downgrade_rule = {
	.id = "paranoid-downgrade",
	.severity = SEVERITY_NOTE,
	.check = check_downgrade,
	.time = AT_ANY_TIME,
	.explains_counts = true,
	.title = "perf fell back to user code only",
	.cause = "Where perf_event_paranoid is above 1 and the user lacks CAP_PERFMON, perf "
		 "quietly opens the event again without kernel code.",
	.recognised = "An event has exclude_kernel, though the command line does not ask for it. "
		      "perf does not save the sysctl, so in a recording the reason is only likely. "
		      "ptinspect probe reads the sysctl, and can prove it.",
	.perf_messages = MESSAGES("trying to fall back to excluding kernel and hypervisor"),
	.look_alikes =
		"An explicit u modifier or --all-user has the same effect, and is not reported.",
	.fix = "For kernel code too, record with CAP_PERFMON or as root, or lower "
	       "perf_event_paranoid.",
	.advice = ADVICE({ "For kernel code too, record with CAP_PERFMON (in Docker, --cap-add "
			   "PERFMON), or lower perf_event_paranoid on the host.",
			   .when = AS_ROOT }),
};

static const struct rule clock_fallback_rule = {
	.id = "clock-fallback",
	.severity = SEVERITY_NOTE,
	.check = check_clock_fallback,
	.compare = compare_pmus,
	.explains_counts = true,
	.title = "a timer was used in place of cycles",
	.cause = "Without a hardware PMU, as in most virtual machines, perf replaces cycles with "
		 "cpu-clock or task-clock. Such a machine usually has no trace hardware either.",
	.recognised = "The command line asks for cycles or names no event, and the event in the "
		      "file is a software clock.",
	.perf_messages = MESSAGES("The cycles event is not supported, trying to fall back to"),
	.look_alikes = "An explicit -e cpu-clock is not reported. perf never falls back from "
		       "intel_pt, but a script that runs perf may do so.",
	.fix = "Have the hypervisor expose the PMU, or record on bare metal.",
};

const struct rule_group setup_rules = {
	.title = "How the event was opened",
	.rules = RULES(&privilege_excluded_rule, &paranoid_downgrade_rule, &clock_fallback_rule),
};
