#include "report/analysis/groups.h"

void groups_deinit(struct groups *groups)
{
	vector_deinit(&groups->list);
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
	for (size_t i = 1; i < groups->list.count; i++) {
		if (by_location(&groups->list.items[i - 1], &groups->list.items[i]) > 0) {
			vector_sort(&groups->list, by_location);
			return;
		}
	}
}

uint64_t groups_peak(const struct groups *groups, struct dso_offset start, uint64_t size)
{
	struct group *const *list = groups->list.items;
	uint64_t peak = 0, sum = 0;
	size_t first = 0;

	for (size_t end = groups->list.count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (dso_offset_compare(list[middle]->key.location, start) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t i = first; i < groups->list.count; i++) {
		struct dso_offset location = list[i]->key.location;

		if (location.dso != start.dso || location.offset - start.offset >= size)
			break;
		if (i > first && location.offset != list[i - 1]->key.location.offset)
			sum = 0;
		sum += list[i]->count;
		peak = max_u64(peak, sum);
	}
	return peak;
}
