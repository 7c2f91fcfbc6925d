/*
 * Seeded random numbers (SplitMix64), the same on every machine so that a failure can be replayed.
 */
#pragma once

#include "reader/base/compiler.h"

struct random {
	uint64_t state; /* any seed will do */
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t value = random->state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

static inline uint64_t random_below(struct random *random, uint64_t limit)
{
	return random_next(random) % limit;
}

static inline uint8_t random_byte(struct random *random)
{
	return (uint8_t)random_next(random);
}

static inline bool random_one_in(struct random *random, uint64_t count)
{
	return random_below(random, count) == 0;
}
