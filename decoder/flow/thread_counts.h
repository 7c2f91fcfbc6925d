/*
 * How many instructions the current thread has run in each origin.
 *
 * Nodes are shared, so their counts do not say who ran them. Where the sink wants to know, every
 * step also adds its instructions to a slot here, and the slots are handed in at each task switch.
 */
#pragma once

#include "decoder/flow/sink.h"

/* What one step adds. */
struct step_weight {
	uint16_t instructions;
	uint16_t slot;
} __attribute__((packed));

struct origin_count {
	const struct code_origin *origin;
	uint64_t count;
};

/* All zeros is empty. */
struct thread_counts {
	VECTOR(struct origin_count) slots;
	struct map by_origin;
	struct arena arena;
};

void thread_counts_deinit(struct thread_counts *counts);

/* This may move the slots. */
size_t thread_counts_slot(struct thread_counts *counts, const struct code_origin *origin);

static inline void thread_counts_add(struct thread_counts *counts, struct step_weight weight)
{
	counts->slots.items[weight.slot].count += weight.instructions;
}

/* Hands the counts to the sink, and sets them to zero. */
void thread_counts_report(struct thread_counts *counts, struct flow_sink *sink,
			  const struct flow_identity *identity);
