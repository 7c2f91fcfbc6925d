#include "decoder/flow/nodes.h"

#include "decoder/flow/bits.h"

/* Code that needs no trace for longer than this is taken to be endless. */
#define MAX_NODE_BLOCKS 4096

/* Stands for every unit that has no node yet. Nothing writes to it. */
static node_id empty_unit[NODE_UNIT_SIZE];

static node_id add_node(struct nodes *nodes, struct code_region *region, uint64_t address)
{
	vector_push(&nodes->list);
	*vector_push(&nodes->code) = (struct node_code){ address, .region = region };
	if (nodes->thread_counts)
		vector_push(&nodes->weights);
	if (nodes->log)
		vector_push(&nodes->steps.by_node);
	return (node_id)(nodes->list.count - 1);
}

void nodes_init(struct nodes *nodes)
{
	nodes->recent_pages = alloc_zeroed(PAGE_TABLE_SIZE, sizeof(*nodes->recent_pages));
	for (size_t i = 0; i < PAGE_TABLE_SIZE; i++)
		nodes->recent_pages[i].number = UINT64_MAX;
	nodes->recent_targets = alloc_zeroed(RECENT_TARGETS, sizeof(*nodes->recent_targets));
	steps_init(&nodes->steps);
	add_node(nodes, NULL, 0);
}

void nodes_deinit(struct nodes *nodes)
{
	vector_deinit(&nodes->list);
	vector_deinit(&nodes->code);
	vector_deinit(&nodes->weights);
	steps_deinit(&nodes->steps);
	free(nodes->recent_pages);
	free(nodes->recent_targets);
}

size_t nodes_size(const struct nodes *nodes)
{
	return nodes->list.count * (sizeof(struct node) + sizeof(struct node_code)) +
	       steps_size(&nodes->steps);
}

/* ---- Finding */

static struct node_page *page_in_region(struct code_region *region, uint64_t address)
{
	struct node_page *page = map_get(&region->pages, address / FLOW_PAGE_SIZE);

	if (page)
		return page;
	page = arena_one(&region->cache.source->arena, struct node_page);
	page->region = region;
	array_for_each(unit, page->units)
		*unit = empty_unit;
	map_set(&region->pages, address / FLOW_PAGE_SIZE, page);
	return page;
}

static node_id find_in_page(struct nodes *nodes, struct node_page *page, uint64_t address)
{
	node_id **unit = &page->units[address % FLOW_PAGE_SIZE / NODE_UNIT_SIZE];

	if (*unit == empty_unit)
		*unit = arena_alloc(&nodes->spaces->source.arena, sizeof(empty_unit));

	node_id *id = &(*unit)[address % NODE_UNIT_SIZE];

	if (!*id)
		*id = add_node(nodes, page->region, address);
	return *id;
}

node_id nodes_find(struct nodes *nodes, uint64_t address)
{
	struct address_space *space = nodes->spaces->current;
	uint64_t number = address / FLOW_PAGE_SIZE;
	struct node_page *page = map_get(&space->pages, number);

	if (!page) {
		struct code_region *region = address_spaces_region(nodes->spaces, address);

		page = page_in_region(region, address - region->bias);
		map_set(&space->pages, number, page);
	}
	nodes->recent_pages[number % PAGE_TABLE_SIZE] = (struct page_entry){ number, space, page };
	return find_in_page(nodes, page, address - page->region->bias);
}

node_id nodes_find_unshared(struct nodes *nodes, uint64_t address)
{
	return find_in_page(nodes, page_in_region(&nodes->spaces->current->own, address), address);
}

/* The node that code of this region leads to at one of the region's addresses. */
static node_id find_successor(struct nodes *nodes, struct code_region *region, uint64_t address)
{
	if (!region->is_shared)
		return nodes_find(nodes, address);
	return find_in_page(nodes, page_in_region(region, address), address);
}

/* ---- Building */

static bool ends_node(const struct nodes *nodes, const struct block *block)
{
	return block->branch >= BRANCH_CONDITIONAL ||
	       (block->has_target && nodes->protocol.jumps_take_bit);
}

/* Missing code counts as leaving too, since only a process's own region can say why it is. */
static bool leaves_region(const struct code_region *region, const struct block *block)
{
	bool goes_on =
		!block_branches(block) || block_calls(block) || block->branch == BRANCH_CONDITIONAL;

	return region->is_shared &&
	       (!block->length || (goes_on && !region_has(region, block_end(block))) ||
		(block->has_target && !region_has(region, block->target)));
}

static void find_blocks(const struct nodes *nodes, node_id id, struct node_code *code)
{
	struct block_cache *cache = &code->region->cache;
	struct block *blocks[MAX_NODE_BLOCKS];
	struct block *block = block_cache_new_block(cache, code->address);
	bool has_ended = false;

	while (!has_ended && block->last_node != id && code->length < MAX_NODE_BLOCKS) {
		block->last_node = id;
		blocks[code->length++] = block;
		code->leaves_region = leaves_region(code->region, block);
		has_ended = code->leaves_region || ends_node(nodes, block);
		if (!has_ended)
			block = block_cache_block(cache, block->has_target ? block->target
									   : block_end(block));
	}
	while (code->cycle < code->length && (has_ended || blocks[code->cycle] != block))
		code->cycle++;

	size_t size = code->length * sizeof(void *);

	code->blocks = memcpy(arena_alloc(&cache->source->arena, size), blocks, size);
}

