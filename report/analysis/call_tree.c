#include "report/analysis/call_tree.h"

/*
 * Large enough that a small tree seldom has collisions, each of which costs a mispredicted branch
 * at every call.
 */
#define FIRST_INDEX_SIZE (16 * KIB)

/* With fewer clock ticks than this, most stacks would get no time at all. */
#define FEWEST_TICKS 200

/* How far an abridged tree looks for frames that are worth a row. */
#define MOST_NODES_PER_ROW 3

struct tree_builder {
	struct frame_reader reader;
	struct call_tree *tree;
	uint64_t min_duration;
};

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->nodes);
	free(tree->index);
	arena_deinit(&tree->arena);
	*tree = (struct call_tree){ 0 };
}

static void add_cost(struct call_cost *sum, struct call_cost cost)
{
	sum->instructions += cost.instructions;
	sum->time += cost.time;
	sum->switched_out += cost.switched_out;
}

static void subtract_cost(struct call_cost *sum, struct call_cost cost)
{
	sum->instructions -= cost.instructions;
	sum->time -= cost.time;
	sum->switched_out -= cost.switched_out;
}

/* ---- Nodes */

/* A slot repeats its node's key, so that a search need not read the node. */
struct call_slot {
	const struct call_node *parent;
	const struct function *function;
	struct call_node *node;
};

/* The slot of that child, or the free one where it belongs. A struct map is too slow for this. */
static inline struct call_slot *find_slot(const struct call_tree *tree,
					  const struct call_node *parent,
					  const struct function *function)
{
	uint64_t key = (uintptr_t)parent ^ (uint64_t)(uintptr_t)function << 21;

	for (size_t i = (size_t)(key * GOLDEN_RATIO >> tree->index_shift);; i++) {
		struct call_slot *slot = &tree->index[i & (tree->index_size - 1)];

		if (likely(slot->parent == parent && slot->function == function) || !slot->node)
			return slot;
	}
}

static void index_node(struct call_tree *tree, struct call_node *node)
{
	*find_slot(tree, node->parent, node->function) =
		(struct call_slot){ node->parent, node->function, node };
}

static void rebuild_index(struct call_tree *tree, size_t size)
{
	free(tree->index);
	tree->index = alloc_zeroed(size, sizeof(struct call_slot));
	tree->index_size = size;
	tree->index_shift = (unsigned int)__builtin_clzll(size - 1);
	vector_for_each(node, &tree->nodes)
		index_node(tree, *node);
}

static NOINLINE struct call_node *add_node(struct call_tree *tree, struct call_node *parent,
					   const struct function *function)
{
	struct call_node *node = arena_one(&tree->arena, struct call_node);

	*node = (struct call_node){ function, parent, .depth = parent ? parent->depth + 1 : 0,
				    .recursion = 1, .index = (uint32_t)tree->nodes.count };
	*vector_push(&tree->nodes) = node;
	if (2 * tree->nodes.count > tree->index_size)
		rebuild_index(tree, max_u64(2 * tree->index_size, FIRST_INDEX_SIZE));
	else
		index_node(tree, node);
	return node;
}

static inline struct call_node *child_of(struct call_tree *tree, struct call_node *parent,
					 const struct function *function)
{
	return find_slot(tree, parent, function)->node ?: add_node(tree, parent, function);
}

/* ---- Order */

static int compare_nodes(const struct call_node *a, const struct call_node *b,
			 enum call_weight weight)
{
	return compare_u64(call_cost_weight(b->total, weight), call_cost_weight(a->total, weight))
		       ?: compare_u64(b->total.instructions, a->total.instructions)
		       ?: compare_u64(a->index, b->index);
}

static int by_instructions(const void *left, const void *right)
{
	return compare_nodes(*(struct call_node *const *)left, *(struct call_node *const *)right,
			     WEIGHT_INSTRUCTIONS);
}

static int by_time(const void *left, const void *right)
{
	return compare_nodes(*(struct call_node *const *)left, *(struct call_node *const *)right,
			     WEIGHT_TIME);
}

static bool is_empty(const struct call_node *node)
{
	return !node->calls && !node->total.instructions && !node->total.time &&
	       !node->total.switched_out && !node->first_child;
}

/* A node is never lighter than its children, so the heaviest ones always form a tree. */
size_t call_tree_keep_heaviest(struct call_tree *tree, size_t count)
{
	VECTOR(struct call_node *) linked = { 0 };

	call_nodes_for_each(node, tree) * vector_push(&linked) = tree->nodes.items[node->index];
	vector_sort(&linked, tree->weight == WEIGHT_TIME ? by_time : by_instructions);
	vector_for_each(node, &linked)
		(*node)->parent->first_child = (*node)->next_sibling = NULL;
	tree->depth = 0;
	for (size_t i = min_u64(count, linked.count); i--;) {
		struct call_node *node = linked.items[i];

		node->next_sibling = node->parent->first_child;
		node->parent->first_child = node;
		tree->depth = (uint32_t)max_u64(tree->depth, node->depth);
	}
	count = linked.count;
	vector_deinit(&linked);
	return count;
}

void call_tree_weigh(struct call_tree *tree, enum call_weight weight)
{
	tree->weight = weight;
	call_tree_keep_heaviest(tree, SIZE_MAX);
}

/*
 * Call it once every node has its total. Nodes in which nothing happened are left out of the tree.
 */
