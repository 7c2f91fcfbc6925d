#include "decoder/flow/ordered_paths.h"

#define FIRST_TABLE_SIZE (64 * KIB)
#define SLOTS_PER_PATH 3 /* at least */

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

	if (!logged->node_blocks)
		logged->node_blocks =
			alloc_zeroed(logged->nodes.code.count, sizeof(*logged->node_blocks));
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

static struct flow_path *make_path(struct ordered_stream *store, struct logged_code *logged,
				   step_key key)
{
	const struct nodes *nodes = &logged->nodes;
	struct node_run runs[STEP_BITS];
	size_t count = nodes_replay(nodes, key, runs);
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
	return path;
}

static struct known_path *probe_paths(const struct logged_code *code, step_key key)
{
	size_t slot = first_path_slot(code, key);

	while (code->paths[slot].key && code->paths[slot].key != key)
		slot = (slot + 1) & code->path_mask;
	return &code->paths[slot];
}

static void grow_table(struct logged_code *code)
{
	AUTO_FREE struct known_path *old = code->paths;
	size_t old_size = code->path_mask + 1;
	size_t size = max_u64(2 * old_size, FIRST_TABLE_SIZE);

	code->paths = alloc_zeroed(size, sizeof(*old));
	code->path_mask = size - 1;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].key)
			*probe_paths(code, old[i].key) = old[i];
}

/* It moves the path to its first slot, so that the common ones are found there. */
struct flow_path *ordered_find_path(struct ordered_stream *store, struct logged_code *code,
				    step_key key)
{
	if (code->path_count >= code->path_mask / SLOTS_PER_PATH)
		grow_table(code);

	struct known_path *first = &code->paths[first_path_slot(code, key)];
	struct known_path *slot = probe_paths(code, key);
	struct known_path found = *slot;

	if (!found.key) {
		found = (struct known_path){ key, make_path(store, code, key) };
		code->path_count++;
	}
	*slot = *first;
	*first = found;
	return found.path;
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
