#include "report/analysis/groups.h"

#include "reader/base/search.h"

void groups_deinit(struct groups *groups)
{
	vector_deinit(&groups->list);
	vector_deinit(&groups->instructions);
	map_deinit(&groups->by_hash);
	arena_deinit(&groups->arena);
}

static bool has_key(const struct group *group, const struct group_key *key)
{
	return memcmp(&group->key, key, sizeof(*key)) == 0;
}

/* Faster than hash_bytes(), since no word waits for the one before it. The map mixes the sum. */
static uint64_t hash_key(const struct group_key *key)
{
	uint64_t words[sizeof(*key) / sizeof(uint64_t)];
	uint64_t factor = 1;
	uint64_t sum = 0;

	memcpy(words, key, sizeof(words));
#pragma GCC unroll 16
	array_for_each(word, words) {
		factor *= UINT64_C(0xd1342543de82ef95);
		sum += (*word ^ *word >> 32) * factor;
	}
	return sum;
}

static struct group *find_or_add(struct groups *groups, const struct group_key *key)
{
	uint64_t hash = hash_key(key);
	struct group *first = map_get(&groups->by_hash, hash);

	for (struct group *group = first; group; group = group->same_hash)
		if (has_key(group, key))
			return group;
	if (groups->list.count == MAX_GROUPS)
		return NULL;

	struct group *group = arena_one(&groups->arena, struct group);

	*group = (struct group){ .key = *key, .same_hash = first };
	map_set(&groups->by_hash, hash, group);
	*vector_push(&groups->list) = group;
	return group;
}

void groups_add(struct groups *groups, const struct group_key *key, uint64_t count)
{
	if (!groups->last || !has_key(groups->last, key))
		groups->last = find_or_add(groups, key);
	if (groups->last)
		groups->last->count += count;
	else
		groups->overflowed = true;
}

static int by_location(const void *left, const void *right)
{
	return dso_offset_compare((*(struct group *const *)left)->key.location,
				  (*(struct group *const *)right)->key.location);
}

void groups_sort(struct groups *groups)
{
	vector_sort(&groups->list, by_location);
}

static size_t first_group_of(const struct groups *groups, const struct dso *dso)
{
	struct dso_offset start = { dso, 0 };

	return partition_point(i, groups->list.count,
			       dso_offset_compare(groups->list.items[i]->key.location, start) < 0);
}

uint64_t groups_next_instruction(const struct groups *groups, struct dso_offset *location)
{
	struct instruction_count next = { UINT64_MAX, 0 };

	for (size_t i = first_group_of(groups, location->dso);
	     i < groups->list.count && groups->list.items[i]->key.location.dso == location->dso;
	     i++) {
		const struct group *group = groups->list.items[i];
		struct {
			const struct instruction_count *items;
			size_t count;
		} own = { groups->instructions.items + group->first_instruction,
			  group->instruction_count };
		size_t before =
			location->offset ? vector_count_until(&own, location->offset - 1) : 0;

		if (before == own.count || own.items[before].offset > next.offset)
			continue;
		if (own.items[before].offset < next.offset)
			next.count = 0;
		next.offset = own.items[before].offset;
		next.count += own.items[before].count;
	}
	location->offset = next.offset;
	return next.count;
}

uint64_t groups_peak(const struct groups *groups, struct dso_offset start, uint64_t size)
{
	struct dso_offset next = start;
	uint64_t peak = 0;

	for (uint64_t count; next.offset - start.offset < size &&
			     (count = groups_next_instruction(groups, &next)) &&
			     next.offset - start.offset < size;) {
		peak = max_u64(peak, count);
		if (!++next.offset)
			break;
	}
	return peak;
}
