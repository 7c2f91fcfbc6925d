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

/* take_implied_target(), for a near branch. */
static ALWAYS_INLINE bool try_return_stack(struct graph *graph, struct graph_cursor *cursor)
{
	const struct node *node = &graph->nodes.list.items[cursor->at];
	node_id target = stack_peek(&cursor->stack);

	if (!(node->takes & TAKES_TARGET) || node->branch == BRANCH_INDIRECT_CALL ||
	    !cursor->stack.depth)
		return false;
	stack_pop(&cursor->stack);
	graph_count_branch(graph, cursor, target);
	return true;
}

/* Takes a packet that changes no place, and returns its size. 0 for any other packet. */
static size_t take_quiet_packet(struct a64_walker *walker, node_id at, const uint8_t *bytes)
{
	uint64_t target;
	uint8_t mark;
	size_t size = read_target(bytes, walker->packet.addresses, &target);

	/* With branch broadcast, a direct branch has its target too. */
	if (size && nodes_recall(&walker->graph->nodes, target) == at) {
		push_address(&walker->packet, target);
		walker->is_after_atom = false;
		return size;
	}
	size = etmv4_measure(walker->grammar, bytes, &mark);
	if (ete_protocol.base.kinds[mark & MARK_KIND].class != CLASS_TIMING)
		return 0;
	/* Only the ordered stream has a use for timestamps. */
	return (mark & MARK_KIND) == ETMV4_TIMESTAMP && walker->walk.source.sink->ordered ? 0
											  : size;
}

static const uint8_t *follow_packets(struct a64_walker *walker, const uint8_t *next,
				     const uint8_t *end, uint64_t *rest)
{
	struct graph *graph = walker->graph;
	struct graph_cursor cursor = graph->cursor;

	while (end - next > LONGEST_ADDRESS) {
		uint64_t bits = etmv4_atom_bits[next[0]];
		uint64_t target;
		size_t size;

		if (unlikely(!bits)) {
			size = take_quiet_packet(walker, cursor.at, next);
			if (!size)
				break;
			next += size;
			continue;
		}
		bits = take_bits(graph, &cursor, bits);
		while (unlikely(walker->has_return_stack) && bits != NO_BITS && bits_oldest(bits) &&
		       (bits != ONE_TAKEN_BIT || etmv4_atom_bits[next[1]]) &&
		       try_return_stack(graph, &cursor)) {
			bits = bits_after_oldest(bits);
			if (bits != NO_BITS)
				bits = take_bits(graph, &cursor, bits);
		}
		if (bits == NO_BITS) {
			walker->is_after_atom = true;
			next++;
			continue;
		}
		size = read_target(next + 1, walker->packet.addresses, &target);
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

static const uint8_t *skip_atoms(struct a64_walker *walker, const uint8_t *next, const uint8_t *end)
{
	uint64_t atoms = 0;

	for (; next < end && etmv4_atom_bits[next[0]]; next++)
		atoms += bits_count(etmv4_atom_bits[next[0]]);
	etm_walk_skip(&walker->walk, atoms);
	return next;
}

const uint8_t *a64_walk_fast(struct a64_walker *walker, const uint8_t *next, const uint8_t *end,
			     uint64_t *rest)
{
	if (walker->exception != EXCEPTION_NONE || walker->sync != SYNC_DONE ||
	    walker->walk.timestamp)
		return next;
	if (walker->place == PLACE_KNOWN)
		return follow_packets(walker, next, end, rest);
	if (walker->place == PLACE_UNKNOWN && walker->walk.has_stopped)
		return skip_atoms(walker, next, end);
	return next;
}
