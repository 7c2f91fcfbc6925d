/*
 * Extents: ranges of addresses that each stand for something, such as a function.
 *
 * Add them in any order, sort once, then look up. They may nest, and the innermost is found.
 * All zeros is an empty list.
 */
#pragma once

#include "reader/base/vector.h"

struct extent {
	uint64_t start;
	uint64_t end;
	uint64_t item;	/* the owner's index of what it stands for */
	uint64_t rank;	/* of those with one start, the highest is found */
	uint64_t reach; /* the highest end so far, once sorted */
};

struct extents {
	VECTOR(struct extent) list;
};

static inline void extents_deinit(struct extents *extents)
{
	vector_deinit(&extents->list);
}

static inline void extents_add(struct extents *extents, struct extent extent)
{
	*vector_push(&extents->list) = extent;
}

void extents_sort(struct extents *extents);

const struct extent *extents_find(const struct extents *extents, uint64_t address);
