/*
 * The names of a stack's frames as one string, kept up to date while a tree is walked depth first.
 */
#pragma once

#include "reader/base/text.h"
#include "reader/base/vector.h"

/* Set `separator`, and leave the rest zero. */
struct stack_text {
	const char *separator;
	struct text text;
	VECTOR(size_t) ends; /* of each frame's name */
};

/* Makes `name` the frame at `depth`, which counts from 1, and drops those above it. */
static inline const char *stack_text_set(struct stack_text *stack, size_t depth, const char *name)
{
	stack->ends.count = min_u64(stack->ends.count, depth - 1);
	stack->text.length = stack->ends.count ? *vector_last(&stack->ends) : 0;
	if (stack->ends.count)
		text_append(&stack->text, stack->separator);
	text_append(&stack->text, name);
	*vector_push(&stack->ends) = stack->text.length;
	return text_string(&stack->text);
}

static inline void stack_text_deinit(struct stack_text *stack)
{
	text_deinit(&stack->text);
	vector_deinit(&stack->ends);
}
