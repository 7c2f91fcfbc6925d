/*
 * Whether this machine lets this user open the trace event at all.
 */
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

/* Before Linux 6.12 these terms take the capability; since, leave to trace the kernel will do. */
static void check_privileged_terms(const struct facts *facts, struct findings *findings)
{
	const struct machine *machine = facts->machine;
	bool may_see_kernel = machine->paranoid.value <= 1;

	if (machine_grants_perfmon(machine) || !machine->capabilities.known ||
	    (may_see_kernel && (!facts->kernel.major || kernel_at_least(facts->kernel, 6, 12, 0))))
		return;
	for (const char *const *term = machine->pmu.tracer->driver.privileged_terms; term && *term;
	     term++) {
		if (!probe_event_term(&facts->request->event, *term))
			continue;

		struct finding *finding = finding_add(findings, may_see_kernel ? LIKELY : PROVEN,
						      "this user may not set %s", *term);

		finding_evidence(finding, NO_OFFSET, LACKS_CAPABILITIES);
		finding_advice(finding, "Drop %s, or record %swith CAP_PERFMON.", *term,
			       as_root_or(finding));
	}
}

static void check_permission(const struct facts *facts, struct findings *findings)
{
	const struct machine *machine = facts->machine;
	/* perf falls back to user code by itself, if that was asked for too. */
	int needed = facts_are_cpu_wide(facts)					   ? 0
		     : facts->request->event.kernel && !facts->request->event.user ? 1
										   : 2;

	check_privileged_terms(facts, findings);
	if (machine_grants_perfmon(machine))
		needed = 2;
	if (machine->paranoid.value <= needed || machine_grants_admin(machine))
		return;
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
		      "/sys/bus/event_source/devices. Proven.",
	.perf_messages = MESSAGES("Cannot find PMU * Missing kernel support?"),
	.look_alikes = "A sandbox with no /sys. A wrapper that falls back to sampling leaves a "
		       "recording with clock-fallback.",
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
		 "a user "
		 "namespace do not count. Arm SPE's pa_enable and pct_enable take privilege too.",
	.recognised = "ptinspect probe reads that setting and its own capabilities. Proven, but "
		      "only likely above 2, which other kernels treat as 2.",
	.perf_messages =
		MESSAGES("Access to performance monitoring and observability operations is limited",
			 "No permission to enable * event",
			 "Consider adjusting /proc/sys/kernel/perf_event_paranoid"),
	.look_alikes = "A perf binary that has capabilities of its own is allowed more than the "
		       "probe. A seccomp profile, such as Docker's default, can forbid "
		       "perf_event_open where the probe sees nothing wrong.",
	.fix = "Record as root, or lower kernel.perf_event_paranoid.",
};

const struct rule_group machine_rules = {
	.title = "Before recording",
	.rules = RULES(&trace_pmu_missing_rule, &perf_not_permitted_rule),
};
