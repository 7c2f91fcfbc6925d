#include "report/analysis/range_sums.h"

#define FIRST_MERGE (2 * MIB)

void range_sums_deinit(struct range_sums *sums)
{
	vector_deinit(&sums->ranges);
	vector_deinit(&sums->sizes);
	groups_deinit(&sums->keys);
	*sums = (struct range_sums){ 0 };
}

static int by_place(const void *left, const void *right)
{
	const struct counted_range *a = left, *b = right;

	return compare_u64(a->key, b->key) ?: compare_u64(a->offset, b->offset) ?:
					      compare_u64(a->length, b->length);
}

/* Workers that start again hand in the same code again, which must not grow with the trace. */
static void merge_equal_ranges(struct range_sums *sums)
{
	struct range_sums merged = { 0 };

	vector_sort(&sums->ranges, by_place);
	vector_for_each(range, &sums->ranges) {
		struct counted_range *last = vector_last(&merged.ranges);
		const uint8_t *sizes = sums->sizes.items + range->sizes;

		if (last && !by_place(last, range) &&
		    !memcmp(merged.sizes.items + last->sizes, sizes, range->length)) {
			last->count += range->count;
			continue;
		}
		range->sizes = merged.sizes.count;
		*vector_push(&merged.ranges) = *range;
		vector_append(&merged.sizes, sizes, range->length);
	}
	vector_deinit(&sums->ranges);
	vector_deinit(&sums->sizes);
	merged.keys = sums->keys;
	merged.next_merge = 2 * merged.ranges.count;
	*sums = merged;
}

void range_sums_add(struct range_sums *sums, struct group_key key, bool by_address,
		    const struct range_count *range)
{
	uint64_t offset = key.location.offset;

	if (sums->ranges.count >= max_u64(sums->next_merge, FIRST_MERGE))
		merge_equal_ranges(sums);
	/* More ranges than this would be more groups too. */
	sums->keys.overflowed |= sums->next_merge > 2 * MAX_GROUPS;
	key.location.offset = 0;
	key.address -= by_address ? offset : 0;
	groups_add(&sums->keys, &key, 0);
	if (sums->keys.overflowed)
		return;
	sums->keys.last->count = sums->keys.last->count ?: sums->keys.list.count;
	*vector_push(&sums->ranges) =
		(struct counted_range){ offset, range->count, (uint32_t)sums->keys.last->count - 1,
					range->length, sums->sizes.count };
	vector_append(&sums->sizes, range->sizes, range->length);
}

/* Adds a group at this index of the list. False if there are too many. */
static bool insert(struct groups *groups, size_t index, const struct group_key *key)
{
	groups->overflowed |= groups->list.count == MAX_GROUPS;
	if (groups->overflowed)
		return false;

	struct group *group = arena_one(&groups->arena, struct group);
	size_t later = groups->list.count - index;

	group->key = *key;
	vector_push(&groups->list);
	if (later)
		memmove(groups->list.items + index + 1, groups->list.items + index,
			later * sizeof(group));
	groups->list.items[index] = group;
	return true;
}

/* The groups from `first` on have the range's key. Only the last few can overlap the range. */
static void add_instructions(const struct range_sums *sums, const struct counted_range *range,
			     bool by_address, struct groups *groups, size_t first)
{
	struct group_key key = sums->keys.list.items[range->key]->key;
	size_t index = groups->list.count;

	key.location.offset = range->offset;
	key.address += by_address ? range->offset : 0;
	while (index > first && groups->list.items[index - 1]->key.location.offset >= range->offset)
		index--;
	for (uint32_t i = 0; i < range->length; i++) {
		uint8_t size = sums->sizes.items[range->sizes + i];

		while (index < groups->list.count &&
		       groups->list.items[index]->key.location.offset < key.location.offset)
			index++;
		if ((index == groups->list.count ||
		     groups->list.items[index]->key.location.offset != key.location.offset) &&
		    !insert(groups, index, &key))
			return;
		groups->list.items[index]->count += range->count;
		key.location.offset += size;
		key.address += by_address ? size : 0;
	}
}

/* Puts the keys in the order of their DSOs. With one key for each, the groups then need no sort. */
static void sort_keys(struct range_sums *sums)
{
	AUTO_FREE uint32_t *new_index = alloc_zeroed(sums->keys.list.count + 1, sizeof(*new_index));

	groups_sort(&sums->keys);
	for (uint32_t i = 0; i < sums->keys.list.count; i++)
		new_index[sums->keys.list.items[i]->count] = i;
	vector_for_each(range, &sums->ranges)
		range->key = new_index[range->key + 1];
}

void range_sums_finish(struct range_sums *sums, bool by_address, struct groups *groups)
{
	size_t first = 0;

	groups->overflowed = sums->keys.overflowed;
	sort_keys(sums);
	vector_sort(&sums->ranges, by_place);
	vector_for_each(range, &sums->ranges) {
		if (range > sums->ranges.items && range[-1].key != range->key)
			first = groups->list.count;
		add_instructions(sums, range, by_address, groups, first);
	}
	groups_sort(groups);
	range_sums_deinit(sums);
}
