/*
 * The A64 walker's fast loop. Each case does what a64_walker.c would, or leaves the packet to it.
 */
#include "decoder/etm/a64_walker.h"
#include "decoder/etm/encodings.h"

#define ONE_TAKEN_BIT 3

enum {
	HEADER_EXACT_MATCH = 0x90, /* plus the index of the address */
	HEADER_SHORT_ADDRESS = 0x95,
	HEADER_32_BIT_ADDRESS = 0x9a,
	HEADER_64_BIT_ADDRESS = 0x9d,
	LONGEST_ADDRESS = 9,
};

/* Reads an A64 target address. Returns the packet's size, or 0 if it is another packet. */
static ALWAYS_INLINE size_t read_target(const uint8_t *bytes, const uint64_t *recent,
					uint64_t *target)
{
	unsigned int header = bytes[0];
	size_t size;

	if (header == HEADER_SHORT_ADDRESS) {
		size = bytes[1] & GOES_ON ? 3 : 2;
		*target = short_address(bytes + 1, recent[0], false);
	} else if (header == HEADER_32_BIT_ADDRESS) {
		size = 5;
		*target = replace_low_bits(recent[0], long_address(bytes + 1, 4, false), 32);
	} else if (header == HEADER_64_BIT_ADDRESS) {
		size = 9;
		*target = long_address(bytes + 1, 8, false);
	} else if (header - HEADER_EXACT_MATCH < ETMV4_KEPT_ADDRESSES) {
		*target = recent[header - HEADER_EXACT_MATCH];
		size = !(*target & 1);
	} else {
		size = 0;
	}
	return size;
}

/* Takes the oldest bits for as long as the nodes are built and direct, and returns the others. */
static ALWAYS_INLINE uint64_t take_bits(struct graph *graph, struct graph_cursor *cursor,
					uint64_t bits)
{
	while (unlikely(bits >= BIT(STEP_BITS + 1))) {
		unsigned int later = bits_count(bits) - STEP_BITS;
		unsigned int rest = graph_try_bits(graph, cursor, (unsigned int)(bits >> later));

		bits = bits_youngest(bits, later + bits_count(rest));
		if (rest != NO_BITS)
			return bits;
	}
	return graph_try_bits(graph, cursor, (unsigned int)bits);
}

const uint8_t *a64_walk_fast(struct a64_walker *walker, const uint8_t *next, const uint8_t *end,
			     uint64_t *rest)
{
	struct graph *graph = walker->graph;
	struct graph_cursor cursor = graph->cursor;

	if (walker->place != PLACE_KNOWN || walker->exception != EXCEPTION_NONE ||
	    walker->sync != SYNC_DONE || walker->walk.timestamp)
		return next;
	while (end - next > LONGEST_ADDRESS) {
		uint64_t bits = etmv4_atom_bits[next[0]];
		uint64_t target;

		if (!bits)
			break;
		bits = take_bits(graph, &cursor, bits);
		if (bits == NO_BITS) {
			walker->is_after_atom = true;
			next++;
			continue;
		}

		size_t size = read_target(next + 1, walker->packet.addresses, &target);

		if (unlikely(bits != ONE_TAKEN_BIT || !size ||
			     !graph_try_branch(graph, &cursor, target))) {
			*rest = bits;
			break;
		}
		push_address(&walker->packet, target);
		walker->is_after_atom = false;
		next += 1 + size;
	}
	graph->cursor = cursor;
	return next;
}
