/*
 * Cuts: the A-syncs at which a stream of ETMv4 or ETE can be divided among threads.
 *
 * In damaged trace, a packet may swallow the first zeros of an A-sync. A cut is an A-sync that a
 * decoder takes as one whatever its state was, so the result does not depend on the cuts.
 */
#pragma once

#include "decoder/etm/grammar.h"

/* These return the first byte of the A-sync, or NULL if there is no cut. */
const uint8_t *etmv4_first_cut(const struct etmv4_grammar *grammar, const uint8_t *bytes,
			       size_t size);
const uint8_t *etmv4_last_cut(const struct etmv4_grammar *grammar, const uint8_t *bytes,
			      size_t size);
