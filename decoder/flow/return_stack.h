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

/* One load and one store are faster than two, so the pushes are copied with what follows them. */
#define COPIED_SIZE ((MAX_PUSHES + 1) * sizeof(node_id))
#define HAS_ROOM_FOR_EFFECT(type) (offsetof(type, effect) + COPIED_SIZE <= sizeof(type))

/* It must be the member `effect` of a type that HAS_ROOM_FOR_EFFECT. */
struct stack_effect {
	node_id pushes[MAX_PUSHES];
	int8_t growth; /* -1 if it returns from a call that was made before it */
	uint8_t peak;  /* the most that it had grown */
} __attribute__((packed));

/* Small, so that a fast loop can keep a copy in registers. */
struct return_stack {
	node_id *entries; /* RETURN_ENTRIES of them */
	node_id *bottom;  /* the oldest one that holds */
	size_t depth;
};

#define RETURN_ENTRIES (RETURN_ROOM + MAX_RETURNS + MAX_PUSHES + 1)

static inline void stack_clear(struct return_stack *stack)
{
	stack->bottom = stack->entries + 1;
	stack->depth = 0;
}

/* Any node, if the stack is empty. */
static inline node_id stack_peek(const struct return_stack *stack)
{
	return (stack->bottom - 1)[stack->depth];
}

/* Whether the effect returns from a call that is not on the stack. */
static inline bool stack_lacks(const struct return_stack *stack, const struct stack_effect *effect)
{
	return !stack->depth && effect->growth < 0;
}

/* Ends an effect on a stack that is nearly full, and drops the calls that it pushed out. */
static ALWAYS_INLINE void stack_overflow(struct return_stack *stack,
					 const struct stack_effect *effect)
{
	size_t dropped = max_u64(stack->depth + effect->peak, MAX_RETURNS) - MAX_RETURNS;

	stack->bottom += dropped;
	stack->depth += (size_t)effect->growth - dropped;
	if (unlikely(stack->bottom > stack->entries + RETURN_ROOM)) {
		memcpy(stack->entries + 1, stack->bottom, MAX_RETURNS * sizeof(node_id));
		stack->bottom = stack->entries + 1;
	}
}

/* False, with no change, if the stack lacks the call that the effect returns from. */
static ALWAYS_INLINE bool stack_apply(struct return_stack *stack, const struct stack_effect *effect)
{
	size_t depth = stack->depth + (size_t)effect->growth;

	memcpy(stack->bottom + stack->depth, effect, COPIED_SIZE);
	/* A depth of -1 wraps around, so one comparison finds both unusual cases. */
	if (likely(depth < MAX_RETURNS - MAX_PUSHES))
		stack->depth = depth;
	else if (depth == SIZE_MAX)
		return false;
	else
		stack_overflow(stack, effect);
	return true;
}

static inline void stack_push(struct return_stack *stack, node_id node)
{
	union {
		struct stack_effect effect;
		char room[COPIED_SIZE];
	} push = { { { node }, 1, 1 } };

	stack_apply(stack, &push.effect);
}

static inline void stack_pop(struct return_stack *stack)
{
	stack->depth -= stack->depth > 0;
}
