#include "decoder/flow/ordered_paths.h"

/* The first `length` instructions of a block, and the paths of just those by how they ended. */
struct known_block {
	struct flow_block described;
	struct flow_path *alone[END_UNKNOWN + 1];
};

struct flow_place *ordered_place(struct ordered_stream *store, struct code_address address)
{
	const struct code_origin *origin = address.origin;

	if (!origin)
		return NULL;

	uint64_t offset = address.address - (origin->dso ? origin->bias : 0);

	/* On a collision, the next key takes the place. */
	for (uint64_t key = ((uintptr_t)origin->dso << 20) + offset;; key++) {
		struct flow_place *place = map_get(&store->places, key);

		if (!place) {
			place = arena_one(&store->arena, struct flow_place);
			*place =
				(struct flow_place){ origin->dso, offset, origin->in_kernel, NULL };
			map_set(&store->places, key, place);
		}
		if (place->dso == origin->dso && place->offset == offset)
			return place;
	}
}

static struct flow_place *place_in(struct ordered_stream *store, const struct block *block,
				   uint64_t address)
{
	return ordered_place(store, (struct code_address){ block->origin, address });
}

static struct known_block *describe(struct ordered_stream *store, const struct block *block,
				    unsigned int length, instruction_decoder *decode)
{
	/* A block takes more bytes of memory than it has instructions, so keys differ. */
	uint64_t key = (uintptr_t)block + length;
	struct known_block *known = map_get(&store->blocks, key);

	if (known)
		return known;
	known = arena_one(&store->arena, struct known_block);
	known->described = (struct flow_block){
		.first = place_in(store, block, block->start),
		.last = place_in(store, block, block_address(block, length - 1)),
		.after = place_in(store, block, block_address(block, length)),
		.sizes = block->sizes,
		.instructions = length,
		.decode = block->is_range ? NULL : decode,
		.branch = length == block->length && block_branches(block) ? block->branch
									   : BRANCH_NONE,
	};
	map_set(&store->blocks, key, known);
	return known;
}

static struct flow_path *new_path(struct ordered_stream *store, size_t steps)
{
	return *vector_push(&store->paths) = arena_alloc(
		       &store->arena, sizeof(struct flow_path) + steps * sizeof(struct flow_step));
}

static void add_step(struct flow_path *path, const struct flow_block *block, bool taken)
{
	if (path->step_count)
		path->steps[path->step_count - 1].to = block->first;
	else
		path->start = block->first;
	path->steps[path->step_count++] = (struct flow_step){ block, NULL, taken };
	path->instructions += block->instructions;
}

struct flow_path *ordered_block_path(struct ordered_stream *store, const struct log_slice *slice,
				     const struct log_item *item)
{
	const struct block *block = item->run.block;
	struct block_cache *cache = &slice->space->own.cache;
	struct known_block *known =
		describe(store, block, (unsigned int)item->run.length, cache->decode);
	struct flow_path **path = &known->alone[item->detail];

	if (*path)
		return *path;
	*path = new_path(store, 1);
	add_step(*path, &known->described, item->detail == END_TAKEN);
	if (block->is_range && block->has_target && item->detail == END_TAKEN)
		(*path)->steps[0].to = ordered_place(
			store,
			(struct code_address){ block_cache_code(cache, block->target)->origin,
					       block->target });
	return *path;
}

/* A node is part of many paths, so its blocks are looked up only once. */
static const struct flow_block **blocks_of(struct ordered_stream *store, struct logged_code *logged,
					   node_id id)
{
	const struct node_code *code = &logged->nodes.code.items[id];

	if (logged->node_blocks[id])
		return logged->node_blocks[id];

	const struct flow_block **blocks =
		arena_alloc(&store->arena, code->length * sizeof(const struct flow_block *));

	for (size_t i = 0; i < code->length; i++)
		blocks[i] = &describe(store, code->blocks[i], code->blocks[i]->length,
				      code->region->cache.decode)
				     ->described;
	return logged->node_blocks[id] = blocks;
}

struct flow_path *ordered_make_path(struct ordered_stream *store, struct logged_code *logged,
				    step_id id)
{
	const struct nodes *nodes = &logged->nodes;
	struct node_run runs[STEP_BITS];
	size_t count = nodes_replay(nodes, nodes_step(nodes, id), runs);
	size_t steps = 0;

	for (size_t i = 0; i < count; i++)
		steps += nodes->code.items[runs[i].id].length;

	struct flow_path *path = new_path(store, steps);

	for (size_t i = 0; i < count; i++) {
		const struct flow_block **blocks = blocks_of(store, logged, runs[i].id);
		size_t length = nodes->code.items[runs[i].id].length;

		for (size_t j = 0; j < length; j++)
			add_step(path, blocks[j],
				 j + 1 < length ? blocks[j]->branch != BRANCH_NONE : runs[i].taken);
	}

	/* Node 0 has no blocks, like any node that was never built. */
	const struct node_code *next = &nodes->code.items[runs[count - 1].next];

	if (next->blocks && region_has(next->region, next->address))
		path->steps[steps - 1].to = place_in(store, next->blocks[0], next->address);
	return logged->paths[id] = path;
}

void ordered_forget_users(struct ordered_stream *store)
{
	map_for_each(entry, &store->places)
		((struct flow_place *)entry->value)->user = NULL;
	vector_for_each(path, &store->paths)
		(*path)->user = NULL;
	vector_for_each(stored, &store->threads)
		(*stored)->thread.user = NULL;
}
