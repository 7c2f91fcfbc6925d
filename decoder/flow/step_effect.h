/*
 * What a step of ordinary code does to a stack of return addresses, as abridge.c needs it.
 *
 * Every step does the same few things, so there is no branch to mispredict: it stores `stored`
 * above the top of the stack, and moves the top by `growth`. The word that then lies just above the
 * top says where the next step must start. After a return, that is the address which was popped.
 */
#pragma once

#include "decoder/flow/block_functions.h"
#include "decoder/flow/nodes.h"

/* A return address is a node. No step starts at this one. */
#define NOWHERE 0

/* How a step ends, and so where the next one must start. */
enum step_end {
	ENDS_IN_RETURN,	  /* at the return address */
	ENDS_IN_CALL,	  /* at the start of any function */
	ENDS_IN_JUMP,	  /* in the same function, or at the start of another */
	ENDS_IN_FUNCTION, /* further on in the same function */
	STEP_END_COUNT,
};

/* A step that is not ordinary returns to NOWHERE, and does nothing else. */
struct step_effect {
	/* By how the step before it ended: the bits of `mask` that must lie above the top. */
	struct arrival {
		uint32_t word;
		uint32_t mask;
	} arrivals[STEP_END_COUNT];
	uint32_t stored[MAX_PUSHES + 1];
	uint8_t end; /* an enum step_end */
	/* 0 if it neither starts a function, calls nor returns. Otherwise 1, plus its calls. */
	uint8_t actions;
	int8_t growth;
};

static inline function_id step_effect_function(const struct step_effect *effect)
{
	return effect->arrivals[ENDS_IN_FUNCTION].word;
}

/* For one set of nodes. Set `nodes` and `functions.sink`, and leave the rest zero. */
struct step_effects {
	const struct nodes *nodes;
	struct block_functions functions;
	VECTOR(struct step_effect) by_step;
	VECTOR(const struct block *) calls; /* by the node that each returns to */
};

/* Adds the effects of the steps that are new. */
void step_effects_update(struct step_effects *effects);
void step_effects_deinit(struct step_effects *effects);
