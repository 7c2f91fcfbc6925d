/*
 * Which function each block is in. The sink is asked once, and the answer is kept in the block.
 *
 * In stripped code, nothing says whose cold part a fragment is. It counts here as a part of the
 * first function that is seen to have a direct jump into it.
 */
#pragma once

#include "decoder/flow/block_cache.h"

/* An even number for each function, plus STARTS_FUNCTION for a block at its plain start. */
typedef uint32_t function_id;

#define STARTS_FUNCTION UINT32_C(1)
/* For a block that lies in a thunk, or whose end or return address is in another function. */
#define NO_FUNCTION UINT32_C(2)

/* Set the sink, and leave the rest zero. */
struct block_functions {
	struct flow_sink *sink;
	struct map owners;   /* by the sink's number of a fragment: a block that jumps into it */
	struct map examples; /* by the id of a function that has fragments: such a block */
};

void block_functions_deinit(struct block_functions *functions);

/* This takes the sink's lock if the block is new. */
function_id block_function(struct block_functions *functions, struct block *block);

/* For a block in a fragment: a block of the function itself. */
const struct block *block_function_owner(const struct block_functions *functions,
					 const struct block *block);

static inline bool is_same_function(function_id a, function_id b)
{
	return (a | STARTS_FUNCTION) == (b | STARTS_FUNCTION);
}
