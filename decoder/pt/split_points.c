#include "decoder/pt/split_points.h"

#include <string.h>

#include "decoder/pt/payload.h"

/*
 * Walks that start at different bytes nearly always reach the same packet boundary within this many
 * bytes.
 */
#define RUN_UP 96
#define BACKWARD_STEP 1024

/* A set of item sizes has bit n for n bytes. */
#define ANY_ITEM_SIZE (BIT(0) | BIT(4) | BIT(8))

/* Wherever a PSB lies, it holds a whole word at a multiple of eight, so only those are tried. */
static const uint8_t *find_pattern(const uint8_t *bytes, size_t size)
{
	const uint64_t even = pt_load(pt_psb), odd = pt_load(pt_psb + 1);

	for (size_t at = 0; at + sizeof(even) <= size; at += sizeof(even)) {
		if (likely(pt_load(bytes + at) != even && pt_load(bytes + at) != odd))
			continue;

		size_t from = at - min_u64(at, sizeof(even));
		const uint8_t *psb = memmem(bytes + from, min_u64(size, at + PT_PSB_SIZE) - from,
					    pt_psb, PT_PSB_SIZE);

		if (psb)
			return psb;
	}
	return NULL;
}

const uint8_t *pt_find_psb(const uint8_t *bytes, size_t size)
{
	const uint8_t *psb = find_pattern(bytes, size);

	while (psb && bytes + size - psb >= PT_SYNC_SIZE &&
	       memcmp(psb + PT_PSB_SIZE, pt_psb, 2) == 0)
		psb += 2;
	return psb;
}

/*
 * Decodes the bytes before a PSB from every state that a decoder can be in, and checks that no
 * packet runs past their end. A walk that meets a bad packet is harmless: it seeks the next PSB,
 * and these bytes hold none.
 */
static bool every_walk_ends_with(const uint8_t *run_up)
{
	uint16_t item_sizes[RUN_UP + 1] = { [0 ... PT_MAX_PACKET_SIZE - 1] = ANY_ITEM_SIZE };

	for (size_t at = 0; at < RUN_UP; at++) {
		for (unsigned int left = item_sizes[at]; left; left &= left - 1) {
			unsigned int item_size = (unsigned int)__builtin_ctz(left);
			struct pt_shape shape = pt_measure(run_up + at, RUN_UP - at, item_size);

			if (shape.kind == PT_INCOMPLETE)
				return false;
			if (shape.kind == PT_BAD)
				continue;
			item_size = pt_item_size_after(shape.kind, run_up + at, item_size);
			item_sizes[at + shape.size] |= (uint16_t)BIT(item_size);
		}
	}
	return true;
}

const uint8_t *pt_first_split_point(const uint8_t *bytes, size_t size)
{
	const uint8_t *end = bytes + size;
	const uint8_t *psb;

	while ((psb = pt_find_psb(bytes, (size_t)(end - bytes))) && end - psb >= PT_SYNC_SIZE) {
		/* Of two PSBs in a row, a decoder that is seeking takes only the second. */
		if (psb - bytes >= RUN_UP && memcmp(psb - PT_PSB_SIZE, pt_psb, PT_PSB_SIZE) != 0 &&
		    every_walk_ends_with(psb - RUN_UP))
			return psb;
		bytes = psb + PT_PSB_SIZE;
	}
	return NULL;
}

const uint8_t *pt_last_split_point(const uint8_t *bytes, size_t size)
{
	const uint8_t *point = NULL;

	for (size_t start = size; start && !point;) {
		start -= min_u64(start, BACKWARD_STEP);
		point = pt_first_split_point(
			bytes + start,
			min_u64(size - start, RUN_UP + BACKWARD_STEP + PT_SYNC_SIZE));
	}
	return point;
}
