/*
 * Filters that name the right code, and that the kernel did not bind to its mapping.
 */
#include <inttypes.h>

#include "report/facts/filter_bugs.h"
#include "report/facts/workload_fault.h"
#include "report/rules/filter_case.h"
#include "report/rules/run.h"

#define MOVE_OFF_THE_OVERLAY \
	"run the binary from a volume, a bind mount or a tmpfs, or use a fixed kernel."

static bool has_backing_name(const struct filter *filter)
{
	return filter->match == MATCH_SHORTENED || filter->match == MATCH_NAMELESS;
}

/*
 * Only a fixed kernel reports the overlay's own device, which has major 0 and no generation. perf
 * has no generation for a mapping that it read from /proc, so only a new program counts.
 */
static const struct mapping *sign_of_fix(const struct filter_case *subject)
{
	vector_for_each(each, &subject->filter->mapped) {
		const struct mapping *mapping = *each;

		if (mapping->segment->inode && !mapping->segment->major &&
		    !mapping->segment->generation &&
		    sideband_follows_exec(&subject->facts->sideband, mapping))
			return mapping;
	}
	return NULL;
}

/* Whether a recording's empty trace is what this filter would leave, were its file on overlayfs. */
static bool overlayfs_fits(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	struct kernel_version kernel = subject->filters->kernel;

	if (!subject->facts->recording || !filter->may_be_cause || !subject->path ||
	    filter->in_kernel || overlayfs_bug(kernel) == BUG_ABSENT ||
	    filter->attachment.state == ATTACHMENT_BOUND)
		return false;
	if (sign_of_fix(subject) && (kernel.hides_patch || !kernel.major))
		return false;
	/* In a container, it may be the next fault that the user meets. */
	if (filter->state == FILTER_MISPLACED)
		return subject->facts->container.likelihood >= CONTAINER_LIKELY;
	return filter->state == FILTER_CORRECT || filter->state == FILTER_UNCHECKED;
}

/* Whether all of the range's code would be in the trace, had the filter bound. */
static bool range_would_show(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	return filter->state == FILTER_CORRECT && !filter->model.misplaced &&
	       !facts_blind_spot(subject->facts, HIDES_CODE) && !workload_fault(subject->facts);
}

/* Where Docker and Podman mount a container's root on the host. */
static bool is_in_merged_folder(const char *path)
{
	return strstr(path, "/overlay") && strstr(path, "/merged/");
}

/* The task is known to be in a container, and nothing says that the recorder was. */
static bool may_attach_from_outside(const struct facts *facts)
{
	return facts_are_attached(facts) && facts->container.likelihood == CONTAINER_PROVEN &&
	       facts->container.signs.count == 1 && !facts->stats.foreign_tasks.count;
}

/* That the kernel has the fault is no evidence. It takes a sign of an overlay or a container. */
static enum certainty overlayfs_certainty(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	struct kernel_version kernel = subject->filters->kernel;
	bool fits = overlayfs_bug(kernel) == BUG_PRESENT && range_would_show(subject) &&
		    !sign_of_fix(subject) && !filter_went_through_proc(filter);

	if (fits && is_in_merged_folder(filter->path))
		return LIKELY;
	if (filter->state != FILTER_MISPLACED && has_backing_name(filter) && kernel.major)
		return backing_path_bug(kernel) == BUG_ABSENT ? POSSIBLE : LIKELY;
	return fits && subject->facts->container.likelihood >= CONTAINER_LIKELY &&
			       !may_attach_from_outside(subject->facts)
		       ? LIKELY
		       : POSSIBLE;
}

static void cite_overlayfs_bug(const struct filter_case *subject, struct finding *finding)
{
	const struct filters *filters = subject->filters;
	/* The fix was not taken to any kernel below 6.8. */
	bool may_be_backported =
		filters->kernel.hides_patch && kernel_at_least(filters->kernel, 6, 8, 0);
	const char *kernel = "the kernel's version is unknown, and most cannot";

	if (filters->kernel.is_rhel_8)
		finding_evidence(
			finding, filters->kernel_offset,
			"RHEL 8 took its overlayfs from Linux 4.19, and this fault with it");
	if (filters->kernel.major)
		kernel = arena_format(finding->arena, "Linux %s %s",
				      quote_release(subject->findings, filters->kernel_release),
				      overlayfs_bug(filters->kernel) == BUG_PRESENT
					      ? "cannot"
					      : "hides its patch level, and may be unable to");
	finding_evidence(finding, filters->kernel_offset,
			 "%s match a filter to a file on overlayfs (fixed in " OVERLAYFS_FIXED_IN
			 "%s)",
			 kernel, may_be_backported ? "; a vendor may have backported that" : "");
}

