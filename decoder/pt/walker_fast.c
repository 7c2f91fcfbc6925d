/*
 * The walker's fast loop. Each case does what walker.c would, or leaves the packet to it.
 *
 * While nothing is followed the cursor is at no node, from which the graph knows no way.
 */
#include "decoder/pt/walker.h"

/* Whether an earlier packet bears on the next ones, or each must be noted as it comes. */
static bool is_busy(const struct pt_walker *walker)
{
	const struct pt_walk *walk = &walker->walk;

	if (walk->after_skipped_bits || walk->detour.kind == DETOUR_VDSO || walk->may_lack_bits ||
	    walk->sole_origin)
		return true;
	return walk->state == WALK_FOLLOWING &&
	       (walker->context.clock.ticks >= walker->context.due || walk->interrupted ||
		walk->deferred_bits || walk->fup != FUP_INTERRUPT ||
		pt_walker_changes_mode(walker));
}

static ALWAYS_INLINE bool try_enable(struct pt_walker *walker, struct graph_cursor *cursor,
				     uint64_t target)
{
	struct pt_walk *walk = &walker->walk;
	node_id node = nodes_recall(&walker->graph->nodes, target);

	if (walk->state != WALK_DISABLED || !walker->graph->nodes.list.items[node].takes ||
	    walk->detour.kind || pt_walker_changes_mode(walker) ||
	    !pt_context_stay(&walker->context, target))
		return false;
	graph_start_at_node(walker->graph, cursor, node);
	walk->state = WALK_FOLLOWING;
	walk->fup = FUP_INTERRUPT;
	walk->interrupted = false;
	walk->detour.fresh_start = target;
	if (cursor->records & RECORDS_LOG)
		pt_context_log_time(&walker->context, walker->graph);
	return true;
}

static ALWAYS_INLINE bool try_address_as(struct pt_walker *walker, struct graph *graph,
					 struct graph_cursor *cursor, uint8_t header,
					 const uint8_t **next, uint64_t *last_ip)
{
	uint64_t target = pt_ip_expand_as(header, *next, *last_ip);

	if ((header & PT_IP_OPCODE_MASK) == PT_OP_TIP) {
		if (unlikely(!graph_try_branch(graph, cursor, target)))
			return false;
	} else if ((header & PT_IP_OPCODE_MASK) == PT_OP_TIP_PGE) {
		if (unlikely(!try_enable(walker, cursor, target)))
			return false;
	} else {
		if (unlikely(!graph_try_leave(graph, cursor, target)))
			return false;
		walker->walk.state = WALK_DISABLED;
	}
	*last_ip = target;
	*next += pt_ip_size(header);
	return true;
}

/* The usual headers each get a copy, in which the packet's kind and size are constants. */
static ALWAYS_INLINE bool try_address(struct pt_walker *walker, struct graph *graph,
				      struct graph_cursor *cursor, uint8_t header,
				      const uint8_t **next, uint64_t *last_ip)
{
#define TRY_AS(constant) \
	if (header == (constant)) \
	return try_address_as(walker, graph, cursor, constant, next, last_ip)

	TRY_AS(PT_OP_TIP | PT_IP_2_BYTES);
	TRY_AS(PT_OP_TIP | PT_IP_4_BYTES);
	TRY_AS(PT_OP_TIP_PGD | PT_IP_6_BYTES);
	TRY_AS(PT_OP_TIP_PGE | PT_IP_6_BYTES);
#undef TRY_AS
	return pt_gives_target(header) &&
	       try_address_as(walker, graph, cursor, header, next, last_ip);
}

/* Passes over up to seven PADs, and returns the byte after them. */
static unsigned int skip_pads(const uint8_t **next)
{
	uint64_t word = pt_load(*next);
	unsigned int shift = (unsigned int)__builtin_ctzll(word | BIT(63));

	*next += shift / 8;
	return (uint8_t)(word >> (shift & 56));
}

static ALWAYS_INLINE const uint8_t *walk(struct pt_walker *walker, const uint8_t *next,
					 const uint8_t *limit, unsigned int *rest,
					 enum step_records records)
{
	struct graph *graph = walker->graph;
	struct graph_cursor cursor = { graph->cursor.at, records, graph->cursor.stack };
	uint64_t last_ip = walker->last_ip;

	while (next < limit) {
		unsigned int header = next[0];

		if (likely(pt_is_short_tnt(header))) {
			unsigned int bits = graph_try_bits(graph, &cursor, header >> 1);

			if (unlikely(bits != NO_BITS)) {
				*rest = bits;
				break;
			}
			next++;
			continue;
		}
		if (!header) {
			header = skip_pads(&next);
			if (unlikely(next >= limit))
				break;
		}
		if (likely(try_address(walker, graph, &cursor, (uint8_t)header, &next, &last_ip)))
			continue;
		if (header == PT_OP_MTC) {
			pt_clock_tick(&walker->context.clock, next[1]);
			next += 2;
			if (records & RECORDS_LOG && cursor.at)
				pt_context_log_time(&walker->context, graph);
			if (walker->context.clock.ticks >= walker->context.due && cursor.at)
				break;
		} else if (header == PT_OP_TIP_PGD && graph_try_leave_far(graph, &cursor)) {
			walker->walk.state = WALK_DISABLED;
			next++;
		} else if (pt_is_one_byte_cyc(header)) {
			walker->context.clock.cycles += header >> 3;
			next++;
			if (records & RECORDS_LOG && cursor.at)
				pt_context_log_time(&walker->context, graph);
		} else if (header && !pt_is_short_tnt(header)) {
			break;
		}
	}
	graph->cursor = cursor;
	walker->last_ip = last_ip;
	return next;
}

const uint8_t *pt_walk_fast(struct pt_walker *walker, const uint8_t *next, const uint8_t *limit,
			    unsigned int *rest)
{
	enum step_records records = walker->graph->cursor.records;

	if (is_busy(walker)) {
		while (next < limit && !next[0])
			next++;
		*rest = pt_is_short_tnt(next[0]) ? next[0] >> 1 : 0;
		return next;
	}
	if (records == RECORDS_NOTHING)
		return walk(walker, next, limit, rest, RECORDS_NOTHING);
	if (records == RECORDS_LOG)
		return walk(walker, next, limit, rest, RECORDS_LOG);
	return walk(walker, next, limit, rest, records);
}
