/*
 * A sampled operation: what a sampler such as Arm SPE measured of one instruction.
 */
#pragma once

#include "reader/base/compiler.h"
#include "reader/base/schema.h"

/* As typed after --sort, and in JSON. */
#define COSTS(X) \
	X(LATENCY, "latency", KEY(latency)) \
	X(L1D_MISS, "l1d-miss", KEY(l1d_miss)) \
	X(LLC_MISS, "llc-miss", KEY(llc_miss)) \
	X(TLB_MISS, "tlb-miss", KEY(tlb_miss)) \
	X(BRANCH_MISS, "branch-miss", KEY(branch_miss))

enum cost {
#define X(symbol, typed, json) COST_##symbol,
	COSTS(X)
#undef X
	COST_COUNT
};

/* Cycles of latency and numbers of misses, of one operation or summed over many. */
struct costs {
	uint64_t of[COST_COUNT];
};

static inline void costs_add(struct costs *sum, const struct costs *costs)
{
	for (enum cost cost = 0; cost < COST_COUNT; cost++)
		sum->of[cost] += costs->of[cost];
}

struct operation {
	struct costs costs;
	bool has_data_address;
	bool has_data_source;
	uint16_t data_source; /* each CPU numbers these in its own way */
	uint64_t data_address;
};
