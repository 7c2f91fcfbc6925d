#include "report/analysis/entries.h"

#include "reader/base/search.h"
#include "report/analysis/flow.h"
#include "report/symbols/function_name.h"

static int by_target(const void *left, const void *right)
{
	return dso_offset_compare((*(const struct flow_edge *const *)left)->to.location,
				  (*(const struct flow_edge *const *)right)->to.location);
}

void jumps_init(struct jumps *jumps, const struct flow *flow)
{
	vector_for_each(edge, &flow->edges)
		if (edge->taken && edge->from.dso == edge->to.location.dso &&
		    (edge->branch == BRANCH_JUMP || edge->branch == BRANCH_CONDITIONAL))
			*vector_push(&jumps->by_target) = edge;
	vector_sort(&jumps->by_target, by_target);
}

void jumps_deinit(struct jumps *jumps)
{
	vector_deinit(&jumps->by_target);
}

static size_t first_jump_to(const struct jumps *jumps, struct dso_offset target)
{
	return partition_point(i, jumps->by_target.count,
			       dso_offset_compare(jumps->by_target.items[i]->to.location, target) <
				       0);
}

/* If `key` is given, counts only the jumps that arrived in its group. */
static uint64_t count_jumps(const struct jumps *jumps, struct dso_offset target,
			    const struct group_key *key, jump_filter *accepts, void *context)
{
	uint64_t count = 0;

	for (size_t i = first_jump_to(jumps, target); i < jumps->by_target.count; i++) {
		const struct flow_edge *edge = jumps->by_target.items[i];

		if (dso_offset_compare(edge->to.location, target) != 0)
			break;
		if ((!key || memcmp(key, &edge->to, sizeof(*key)) == 0) &&
		    accepts(context, edge->from.offset))
			count += edge->count;
	}
	return count;
}

uint64_t jumps_count(const struct jumps *jumps, struct dso_offset target, jump_filter *accepts,
		     void *context)
{
	return count_jumps(jumps, target, NULL, accepts, context);
}

struct symbol_start {
	struct resolver *resolver;
	uint64_t offset;
};

static bool lies_in_symbol(void *context, uint64_t from)
{
	const struct symbol_start *start = context;
	const char *symbol = resolver_symbol(start->resolver, from);
	const char *target = resolver_symbol(start->resolver, start->offset);
	size_t length;

	if (!symbol || !target)
		return false;
	if (from >= start->offset &&
	    resolver_symbol_offset(start->resolver, from) == from - start->offset)
		return true;
	return function_piece(symbol, &length) == PIECE_COLD &&
	       string_starts_with(symbol, target) && strlen(target) >= length;
}

uint64_t entries_without_loops(uint64_t runs, uint64_t loops)
{
	/* The last jump may not have arrived, as when a signal ended an endless loop. */
	return loops < runs ? runs - loops : runs > 0;
}

static uint64_t subtract_loops(const struct jumps *jumps, struct resolver *resolver, uint64_t count,
			       struct dso_offset start, const struct group_key *key)
{
	return entries_without_loops(count,
				     count_jumps(jumps, start, key, lies_in_symbol,
						 &(struct symbol_start){ resolver, start.offset }));
}

uint64_t entries_of_group(const struct jumps *jumps, struct resolver *resolver,
			  const struct group *group)
{
	struct dso_offset location = group->key.location;

	if (!location.dso || !resolver_symbol_starts(resolver, location.offset))
		return 0;
	return subtract_loops(jumps, resolver, group->count, location, &group->key);
}

uint64_t entries_of_symbol(const struct jumps *jumps, struct resolver *resolver,
			   const struct groups *groups, struct dso_offset start)
{
	return subtract_loops(jumps, resolver, groups_peak(groups, start, 1), start, NULL);
}
