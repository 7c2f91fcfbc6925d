#include "report/groups/groups.h"

void groups_deinit(struct groups *groups)
{
	vector_deinit(&groups->list);
	map_deinit(&groups->by_hash);
	arena_deinit(&groups->arena);
}

static bool has_traits(const struct group *group, const struct traits *traits)
{
	return memcmp(&group->traits, traits, sizeof(*traits)) == 0;
}

static struct group *find_or_add(struct groups *groups, const struct traits *traits)
{
	uint64_t hash = hash_bytes(0, traits, sizeof(*traits));
	struct group *first = map_get(&groups->by_hash, hash);

	for (struct group *group = first; group; group = group->same_hash)
		if (has_traits(group, traits))
			return group;
	if (groups->list.count == MAX_GROUPS)
		return NULL;

	struct group *group = arena_one(&groups->arena, struct group);

	*group = (struct group){ .traits = *traits, .same_hash = first };
	map_set(&groups->by_hash, hash, group);
	*vector_push(&groups->list) = group;
	return group;
}

void groups_count(struct groups *groups, const struct traits *traits)
{
	if (!groups->last || !has_traits(groups->last, traits))
		groups->last = find_or_add(groups, traits);
	if (groups->last)
		groups->last->count++;
	else
		groups->overflowed = true;
}
