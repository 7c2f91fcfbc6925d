/*
 * Whether this machine lets this user open the trace event at all.
 */
#include <errno.h>
#include <inttypes.h>

#include "reader/base/text.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

#define LACKS_CAPABILITIES \
	"the process has neither CAP_PERFMON nor CAP_SYS_ADMIN in the root user namespace"

static void check_pmu(const struct facts *facts, struct findings *findings)
{
	const struct machine *machine = facts->machine;
	const struct pmu_requirements *needs = &machine->pmu.tracer->driver.requires;

	if (machine->pmu.present)
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "this machine has no %s PMU", machine->pmu.name);

	finding_evidence(finding, NO_OFFSET, "/sys/bus/event_source/devices lists no %s",
			 machine->pmu.name);
	if (needs->advice) {
		finding_advice(finding, "%s", needs->advice);
	} else if (needs->vendor && machine->cpu_vendor &&
		   !string_equals(machine->cpu_vendor, needs->vendor)) {
		finding_evidence(finding, NO_OFFSET, "the CPU's vendor is %s",
				 quote_terms(findings, machine->cpu_vendor));
		finding_advice(finding, "%s", needs->vendor_advice);
	} else if (needs->guest_advice && machine->virtual) {
		finding_evidence(finding, NO_OFFSET, "this is a virtual machine");
		finding_advice(finding, "%s", needs->guest_advice);
	}
}

/* Root can lack the capabilities, as it does in most containers. */
static const char *as_root_or(const struct finding *finding)
{
	return finding->recorder->traits & AS_ROOT ? "" : "as root or ";
}

static void report_refusal(const struct facts *facts, struct findings *findings, const char *what,
			   int needed)
{
	struct finding *finding = finding_add(findings, PROVEN, "this user may not %s", what);

	finding_evidence(finding, NO_OFFSET, "perf_event_paranoid is %" PRId64,
			 facts->machine->paranoid.value);
	finding_evidence(finding, NO_OFFSET, LACKS_CAPABILITIES);
	finding_advice(
		finding,
		"Record %swith CAP_PERFMON (in Docker, --cap-add PERFMON), or on the host run:",
		as_root_or(finding));
	finding_command(finding, "sysctl kernel.perf_event_paranoid=%d", needed);
}

static void report_locked_down(const struct facts *facts, struct findings *findings, int needed)
{
	struct finding *finding = finding_add(findings, LIKELY, "this user may not open any event");

	finding_evidence(finding, NO_OFFSET, "perf_event_paranoid is %" PRId64,
			 facts->machine->paranoid.value);
	finding_evidence(finding, NO_OFFSET,
			 "above 2, the kernels of Debian and Android, and perhaps Ubuntu's, need "
			 "CAP_SYS_ADMIN; CAP_PERFMON is not enough");
	finding_advice(
		finding,
		"Record %swith CAP_SYS_ADMIN (in Docker, --cap-add SYS_ADMIN), or on the host run:",
		as_root_or(finding));
	finding_command(finding, "sysctl kernel.perf_event_paranoid=%d", needed);
	if (needed < 2)
		finding->certainty = PROVEN;
}

/*
 * Before Linux 6.12 these terms need CAP_PERFMON. Since then, permission to trace the kernel is
 * enough.
 */
static bool check_privileged_terms(const struct facts *facts, struct findings *findings)
{
	const struct machine *machine = facts->machine;
	bool may_see_kernel = machine->paranoid.value <= 1, found = false;

	if (machine_grants_perfmon(machine) || !machine->capabilities.known ||
	    (may_see_kernel && (!facts->kernel.major || kernel_at_least(facts->kernel, 6, 12, 0))))
		return false;
	for (const char *const *term = machine->pmu.tracer->driver.privileged_terms; term && *term;
	     term++) {
		if (!probe_event_term(&facts->request->event, *term))
			continue;

		struct finding *finding = finding_add(findings, may_see_kernel ? LIKELY : PROVEN,
						      "this user may not set %s", *term);

		finding_evidence(finding, NO_OFFSET, LACKS_CAPABILITIES);
		finding_advice(finding, "Drop %s, or record %swith CAP_PERFMON.", *term,
			       as_root_or(finding));
		found = true;
	}
	return found;
}

/* For a refusal that the settings do not explain. perf may have privileges that we lack. */
static void check_trial_permission(const struct facts *facts, struct findings *findings)
{
	int error = facts->trial.event_error;

	if (error != EACCES && error != EPERM && error != ENOSYS)
		return;

	struct finding *finding =
		finding_add(findings, LIKELY, "this process may not open the event");

	finding_evidence(finding, NO_OFFSET, "in a trial, perf_event_open failed: %s",
			 strerror(error));
	finding_evidence(finding, NO_OFFSET,
			 "the value of perf_event_paranoid does not explain this failure");
	if (error == EACCES && probe_attaches(facts->request))
		finding_advice(finding,
			       "Record as the user who owns the task, or %swith CAP_PERFMON.",
			       as_root_or(finding));
	else
		finding_advice(
			finding,
			"Allow perf_event_open in the seccomp profile or the SELinux policy. "
			"Docker's default profile allows it with --cap-add PERFMON.");
}

