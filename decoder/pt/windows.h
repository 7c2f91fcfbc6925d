/*
 * The method of the vector loop: finding the packets in a window of bytes without walking them.
 *
 * 1. At every position at once, look up the size of the packet that would start there. That gives
 *    a table `jump`: from each position to the next packet's. A packet that reaches the window's
 *    end jumps to itself, so every path ends on its last packet.
 * 2. A byte shuffle looks up a whole table in another. Looking up `jump` in itself gives the table
 *    for two jumps, and again for four, and so on up to the window's size.
 * 3. The window before says where the first packet starts. Give that to every slot of a vector,
 *    and let slot n take n jumps: one for bit 0 of n, two for bit 1, and so on. The slots now list
 *    the true starts in order, and then repeat the last.
 * 4. Fetch each start's class, drop the repeats, and count.
 *
 * Only step 3 waits for the window before, and only for one or two shuffles.
 *
 * A packet with no class is uncommon. A branch for it would often be mispredicted, so it is only
 * marked in a bitmap, and counted after a batch of windows.
 */
#pragma once

#include "decoder/pt/stretch.h"

/* Small enough that a batch's notes stay in the first-level cache. */
#define PT_BATCH_SIZE 4096

/* What a loop notes of a batch. A window's slots and its positions have the same indexes here. */
struct pt_batch {
	_Alignas(64) uint8_t starts[PT_BATCH_SIZE]; /* by slot, from the start of its window */
	uint8_t extras[PT_BATCH_SIZE];	     /* by position: the size that was assumed, less one */
	uint8_t uncommon[PT_BATCH_SIZE / 8]; /* a bit for each slot */
	uint64_t uncommon_words;	     /* a bit for each 64 slots, if one of those is set */
};

/*
 * Counts the uncommon packets, until the stretch fails. False if an assumed size was wrong before
 * that.
 */
bool pt_batch_count_uncommon(const struct pt_batch *batch, const uint8_t *bytes, size_t window_size,
			     struct pt_stretch *stretch);
