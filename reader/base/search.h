/*
 * Binary search.
 */
#pragma once

#include <string.h>

#include "reader/base/compiler.h"

/*
 * How many of the indexes below `count` satisfy `is_before`, an expression in `index`. It must hold
 * for all indexes up to some point, and for none after that.
 */
#define partition_point(index, count, is_before) \
	({ \
		size_t low_ = 0, high_ = (count); \
		while (low_ < high_) { \
			size_t(index) = low_ + (high_ - low_) / 2; \
			if (is_before) \
				low_ = (index) + 1; \
			else \
				high_ = (index); \
		} \
		low_; \
	})

static inline uint64_t key_of_item(const void *items, size_t offset)
{
	uint64_t key;

	memcpy(&key, (const char *)items + offset, sizeof(key));
	return key;
}

static inline size_t count_until(const void *items, size_t count, size_t item_size, uint64_t limit)
{
	return partition_point(i, count, key_of_item(items, i * item_size) <= limit);
}

/* How many items have a key of at most `limit`. They are sorted by it: their first uint64_t. */
#define vector_count_until(vector, limit) \
	count_until((vector)->items, (vector)->count, sizeof(*(vector)->items), limit)
