/*
 * Binary search in a vector of structures that are sorted by their first member, a uint64_t.
 */
#pragma once

#include <string.h>

#include "reader/base/compiler.h"

static inline size_t count_until(const void *items, size_t count, size_t item_size, uint64_t limit)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		uint64_t key;

		memcpy(&key, (const char *)items + middle * item_size, sizeof(key));
		if (key <= limit)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* How many items have a key of at most `limit`. */
#define vector_count_until(vector, limit) \
	count_until((vector)->items, (vector)->count, sizeof(*(vector)->items), limit)