static void advise_on_overlay(const struct filter_case *subject, struct finding *finding)
{
	const char *by_address = filter_by_address(subject);
	const char *place = subject->facts->container.likelihood >= CONTAINER_LIKELY
				    ? "in the container"
				    : "where it was recorded";

	if (by_address && subject->findings->recorder.traits & BY_RAW)
		finding_advice(
			finding,
			"Give PERF_EVENT_IOC_SET_FILTER the code's address and no file, which "
			"needs no inode. Work the address out in each run; the first line "
			"has it for this one. Or " MOVE_OFF_THE_OVERLAY
			" The second line shows the filesystem's type; run it %s:",
			place);
	else if (by_address)
		finding_advice(finding,
			       "Filter by address, as in the first line, which needs no inode. "
			       "Or " MOVE_OFF_THE_OVERLAY
			       " The second line shows the filesystem's type; run it %s:",
			       place);
	else if (record_can_use_addresses(subject))
		finding_advice(finding,
			       "To get the filter to bind, " MOVE_OFF_THE_OVERLAY
			       " Or, %s, let record filter by address. probe only tests it:",
			       place);
	else
		finding_advice(finding,
			       "To get the filter to bind, " MOVE_OFF_THE_OVERLAY
			       " The recording does not hold the filesystem's type. To see it, run "
			       "%s:",
			       place);
	if (by_address)
		finding_command(finding, "%s", by_address);
	else if (record_can_use_addresses(subject))
		suggest_record(subject, finding);
	suggest_probe(subject, finding);
}

/* Where it is known that the filter cannot bind, and the advice says how to move the file. */
static void offer_record(const struct filter_case *subject, struct finding *finding)
{
	if (!record_can_use_addresses(subject))
		return;
	finding_advice(finding, "%s Or let ptinspect filter by address, which needs no inode:",
		       finding->advice);
	suggest_record(subject, finding);
}

static void report_known_overlay(const struct filter_case *subject)
{
	struct kernel_version kernel = subject->filters->kernel;
	bool was_seen = subject->filter->attachment_is_proven;
	bool present = was_seen || overlayfs_bug(kernel) == BUG_PRESENT;
	struct finding *finding = finding_add(subject->findings,
					      !present				? POSSIBLE
					      : kernel.hides_patch && !was_seen ? LIKELY
										: PROVEN,
					      "the filter %s attach to %s",
					      !present			  ? "may not"
					      : subject->facts->recording ? "did not"
									  : "will not",
					      subject->path);

	finding_evidence(finding, NO_OFFSET, "%s is on overlayfs", subject->path);
	if (was_seen)
		finding_evidence(finding, subject->filter->attachment.offset, "%s",
				 subject->filter->attachment.evidence);
	cite_overlayfs_bug(subject, finding);
	offer_record(subject, finding);
	blame_filter(subject, finding);
}

static void report_suspected_overlay(const struct filter_case *subject)
{
	const struct container *container = &subject->facts->container;
	const struct mapping *fixed = sign_of_fix(subject);
	const struct blind_spot *unseen = facts_blind_spot(subject->facts, HIDES_CODE);
	enum certainty certainty = overlayfs_certainty(subject);
	struct finding *finding = finding_add(
		subject->findings, certainty,
		certainty == LIKELY
			? "the filter never attached to %s"
			: "the filter never attached to %s, if that file is on overlayfs",
		subject->path);

	cite_coverage(subject, finding);
	if (subject->filter->attachment.state == ATTACHMENT_FAILED)
		finding_evidence(finding, subject->filter->attachment.offset, "%s",
				 subject->filter->attachment.evidence);
	cite_overlayfs_bug(subject, finding);
	if (is_in_merged_folder(subject->filter->path))
		finding_evidence(finding, subject->filter->offset,
				 "the path leads into a container's root, which is an overlay");
	else if (has_backing_name(subject->filter))
		finding_evidence(finding, subject->filter->mapped.items[0]->offset,
				 "the mapping's name is cut short, as happens on overlayfs from "
				 "Linux 6.7 until that fix");
	if (container->signs.count)
		finding_evidence(finding, container->signs.items[0].offset, "%s",
				 container->signs.items[0].text);
	if (unseen)
		finding_evidence(finding, unseen->offset, "but %s, which may hide the branches",
				 unseen->clause);
	if (fixed)
		finding_evidence(
			finding, fixed->offset,
			"but the mapping's device looks as it does on a kernel with the fix");
	advise_on_overlay(subject, finding);
	finding_blame(finding);
}

