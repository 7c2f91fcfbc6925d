/*
 * Whether the kernel bound a recording's filter to the mapping of its file.
 */
#include <fnmatch.h>

#include "report/facts/facts.h"

#define PROC_ROOT_PATTERN "/proc/*/root/*"

static struct attachment bound(const char *evidence, uint64_t offset)
{
	return (struct attachment){ ATTACHMENT_BOUND, evidence, offset };
}

static struct attachment failed(const char *evidence, uint64_t offset)
{
	return (struct attachment){ ATTACHMENT_FAILED, evidence, offset };
}

static struct attachment unknown(const char *reason)
{
	return (struct attachment){ ATTACHMENT_UNKNOWN, reason, NO_OFFSET };
}

bool filter_went_through_proc(const struct filter *filter)
{
	const char *typed = filter->typed ? strchr(filter->typed, '@') : NULL;

	return typed && filter->form == PATH_CANONICAL &&
	       fnmatch(PROC_ROOT_PATTERN, typed + 1 + strspn(typed + 1, SPACES), 0) == 0 &&
	       fnmatch(PROC_ROOT_PATTERN, filter->path, 0) != 0;
}

/* Whether stat() gives the inode that the kernel compares. On overlayfs and FUSE it may not. */
static bool has_true_inodes(const struct filter *filter)
{
	static const char *const filesystems[] = { "ext2", "ext3", "ext4",  "xfs",
						   "f2fs", "zfs",  "btrfs", "tmpfs" };

	array_for_each(name, filesystems)
		if (filter->observed && string_equals(filter->filesystem, *name))
			return filter->observed->before.inode;
	return false;
}

bool filter_holds_inode_of(const struct filter *filter, const struct mapping *mapping)
{
	const struct segment *segment = mapping->segment;

	return has_true_inodes(filter) &&
	       file_identity_equals(
		       filter->observed->before,
		       (struct file_identity){ segment->major, segment->minor, segment->inode });
}

bool filter_file_was_replaced(const struct filter *filter)
{
	return filter->observed && filter->observed->before.inode &&
	       filter->observed->before.inode != filter->observed->after.inode;
}

/* Devices are not compared, since on btrfs stat() and a mapping give different devices. */
static bool meets_only_other_inodes(const struct filter *filter)
{
	if (!filter->observed || !has_true_inodes(filter))
		return false;
	vector_for_each(mapping, &filter->met)
		if (!(*mapping)->segment->inode ||
		    (*mapping)->segment->inode == filter->observed->before.inode)
			return false;
	return filter->met.count;
}

static bool meets_only_its_inode(const struct filter *filter)
{
	vector_for_each(mapping, &filter->met)
		if (!filter_holds_inode_of(filter, *mapping))
			return false;
	return filter->met.count;
}

/* A clause, if what ptinspect record saw proves that the filter did not bind. Otherwise NULL. */
static const char *proof_of_failure(const struct filter *filter)
{
	if (filter->observed && filter->observed->trial == OBSERVED_CANNOT_BIND)
		return "in a trial just before the recording, a filter on this file did not bind";
	if (!meets_only_other_inodes(filter))
		return NULL;
	return filter_file_was_replaced(filter)
		       ? "the file was replaced during the recording, and the filter kept the "
			 "inode of the old one"
		       : "the file that was mapped has a different inode from the file that perf "
			 "found at that path";
}

/* The first of the mappings that the filter meets, for which the event was or was not restarted. */
static const struct mapping *find_restart(const struct facts *facts, const struct filter *filter,
					  enum restart restart, const struct segment *other_than)
{
	vector_for_each(each, &filter->mapped) {
		const struct mapping *mapping = *each;

		if ((!filter_has_range(filter) ||
		     range_overlap(filter_extent(filter), mapping_offsets(mapping))) &&
		    restart_for(&facts->sideband, mapping) == restart &&
		    !(other_than && mapping->segment->inode == other_than->inode &&
		      build_id_equals(&mapping->segment->build_id, &other_than->build_id)))
			return mapping;
	}
	return NULL;
}

/* With no range known, any one of a file's code mappings may be the only one that it meets. */
static bool must_meet_each_mapping(const struct filter *filter)
{
	return filter->match != MATCH_NAMELESS && filter->match != MATCH_GUESSED &&
	       (filter_has_range(filter) || filter->code.count == 1);
}

static struct attachment attachment_to_file(const struct facts *facts, const struct filter *filter)
{
	const struct mapping *marked = find_restart(facts, filter, RESTART_SEEN, NULL);
	/* A file that was replaced during the run has one path, and two inodes. */
	const struct mapping *unmarked =
		find_restart(facts, filter, RESTART_MISSING, marked ? marked->segment : NULL);
	/* With no sync packet, the tracer itself may be at fault. */
	bool has_traced_everything =
		facts->classes[CLASS_SYNC] && !facts_blind_spot(facts, HIDES_CODE);

	if (!marked && proof_of_failure(filter))
		return failed(proof_of_failure(filter), filter->observed->offset);
	if (unmarked && must_meet_each_mapping(filter) && !facts_blind_spot(facts, HIDES_RECORDS) &&
	    !facts_blind_spot(facts, HIDES_PERIODS | BIT(BLIND_LOST_TRACE) | BIT(BLIND_SOME_CPUS)))
		return failed("the kernel restarts the tracer when a mapping matches a filter, but "
			      "it did not do so for this file",
			      unmarked->offset);
	if (marked)
		return bound("the kernel restarted the tracer when the file was mapped, so the "
			     "filter bound",
			     marked->offset);
	if (meets_only_its_inode(filter))
		return bound("the mapped file has the same inode as the filter's file",
			     filter->observed->offset);
	if (filter_file_stopped_trace(facts, filter))
		return bound("a stop region in the same file took effect", NO_OFFSET);
	if (filter->may_be_cause && filter_went_through_proc(filter))
		return failed("perf resolved the path through /proc/PID/root to the file of that "
			      "name in its own root",
			      filter->offset);
	if (filter->may_be_cause && has_traced_everything && !filter->model.misplaced &&
	    filter_range_ran(facts, filter))
		return failed(
			"the range holds code that must have run, but the trace has no branch",
			filter->offset);
	if (facts_are_attached(facts))
		return unknown("the task was already running, so no record shows "
			       "whether the filter bound");
	return unknown("no record shows whether it bound to the file's mapping");
}

static struct attachment find_attachment(const struct facts *facts, const struct filter *filter)
{
	if (filter->must_have_matched)
		return bound("the trace has branches, and only this filter lets any through",
			     NO_OFFSET);
	if (filter->state != FILTER_CORRECT || !filter_selects(filter))
		return unknown("it names no code that was mapped");
	if (filter->by_address)
		return bound("ptinspect record gave the kernel the code's addresses, so no inode "
			     "had to match",
			     filter->observed->offset);
	if (filter->path && !filter->in_kernel)
		return attachment_to_file(facts, filter);
	if (filter->met.count)
		return bound(
			"it gives addresses and no file, and code was mapped at those addresses",
			filter->met.items[0]->offset);
	return unknown("the file does not show which addresses it was given");
}

void filters_find_attachments(const struct facts *facts)
{
	vector_for_each(filter, &facts->filters->list) {
		filter->attachment = find_attachment(facts, filter);
		filter->attachment_is_proven =
			filter->attachment.state == ATTACHMENT_FAILED && proof_of_failure(filter);
	}
}
