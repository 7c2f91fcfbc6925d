/*
 * The call tree: one node for each distinct stack, with how often it was entered and what it cost.
 *
 * Threads are added up. Memory grows with the distinct stacks, and not with the trace. A tree can
 * be as deep as the traced program's recursion, so walk it with call_node_next(), and never by
 * recursion.
 */
#pragma once

#include "report/analysis/shadow_stack.h"

enum call_weight {
	WEIGHT_INSTRUCTIONS,
	WEIGHT_TIME,
};

struct call_cost {
	uint64_t instructions;
	uint64_t time;	       /* nanoseconds on a CPU */
	uint64_t switched_out; /* nanoseconds off it */
};

struct call_node {
	const struct function *function; /* NULL in the root, which stands for all stacks */
	struct call_node *parent;
	uint64_t calls;
	struct call_cost total; /* with all that it called */

	struct call_cost own;
	struct call_node *first_child; /* the heaviest */
	struct call_node *next_sibling;
	uint32_t depth;	    /* 0 in the root */
	uint32_t recursion; /* in a folded tree, how many levels this node stands for */
	uint32_t skipped;   /* in an abridged tree, the frames between it and its parent */
	uint32_t index;	    /* in `nodes` */
	bool is_untraced;   /* it ran outside the range of the address filters */
};

/* All zeros is empty. */
struct call_tree {
	struct call_node *root;
	VECTOR(struct call_node *) nodes; /* the root first, and each one after its parent */
	enum call_weight weight;
	bool is_clock_coarse; /* the clock ticked too seldom to weigh stacks by time */
	uint32_t depth;	      /* of the deepest node */

	struct call_slot *index; /* by parent and function, while it is built */
	size_t index_size;
	unsigned int index_shift;
	struct arena arena;
};

void call_tree_deinit(struct call_tree *tree);

/*
 * Reads the frames that `stacks` selects. A call that is shorter than `min_duration` is added to
 * its caller. The weight is time if the trace's clock is fine enough, and otherwise instructions.
 */
void call_tree_build(struct call_tree *tree, struct shadow_stacks *stacks, uint64_t min_duration);

/* Puts the children of each node in the order of this weight. */
void call_tree_weigh(struct call_tree *tree, enum call_weight weight);

/* Fills an empty tree with a copy in which a function that calls itself stays in one node. */
void call_tree_fold_recursion(struct call_tree *folded, const struct call_tree *tree);

/* Adds the nodes that are deeper than `depth` to their ancestors. */
void call_tree_cut(struct call_tree *tree, uint32_t depth);

/* Unlinks all but the `count` heaviest nodes, and changes no cost. Returns how many there were. */
size_t call_tree_keep_heaviest(struct call_tree *tree, size_t count);

/*
 * The same, but a frame that only leads to one callee is skipped if it is in a library or the
 * kernel, or has no symbol. Its callee takes its place, and it does not use up the `count`.
 */
size_t call_tree_abridge(struct call_tree *tree, size_t count);

static inline uint64_t call_cost_weight(struct call_cost cost, enum call_weight weight)
{
	return weight == WEIGHT_TIME ? cost.time : cost.instructions;
}

/* Whether all of the function ran outside the range of the address filters. */
static inline bool call_node_is_untraced(const struct call_node *node)
{
	return node->is_untraced && !node->own.instructions && node->function->dso;
}

/* Depth first, and the heaviest first. NULL after the last one. */
static inline const struct call_node *call_node_next(const struct call_node *node)
{
	if (node->first_child)
		return node->first_child;
	while (node && !node->next_sibling)
		node = node->parent;
	return node ? node->next_sibling : NULL;
}

/* Leaves out the root. */
#define call_nodes_for_each(node, tree) \
	for (const struct call_node *(node) = (tree)->root; ((node) = call_node_next(node));)