static void report_failed_trial(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	struct kernel_version kernel = subject->filters->kernel;
	bool is_proven = filter->attachment_is_proven ||
			 (overlayfs_bug(kernel) == BUG_PRESENT && !kernel.hides_patch);
	struct finding *finding = finding_add(subject->findings, is_proven ? PROVEN : LIKELY,
					      "the filter will not attach to %s", subject->path);

	finding_evidence(finding, NO_OFFSET, "%s", filter->attachment.evidence);
	if (filter_is_on_overlayfs(filter)) {
		finding_evidence(finding, NO_OFFSET, "%s is on overlayfs", subject->path);
		if (overlayfs_bug(kernel) != BUG_ABSENT)
			cite_overlayfs_bug(subject, finding);
	} else {
		finding_advice(finding, "Run the binary from another filesystem, such as a tmpfs.");
	}
	offer_record(subject, finding);
	blame_filter(subject, finding);
}

static bool was_tried(const struct filter_case *subject)
{
	return !subject->facts->recording &&
	       subject->filter->attachment.state != ATTACHMENT_UNKNOWN;
}

/* Whether what ptinspect record saw, or did, leaves no room for this fault. */
static bool record_rules_out_overlay(const struct filter *filter)
{
	return filter->observed &&
	       (filter->by_address || filter->attachment.state == ATTACHMENT_BOUND ||
		filter->observed->trial == OBSERVED_BINDS ||
		(filter->filesystem && !filter_is_on_overlayfs(filter)));
}

static void check_overlayfs(const struct filter_case *subject)
{
	if (record_rules_out_overlay(subject->filter))
		return;
	if (was_tried(subject)) {
		if (subject->filter->attachment.state == ATTACHMENT_FAILED &&
		    filter_is_on_overlayfs(subject->filter))
			report_failed_trial(subject);
	} else if (filter_is_on_overlayfs(subject->filter) &&
		   overlayfs_bug(subject->filters->kernel) != BUG_ABSENT)
		report_known_overlay(subject);
	else if (overlayfs_fits(subject))
		report_suspected_overlay(subject);
}

static bool same_filter_worked(const struct run *run, const struct run *other)
{
	return !run->flow && other->flow && runs_share_filters(run, other);
}

static bool same_kernel(const struct run *run, const struct run *other)
{
	return run->kernel && string_equals(run->kernel, other->kernel);
}

static void compare_overlayfs(const struct run *run, const struct run *other,
			      struct findings *findings, struct finding *finding)
{
	const char *setup = "the same filter, but its kernel may differ";

	if (!same_filter_worked(run, other))
		return;
	if (same_kernel(run, other))
		setup = "the same kernel and the same filter";
	else if (overlayfs_bug(kernel_version_parse(other->kernel)) == BUG_ABSENT)
		setup = "the same filter, on a kernel without that fault";
	else if (run->kernel && other->kernel)
		setup = "the same filter, but on another kernel";
	finding_evidence(finding, NO_OFFSET, "%s has %s with %s", other->name,
			 counted(findings, other->flow, "flow packet"), setup);
}

static struct finding *add_backing_name(const struct facts *facts, struct findings *findings,
					const char *path, const struct mapping *mapping)
{
	bool affected = facts->kernel.major && backing_path_bug(facts->kernel) != BUG_ABSENT;
	struct finding *finding = finding_add(
		findings, affected ? LIKELY : POSSIBLE, "%s seems to have been recorded as %s",
		quote_path(findings, path), quote_path(findings, mapping->segment->path));

	finding_evidence(finding, mapping->offset, "no mapping is named %s, but one is named %s",
			 quote_path(findings, path), quote_path(findings, mapping->segment->path));
	if (affected)
		finding_evidence(finding, facts_feature_offset(facts, FEATURE_OSRELEASE),
				 "Linux %s names a file on overlayfs by its path inside the layer",
				 quote_release(findings, facts->kernel_release));
	else
		finding_evidence(finding, NO_OFFSET,
				 "a workload in a chroot leaves such names too");
	return finding;
}

static void check_backing_name(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	if (has_backing_name(filter))
		add_backing_name(subject->facts, subject->findings, filter->path,
				 filter->mapped.items[0]);
}

