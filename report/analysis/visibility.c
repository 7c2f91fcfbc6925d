#include "report/analysis/visibility.h"

#include "report/analysis/profile.h"
#include "report/facts/filters.h"
#include "report/facts/shrunk.h"

#define HIDES_BY_LOSS (HIDES_TRACE | BIT(BLIND_LOST_RECORDS) | BIT(BLIND_UNREAD_RECORDS))

/* ---- The whole run */

static bool has_selecting_filter(const struct filters *filters)
{
	vector_for_each(filter, &filters->list)
		if (filter_selects(filter))
			return true;
	return false;
}

/* Where the filters leave out more than the code outside their ranges. */
static const char *why_filters_hide_more(const struct facts *facts)
{
	const struct filters *filters = facts->filters;

	if (facts->anomalies[ANOMALY_TRACE_STOP].count)
		return "a stop region ended the trace";
	if (filters->unknown && facts->recording->layout != LAYOUT_RAW)
		return "the file does not say whether it had address filters (give --filter)";
	if (has_selecting_filter(filters) && !filters_confine_trace(filters))
		return "it is not known what the address filters let through";
	vector_for_each(filter, &filters->list)
		if (filter_selects(filter) &&
		    (filter->model.lost.count || filter->model.task_without_range ||
		     filter->model.misplaced))
			return "some threads may have run without the range of a filter";
	return NULL;
}

static const char *why_following_missed(struct profile *profile)
{
	vector_for_each(stop, &profile->stops) {
		const struct dso *dso = (*stop)->first.location.dso;

		if (dso && (*stop)->all.reason != STOP_LOST)
			return arena_format(&profile->arena, "following stopped in %s",
					    private_mark(&profile->arena, PRIVATE_PATH,
							 QUOTE_IF_NEEDED, dso->name));
	}
	return profile->stops.count ? "following stopped" : NULL;
}

/* A snapshot at the exit holds the whole run if no buffer wrapped over trace that was not saved. */
static bool snapshots_are_whole(const struct facts *facts)
{
	vector_for_each(stream, &facts->trace->streams)
		if ((*stream)->snapshots.has_gap || !(*stream)->snapshots.count)
			return false;
	return facts_snapshot_at_exit(facts) && facts->trace->tracer->driver.always_syncs &&
	       !facts->undecoded[UNDECODED_BEFORE_SYNC];
}

struct lower_bound find_lower_bound(struct profile *profile)
{
	const struct facts *facts = profile->breakdown->facts;
	uint64_t harmless = snapshots_are_whole(facts) ? BIT(BLIND_SNAPSHOT) : 0;
	const struct blind_spot *setup =
		facts_blind_spot(facts, HIDES_CODE & ~HIDES_BY_LOSS & ~harmless);
	const struct blind_spot *loss = facts_blind_spot(facts, HIDES_BY_LOSS);
	const char *why = setup ? setup->clause : why_filters_hide_more(facts);

	if (facts->verdict == VERDICT_EMPTY)
		return (struct lower_bound){ .why = "the trace is empty" };
	if (is_shrunk(facts->recording))
		return (struct lower_bound){ .why = "the file was shrunk" };
	if (!profile_branches(profile) && !profile->flow.total)
		return (struct lower_bound){ .why = "the trace has no branches" };
	if (why)
		return (struct lower_bound){ .why = why };
	why = loss ? loss->clause : why_following_missed(profile);
	if (!why && facts->verdict == VERDICT_LOSSY)
		why = "the trace has holes";
	return (struct lower_bound){ why, true };
}

/* ---- One piece of code */

static bool range_contains(struct range outer, struct range inner)
{
	return range_overlap(outer, inner) == inner.size;
}

/* A filter of user addresses must hold the code wherever it meets its file. */
static bool holds_by_address(const struct filter *filter, const struct dso *dso,
			     struct range offsets)
{
	bool is_mapped = false;

	if (!dso_has_offsets(dso))
		return range_contains(filter_extent(filter), offsets);
	vector_for_each(each, &filter->met) {
		const struct mapping *mapping = *each;
		uint64_t address = mapping->start + offsets.start - mapping->segment->file_offset;

		if (mapping->segment->dso != dso ||
		    !range_holds(mapping_offsets(mapping), offsets.start))
			continue;
		if (!range_contains(filter_extent(filter), (struct range){ address, offsets.size }))
			return false;
		is_mapped = true;
	}
	return is_mapped;
}

static bool holds(const struct filter *filter, const struct dso *dso, struct range offsets)
{
	if (!filter_selects(filter) || !filter_has_range(filter))
		return false;
	if (!filter->path)
		return holds_by_address(filter, dso, offsets);
	return filter_names_code(filter, (struct dso_offset){ dso, offsets.start }, 0) &&
	       range_contains(filter_extent(filter), offsets);
}

/*
 * The kernel matches all filters on a file in the same way, so any trace in the file shows that
 * they matched.
 */
static bool has_bound(const struct profile *profile, const struct filter *filter,
		      const struct dso *dso)
{
	if (!filter->path || filter->attachment.state == ATTACHMENT_BOUND)
		return true;
	vector_for_each(use, &profile->breakdown->uses.list)
		if (use->dso == dso)
			return use->count && filter->attachment.state != ATTACHMENT_FAILED;
	return false;
}

const char *why_untraced(const struct profile *profile, const struct dso *dso, struct range offsets)
{
	const struct filters *filters = profile->breakdown->facts->filters;
	const char *why = NULL;

	if (dso_in_kernel(dso) ? filters->excludes_kernel : filters->excludes_user)
		return dso_in_kernel(dso) ? "the kernel was not traced"
					  : "user code was not traced";
	vector_for_each(filter, &filters->list) {
		if (!holds(filter, dso, offsets))
			continue;
		if (has_bound(profile, filter, dso))
			return NULL;
		why = "nothing shows that the kernel applied its filter";
	}
	return why
		       ?: has_selecting_filter(filters) ? "it has code outside the address filters"
							: NULL;
}

bool code_may_have_run(const struct profile *profile, const struct dso *dso, struct range offsets)
{
	return why_untraced(profile, dso, offsets) ||
	       groups_peak(&profile->flow.groups, (struct dso_offset){ dso, offsets.start },
			   offsets.size);
}
