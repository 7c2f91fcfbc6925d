/*
 * Split points: the places at which an Intel PT stream can be split.
 *
 * A split point is a PSB that is a packet boundary whatever came before it, even damage. A decoder
 * that starts there sees the same packets as one that has read the whole stream.
 */
#pragma once

#include "decoder/pt/packets.h"

/* A PSB, and the two bytes that show whether its pattern goes on. */
#define PT_SYNC_SIZE (PT_PSB_SIZE + 2)

/*
 * The first PSB that lies wholly in these bytes, or NULL. The packet before a PSB can end in the
 * PSB's own pattern, so in a longer run of that pattern the PSB is the last sixteen bytes.
 */
const uint8_t *pt_find_psb(const uint8_t *bytes, size_t size);

/*
 * These return a split point near the start of the bytes, and one near their end, or NULL. The two
 * may be the same.
 */
const uint8_t *pt_first_split_point(const uint8_t *bytes, size_t size);
const uint8_t *pt_last_split_point(const uint8_t *bytes, size_t size);
