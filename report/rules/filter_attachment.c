/*
 * Filters that look right and traced nothing: either they never attached, or the code never ran.
 */
#include "report/facts/filter_bugs.h"
#include "report/rules/filter_wording.h"

static bool has_backing_name(const struct filter *filter)
{
	return filter->match == MATCH_SHORTENED || filter->match == MATCH_NAMELESS;
}

static bool entry_ran(const struct filter_case *subject)
{
	uint64_t offset;

	return !filter_unseen_branches(subject->facts) &&
	       filter_program_run(subject->facts, subject->filter) &&
	       filter_covers_entry(subject->filter, &offset);
}

/* Whether it is hard to believe that no code in the range ran. */
static bool range_surely_ran(const struct filter_case *subject)
{
	return entry_ran(subject) || (filter_program_run(subject->facts, subject->filter) &&
				      filter_covers_nearly_all(subject->filter));
}

/*
 * Only a fixed kernel reports the overlay's own device, which has major 0 and no generation. perf
 * has no generation for a mapping that it read from /proc, so only a new program counts.
 */
static const struct mapping *sign_of_fix(const struct filter_case *subject)
{
	vector_for_each(each, &subject->filter->mapped) {
		const struct mapping *mapping = *each;
		const struct task *task = tasks_find(&subject->facts->tasks, mapping->pid);

		if (mapping->inode && !mapping->major && !mapping->generation && task &&
		    task->execs.count && task->execs.offset < mapping->offset)
			return mapping;
	}
	return NULL;
}

static bool overlayfs_fits(const struct filter_case *subject)
{
	struct kernel_version kernel = subject->facts->kernel;

	if (!subject->suspect || !subject->path || subject->filter->in_kernel ||
	    overlayfs_bug(kernel) == BUG_ABSENT)
		return false;
	if (filter_file_stopped_trace(subject->facts, subject->filter))
		return false;
	if (sign_of_fix(subject) && (kernel.hides_patch || !kernel.major))
		return false;
	return subject->state == FILTER_SOUND || subject->state == FILTER_UNCHECKED;
}

static enum certainty overlayfs_certainty(const struct filter_case *subject)
{
	const struct facts *facts = subject->facts;
	const struct filter *filter = subject->filter;

	if (has_backing_name(filter) && facts->kernel.major)
		return backing_path_bug(facts->kernel) == BUG_ABSENT ? POSSIBLE : LIKELY;
	if (subject->state == FILTER_UNCHECKED || overlayfs_bug(facts->kernel) != BUG_PRESENT ||
	    sign_of_fix(subject) || filter_unseen_branches(facts))
		return POSSIBLE;
	if (facts->container.belief >= CONTAINER_LIKELY)
		return LIKELY;
	return range_surely_ran(subject) && early_filter_bugs(facts->kernel) != BUG_PRESENT
		       ? LIKELY
		       : POSSIBLE;
}

static void judge_overlayfs(const struct filter_case *subject)
{
	if (!overlayfs_fits(subject))
		return;

	const struct container *container = &subject->facts->container;
	const struct mapping *fixed = sign_of_fix(subject);
	const char *unseen = filter_unseen_branches(subject->facts);
	enum certainty certainty = overlayfs_certainty(subject);
	struct finding *finding = finding_add(
		subject->findings, "filter-overlayfs", certainty,
		certainty == LIKELY
			? "the filter never attached to %s"
			: "the filter never attached to %s, if that file is on overlayfs",
		subject->path);

	tell_coverage(subject, finding);
	tell_overlayfs_bug(subject->findings, finding, subject->facts->kernel_release,
			   facts_feature_offset(subject->facts, FEATURE_OSRELEASE));
	if (has_backing_name(subject->filter))
		finding_evidence(finding, subject->filter->mapped.items[0]->offset,
				 "the mapping's name is cut short, as happens on overlayfs from "
				 "Linux 6.7 until that fix");
	if (container->signs.count)
		finding_evidence(finding, container->signs.items[0].offset, "%s",
				 container->signs.items[0].text);
	if (unseen)
		finding_evidence(finding, NO_OFFSET, "but %s, which may hide the branches", unseen);
	if (fixed)
		finding_evidence(
			finding, fixed->offset,
			"but the mapping's device looks as it does on a kernel with the fix");
	finding_advice(
		finding,
		"Run the binary from a volume, a bind mount or a tmpfs, or use a fixed kernel. "
		"The recording does not hold the filesystem's type. To see it, run %s:",
		container->belief >= CONTAINER_LIKELY ? "in the container"
						      : "where it was recorded");
	suggest_probe(subject, finding);
	finding_blame(finding);
}

