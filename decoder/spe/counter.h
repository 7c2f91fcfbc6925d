/*
 * The decoder of an Arm SPE stream.
 *
 * Like perf, it starts at any byte, and goes on at the byte after a bad one. A snapshot may begin
 * in the middle of a packet, so bad bytes just after a gap do not count as damage, unless a PC
 * packet came before them.
 */
#pragma once

#include "decoder/spe/packets.h"
#include "decoder/trace/context_ids.h"

struct decoder *spe_counter_create(enum simd_level cap);

/* Returns the IDs in the CONTEXT packets that an SPE decoder has counted. */
const struct context_ids *spe_counter_context_ids(const struct decoder *decoder);
