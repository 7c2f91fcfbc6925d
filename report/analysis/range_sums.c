#include "report/analysis/range_sums.h"

#include "reader/base/sort.h"

#define FIRST_MERGE (2 * MIB)
#define SIZES_MASK (BIT(48) - 1)

static void forget_ranges(struct range_sums *sums)
{
	vector_deinit(&sums->ranges);
	vector_deinit(&sums->sizes);
}

static int by_place(const void *left, const void *right)
{
	const struct counted_range *a = left, *b = right;

	return compare_u64((uintptr_t)a->group, (uintptr_t)b->group)
		       ?: compare_u64(a->offset, b->offset) ?: compare_u64(a->length, b->length);
}

static void sort_by_place(struct range_sums *sums)
{
	vector_sort_by_key(&sums->ranges, offset, by_place);
	vector_sort_by_key(&sums->ranges, group_key, NULL);
}

static void keep_range(struct range_sums *sums, struct counted_range range, const uint8_t *sizes)
{
	size_t length = range.length;

	range.sizes = sums->sizes.count & SIZES_MASK;
	*vector_push(&sums->ranges) = range;
	vector_append(&sums->sizes, sizes, length);
}

/*
 * A worker that starts again reports the same code again. Merge it, so that memory does not grow
 * with the trace.
 */
static void merge_equal_ranges(struct range_sums *sums)
{
	struct range_sums merged = { sums->groups, .by_address = sums->by_address };

	sort_by_place(sums);
	vector_for_each(range, &sums->ranges) {
		struct counted_range *last = vector_last(&merged.ranges);
		const uint8_t *sizes = sums->sizes.items + range->sizes;

		if (last && !by_place(last, range) &&
		    !memcmp(merged.sizes.items + last->sizes, sizes, range->length))
			last->count += range->count;
		else
			keep_range(&merged, *range, sizes);
	}
	forget_ranges(sums);
	merged.next_merge = 2 * merged.ranges.count;
	*sums = merged;
}

void range_sums_add(struct range_sums *sums, struct group_key key, const struct range_count *range)
{
	struct groups *groups = sums->groups;
	uint64_t offset = key.location.offset;

	if (sums->ranges.count >= max_u64(sums->next_merge, FIRST_MERGE))
		merge_equal_ranges(sums);
	groups->overflowed |= sums->next_merge > 2 * MAX_GROUPS;
	key.location.offset = 0;
	key.address -= sums->by_address ? offset : 0;
	groups_add(groups, &key, range->length * range->count);
	if (!groups->overflowed)
		keep_range(sums,
			   (struct counted_range){ { groups->last },
						   offset,
						   range->count,
						   (uint16_t)range->length,
						   0 },
			   range->sizes);
}

static void insert(struct groups *groups, size_t index, uint64_t offset)
{
	size_t later = groups->instructions.count - index;

	vector_push(&groups->instructions);

	struct instruction_count *added = &groups->instructions.items[index];

	if (later)
		memmove(added + 1, added, later * sizeof(*added));
	*added = (struct instruction_count){ offset, 0 };
}

/* Its group's instructions are the last ones, and only the last few can overlap the range. */
static void add_instructions(const struct range_sums *sums, const struct counted_range *range)
{
	__auto_type all = &sums->groups->instructions;
	struct group *group = range->group;
	uint64_t offset = range->offset;
	size_t index = all->count;

	if (!group->instruction_count)
		group->first_instruction = (uint32_t)index;
	while (index > group->first_instruction && all->items[index - 1].offset >= offset)
		index--;
	for (size_t i = 0; i < range->length; offset += sums->sizes.items[range->sizes + i++]) {
		while (index < all->count && all->items[index].offset < offset)
			index++;
		if (index == all->count || all->items[index].offset != offset) {
			insert(sums->groups, index, offset);
			group->instruction_count++;
		}
		all->items[index].count += range->count;
	}
}

void range_sums_finish(struct range_sums *sums)
{
	struct groups *groups = sums->groups;
	/* By address, each instruction may become a row. */
	size_t limit = sums->by_address ? MAX_GROUPS : 4 * MAX_GROUPS;

	groups->has_addresses = sums->by_address;
	sort_by_place(sums);
	vector_for_each(range, &sums->ranges) {
		groups->overflowed |= groups->instructions.count >= limit;
		if (!groups->overflowed)
			add_instructions(sums, range);
	}
	groups_sort(groups);
	forget_ranges(sums);
}
