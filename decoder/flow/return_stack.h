/*
 * The hardware's stack of return addresses, as nodes. It keeps the youngest MAX_RETURNS.
 *
 * A stretch of code changes it by one effect, which is applied without a branch. So the stack lies
 * flat in an array, and is moved down when it nears the end.
 */
#pragma once

#include <string.h>

#include "decoder/flow/node_id.h"
#include "reader/base/compiler.h"

#define MAX_RETURNS 64
#define RETURN_ROOM 1024
#define MAX_PUSHES 3 /* of one effect */

struct stack_effect {
	node_id pushes[MAX_PUSHES];
	int8_t growth; /* -1 if it returns from a call that was made before it */
	uint8_t peak;  /* the most that it had grown */
} __attribute__((packed));

/* Small, so that a fast loop can keep a copy in registers. */
struct return_stack {
	node_id *entries; /* RETURN_ENTRIES of them, of which those in [bottom, top) hold */
	size_t bottom;
	size_t top;
};

#define RETURN_ENTRIES (RETURN_ROOM + MAX_PUSHES)

static inline void stack_clear(struct return_stack *stack)
{
	stack->bottom = stack->top = MAX_RETURNS;
}

static inline size_t stack_depth(const struct return_stack *stack)
{
	return stack->top - stack->bottom;
}

/* Any node, if the stack is empty. */
static inline node_id stack_peek(const struct return_stack *stack)
{
	return stack->entries[stack->top - 1];
}

/* Whether the effect returns from a call that is not on the stack. */
static inline bool stack_lacks(const struct return_stack *stack, const struct stack_effect *effect)
{
	return stack->top + (size_t)effect->growth < stack->bottom;
}

/* For an effect that it does not lack. */
static inline void stack_grow(struct return_stack *stack, const struct stack_effect *effect)
{
	if (unlikely(stack->top > RETURN_ROOM)) {
		memcpy(stack->entries + MAX_RETURNS, stack->entries + stack->bottom,
		       stack_depth(stack) * sizeof(node_id));
		stack->top = MAX_RETURNS + stack_depth(stack);
		stack->bottom = MAX_RETURNS;
	}
	memcpy(stack->entries + stack->top, effect->pushes, sizeof(effect->pushes));
	stack->bottom = max_u64(stack->bottom, stack->top + effect->peak - MAX_RETURNS);
	stack->top += (size_t)effect->growth;
}

static inline void stack_apply(struct return_stack *stack, const struct stack_effect *effect)
{
	stack_grow(stack, effect);
	stack->top = max_u64(stack->top, stack->bottom);
}

static inline void stack_push(struct return_stack *stack, node_id node)
{
	stack_grow(stack, &(struct stack_effect){ { node }, 1, 1 });
}

static inline void stack_pop(struct return_stack *stack)
{
	stack->top -= stack->top > stack->bottom;
}
