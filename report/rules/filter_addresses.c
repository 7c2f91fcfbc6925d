/*
 * Filters whose addresses are of the wrong kind: of an excluded level, of no file, or of another
 * boot.
 */
#include "report/rules/filter_case.h"

static void advise_level(const struct filter_case *subject, struct finding *finding, bool kernel)
{
	const struct tracer_ops *tracer = subject->filters->tracer;
	unsigned int traits = subject->findings->recorder.traits;
	const struct filter_spec *spec = &subject->filter->spec;
	const char *aside = "";

	if (traits & BY_RAW) {
		finding_advice(finding, "Clear exclude_%s in the attr of perf_event_open.",
			       kernel ? "kernel" : "user");
		return;
	}
	if (!spec->path && (spec->from.symbol || spec->whole_file) && !(traits & CPU_WIDE))
		aside = "If a program's code was meant, add a space, @ and the program's path. ";
	finding_advice(finding, "%s%s", aside,
		       kernel ? "To trace the kernel, use this event. It needs CAP_PERFMON, which "
				"root has outside a container:"
			      : "Trace user mode:");
	if (traits & BY_SIMPLEPERF && tracer->alias)
		finding_command(finding, "-e %s:%c", tracer->alias, kernel ? 'k' : 'u');
	else
		finding_command(finding, "-e %s//%c", tracer_suggested_pmu(tracer),
				kernel ? 'k' : 'u');
}

static void report_excluded(const struct filter_case *subject)
{
	bool kernel = subject->filter->in_kernel;
	const char *level = kernel ? "kernel" : "user";
	struct finding *finding = finding_add(
		subject->findings, PROVEN,
		"the filter names %s code, but the event does not trace %s mode", level, level);

	finding_evidence(finding, subject->filter->offset, "%s lies in %s", subject->text,
			 kernel ? "the kernel" : subject->path ?: "user space");
	finding_evidence(finding, subject->filters->event_offset,
			 kernel && subject->filters->kernel_not_permitted
				 ? "this user may not trace the kernel, so perf will set exclude_%s"
				 : "the event has exclude_%s set",
			 level);
	advise_level(subject, finding, kernel);
	blame_filter(subject, finding);
}

static const struct remedy add_the_file[] = {
	{ .text = "If it is an offset, follow the range with @ and the file's path." },
	{ "Such a filter needs a task to follow, so record a command or a process, not whole CPUs.",
	  .when = CPU_WIDE },
	{ 0 },
};

static void report_lacking_file(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	struct finding *finding = finding_add(
		subject->findings, absence_certainty(subject, LIKELY),
		"the filter has no @file, so its offset was read as an address in memory");

	finding_evidence(finding, filter->offset, "nothing was mapped at the addresses of %s",
			 subject->text);
	finding_advise(finding, add_the_file);
	code_mappings_for_each(mapping, &subject->facts->sideband) {
		if (mapping_is_of_user_file(mapping) &&
		    !workload_is_support_file(mapping->segment->path) &&
		    range_overlap(mapping_offsets(mapping), filter_extent(filter))) {
			suggest_filter(subject, finding, filter->action, filter->range,
				       mapping->segment->path,
				       "Follow the range with @ and the file's path:");
			break;
		}
	}
	conclude_absence(subject, finding);
}

/* A program that is not position-independent does have such addresses. */
static void report_small_address(const struct filter_case *subject)
{
	struct finding *finding = finding_add(
		subject->findings, POSSIBLE,
		"the filter has no @file, so its number is read as an address in memory");

	finding_evidence(finding, subject->filter->offset, "%s looks like a file offset",
			 subject->text);
	finding_advise(finding, add_the_file);
	blame_filter(subject, finding);
}

static void report_other_boot(const struct filter_case *subject)
{
	/* BPF programs and other generated code lie outside the kernel's mappings. */
	bool has_other_code = recording_count(subject->facts->recording, RECORD_KSYMBOL);
	struct finding *finding = finding_add(
		subject->findings, absence_certainty(subject, has_other_code ? POSSIBLE : LIKELY),
		"the filter's kernel address lies outside this boot's kernel and modules");

	finding_evidence(finding, subject->filter->offset, "no kernel mapping overlaps %s",
			 subject->text);
	finding_advise(
		finding,
		ADVICE({ .text = "The kernel's address changes at each boot. Take the address from "
				 "/proc/kallsyms, not from vmlinux or System.map." },
		       { "Or give the symbol's name.", .when = BY_PERF }));
	conclude_absence(subject, finding);
}

static void check_level(const struct filter_case *subject)
{
	if (subject->filter->state == FILTER_EXCLUDED)
		report_excluded(subject);
}

static void check_lacking_file(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	if (filter->must_have_matched)
		return;
	if (filter->state == FILTER_LACKS_FILE)
		report_lacking_file(subject);
	else if (filter->state == FILTER_UNCHECKED && !filter->path &&
		 filter->range.start < SMALL_NUMBER)
		report_small_address(subject);
}

static void check_boot(const struct filter_case *subject)
{
	if (subject->filter->state == FILTER_OTHER_BOOT && !subject->filter->must_have_matched)
		report_other_boot(subject);
}

static const struct rule filter_kernel_excluded_rule = {
	.id = "filter-kernel-excluded",
	.stage = STAGE_TRACER,
	.check_filter = check_level,
	.title = "the filter and the event disagree about kernel or user code",
	.cause = "A filter with no @file names addresses in memory, and perf looks up a symbol "
		 "with no @file in the kernel. Linux accepts a filter on kernel code for an event "
		 "that excludes the kernel. It also accepts a filter on a file for an event that "
		 "excludes user mode. In both cases nothing is traced.",
	.recognised = "The filter names kernel code and the event has exclude_kernel, or it names "
		      "user code and the event has exclude_user. This proves the finding.",
	.look_alikes = "perf sets exclude_kernel by itself when it lacks privilege: see "
		       "paranoid-downgrade.",
	.fix = "Give the event the u or k modifier that fits the filter.",
};

static const struct rule filter_lacks_file_rule = {
	.id = "filter-lacks-file",
	.stage = STAGE_FILTER,
	.check_filter = check_lacking_file,
	.title = "the filter gives a file offset, but no file",
	.cause = "A filter with no @file names addresses in memory. An offset in a file is then "
		 "read as an address at which nothing is mapped, and no error is reported.",
	.recognised = "The filter has no file, its number is small, and no code was mapped there.",
	.look_alikes = "A program that is not position-independent does have small addresses, and "
		       "for it such a filter is valid.",
	.fix = "Follow the range with @ and the file's path.",
};

static const struct rule filter_other_boot_rule = {
	.id = "filter-other-boot",
	.stage = STAGE_FILTER,
	.check_filter = check_boot,
	.title = "the filter's kernel address is not in this kernel",
	.cause = "The kernel is loaded at a different address at each boot. An address from "
		 "vmlinux, from System.map or from an earlier boot then holds no code.",
	.recognised = "The address lies in the kernel's half of the address space, but outside the "
		      "mappings of the kernel and its modules.",
	.look_alikes = "BPF programs and other generated code also lie outside those mappings.",
	.fix = "Take the address from /proc/kallsyms, or give the symbol's name.",
};

const struct rule_group filter_addresses_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_kernel_excluded_rule, &filter_lacks_file_rule,
		       &filter_other_boot_rule),
};
