#include "report/analysis/tree_comparison.h"

static struct compared_stack *child_of(struct tree_comparison *comparison,
				       struct compared_stack *parent,
				       const struct function *function)
{
	uint64_t hash = hash_bytes((uintptr_t)parent, function->name, strlen(function->name));
	struct compared_stack *first = map_get(&comparison->index, hash), *child = first;

	while (child &&
	       (child->parent != parent || !string_equals(child->function->name, function->name)))
		child = child->same_hash;
	if (child)
		return child;
	child = arena_one(&comparison->arena, struct compared_stack);
	*child = (struct compared_stack){ function, .depth = parent->depth + 1, .parent = parent,
					  .next_sibling = parent->first_child, .same_hash = first };
	parent->first_child = child;
	map_set(&comparison->index, hash, child);
	comparison->count++;
	return child;
}

void tree_comparison_add(struct tree_comparison *comparison, size_t side,
			 const struct call_tree *tree)
{
	struct compared_stack *stack = &comparison->root;

	call_nodes_for_each(node, tree)
	{
		while (stack->depth >= node->depth)
			stack = stack->parent;
		stack = child_of(comparison, stack, node->function);
		stack->instructions[side] += node->total.instructions;
		stack->calls[side] += node->calls;
	}
}

static uint64_t weight_of(const struct compared_stack *stack)
{
	return stack->instructions[0] + stack->instructions[1];
}

static int heaviest_first(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)right, *(const uint64_t *)left);
}

void tree_comparison_keep_heaviest(struct tree_comparison *comparison, size_t count)
{
	if (comparison->count <= count)
		return;

	AUTO_FREE uint64_t *weights = alloc_zeroed(comparison->count, sizeof(*weights));
	struct compared_stack *stack = &comparison->root;

	for (size_t i = 0; (stack = compared_stack_next(stack)); i++)
		weights[i] = weight_of(stack);
	qsort(weights, comparison->count, sizeof(*weights), heaviest_first);
	for (stack = &comparison->root; stack; stack = compared_stack_next(stack)) {
		struct compared_stack **link = &stack->first_child;

		while (*link) {
			if (weight_of(*link) > weights[count])
				link = &(*link)->next_sibling;
			else
				*link = (*link)->next_sibling;
		}
	}
}

void tree_comparison_deinit(struct tree_comparison *comparison)
{
	map_deinit(&comparison->index);
	arena_deinit(&comparison->arena);
}
