/*
 * Filters that name the right code, but that the kernel did not bind to its mapping.
 */
#include <inttypes.h>

#include "report/rules/filter_case.h"

static void advise_on_other_inode(const struct filter_case *subject, struct finding *finding)
{
	const char *by_address = filter_by_address(subject);

	if (filter_file_was_replaced(subject->filter)) {
		finding_advice(finding, "Build first, and record afterwards.");
		return;
	}
	if (by_address) {
		finding_advice(finding, "%s",
			       subject->findings->recorder.traits & BY_RAW
				       ? "Give PERF_EVENT_IOC_SET_FILTER the code's address and no "
					 "file, so that no inode has to match. Compute the address "
					 "in each run. In this run it was:"
				       : "Filter by address, so that no inode has to match:");
		finding_command(finding, "%s", by_address);
		return;
	}
	finding_advice(
		finding,
		"For the recorder, the path must name the same file that the workload runs. If the "
		"workload builds or replaces that file, build first and record afterwards. If it "
		"runs in a chroot or a container, record from inside. %s",
		record_would_help(subject)
			? "'ptinspect record' saves the file's inode and filesystem, and so can "
			  "tell these cases apart. 'ptinspect probe' only checks the file:"
			: "To check the file and its filesystem, run 'ptinspect probe':");
	if (record_would_help(subject))
		suggest_record(subject, finding);
	suggest_probe(subject, finding);
}

/*
 * Whether there is a reason to suspect another inode, when no record shows whether the filter
 * bound.
 */
static bool may_hold_other_inode(const struct filter_case *subject)
{
	return filter_seems_correct(subject) && subject->path &&
	       subject->filter->attachment.state == ATTACHMENT_UNKNOWN &&
	       (facts_are_attached(subject->facts) ||
		filter_range_ran(subject->facts, subject->filter));
}

static void check_not_bound(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	bool failed = filter->attachment.state == ATTACHMENT_FAILED;

	if (filter_was_tried(subject) && failed && !filter_is_on_overlayfs(filter))
		add_failed_trial(subject,
				 "Run the binary from another filesystem, such as a tmpfs.");
	if (!subject->facts->recording || !(failed || may_hold_other_inode(subject)))
		return;

	struct finding *finding =
		finding_add(subject->findings,
			    filter->attachment_is_proven ? PROVEN
			    : failed			 ? LIKELY
							 : POSSIBLE,
			    "the filter %s to the %s that ran",
			    failed ? "did not bind" : "may not have bound", subject->path);

	cite_coverage(subject, finding);
	finding_evidence(finding, filter->attachment.offset, "%s", filter->attachment.evidence);
	if (filter_file_was_replaced(filter))
		finding_evidence(finding, filter->observed->offset,
				 "the path had the inode %" PRIu64 " before, and %s afterwards",
				 filter->observed->before.inode,
				 filter->observed->after.inode
					 ? arena_format(finding->arena, "%" PRIu64,
							filter->observed->after.inode)
					 : "no file");
	if (may_attach_from_outside(subject->facts))
		finding_evidence(finding, subject->facts->container.signs.items[0].offset,
				 "the task is in a container, and for a recorder outside it the "
				 "path names the host's file");
	else if (!failed && facts_are_attached(subject->facts))
		finding_evidence(finding, NO_OFFSET,
				 "a task in a container or a chroot has its own file of that name");
	advise_on_other_inode(subject, finding);
	blame_filter(subject, finding);
}

static const struct rule filter_not_bound_rule = {
	.id = "filter-not-bound",
	.stage = STAGE_FILTER,
	.is_general = true,
	.severity = SEVERITY_WARNING,
	.check_filter = check_not_bound,
	.title = "the filter refers to a different file from the one that ran",
	.cause = "The kernel matches a filter to a mapping by inode, not by name. Here the path "
		 "named one inode for the recorder, and another for the workload. This happens if "
		 "the workload rebuilds or replaces the file, if it runs in a chroot or in another "
		 "mount namespace, or if the file is on overlayfs. No error is reported.",
	.recognised =
		"When a new mapping matches a filter, the kernel restarts the tracer, which writes "
		"an AUX record just before the MMAP record. The finding is likely if that AUX "
		"record is missing, although the tracer wrote one at its other stops. It is also "
		"likely if the range holds code that must have run, or if perf resolved a path "
		"through /proc/PID/root to a file in its own root. It is proven if ptinspect "
		"record saved the filter's inode and the mapping has a different one, or if a "
		"trial by ptinspect probe or ptinspect record saw the filter fail to bind. For a "
		"task that was already running, it is otherwise a candidate.",
	.look_alikes = "Where there is also a sign of an overlay on an affected kernel, the cause "
		       "is filter-overlayfs.",
	.fix = "Build before you record, record in the mount namespace of the workload, or filter "
	       "by address.",
};

const struct rule_group filter_attachment_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_not_bound_rule),
};