/* A typed path may be a link to a shorter one, so this is only said of kernels with the fault. */
static void check_workload_name(const struct facts *facts, struct findings *findings)
{
	const struct command_line *line = &facts->command_line;
	const struct mapping *best = NULL;
	enum path_match best_match = MATCH_NONE;

	vector_for_each(filter, &facts->filters->list)
		if (has_backing_name(filter))
			return;

	if (!line->workload.count || line->workload.items[0][0] != '/' ||
	    backing_path_bug(facts->kernel) != BUG_PRESENT)
		return;
	code_mappings_for_each(mapping, &facts->sideband) {
		enum path_match match =
			path_match(line->workload.items[0], PATH_TYPED, mapping->segment->path);

		if (match > best_match) {
			best_match = match;
			best = mapping;
		}
	}
	if (best_match == MATCH_SHORTENED || best_match == MATCH_NAMELESS)
		add_backing_name(facts, findings, line->workload.items[0], best);
}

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
					 "file, which needs no inode. Work the address out in each "
					 "run. In this one it was:"
				       : "Filter by address, which needs no inode:");
		finding_command(finding, "%s", by_address);
		return;
	}
	finding_advice(
		finding,
		"The path must lead the recorder to the very file that runs. If the workload "
		"builds or replaces that file, build first and record afterwards. If it runs "
		"in a chroot or a container, record from inside. %s",
		record_would_help(subject)
			? "The first line saves the file's inode and filesystem, which tell these "
			  "apart. The second only checks the file:"
			: "To check the file and its filesystem, run:");
	if (record_would_help(subject))
		suggest_record(subject, finding);
	suggest_probe(subject, finding);
}

/* Where no record shows whether the filter bound, these are the reasons to ask. */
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

	if (was_tried(subject) && failed && !filter_is_on_overlayfs(filter))
		report_failed_trial(subject);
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
	.title = "the filter holds another file than the one that ran",
	.cause = "The kernel matches a filter to a mapping by inode, not by name. The path named "
		 "one inode for the recorder and another for the workload: the workload rebuilt or "
		 "replaced the file, it ran in a chroot or another mount namespace, or the file is "
		 "on overlayfs. No error is reported.",
	.recognised = "The kernel restarts the tracer for a mapping that matches, which leaves an "
		      "AUX record just before the MMAP record. That mark is missing, though the "
		      "tracer marks its other stops. Or the range holds code that must have run. "
		      "Or perf turned a path through /proc/PID/root into one in its own root. It "
		      "is proven where ptinspect record saved the filter's inode, and the mapping "
		      "has another.",
	.look_alikes = "Where there is also a sign of an overlay on an affected kernel, the cause "
		       "is filter-overlayfs.",
	.fix = "Build before you record, record in the mount namespace of the workload, or filter "
	       "by address.",
};

static const struct rule filter_overlayfs_rule = {
	.id = "filter-overlayfs",
	.stage = STAGE_FILTER,
	.check_filter = check_overlayfs,
	.compare = compare_overlayfs,
	.title = "the kernel cannot match a filter to a file on overlayfs",
	.cause = "The filter holds the overlay's inode, and the mapping holds that of the file in "
		 "the layer below. They never match, so the range stays empty and no error is "
		 "reported. The root of most containers is an overlay, but it is the filesystem "
		 "that matters, not the container. Linux has the fault in RHEL 8, and from 4.19 up "
		 "to commit "
		 "ebfc8542ad62, which is in " OVERLAYFS_FIXED_IN
		 ". It affects Intel PT and CoreSight alike.",
	.recognised = "The tracer ran with branches on, the file was mapped, the range meets its "
		      "code, the kernel is affected, and there is no branch. It is ruled out where "
		      "the file shows that the filter bound. Otherwise it is a candidate, and the "
		      "likely cause only with a sign of a container or an overlay. perf's file "
		      "does not hold the filesystem's type, so it never proves this; ptinspect "
		      "probe sees the type, and tries whether a filter binds. The device in a "
		      "mapping does not tell: an affected "
		      "kernel gives that of the layer.",
	.look_alikes = "filter-code-not-run and branch-disabled leave the same trace. A vendor's "
		       "kernel may have the fix under an older version.",
	.fix = "Run the binary from a volume, a bind mount or a tmpfs, or use a fixed kernel. "
	       "Copying it elsewhere in the overlay does not help.",
};

static const struct rule mmap_path_backing_file_rule = {
	.id = "mmap-path-backing-file",
	.check = check_workload_name,
	.check_filter = check_backing_name,
	.title = "a mapping is named by its path inside an overlay's layer",
	.cause = "From Linux 6.7 until the fix for filter-overlayfs, a mapping of a file on "
		 "overlayfs is recorded without the overlay's mount point, or with no name at all. "
		 "perf then cannot find the binary, and no filter on that file attaches.",
	.recognised = "No mapping has the path of the filter or of the workload, but one has its "
		      "tail, or is named / (deleted). Likely on those kernels, and possible on "
		      "others. It does not show where the overlay is the root.",
	.look_alikes = "A workload in a chroot that perf is outside of. Its filter works.",
	.fix = "Run the binary from a volume, a bind mount or a tmpfs, or use a kernel with the "
	       "fix: " OVERLAYFS_FIXED_IN " have it.",
};

const struct rule_group filter_attachment_rules = {
	.title = "Address filters",
	.rules =
		RULES(&filter_not_bound_rule, &filter_overlayfs_rule, &mmap_path_backing_file_rule),
};
