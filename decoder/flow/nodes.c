#include "decoder/flow/nodes.h"

/* Code that needs no trace for longer than this is taken to be endless. */
#define MAX_NODE_BLOCKS 4096
#define FIRST_INDEX_SIZE 1024
#define SLOTS_PER_NODE 3 /* at least */

static node_id add_node(struct nodes *nodes, uint64_t address)
{
	vector_push(&nodes->list);
	vector_push(&nodes->code)->address = address;
	return (node_id)(nodes->list.count - 1);
}

static void resize_index(struct nodes *nodes, uint32_t size)
{
	AUTO_FREE struct node_entry *old = nodes->index;
	size_t old_size = old ? (size_t)nodes->index_mask + 1 : 0;

	nodes->index = alloc_zeroed(size, sizeof(*old));
	nodes->index_mask = size - 1;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].node)
			*nodes_probe(nodes, old[i].cache, old[i].address) = old[i];
}

void nodes_clear(struct nodes *nodes)
{
	nodes_deinit(nodes);
	resize_index(nodes, FIRST_INDEX_SIZE);
	add_node(nodes, 0);
}

void nodes_deinit(struct nodes *nodes)
{
	vector_deinit(&nodes->list);
	vector_deinit(&nodes->code);
	free(nodes->index);
	nodes->index = NULL;
}

node_id nodes_find(struct nodes *nodes, uint64_t address)
{
	if (nodes->list.count > nodes->index_mask / SLOTS_PER_NODE)
		resize_index(nodes, 2 * (nodes->index_mask + 1));

	struct node_entry *entry = nodes_probe(nodes, nodes->view_id, address);

	if (!entry->node)
		*entry = (struct node_entry){ address, nodes->view_id, add_node(nodes, address) };
	return entry->node;
}

static void find_blocks(struct block_cache *view, node_id id, struct node_code *code)
{
	struct block *blocks[MAX_NODE_BLOCKS];
	struct block *block = block_cache_block(view, code->address);

	while (block->last_node != id && code->length < MAX_NODE_BLOCKS) {
		block->last_node = id;
		blocks[code->length++] = block;
		if (block->branch >= BRANCH_CONDITIONAL)
			break;
		block = block_cache_block(view, block->branch == BRANCH_NONE ? block->end
									     : block->target);
	}
	while (code->cycle < code->length &&
	       (blocks[code->cycle] != block || block->branch >= BRANCH_CONDITIONAL))
		code->cycle++;

	size_t size = code->length * sizeof(void *);

	code->blocks = memcpy(arena_alloc(view->arena, size), blocks, size);
}

static uint8_t takes_of(enum branch_kind branch)
{
	switch (branch) {
	case BRANCH_CONDITIONAL:
		return TAKES_ANY | TAKES_ZERO | TAKES_ONE;
	case BRANCH_RETURN:
		return TAKES_ANY | TAKES_ONE | TAKES_TARGET;
	case BRANCH_INDIRECT_JUMP:
	case BRANCH_INDIRECT_CALL:
		return TAKES_ANY | TAKES_TARGET;
	default:
		return TAKES_ANY;
	}
}

static void build(struct nodes *nodes, node_id id)
{
	struct node_code code = nodes->code.items[id];
	struct node node = { .branch = BRANCH_ENDLESS };
	node_id last_push = 0;
	size_t calls = 0;

	find_blocks(nodes->cache, id, &code);
	for (size_t i = 0; i < code.length; i++) {
		if (!block_calls(code.blocks[i]))
			continue;
		last_push = nodes_find(nodes, code.blocks[i]->end);
		if (calls++ < MAX_PUSHES)
			node.effect.pushes[node.effect.peak++] = last_push;
	}

	const struct block *last = code.blocks[code.length - 1];

	if (last->branch >= BRANCH_CONDITIONAL)
		node.branch = (uint8_t)last->branch;
	if (node.branch == BRANCH_CONDITIONAL) {
		node.next[0] = nodes_find(nodes, last->end);
		node.next[1] = nodes_find(nodes, last->target);
	} else if (node.branch == BRANCH_RETURN) {
		node.next[1] = last_push;
	}
	node.effect.growth = (int8_t)(node.effect.peak - (node.branch == BRANCH_RETURN));
	if (calls <= (nodes->calls_are_slow ? 0 : MAX_PUSHES))
		node.takes = takes_of(node.branch);
	nodes->list.items[id] = node;
	nodes->code.items[id] = code;
}

struct node *nodes_build(struct nodes *nodes, node_id id)
{
	if (nodes->list.items[id].branch == BRANCH_NONE)
		build(nodes, id);
	return &nodes->list.items[id];
}

uint64_t nodes_settle(struct nodes *nodes)
{
	uint64_t sum = 0;

	for (size_t id = 0; id < nodes->list.count; id++) {
		const struct node_code *code = &nodes->code.items[id];
		struct node *node = &nodes->list.items[id];

		for (size_t i = 0; node->count && i < code->length; i++)
			code->blocks[i]->count += node->count;
		sum += node->count;
		node->count = 0;
	}
	return sum;
}
