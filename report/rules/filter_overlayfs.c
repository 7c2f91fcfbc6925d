/*
 * Filters on files on overlayfs, which many kernels cannot match to their mappings.
 */
#include "report/facts/filter_bugs.h"
#include "report/facts/workload_fault.h"
#include "report/rules/filter_case.h"
#include "report/rules/run.h"

#define MOVE_OFF_THE_OVERLAY \
	"run the binary from a volume, a bind mount or a tmpfs, or use a fixed kernel."
#define RUN_OFF_THE_OVERLAY \
	"Run the binary from a volume, a bind mount or a tmpfs, or use a fixed kernel. Copying " \
	"it to another place in the overlay does not help."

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

/* Whether this filter would explain the empty trace, if its file were on overlayfs. */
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

/*
 * A kernel that has the fault is not evidence by itself. There must also be a sign of an overlay or
 * a container.
 */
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
	const char *kernel = "the kernel's version is unknown, and most kernels cannot";

	if (filters->kernel.is_rhel_8)
		finding_evidence(finding, filters->kernel_offset,
				 "RHEL 8 has the overlayfs of Linux 4.19, which has this fault");
	if (filters->kernel.major)
		kernel = arena_format(
			finding->arena, "Linux %s %s",
			quote_release(subject->findings, filters->kernel_release),
			overlayfs_bug(filters->kernel) == BUG_PRESENT
				? "cannot"
				: "does not show its patch level, and may be unable to");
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
				    : "where the recording was made";

	if (by_address && subject->findings->recorder.traits & BY_RAW)
		finding_advice(finding,
			       "Give PERF_EVENT_IOC_SET_FILTER the code's address and no file, so "
			       "that no inode has to match. Compute the address in each run; the "
			       "filter below has the address for this run. Or " MOVE_OFF_THE_OVERLAY
			       " To see the filesystem's type, run 'ptinspect probe' %s:",
			       place);
	else if (by_address)
		finding_advice(
			finding,
			"Filter by address, so that no inode has to match. Or " MOVE_OFF_THE_OVERLAY
			" To see the filesystem's type, run 'ptinspect probe' %s:",
			place);
	else if (record_can_use_addresses(subject))
		finding_advice(finding,
			       "To get the filter to bind, " MOVE_OFF_THE_OVERLAY
			       " Or run ptinspect %s. 'ptinspect record' can filter by address, "
			       "and 'ptinspect probe' only tests the filter:",
			       place);
	else
		finding_advice(finding,
			       "To get the filter to bind, " MOVE_OFF_THE_OVERLAY
			       " The recording does not hold the filesystem's type. To see it, run "
			       "'ptinspect probe' %s:",
			       place);
	if (by_address)
		finding_command(finding, "%s", by_address);
	else if (record_can_use_addresses(subject))
		suggest_record(subject, finding);
	suggest_probe(subject, finding);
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
	advise_moving_the_file(subject, finding, RUN_OFF_THE_OVERLAY);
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
				 "the start of the mapping's path is missing, as happens on "
				 "overlayfs from Linux 6.7 until that fix");
	if (container->signs.count)
		finding_evidence(finding, container->signs.items[0].offset, "%s",
				 container->signs.items[0].text);
	if (unseen)
		finding_evidence(finding, unseen->offset, "but %s, which may hide the branches",
				 unseen->clause);
	if (fixed)
		finding_evidence(
			finding, fixed->offset,
			"but the mapping's device number suggests that the kernel has the fix");
	advise_on_overlay(subject, finding);
	finding_blame(finding);
}

static void report_failed_trial(const struct filter_case *subject)
{
	struct finding *finding = add_failed_trial(subject, RUN_OFF_THE_OVERLAY);

	finding_evidence(finding, NO_OFFSET, "%s is on overlayfs", subject->path);
	if (overlayfs_bug(subject->filters->kernel) != BUG_ABSENT)
		cite_overlayfs_bug(subject, finding);
}

/* Whether something that ptinspect record saw or did rules out this fault. */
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
	if (filter_was_tried(subject)) {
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
				 "a workload in a chroot also gives such names");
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

static const struct rule filter_overlayfs_rule = {
	.id = "filter-overlayfs",
	.stage = STAGE_FILTER,
	.check_filter = check_overlayfs,
	.compare = compare_overlayfs,
	.title = "the kernel cannot match a filter to a file on overlayfs",
	.cause = "The filter refers to the overlay's inode, while the mapping refers to the inode "
		 "of the file in the layer below. They never match, so the range stays empty and "
		 "no error is reported. The root of most containers is an overlay, but it is the "
		 "filesystem that matters, not the container. Linux has the fault in RHEL 8, and "
		 "from 4.19 until it was fixed by commit ebfc8542ad62, which is "
		 "in " OVERLAYFS_FIXED_IN ". It affects Intel PT and CoreSight alike.",
	.recognised =
		"The tracer ran with branches on, the file was mapped, the range overlaps its "
		"code, the kernel is affected, and the trace has no branch. The finding is ruled "
		"out if the recording shows that the filter bound. Otherwise it is a candidate, "
		"and it becomes the likely cause only if there is a sign of a container or an "
		"overlay. perf does not save the filesystem's type, so its file alone never proves "
		"this. The device number of a mapping does not help, because an affected kernel "
		"gives the device of the layer. ptinspect probe and ptinspect record can prove it: "
		"they read the filesystem's type, and test whether a filter binds.",
	.look_alikes = "filter-code-not-run and branch-disabled leave the same trace. A vendor's "
		       "kernel may have the fix under an older version.",
	.fix = RUN_OFF_THE_OVERLAY,
};

static const struct rule mmap_path_backing_file_rule = {
	.id = "mmap-path-backing-file",
	.check = check_workload_name,
	.check_filter = check_backing_name,
	.title = "a mapping is named by its path inside an overlay's layer",
	.cause = "From Linux 6.7 until the fix for filter-overlayfs, a mapping of a file on "
		 "overlayfs is recorded without the overlay's mount point, or with no name at all. "
		 "perf then cannot find the binary, and no filter on that file attaches.",
	.recognised = "No mapping has the path of the filter or of the workload, but one has the "
		      "last part of that path, or is named \"/ (deleted)\". The finding is likely "
		      "on the affected kernels, and possible on others. If the overlay is mounted "
		      "at the root, the path does not change, and nothing is reported.",
	.look_alikes = "A workload in a chroot gives the same names if perf runs outside the "
		       "chroot. In that case the filter works.",
	.fix = "Run the binary from a volume, a bind mount or a tmpfs, or use a kernel with the "
	       "fix: " OVERLAYFS_FIXED_IN " have it.",
};

const struct rule_group filter_overlayfs_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_overlayfs_rule, &mmap_path_backing_file_rule),
};
