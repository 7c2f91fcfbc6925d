#include "reader/base/sort.h"

#include <stdlib.h>
#include <string.h>

#include "reader/base/alloc.h"
#include "reader/base/compiler.h"

#define DIGIT_BITS 8
#define DIGITS BIT(DIGIT_BITS)

struct keyed_item {
	uint64_t key;
	const char *item;
};

static uint64_t key_at(const char *bytes)
{
	uint64_t key;

	memcpy(&key, bytes, sizeof(key));
	return key;
}

/* One pass of a radix sort, which keeps the order of keys with the same digit. */
static void sort_by_digit(const struct keyed_item *from, struct keyed_item *to, size_t count,
			  unsigned int shift)
{
	size_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

static void sort_keys(char *items, size_t count, size_t item_size, size_t key_offset)
{
	AUTO_FREE char *copy = alloc_copy(items, count * item_size);
	AUTO_FREE struct keyed_item *both = alloc_zeroed(2 * count, sizeof(*both));
	struct keyed_item *sorted = both, *spare = both + count;
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++) {
		const char *item = copy + i * item_size;

		sorted[i] = (struct keyed_item){ key_at(item + key_offset), item };
		varying |= sorted[i].key ^ sorted[0].key;
	}
	for (unsigned int shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct keyed_item *before = sorted;

		if (!((varying >> shift) % DIGITS))
			continue;
		sort_by_digit(before, spare, count, shift);
		sorted = spare;
		spare = before;
	}
	for (size_t i = 0; i < count; i++)
		memcpy(items + i * item_size, sorted[i].item, item_size);
}

/* The items before `middle` are in order, and so are those from there on. */
static void merge(char *items, size_t middle, size_t count, size_t item_size, size_t key_offset)
{
	size_t first = middle * item_size, second = (count - middle) * item_size;
	AUTO_FREE char *rest = alloc_copy(items + first, second);

	while (second) {
		bool takes_first = first && key_at(items + first - item_size + key_offset) >
						    key_at(rest + second - item_size + key_offset);
		const char *last =
			takes_first ? items + (first -= item_size) : rest + (second -= item_size);

		memcpy(items + first + second, last, item_size);
	}
}

void sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset,
		 int (*compare)(const void *, const void *))
{
	if (count < 2)
		return;

	const char *keys = (char *)items + key_offset;
	size_t in_order = 1;

	while (in_order < count &&
	       key_at(keys + (in_order - 1) * item_size) <= key_at(keys + in_order * item_size))
		in_order++;
	/* Often a few items have been added to a list that was sorted. */
	if (in_order < count / 2) {
		sort_keys(items, count, item_size, key_offset);
	} else if (in_order < count) {
		sort_keys((char *)items + in_order * item_size, count - in_order, item_size,
			  key_offset);
		merge(items, in_order, count, item_size, key_offset);
	}
	for (size_t first = 0, end = 0; compare && first < count; first = end) {
		while (end < count &&
		       key_at(keys + end * item_size) == key_at(keys + first * item_size))
			end++;
		if (end - first > 1)
			qsort((char *)items + first * item_size, end - first, item_size, compare);
	}
}
