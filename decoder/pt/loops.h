/*
 * The fast loops. Each counts, into a zeroed stretch, the packets that start in its bytes.
 *
 * The next packet's start depends on this packet's size, so a simple loop spends its time waiting
 * for loads. loop_lanes.c hides the wait by walking several places at once. The vector loop
 * (windows.h) removes it, and costs the same for each byte however many packets there are.
 */
#pragma once

#include "decoder/pt/counter.h"
#include "decoder/pt/stretch.h"

struct pt_vector_loop {
	/*
	 * Returns false if it guessed a rare packet's size wrongly, and the counts are then
	 * invalid. With `plain` it is faster, but guesses wrongly more often.
	 */
	bool (*count)(const uint8_t *bytes, size_t size, bool plain, struct pt_stretch *stretch);
	/* Rough costs. One unit is the time that the lanes need for one packet. */
	unsigned int bytes_per_unit;
	uint32_t known_kinds; /* a bit for each; any other packet is uncommon */
};

/* Packets that lanes can take without a branch, at some cost for every other packet. */
enum {
	PT_LANES_CYC = 1 << 0,
	PT_LANES_LONG_TNT = 1 << 1,
};

/* `extras` changes only the speed. */
void pt_count_lanes(const uint8_t *bytes, size_t size, unsigned int extras,
		    struct pt_stretch *stretch);

/* On x86-64 only. */
extern const struct pt_vector_loop pt_loop_avx2;

/* Returns the best loop at or below `cap` that this CPU can run, or NULL. */
const struct pt_vector_loop *pt_vector_loop(enum simd_level cap);

/* Chooses between lanes and a vector loop, by what the last stretch held. */
struct pt_loops {
	const struct pt_vector_loop *vector; /* may be NULL */
	bool prefers_lanes;
	unsigned int lane_extras;
	bool unusual; /* the plain vector loop has failed */
};

struct pt_stretch pt_loops_count(struct pt_loops *loops, const uint8_t *bytes, size_t size);

/* As pt_counter_create(), with a given loop or none. */
struct decoder *pt_counter_create_with(const struct pt_vector_loop *vector);