static void check_busy(const struct facts *facts, struct findings *findings)
{
	if (facts->trial.event_error != EBUSY)
		return;

	struct finding *finding = finding_add(findings, PROVEN, "another event is using %s",
					      facts->machine->pmu.name);

	finding_evidence(finding, NO_OFFSET, "in a trial, perf_event_open failed: %s",
			 strerror(EBUSY));
	finding_advice(finding,
		       "Stop the other recording, or wait for it to end. This command lists the "
		       "processes that have events open (only root can see those of other users):");
	finding_command(finding, "ls -l /proc/[0-9]*/fd/* 2>/dev/null | grep perf_event");
}

static void check_permission(const struct facts *facts, struct findings *findings)
{
	const struct machine *machine = facts->machine;
	/* perf falls back to user code by itself, if that was asked for too. */
	int needed = facts_are_cpu_wide(facts)					   ? 0
		     : facts->request->event.kernel && !facts->request->event.user ? 1
										   : 2;

	/* Kernels differ in what the settings mean, so a trial outweighs them. */
	if (trial_opened_event(&facts->trial))
		return;

	bool has_privileged_term = check_privileged_terms(facts, findings);

	if (machine_grants_perfmon(machine))
		needed = 2;
	if (machine->paranoid.value <= needed || machine_grants_admin(machine)) {
		if (!has_privileged_term)
			check_trial_permission(facts, findings);
		return;
	}
	if (machine->paranoid.value > 2)
		report_locked_down(facts, findings, needed);
	else
		report_refusal(facts, findings, needed ? "trace the kernel" : "trace whole CPUs",
			       needed);
}

static const struct rule trace_pmu_missing_rule = {
	.id = "trace-pmu-missing",
	.severity = SEVERITY_ERROR,
	.time = BEFORE_RECORDING,
	.check = check_pmu,
	.title = "the machine has no trace hardware that Linux can use",
	.cause = "Intel PT needs an Intel CPU from Broadwell on, and most hypervisors hide it from "
		 "their guests. CoreSight needs its drivers, and firmware that describes the "
		 "tracers and a sink. Arm SPE needs a CPU that has it, and the module arm_spe_pmu.",
	.recognised = "ptinspect probe finds no intel_pt, cs_etm or arm_spe_N in "
		      "/sys/bus/event_source/devices. This proves the finding.",
	.perf_messages = MESSAGES("Cannot find PMU * Missing kernel support?"),
	.look_alikes = "A sandbox with no /sys looks the same. If a script falls back to sampling "
		       "on such a machine, its recording gets the finding clock-fallback.",
	.fix = "Record on a machine that has the hardware, outside any virtual machine.",
};

static const struct rule perf_not_permitted_rule = {
	.id = "perf-not-permitted",
	.severity = SEVERITY_ERROR,
	.time = BEFORE_RECORDING,
	.check = check_permission,
	.title = "the user may not open the event",
	.cause = "Without CAP_PERFMON or CAP_SYS_ADMIN, kernel.perf_event_paranoid must be at most "
		 "0 to trace whole CPUs and at most 1 to trace the kernel. Above 2, the kernels of "
		 "Debian, Ubuntu and Android allow no event without CAP_SYS_ADMIN. Capabilities in "
		 "a user namespace do not count. Arm SPE's pa_enable and pct_enable also need "
		 "privileges.",
	.recognised = "ptinspect probe reads that setting and its own capabilities. This proves "
		      "the finding, except for a value above 2: some kernels treat that as 2, so "
		      "the finding is then only likely. It also opens the event for a moment. If "
		      "that works, there is no finding. If it is refused for another reason, such "
		      "as a seccomp profile, the finding is likely.",
	.perf_messages =
		MESSAGES("Access to performance monitoring and observability operations is limited",
			 "No permission to enable * event",
			 "Consider adjusting /proc/sys/kernel/perf_event_paranoid"),
	.look_alikes = "A perf binary that has capabilities of its own may be allowed to do more "
		       "than ptinspect probe is.",
	.fix = "Record as root, or lower kernel.perf_event_paranoid.",
};

static const struct rule pmu_busy_rule = {
	.id = "pmu-busy",
	.severity = SEVERITY_ERROR,
	.time = BEFORE_RECORDING,
	.check = check_busy,
	.title = "another event is using the trace PMU",
	.cause =
		"A trace PMU serves one event at a time. While any event traces whole CPUs, the "
		"kernel refuses all events for tasks, and the other way round. It also refuses a "
		"second event for the same task or CPU. Older Intel CPUs cannot use Intel PT while "
		"LBR or BTS is in use.",
	.recognised = "ptinspect probe opens the event for a moment, and the kernel answers EBUSY. "
		      "This proves the finding. With -a, only the first CPU is tried.",
	.perf_messages = MESSAGES("The PMU * counters are busy and in use by another process"),
	.look_alikes =
		"The other event may be outside the container, where its process cannot be seen.",
	.fix = "Stop the other recording, or wait for it to end.",
};

const struct rule_group machine_rules = {
	.title = "Before recording",
	.rules = RULES(&trace_pmu_missing_rule, &perf_not_permitted_rule, &pmu_busy_rule),
};
