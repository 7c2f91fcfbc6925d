#include "report/symbols/extents.h"

#include "reader/base/search.h"

/* Bounds the time of a look-up, where one huge extent spans all the others. */
#define MAX_STEPS_BACK 1024

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left;
	const struct extent *b = right;

	return compare_u64(a->start, b->start)
		       ?: compare_u64(a->rank, b->rank) ?: compare_u64(b->item, a->item);
}

void extents_sort(struct extents *extents)
{
	uint64_t reach = 0;

	vector_sort(&extents->list, compare_extents);
	vector_for_each(extent, &extents->list) {
		reach = max_u64(reach, extent->end);
		extent->reach = reach;
	}
}

const struct extent *extents_find(const struct extents *extents, uint64_t address)
{
	size_t begun = vector_count_until(&extents->list, address);

	for (size_t step = 1; step <= begun && step <= MAX_STEPS_BACK; step++) {
		const struct extent *extent = &extents->list.items[begun - step];

		if (address < extent->end)
			return extent;
		if (address >= extent->reach)
			break;
	}
	return NULL;
}
