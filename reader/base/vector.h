/*
 * A growing array of any type. All zeros is an empty vector; a push may move the items.
 */
#pragma once

#include <string.h>

#include "reader/base/alloc.h"

#define VECTOR(type) \
	struct { \
		__typeof__(type) *items; \
		size_t count; \
		size_t capacity; \
	}

static inline void *vector_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (count < *capacity)
		return items;
	*capacity = count ? count * 2 : 4;
	return alloc_resize(items, *capacity, item_size);
}

/* Appends an item of zeros, and yields its address. */
#define vector_push(vector) \
	({ \
		__auto_type v_ = (vector); \
		v_->items = \
			vector_make_room(v_->items, v_->count, &v_->capacity, sizeof(*v_->items)); \
		(__typeof__(v_->items))memset(&v_->items[v_->count++], 0, sizeof(*v_->items)); \
	})

/* Appends copies of `added` items. `added` must not be 0. */
#define vector_append(vector, from, added) \
	do { \
		__auto_type v_ = (vector); \
		while (!v_->items || v_->capacity - v_->count < (added)) \
			v_->items = vector_make_room(v_->items, v_->capacity, &v_->capacity, \
						     sizeof(*v_->items)); \
		memcpy(v_->items + v_->count, (from), (added) * sizeof(*v_->items)); \
		v_->count += (added); \
	} while (0)

#define vector_last(vector) ((vector)->count ? &(vector)->items[(vector)->count - 1] : NULL)

#define vector_for_each(item, vector) \
	for (__auto_type(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare) \
	do { \
		if ((vector)->count > 1) \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare); \
	} while (0)

#define vector_deinit(vector) \
	do { \
		free((vector)->items); \
		memset((vector), 0, sizeof(*(vector))); \
	} while (0)

/* Sorts a vector, and adds up the counts of equal items. */
#define vector_merge_counts(vector, compare) \
	do { \
		size_t kept = 0; \
\
		vector_sort(vector, compare); \
		vector_for_each(item, vector) { \
			if (kept && !compare(&(vector)->items[kept - 1], item)) \
				(vector)->items[kept - 1].count += item->count; \
			else \
				(vector)->items[kept++] = *item; \
		} \
		(vector)->count = kept; \
	} while (0)