static void check_overlayfs(const struct facts *facts, struct findings *findings)
{
	judge_each_filter(facts, findings, judge_overlayfs);
}

static struct finding *add_backing_name(const struct facts *facts, struct findings *findings,
					const char *path, const struct mapping *mapping)
{
	bool affected = facts->kernel.major && backing_path_bug(facts->kernel) != BUG_ABSENT;
	struct finding *finding =
		finding_add(findings, "mmap-path-backing-file", affected ? LIKELY : POSSIBLE,
			    "%s seems to have been recorded as %s", quote(findings, path),
			    quote(findings, mapping->path));

	finding_evidence(finding, mapping->offset, "no mapping is named %s, but one is named %s",
			 quote(findings, path), quote(findings, mapping->path));
	if (affected)
		finding_evidence(finding, facts_feature_offset(facts, FEATURE_OSRELEASE),
				 "Linux %s names a file on overlayfs by its path inside the layer",
				 release_words(findings, facts->kernel_release));
	else
		finding_evidence(finding, NO_OFFSET,
				 "a workload in a chroot leaves such names too");
	return finding;
}

static void judge_backing_name(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	if (!has_backing_name(filter))
		return;

	struct finding *finding = add_backing_name(subject->facts, subject->findings, filter->path,
						   filter->mapped.items[0]);

	if (overlayfs_fits(subject)) {
		finding->explained_by = "filter-overlayfs";
		finding_blame(finding);
	}
}

/* A typed path may be a link to a shorter one, so this is only said of kernels with the fault. */
static void check_workload_name(const struct facts *facts, struct findings *findings)
{
	const struct command_line *line = &facts->command_line;
	const struct mapping *best = NULL;
	enum path_match best_match = MATCH_NONE;

	if (!line->workload.count || line->workload.items[0][0] != '/' ||
	    backing_path_bug(facts->kernel) != BUG_PRESENT)
		return;
	vector_for_each(mapping, &facts->mappings.list) {
		enum path_match match =
			path_match(line->workload.items[0], PATH_TYPED, mapping->path);

		if (match > best_match) {
			best_match = match;
			best = mapping;
		}
	}
	if (best_match == MATCH_SHORTENED || best_match == MATCH_NAMELESS)
		add_backing_name(facts, findings, line->workload.items[0], best);
}

static void check_backing_names(const struct facts *facts, struct findings *findings)
{
	judge_each_filter(facts, findings, judge_backing_name);
	if (!findings_find(findings, "mmap-path-backing-file"))
		check_workload_name(facts, findings);
}

/* The code did run, so the path must have led the kernel to some other inode. */
static void report_namesake(const struct filter_case *subject)
{
	struct finding *finding =
		finding_add(subject->findings, "filter-file-not-mapped", POSSIBLE,
			    "the filter may name another file than the %s that ran", subject->path);

	tell_coverage(subject, finding);
	finding_advice(finding, "Record from inside the mount namespace of the workload, where the "
				"path leads to the file that runs.");
	finding_blame(finding);
}

static void tell_sound_kernel(const struct filter_case *subject, struct finding *finding)
{
	const struct facts *facts = subject->facts;
	const char *why = "has the fix";

	if (!kernel_at_least(facts->kernel, 4, 19, 0))
		why = facts->kernel.hides_patch
			      ? "predates the fault, unless its vendor took overlayfs from 4.19"
			      : "predates the fault";
	finding_evidence(finding, facts_feature_offset(facts, FEATURE_OSRELEASE),
			 "overlayfs should not be the cause: Linux %s %s",
			 release_words(subject->findings, facts->kernel_release), why);
}

static void report_not_run(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	struct finding *finding =
		finding_add(subject->findings, "filter-code-not-run", POSSIBLE,
			    "the code in the filter's range may not have run while it was traced");

	finding_evidence(finding, filter->offset, "the filter is %s", subject->text);
	tell_coverage(subject, finding);
	if (subject->path && !filter->in_kernel &&
	    overlayfs_bug(subject->facts->kernel) == BUG_ABSENT)
		tell_sound_kernel(subject, finding);
	if (range_surely_ran(subject)) {
		finding_advice(finding, "With so wide a range, first check that the path named the "
					"file that ran: a "
					"container or a chroot has its own file of that name. Then "
					"record once without the filter.");
	} else if (filter->mapped.count && !filter_covers_nearly_all(filter) &&
		   !subject->facts->filters->simpleperf) {
		finding_advice(finding,
			       "Record once without the filter, and see where the branches go with "
			       "ptinspect targets. Or widen it to all of the file's code:");
		suggest_filter(subject->findings, finding, ACTION_FILTER,
			       filter_largest_mapping(filter), filter->path);
	}
	finding_blame(finding);
}

