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

	if (unmarked && must_meet_each_mapping(filter) && !facts_blind_spot(facts, HIDES_RECORDS) &&
	    !facts_blind_spot(facts, HIDES_PERIODS | BIT(BLIND_LOST_TRACE) | BIT(BLIND_SOME_CPUS)))
		return failed("the kernel restarts the tracer for a mapping that a filter matches, "
			      "and did not for this file",
			      unmarked->offset);
	if (marked)
		return bound("the kernel restarted the tracer when the file was mapped, so the "
			     "filter bound",
			     marked->offset);
	if (filter_file_stopped_trace(facts, filter))
		return bound("a stop region in the same file took effect", NO_OFFSET);
	if (filter->suspect && filter_went_through_proc(filter))
		return failed("perf resolved the path through /proc/PID/root to the file of that "
			      "name in its own root",
			      filter->offset);
	if (filter->suspect && has_traced_everything && !filter->model.misplaced &&
	    filter_range_ran(facts, filter))
		return failed("the range holds code that must have run, and yet there is no branch",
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
	if (filter->state != FILTER_SOUND || !filter_selects(filter))
		return unknown("it names no code that was mapped");
	if (filter->path && !filter->in_kernel)
		return attachment_to_file(facts, filter);
	if (filter->met.count)
		return bound("it gives addresses, which need no file, and code was mapped there",
			     filter->met.items[0]->offset);
	return unknown("the file does not show which addresses it was given");
}

void filters_find_attachments(const struct facts *facts)
{
	vector_for_each(filter, &facts->filters->list)
		filter->attachment = find_attachment(facts, filter);
}