/* False if one weight cannot stand for its blocks. */
static bool weigh(struct nodes *nodes, node_id id, const struct node_code *code)
{
	size_t slot = thread_counts_slot(nodes->thread_counts, code->blocks[0]->origin);
	uint64_t instructions = 0;

	for (size_t i = 0; i < code->length; i++) {
		if (code->blocks[i]->origin != code->blocks[0]->origin)
			return false;
		instructions += code->blocks[i]->length;
	}
	nodes->weights.items[id] = (struct step_weight){ (uint16_t)instructions, (uint16_t)slot };
	return slot <= UINT16_MAX && instructions <= UINT16_MAX / STEP_BITS;
}

/* Sets where its last branch leads, and returns what it takes. */
static uint8_t link_branch(struct nodes *nodes, const struct node_code *code, struct node *node)
{
	const struct block *last = code->blocks[code->length - 1];

	switch (node->branch) {
	case BRANCH_CONDITIONAL:
		node->next[0] = find_successor(nodes, code->region, block_end(last));
		node->next[1] = find_successor(nodes, code->region, last->target);
		return TAKES_ANY | TAKES_ZERO | TAKES_ONE;
	case BRANCH_JUMP:
	case BRANCH_CALL:
		node->next[1] = find_successor(nodes, code->region, last->target);
		return TAKES_ANY | TAKES_ONE;
	case BRANCH_RETURN:
		if (!nodes->protocol.returns_take_bit)
			return TAKES_ANY | TAKES_TARGET;
		node->effect.growth--;
		return TAKES_ANY | TAKES_ONE | TAKES_TARGET;
	case BRANCH_INDIRECT_JUMP:
	case BRANCH_INDIRECT_CALL:
		return TAKES_ANY | TAKES_TARGET;
	default:
		return TAKES_ANY;
	}
}

static struct node link_node(struct nodes *nodes, node_id id, const struct node_code *code)
{
	const struct block *last = code->blocks[code->length - 1];
	struct node node = { .branch = ends_node(nodes, last) ? last->branch : BRANCH_ENDLESS };
	size_t calls = 0;

	for (size_t i = 0; i < code->length; i++) {
		if (!block_calls(code->blocks[i]))
			continue;

		node_id after = find_successor(nodes, code->region, block_end(code->blocks[i]));

		if (calls++ < MAX_PUSHES)
			node.effect.pushes[node.effect.peak++] = after;
		if (node.branch == BRANCH_RETURN)
			node.next[1] = after;
	}
	node.effect.growth = (int8_t)node.effect.peak;
	node.takes = link_branch(nodes, code, &node);
	if (calls > MAX_PUSHES || (nodes->thread_counts && !weigh(nodes, id, code)))
		node.takes = 0;
	return node;
}

struct node *nodes_build(struct nodes *nodes, node_id id)
{
	if (nodes->list.items[id].branch == BRANCH_NONE) {
		struct node_code code = nodes->code.items[id];
		struct node node = { .branch = BRANCH_NO_CODE };

		find_blocks(nodes, id, &code);
		if (!code.leaves_region)
			node = link_node(nodes, id, &code);
		nodes->list.items[id] = node;
		nodes->code.items[id] = code;
	}
	return &nodes->list.items[id];
}

/* ---- Counting */

void nodes_add_runs(struct nodes *nodes, node_id id, bool taken, uint64_t runs)
{
	const struct node_code *code = &nodes->code.items[id];

	for (size_t i = 0; i + 1 < code->length; i++)
		code->blocks[i]->runs[block_branches(code->blocks[i])] += runs;
	code->blocks[code->length - 1]->runs[taken] += runs;
	nodes->followed += runs;
}

void nodes_flush_counts(struct nodes *nodes)
{
	for (node_id id = 0; id < nodes->list.count; id++) {
		uint32_t *runs = nodes->list.items[id].runs;

		for (int taken = 0; taken < 2; taken++) {
			if (runs[taken])
				nodes_add_runs(nodes, id, taken, runs[taken]);
			runs[taken] = 0;
		}
	}
}

/* ---- Steps */

size_t nodes_replay(const struct nodes *nodes, struct step step, struct node_run runs[STEP_BITS])
{
	node_id pushed[STEP_BITS * MAX_PUSHES];
	node_id at = step.start;
	size_t count = 0;
	int depth = 0;

	if (step.bits == NO_BITS) {
		runs[0] = (struct node_run){ at, true, 0 };
		return 1;
	}
	for (uint64_t bits = step.bits; bits != NO_BITS; bits = bits_after_oldest(bits)) {
		const struct node *node = &nodes->list.items[at];
		bool taken = bits_oldest(bits);

		for (int i = 0; i < node->effect.peak; i++)
			pushed[depth + i] = node->effect.pushes[i];
		depth += node->effect.growth;
		runs[count] = (struct node_run){ at, taken, node->next[taken] };
		/* A step ends with a return from a call that was made before it. */
		if (!runs[count].next && depth >= 0)
			runs[count].next = pushed[depth];
		at = runs[count++].next;
	}
	return count;
}

struct code_address nodes_item_start(const struct nodes *nodes, const struct log_item *item)
{
	if (item->kind != LOG_STEP && item->kind != LOG_BLOCK && item->kind != LOG_OPEN_CALL)
		return item->kind == LOG_GAP ? (struct code_address){ 0 } : item->place;

	const struct block *first =
		item->kind == LOG_STEP
			? nodes_first_block(nodes, nodes_step(nodes, item->step).start)
			: item->run.block;

	return (struct code_address){ first->origin, first->start };
}
