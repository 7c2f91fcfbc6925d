/*
 * A faster vector_sort() for long vectors whose order starts with a uint64_t member, the key.
 *
 * The keys are sorted without comparisons, and `compare` only sees items that have the same key. If
 * it is NULL, those keep their order.
 */
#pragma once

#include <stddef.h>

void sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset,
		 int (*compare)(const void *, const void *));

#define vector_sort_by_key(vector, key, compare) \
	sort_by_key((vector)->items, (vector)->count, sizeof(*(vector)->items), \
		    offsetof(__typeof__(*(vector)->items), key), compare)