static void judge_not_run(const struct filter_case *subject)
{
	/* A file that cannot be checked has a finding of its own. */
	bool open = subject->state == FILTER_SOUND ||
		    (subject->state == FILTER_UNCHECKED && !subject->path);

	if (!subject->suspect || !open ||
	    filter_file_stopped_trace(subject->facts, subject->filter))
		return;
	if (overlayfs_fits(subject) && overlayfs_certainty(subject) == LIKELY &&
	    (entry_ran(subject) || filter_covers_nearly_all(subject->filter)))
		return;
	if (!entry_ran(subject))
		report_not_run(subject);
	else if (!overlayfs_fits(subject) &&
		 early_filter_bugs(subject->facts->kernel) == BUG_ABSENT)
		report_namesake(subject);
}

static void check_not_run(const struct facts *facts, struct findings *findings)
{
	judge_each_filter(facts, findings, judge_not_run);
}

static const struct rule rules[] = {
	{
		.id = "filter-overlayfs",
		.check = check_overlayfs,
		.title = "the kernel cannot match a filter to a file on overlayfs",
		.cause = "The filter holds the overlay's inode, and the mapping holds that of the "
			 "file in the layer below. They never match, so the range stays empty and "
			 "no error is reported. The root of most containers is an overlay, but it "
			 "is the filesystem that matters, not the container. Linux has the fault "
			 "from 4.19 up to commit ebfc8542ad62, which is in " OVERLAYFS_FIXED_IN
			 ". It affects Intel PT and CoreSight alike.",
		.recognised = "The tracer ran with branches on, the file was mapped, the range "
			      "meets its code, the kernel is affected, and there is no branch. "
			      "That is possible by itself, and likely with signs of a container or "
			      "where the range covers nearly all of a program that ran. No "
			      "recording holds the filesystem's type, so a report never proves it; "
			      "ptinspect probe can see the type. The device in a mapping does not "
			      "tell: an affected kernel gives that of the layer.",
		.look_alikes = "filter-code-not-run and branch-disabled leave the same trace. A "
			       "vendor's kernel may have the fix under an older version.",
		.fix = "Run the binary from a volume, a bind mount or a tmpfs, or use a fixed "
		       "kernel. Copying it elsewhere in the overlay does not help.",
	},
	{
		.id = "mmap-path-backing-file",
		.check = check_backing_names,
		.title = "a mapping is named by its path inside an overlay's layer",
		.cause = "From Linux 6.7 until the fix for filter-overlayfs, a mapping of a file "
			 "on overlayfs is recorded without the overlay's mount point, or with no "
			 "name at all. perf then cannot find the binary, and no filter on that "
			 "file attaches.",
		.recognised = "No mapping has the path of the filter or of the workload, but one "
			      "has its tail, or is named / (deleted). Likely on those kernels, and "
			      "possible on others. It does not show where the overlay is the root.",
		.look_alikes = "A workload in a chroot that perf is outside of. Its filter works.",
		.fix = "Run the binary from a volume, a bind mount or a tmpfs, or use a kernel "
		       "with the fix: " OVERLAYFS_FIXED_IN " have it.",
	},
	{
		.id = "filter-code-not-run",
		.check = check_not_run,
		.title = "the code in the filter's range did not run",
		.cause = "The filter is right, and the workload never entered its range while it "
			 "was traced. The function may be inlined into its callers, be one of "
			 "several variants, or have run before tracing began.",
		.recognised = "The tracer ran, nothing is seen to be wrong with the filter, and "
			      "there is no branch. Only ever possible, since a filter that never "
			      "attached leaves the same trace. With --sysroot, an entry point "
			      "inside the range rules it out.",
		.look_alikes = "filter-overlayfs, and a path that names another file in the "
			       "workload's mount namespace than in perf's.",
		.fix = "Record once without the filter, or with a wider one, and see where the "
		       "branches go with ptinspect targets.",
	},
};

const struct rule_set filter_attachment_rules = RULE_SET("Address filters", rules);
