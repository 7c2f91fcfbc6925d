#include "report/analysis/profile.h"

#include "decoder/bpf/programs.h"
#include "report/facts/filters.h"

void profile_deinit(struct profile *profile)
{
	struct code_store *code = profile->flow.code;

	flow_deinit(&profile->flow);
	code_store_destroy(code);
	vector_deinit(&profile->stops);
	vector_deinit(&profile->idle_filters);
	map_deinit(&profile->stops_by_dso);
	arena_deinit(&profile->arena);
}

uint64_t profile_entries(const struct profile *profile, struct dso_offset start)
{
	return entries_of_symbol(&profile->breakdown->jumps, &profile->breakdown->resolver,
				 &profile->flow.groups, start);
}

/* ---- Stops */

static uint64_t stop_key(enum stop_reason reason, const struct dso *dso)
{
	return (uintptr_t)dso * STOP_REASON_COUNT + reason;
}

const struct profile_stop *profile_find_stop(const struct profile *profile, enum stop_reason reason,
					     const struct dso *dso)
{
	return map_get(&profile->stops_by_dso, stop_key(reason, dso));
}

/* Stops that differ only in their doubt are merged, and keep the doubt of the costliest. */
static void add_stop(struct profile *profile, const struct flow_stop *all)
{
	uint64_t key = stop_key(all->reason, all->location.dso);
	struct profile_stop *stop = map_get(&profile->stops_by_dso, key);
	uint8_t byte;

	if (stop) {
		stop->all.count += all->count;
		stop->all.skipped += all->skipped;
		return;
	}
	stop = arena_one(&profile->arena, struct profile_stop);
	*stop = (struct profile_stop){ *all, .first = { all->location, .address = all->address } };
	if (all->reason == STOP_NO_CODE && all->location.dso)
		stop->absence =
			code_store_read(profile->flow.code, all->location, 0, &byte, 1).absence;
	map_set(&profile->stops_by_dso, key, stop);
	*vector_push(&profile->stops) = stop;
}

static int by_cost(const void *left, const void *right)
{
	const struct profile_stop *a = *(struct profile_stop *const *)left;
	const struct profile_stop *b = *(struct profile_stop *const *)right;

	return compare_u64(b->all.skipped + b->lost_branches, a->all.skipped + a->lost_branches)
		?: compare_u64(a->all.offset, b->all.offset) ?: compare_u64(a->all.reason, b->all.reason)
		?: compare_u64(a->all.address, b->all.address);
}

/*
 * The branches in lost trace cannot be counted. So bytes that could not be decoded are assumed to
 * hold as many branches as other bytes do, and each hole in a buffer at least one. What an overflow
 * dropped was never in the trace, so its cost stays unknown.
 */
static void estimate_lost_branches(struct profile *profile)
{
	const struct facts *facts = profile->breakdown->facts;
	uint64_t undecoded =
		facts->undecoded[UNDECODED_BEFORE_SYNC] + facts->undecoded[UNDECODED_SKIPPED];
	bool has_holes = facts_blind_spot(facts, BIT(BLIND_LOST_TRACE));
	uint64_t decoded = 0;

	vector_for_each(stream, &facts->trace->streams)
		decoded += (*stream)->tally.decoded;
	/* A loss at the end of a stream causes no decode error, but it is still a hole. */
	if (has_holes && profile_branches(profile) && !profile_find_stop(profile, STOP_LOST, NULL))
		add_stop(profile, &(struct flow_stop){ .reason = STOP_LOST,
						       .count = 1,
						       .pid = UNKNOWN_ID,
						       .offset = NO_OFFSET });
	vector_for_each(each, &profile->stops) {
		struct profile_stop *stop = *each;

		if (stop->all.reason != STOP_LOST)
			continue;
		stop->lost_branches = has_holes && stop->all.skipped < stop->all.count
					      ? stop->all.count - stop->all.skipped
					      : 0;
		if (!stop->first.location.dso)
			stop->lost_branches =
				max_u64(stop->lost_branches,
					(uint64_t)((double)undecoded / (double)(decoded ?: 1) *
						   (double)profile_branches(profile)));
		profile->lost_branches += stop->lost_branches;
	}
	vector_sort(&profile->stops, by_cost);
}

/*
 * A DSO counts as used even if no instruction in it could be followed. Its search result is the one
 * for its code.
 */
static void complete_uses(struct profile *profile)
{
	struct code_uses *uses = &profile->breakdown->uses;
	CLEANUP(map_deinit) struct map listed = { 0 };

	vector_for_each(use, &uses->list)
		map_set(&listed, (uintptr_t)use->dso, uses);
	vector_for_each(stop, &profile->stops) {
		const struct dso *dso = (*stop)->first.location.dso;

		if (!dso || map_get(&listed, (uintptr_t)dso))
			continue;
		map_set(&listed, (uintptr_t)dso, uses);
		vector_push(&uses->list)->dso = dso;
	}
	vector_for_each(use, &uses->list)
		if (use->dso->kind == DSO_FILE)
			use->search = code_store_search(profile->flow.code, use->dso);
	uses->exits_without_address = profile->flow.exits_without_address;
	uses->of_trace = true;
	uses->profile = profile;
}

