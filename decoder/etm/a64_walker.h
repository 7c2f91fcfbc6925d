/*
 * The A64 walker: takes ETMv4 or ETE packets through the graph of their code.
 *
 * It needs a tracer that does not speculate, so that each packet is final. Every branch has an
 * atom, and a taken indirect branch is followed by its target, unless the return stack holds that.
 * After a stop, following goes on at the next address. Stretches of AArch32 go to a range walker.
 *
 * A sync point is a Trace Info packet with the first context and address after it. Atoms can come
 * between these, and belong to the code before. Nothing else outlasts a sync point, so a walker
 * that starts at one comes to the same result as one that has seen all the trace.
 */
#pragma once

#include "decoder/etm/payload.h"
#include "decoder/etm/walk.h"
#include "decoder/flow/graph.h"

struct a64_walker {
	struct etm_walk walk;
	const struct etmv4_grammar *grammar;
	instruction_decoder *decode;
	bool has_return_stack;

	/* What the packets have said. */
	struct etmv4_packet packet;
	enum {
		STATE_UNKNOWN,
		STATE_AARCH64,
		STATE_AARCH32,
	} execution_state;
	enum {
		SYNC_DONE,
		SYNC_NEEDS_CONTEXT,
		SYNC_NEEDS_ADDRESS,
	} sync;
	enum {
		EXCEPTION_NONE,
		/* The next address is the exception's preferred return address. */
		EXCEPTION_AFTER_CODE,
		/* It is also the target of the last branch, so no code ran in between. */
		EXCEPTION_AT_TARGET,
	} exception;

	/* Where following stands. */
	enum {
		PLACE_UNKNOWN,
		PLACE_KNOWN,
		/* The graph's next node has had its atom, and ends in an indirect branch. */
		PLACE_NEEDS_TARGET,
		PLACE_NEEDS_HANDLER, /* of the exception that has ended the last code */
		PLACE_IN_AARCH32,
	} place;
	bool is_after_atom;	      /* so an address must be the one that the code leads to */
	uint64_t handler;	      /* of the last exception, or 0 */
	bool context_is_new;	      /* the graph has not been told of it */
	struct range_walker *aarch32; /* made on first use */
	struct graph_position position;

	struct graph *graph; /* only during a call */
};

static inline bool a64_walker_fits(const struct etm_unit *unit)
{
	return etm_is_v4_or_later(unit->protocol) && !etm_unit_speculates(unit);
}

void a64_walker_init(struct a64_walker *walker, const struct etm_source *source);
void a64_walker_deinit(struct a64_walker *walker);

/* Whole, valid packets. */
struct etmv4_packets {
	const uint8_t *bytes;
	size_t size;
	uint64_t (*offset_of)(const struct etmv4_packets *packets, size_t index);
};

/* Follows the packets from the byte at `start` on. */
void a64_walker_run(struct a64_walker *walker, const struct etmv4_packets *packets, size_t start);

/*
 * For a walker that starts within a stream: reads packets without following them, up to the end of
 * a sync point. Returns their size, and sets `found` if following can begin after them.
 */
size_t a64_walker_seek_sync(struct a64_walker *walker, const struct etmv4_packets *packets,
			    bool *found);

/* The next packets, if there are any, do not continue the last ones. */
void a64_walker_lose_sync(struct a64_walker *walker);

/* ---- Between a64_walker.c and its fast loop */

/* The atoms of the packet with this header, as bits.h has them. 0 for any other packet. */
extern uint32_t etmv4_atom_bits[UINT8_MAX + 1];

/*
 * Takes the commonest packets for as long as the graph knows where they lead. Returns the packet
 * that it stopped at and, if it took some of that packet's atoms, sets `rest` to the others.
 */
const uint8_t *a64_walk_fast(struct a64_walker *walker, const uint8_t *next, const uint8_t *end,
			     uint64_t *rest);
