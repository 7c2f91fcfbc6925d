/*
 * Virtual machines.
 */
#include "report/facts/facts.h"
#include "report/rules/rule.h"

static void check_guest_excluded(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts_guest_excluded(facts);

	if (!event || workload_was_missed(&facts->workload))
		return;

	struct finding *finding = finding_add(
		findings, LIKELY,
		"a virtual machine was recorded, but the event leaves out its guest's work%s",
		facts_lack_samples(facts) ? "" : "; the modifiers GH include both guest and host");

	finding_evidence(finding, event->offset, "%s has exclude_guest",
			 quote_terms(findings, event->name));
	finding_evidence(finding, NO_OFFSET, "%s is a thread of a virtual machine monitor",
			 quote_name(findings, facts->workload.monitor));
	if (facts_lack_samples(facts))
		finding_blame(finding);
}

static void check_exclude_guest(const struct facts *facts, struct findings *findings)
{
	if (facts_guest_excluded(facts))
		return;
	vector_for_each(each, &facts->recording->events.list) {
		const struct event *event = *each;

		if (!attr_flag(&event->attr, ATTR_EXCLUDE_GUEST) ||
		    attr_is_software(&event->attr, SOFTWARE_DUMMY))
			continue;

		struct finding *finding = finding_add(findings, PROVEN,
						      "exclude_guest=1 is harmless: inside a VM, "
						      "it does not hide that VM's own work");

		finding_evidence(finding, event->offset, "%s has exclude_guest",
				 quote_terms(findings, event->name));
		/* People suspect this flag only when their recording is empty. */
		finding->is_routine = facts->verdict != VERDICT_EMPTY && !facts_lack_samples(facts);
		return;
	}
}

static bool kernel_reaches(const struct facts *facts, struct linux_release release)
{
	return release.major && kernel_at_least(facts->kernel, release.major, release.minor, 0);
}

static bool honours_exclude_host(const struct facts *facts, const struct event *event)
{
	if (event != facts->trace_event)
		return attr_is_hardware(&event->attr);
	return kernel_reaches(facts, facts->trace->tracer->driver.exclude_host_perhaps);
}

static void check_host_excluded(const struct facts *facts, struct findings *findings)
{
	vector_for_each(each, &facts->recording->events.list) {
		const struct event *event = *each;
		bool traces = event == facts->trace_event;

		if (!attr_flag(&event->attr, ATTR_EXCLUDE_HOST) ||
		    !honours_exclude_host(facts, event) || facts->stats.guest_samples.count ||
		    (traces ? facts->verdict != VERDICT_EMPTY : event->samples))
			continue;

		bool surely =
			!traces ||
			kernel_reaches(facts, facts->trace->tracer->driver.exclude_host_surely);
		struct finding *finding =
			finding_add(findings, surely ? LIKELY : POSSIBLE,
				    "only guests were recorded, and none seems to have run");

		finding_evidence(finding, event->offset,
				 "%s has exclude_host, and recorded nothing",
				 quote_terms(findings, event->name));
		if (traces || facts_lack_samples(facts))
			finding_blame(finding);
	}
}

static void check_guest_code(const struct facts *facts, struct findings *findings)
{
	struct occurrences packets = facts->anomalies[ANOMALY_GUEST];
	struct occurrences samples = facts->stats.guest_samples;

	if (!packets.count && !samples.count)
		return;
	code_mappings_for_each(mapping, &facts->sideband)
		if (mapping->segment->guest)
			return;

	struct finding *finding =
		finding_add(findings, LIKELY,
			    "a virtual machine ran, and the file has no mappings for its code");

	if (packets.count)
		finding_evidence(finding, packets.offset, "%s from guest mode",
				 counted(findings, packets.count, "packet"));
	if (samples.count)
		finding_evidence(finding, samples.offset, "%s from guest mode",
				 counted(findings, samples.count, "sample"));
}