static struct bpf_function *bpf_function_at(const struct profile *profile,
					    struct dso_offset location)
{
	if (!location.dso || location.dso->kind != DSO_BPF)
		return NULL;
	return bpf_programs_function_named(profile->breakdown->facts->bpf, location.dso->name,
					   location.offset);
}

/* The rules about a BPF program ask whether the trace entered it. */
static void count_bpf_entries(const struct profile *profile)
{
	const struct groups *groups = &profile->flow.groups;

	vector_for_each(group, &groups->list) {
		const struct dso *dso = (*group)->key.location.dso;

		for (size_t i = 0; dso && dso->kind == DSO_BPF && i < (*group)->instruction_count;
		     i++) {
			struct group one = group_instruction(groups, *group, i);
			struct bpf_function *function = bpf_function_at(profile, one.key.location);

			if (function && function->code.address == one.key.location.offset)
				bpf_function_add_targets(function, one.count);
		}
	}
	vector_for_each(stop, &profile->flow.stops)
		bpf_function_add_targets(bpf_function_at(profile, stop->location), stop->count);
}

/* ---- Filters */

static bool was_entered(const struct profile *profile, const struct filter *filter)
{
	vector_for_each(group, &profile->flow.groups.list) {
		for (size_t i = 0; i < (*group)->instruction_count; i++) {
			struct group_key key =
				group_instruction(&profile->flow.groups, *group, i).key;

			if (filter_names_code(filter, key.location, key.address))
				return true;
		}
	}
	return false;
}

/* Only the first of a DSO's stops has an address, so any of them may lie in the range. */
static bool may_have_stopped_in(const struct profile *profile, const struct filter *filter)
{
	vector_for_each(each, &profile->stops) {
		const struct profile_stop *stop = *each;
		const struct dso *dso = stop->first.location.dso;

		if (stop->all.reason == STOP_LOST)
			continue;
		if (!dso || !filter->path ||
		    string_equals(dso->name, filter->mapped_path ?: filter->path))
			return true;
	}
	return false;
}

static struct dso_offset start_of(const struct facts *facts, const struct filter *filter)
{
	uint64_t start = filter_extent(filter).start;

	if (filter->in_kernel)
		return history_locate_in_kernel(&facts->sideband, start,
						(struct time_range){ 0, END_OF_TIME });
	if (!filter->path || !filter->met.count || filter->spec.whole_file)
		return (struct dso_offset){ 0 };
	return (struct dso_offset){ filter->met.items[0]->segment->dso, start };
}

static void find_idle_filters(struct profile *profile)
{
	const struct facts *facts = profile->breakdown->facts;

	vector_for_each(filter, &facts->filters->list)
		if (filter_selects(filter) && filter_has_range(filter) && !filter->open_ended &&
		    filter->state == FILTER_CORRECT && (filter->met.count || !filter->path) &&
		    !may_have_stopped_in(profile, filter) && !was_entered(profile, filter))
			*vector_push(&profile->idle_filters) =
				(struct idle_filter){ filter,
						      .start.location = start_of(facts, filter) };
}

/* ---- Names */

static int by_location(const void *left, const void *right)
{
	return dso_offset_compare((*(struct named_instruction *const *)left)->location,
				  (*(struct named_instruction *const *)right)->location);
}

/* DSO by DSO, since the resolver has one binary open at a time. */
static void name_instructions(struct profile *profile)
{
	struct resolver *resolver = &profile->breakdown->resolver;
	VECTOR(struct named_instruction *) all = { 0 };

	vector_for_each(stop, &profile->stops)
		*vector_push(&all) = &(*stop)->first;
	vector_for_each(idle, &profile->idle_filters)
		*vector_push(&all) = &idle->start;
	vector_sort(&all, by_location);
	vector_for_each(each, &all) {
		struct named_instruction *instruction = *each;

		if (!instruction->location.dso)
			continue;
		if (instruction->location.dso != resolver->dso)
			resolver_select(resolver, instruction->location.dso);
		instruction->symbol = resolver_symbol(resolver, instruction->location.offset);
	}
	vector_deinit(&all);
}

void profile_finish(struct profile *profile)
{
	vector_for_each(stop, &profile->flow.stops)
		add_stop(profile, stop);
	estimate_lost_branches(profile);
	complete_uses(profile);
	profile->lower_bound = find_lower_bound(profile);
	count_bpf_entries(profile);
	find_idle_filters(profile);
	name_instructions(profile);
}
