/*
 * The Intel PT walker: takes a stream's packets through the graph of its code.
 *
 * It keeps nothing from one PSB to the next, so a stream may be cut at any of them. After a stop it
 * goes on at the next packet that gives an address.
 */
#pragma once

#include "decoder/flow/graph.h"
#include "decoder/pt/context.h"
#include "decoder/pt/detour.h"

/* Whole packets in a row, with RUN_MARGIN bytes after them. */
struct pt_packets {
	const uint8_t *bytes;
	size_t size;
	uint64_t (*offset_of)(const struct pt_packets *packets, size_t index);
};

/* All that is set anew by a PSB. */
struct pt_walk {
	enum {
		WALK_DISABLED,
		WALK_FOLLOWING,
		WALK_STOPPED,
		WALK_OVERFLOWED,
	} state;
	/* What the next FUP means, going by the packets before it. */
	enum {
		FUP_INTERRUPT,
		FUP_ABORT,
		FUP_POSITION, /* it gives the address of an event that does not branch */
		FUP_ASIDE,    /* it gives an address that need not be the present one */
	} fup;
	bool in_psb;
	bool interrupted;	/* a FUP waits for its TIP or TIP.PGD */
	uint64_t deferred_bits; /* they wait for a TIP; 0 if there are none */

	/* These hold from the next address on. */
	instruction_decoder *next_decode;
	bool next_in_guest;
	bool has_psb_address;
	uint64_t psb_address;

	bool has_stopped; /* so the return stack may lack some calls */

	/*
	 * A CPU may defer TIPs until their TNT is sent, so bits that were skipped during a stop can
	 * belong to branches after the TIPs that directly follow them.
	 */
	bool after_skipped_bits;    /* only TIPs, PADs and CYCs have come since */
	bool next_tip_not_deferred; /* the last of those TIPs is known not to have been deferred */
	bool may_lack_bits;	    /* following went on at a TIP that may have been */

	struct pt_detour detour;

	/* While all that it has followed since a mismatch is of one origin, that one. */
	const struct code_origin *sole_origin;
};

struct pt_walker {
	struct flow_sink *sink;
	const struct stream *stream;
	struct pt_walk walk;
	struct pt_context context;
	uint64_t last_ip;
	struct graph_position position;

	/* Only during pt_walker_run(). */
	struct graph *graph;
	const struct pt_packets *packets;
	const uint8_t *packet;
};

void pt_walker_init(struct pt_walker *walker, struct flow_sink *sink, const struct stream *stream);

/*
 * Walks the packets that start before `limit`, and returns their size. It looks ahead by up to
 * `context.lookahead` bytes, but no further than PT_PSB_LOOKAHEAD from the start of a PSB.
 */
size_t pt_walker_run(struct pt_walker *walker, const struct pt_packets *packets, size_t limit);

/* No more packets follow the last ones. */
void pt_walker_end(struct pt_walker *walker);

/* ---- Between walker.c and its fast loop */

static inline bool pt_walker_changes_mode(const struct pt_walker *walker)
{
	return walker->walk.next_decode != walker->context.decode ||
	       walker->walk.next_in_guest != walker->context.exec.in_guest;
}

/*
 * Takes the commonest packets for as long as the graph knows where they lead. Returns the packet
 * that it stopped at and, if that is a TNT, sets `rest` to the bits that it left.
 */
const uint8_t *pt_walk_fast(struct pt_walker *walker, const uint8_t *next, const uint8_t *limit,
			    unsigned int *rest);