static const struct rule exclude_guest_rule = {
	.id = "exclude-guest",
	.severity = SEVERITY_NOTE,
	.check = check_exclude_guest,
	.title = "exclude_guest is set, and is harmless",
	.cause = "Many versions of perf set exclude_guest by default, and it is often blamed for "
		 "empty traces. It applies to guests of the kernel that makes the recording, so "
		 "inside a VM it applies only to nested guests. The Intel PT driver does not read "
		 "it at all.",
	.recognised = "An event has exclude_guest. It is never given as a cause, and never makes "
		      "two runs different.",
	.look_alikes = "exclude_host can hide everything: see host-excluded. On the host, the bit "
		       "does hide a recorded virtual machine's work: see guest-excluded.",
	.fix = "Nothing needs fixing. To count guests of this machine too, add the modifiers HG.",
};

static const struct rule guest_excluded_rule = {
	.id = "guest-excluded",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_NOTE,
	.check = check_guest_excluded,
	.explains_counts = true,
	.title = "a guest's work was left out",
	.cause = "Many versions of perf set exclude_guest by default, and so does the modifier u. "
		 "The counter then stops whenever a virtual CPU runs its guest, and the threads of "
		 "a virtual machine monitor spend most of their time doing that.",
	.recognised =
		"A hardware event has exclude_guest, and follows threads with names such as 'CPU "
		"0/KVM' or 'fc_vcpu 0'. The finding is a warning if there are no samples.",
	.look_alikes = "Inside a virtual machine, and for other tasks, see exclude-guest.",
	.fix = "Add the modifier G for the guest alone, as in -e cycles:G, or GH for both sides. "
	       "To name the guest's code too, record with 'perf kvm'.",
	.advice = ADVICE({ "Add the modifier G to the event, as in -e cpu-cycles:G.",
			   .when = BY_SIMPLEPERF }),
};

static const struct rule host_excluded_rule = {
	.id = "host-excluded",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_NOTE,
	.check = check_host_excluded,
	.explains_counts = true,
	.title = "only guests were recorded",
	.cause = "The modifier G sets exclude_host, which leaves out everything except the guests "
		 "of the kernel that makes the recording. Inside a VM, that VM's own work counts "
		 "as the host's.",
	.recognised = "A hardware event, or CoreSight on a recent kernel, has exclude_host and "
		      "recorded nothing.",
	.look_alikes = "Intel PT and the software clocks ignore the bit.",
	.fix = "Drop the G modifier.",
	.advice = ADVICE({ "Record with the modifier H, or with neither G nor H, and not through "
			   "'perf kvm'.",
			   .when = BY_PERF }),
};

static const struct rule guest_code_rule = {
	.id = "guest-code",
	.severity = SEVERITY_NOTE,
	.check = check_guest_code,
	.title = "guest code that perf cannot follow",
	.cause = "A virtual machine ran on a traced CPU. perf needs the guest's code and mappings "
		 "to follow it, and the guest's TSC offset can make time seem to jump.",
	.recognised = "PIP packets have the non-root bit, or samples are in guest mode, and there "
		      "are no guest mappings.",
	.look_alikes = "A hypervisor can hide these packets, so their absence proves nothing.",
	.fix = "Record with 'perf kvm' and the guest's kallsyms, or decode with 'perf script "
	       "--guest-code', and correct the times with 'perf inject --vm-time-correlation'.",
	.advice = ADVICE(
		{ "Give the guest's symbols to 'perf kvm' with --guestkallsyms when you record.",
		  .when = BY_PERF },
		{ "If the guest runs the monitor's own code, as KVM's tests do, decode with 'perf "
		  "script --guest-code'. Correct the times with 'perf inject "
		  "--vm-time-correlation'.",
		  .when = BY_PERF | TRACING },
		{ "Record inside the guest to name its code.", .unless = BY_PERF }),
};

const struct rule_group guests_rules = {
	.title = "Virtual machines",
	.rules = RULES(&guest_excluded_rule, &exclude_guest_rule, &host_excluded_rule,
		       &guest_code_rule),
};
