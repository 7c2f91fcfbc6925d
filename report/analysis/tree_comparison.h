/*
 * The call trees of two runs as one tree, in which each stack has its cost in both.
 *
 * Functions match by their names, since the runs may have different builds of a file, or have it
 * at different paths. The cost is instructions, which unlike time do not vary by chance.
 */
#pragma once

#include "report/analysis/call_tree.h"

struct compared_stack {
	const struct function *function; /* of either run; NULL in the root */
	uint64_t instructions[2];	 /* with all that it called */
	uint64_t calls[2];
	uint32_t depth; /* 0 in the root */
	struct compared_stack *parent;
	struct compared_stack *first_child;
	struct compared_stack *next_sibling;
	struct compared_stack *same_hash; /* the comparison's own */
};

/* All zeros is empty. */
struct tree_comparison {
	struct compared_stack root;
	size_t count;
	struct map index; /* by a hash of the parent and the name */
	struct arena arena;
};

/* `side` is 0 for A and 1 for B. The tree may be freed afterwards, but its functions must stay. */
void tree_comparison_add(struct tree_comparison *comparison, size_t side,
			 const struct call_tree *tree);

/* Unlinks the lightest stacks until at most `count` are left, and changes no cost. */
void tree_comparison_keep_heaviest(struct tree_comparison *comparison, size_t count);

void tree_comparison_deinit(struct tree_comparison *comparison);

/* Depth first. NULL after the last one. */
static inline struct compared_stack *compared_stack_next(const struct compared_stack *stack)
{
	if (stack->first_child)
		return stack->first_child;
	while (stack && !stack->next_sibling)
		stack = stack->parent;
	return stack ? stack->next_sibling : NULL;
}
