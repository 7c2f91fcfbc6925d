/*
 * The range walker: follows the trace that the A64 walker cannot, with OpenCSD's range decoder.
 *
 * That is all of ETMv3 and PTM, all that a speculating tracer writes, and the AArch32 stretches of
 * other ETMv4 and ETE trace. The walker is either running, when packets go on to the range decoder,
 * or halted, when it only counts the branches that it skips.
 */
#pragma once

#include "decoder/etm/payload.h"
#include "decoder/etm/walk.h"

struct range_walker *range_walker_create(const struct etm_unit *unit);
void range_walker_destroy(struct range_walker *walker);

/* ---- For a whole stream. A halt lasts until the next A-sync. */

void range_walker_take_any(struct range_walker *walker, struct etm_walk *walk,
			   const struct packet *packet, const struct etm_fields *fields);
void range_walker_lose_sync(struct range_walker *walker, struct etm_walk *walk);

/* ---- For stretches of AArch32. The caller keeps `walk` up to date, and restarts after a halt. */

/* Starts at the address that was read last, in the context that was read last. */
void range_walker_start(struct range_walker *walker, struct etm_walk *walk,
			const struct etmv4_packet *packet);

/* Takes an atom, address, exception or context packet. False if the walker has halted. */
bool range_walker_take(struct range_walker *walker, struct etm_walk *walk,
		       const struct etmv4_packet *packet);

void range_walker_halt(struct range_walker *walker, struct etm_walk *walk);

/* An address may now hold other code than before. */
void range_walker_forget_code(struct range_walker *walker);