static void finish(struct call_tree *tree, enum call_weight weight)
{
	free(tree->index);
	tree->index = NULL;
	vector_for_each(node, &tree->nodes)
		(*node)->own = (*node)->total;
	for (size_t i = tree->nodes.count; --i;) {
		struct call_node *node = tree->nodes.items[i];

		if (is_empty(node))
			continue;
		if (node->parent == tree->root)
			add_cost(&tree->root->total, node->total);
		else
			subtract_cost(&node->parent->own, node->total);
		node->next_sibling = node->parent->first_child;
		node->parent->first_child = node;
	}
	call_tree_weigh(tree, weight);
}

/* ---- Building */

static void enter(struct frame_reader *reader, struct shadow_stack *stack UNUSED,
		  struct frame *frame)
{
	struct call_tree *tree = container_of(reader, struct tree_builder, reader)->tree;

	frame->user =
		child_of(tree, frame->level > 1 ? frame[-1].user : tree->root, frame->function);
}

static void leave(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame,
		  enum frame_exit exit UNUSED)
{
	struct call_node *node = frame->user;
	struct thread_clock cost = frame_cost(stack, frame);

	if (cost.time < container_of(reader, struct tree_builder, reader)->min_duration)
		return;
	node->calls += frame->was_called;
	node->is_untraced |= frame->is_untraced;
	add_cost(&node->total, (struct call_cost){ cost.instructions, cost.time - cost.switched_out,
						   cost.switched_out });
}

void call_tree_build(struct call_tree *tree, struct shadow_stacks *stacks, uint64_t min_duration)
{
	struct tree_builder builder = { { .enter = enter, .leave = leave }, tree, min_duration };

	stacks->reader = &builder.reader;
	do {
		call_tree_deinit(tree);
		tree->root = add_node(tree, NULL, NULL);
	} while (shadow_stacks_read(stacks));
	stacks->reader = NULL;
	finish(tree, WEIGHT_TIME);
	tree->is_clock_coarse = stacks->ticks < FEWEST_TICKS || !tree->root->total.time;
	if (tree->is_clock_coarse)
		call_tree_weigh(tree, WEIGHT_INSTRUCTIONS);
}

/* ---- Other shapes */

void call_tree_fold_recursion(struct call_tree *folded, const struct call_tree *tree)
{
	struct image {
		struct call_node *node;
		uint32_t recursion;
	};
	AUTO_FREE struct image *images = alloc_zeroed(tree->nodes.count, sizeof(*images));

	folded->root = images[0].node = add_node(folded, NULL, NULL);
	call_nodes_for_each(node, tree)
	{
		struct image parent = images[node->parent->index];
		struct image image = { parent.node, parent.recursion + 1 };

		if (node->function != node->parent->function) {
			image = (struct image){ child_of(folded, parent.node, node->function), 1 };
			add_cost(&image.node->total, node->total);
		}
		image.node->calls += node->calls;
		image.node->is_untraced |= node->is_untraced;
		image.node->recursion = (uint32_t)max_u64(image.node->recursion, image.recursion);
		images[node->index] = image;
	}
	finish(folded, tree->weight);
}

void call_tree_cut(struct call_tree *tree, uint32_t depth)
{
	vector_for_each(each, &tree->nodes) {
		if ((*each)->depth == depth) {
			(*each)->own = (*each)->total;
			(*each)->first_child = NULL;
		}
	}
	tree->depth = (uint32_t)min_u64(tree->depth, depth);
}

static bool is_inside_library(const struct call_node *node)
{
	const struct dso *dso = node->function->dso;

	return dso == node->parent->function->dso &&
	       (dso_in_kernel(dso) || strstr(path_basename(dso->name), ".so"));
}

static bool is_pass_through(const struct call_tree *tree, const struct call_node *node)
{
	const struct call_node *child = node->first_child;
	uint64_t weight = call_cost_weight(node->total, tree->weight);

	return child && !child->next_sibling && node->depth > 1 && node->function->dso &&
	       node->recursion == 1 &&
	       call_cost_weight(child->total, tree->weight) >= weight - weight / 5 &&
	       (!node->function->has_symbol || is_inside_library(node));
}

static size_t count_shown_nodes(const struct call_tree *tree)
{
	size_t count = 0;

	call_nodes_for_each(node, tree) count += !is_pass_through(tree, node);
	return count;
}

size_t call_tree_abridge(struct call_tree *tree, size_t count)
{
	size_t kept = MOST_NODES_PER_ROW * count;
	size_t all = call_tree_keep_heaviest(tree, kept);
	VECTOR(struct call_node *) skipped = { 0 };

	if (all <= count)
		return all;
	while (count_shown_nodes(tree) > count)
		call_tree_keep_heaviest(tree, --kept);
	call_nodes_for_each(node, tree) if (is_pass_through(tree, node)) * vector_push(&skipped) =
		tree->nodes.items[node->index];
	vector_for_each(each, &skipped) {
		struct call_node *node = *each, *child = node->first_child;
		struct call_node **link = &node->parent->first_child;

		while (*link != node)
			link = &(*link)->next_sibling;
		*link = child;
		child->parent = node->parent;
		child->next_sibling = node->next_sibling;
		child->skipped = node->skipped + 1;
	}
	vector_deinit(&skipped);
	call_nodes_for_each(node, tree) tree->nodes.items[node->index]->depth =
		node->parent->depth + 1;
	return all;
}
