/*
 * Steps: a step is a node and the bits that were taken from there at once. It has no bits if the
 * node ended in a branch to an address.
 *
 * Each step gets a number when it is first logged. The numbers are dense, so all who read the log
 * can keep what they know of a step in an array.
 */
#pragma once

#include "decoder/flow/bits.h"
#include "decoder/flow/node_id.h"
#include "reader/base/map.h"
#include "reader/base/vector.h"

/* The most bits of one step. They lie below a leading 1, as in bits.h. */
#define STEP_BITS 6
#define MAX_NODES BIT(32 - STEP_BITS - 1)

struct step {
	node_id start : 32 - STEP_BITS - 1;
	uint32_t bits : STEP_BITS + 1;
};

static inline struct step step_from(node_id start, unsigned int bits)
{
	return (struct step){ start & (MAX_NODES - 1), bits & (BIT(STEP_BITS + 1) - 1) };
}

typedef uint32_t step_id;

/* The numbers below this one are left for the log's marks. */
#define FIRST_STEP 128

struct steps {
	VECTOR(struct step) list;
	/* The steps of one node alone: the second takes a 1, and the first anything else. */
	VECTOR(struct { step_id ids[2]; }) by_node;
	struct map longer; /* the others */
};

void steps_init(struct steps *steps);
void steps_deinit(struct steps *steps);

/* The memory that they cost, in bytes. */
size_t steps_size(const struct steps *steps);

/* For the function below. */
step_id steps_add(struct steps *steps, node_id start, unsigned int bits);
step_id steps_find_longer(struct steps *steps, node_id start, unsigned int bits);

/* `by_node` must have an item for the node. */
static ALWAYS_INLINE step_id steps_find(struct steps *steps, node_id start, unsigned int bits)
{
	step_id *id = &steps->by_node.items[start].ids[bits == (NO_BITS << 1 | 1)];

	if (bits >= NO_BITS << 2)
		return steps_find_longer(steps, start, bits);
	if (unlikely(!*id))
		*id = steps_add(steps, start, bits);
	return *id;
}
