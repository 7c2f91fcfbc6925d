#include "decoder/flow/block_cache.h"

/* A block this long ends with its unit of code, so that runs which enter it elsewhere share the
 * rest. */
#define LONG_BLOCK 128
#define MAX_BLOCK_LENGTH (LONG_BLOCK + FLOW_CODE_SIZE)
#define MAX_RANGE_BLOCK_SIZE (UINT64_C(4) * MAX_BLOCK_LENGTH)
#define PREFETCHED_BLOCKS 8

struct cached_code {
	struct cached_code *same_unit;
	struct flow_code code;
};

/* A block of a range, with what tells it from others that start at its address. */
struct range_block {
	struct range_block *same_start;
	uint64_t limit;
	instruction_sizer *sizer;
	enum branch_kind branch;
	bool has_target;
	struct block *block;
};

void block_cache_deinit(struct block_cache *cache)
{
	map_deinit(&cache->code);
	map_deinit(&cache->by_start);
	map_deinit(&cache->ranges);
	map_deinit(&cache->parts);
	map_deinit(&cache->known_origins);
	vector_deinit(&cache->blocks);
	vector_deinit(&cache->origins);
}

/* ---- Reading code */

void block_cache_narrow(struct block_cache *cache, struct time_range valid)
{
	time_range_narrow(&cache->valid, valid);
	cache->last_read = cache->source->now;
	cache->is_momentary = !time_range_covers(cache->valid, cache->last_read);
	time_range_narrow(&cache->source->valid, block_cache_valid(cache));
}

/* The caller holds the sink's lock. */
static const struct flow_code *read_code(struct block_cache *cache, uint64_t address)
{
	struct code_source *source = cache->source;
	struct cached_code *cached = arena_one(&source->arena, struct cached_code);
	const struct flow_code *code = &cached->code;

	cached->same_unit = map_get(&cache->code, address / FLOW_CODE_SIZE);
	map_set(&cache->code, address / FLOW_CODE_SIZE, cached);
	source->sink->read(source->sink, cache->task, address, source->now, &cached->code);
	block_cache_narrow(cache, code->valid);
	if (!map_get(&cache->known_origins, (uintptr_t)code->origin)) {
		map_set(&cache->known_origins, (uintptr_t)code->origin, cache);
		*vector_push(&cache->origins) = code->origin;
	}
	return code;
}

static const struct flow_code *find_code(const struct block_cache *cache, uint64_t address)
{
	const struct cached_code *cached = map_get(&cache->code, address / FLOW_CODE_SIZE);

	while (cached && address - cached->code.start >= cached->code.size)
		cached = cached->same_unit;
	return cached ? &cached->code : NULL;
}

const struct flow_code *block_cache_code(struct block_cache *cache, uint64_t address)
{
	const struct flow_code *code = find_code(cache, address);

	if (code)
		return code;
	pthread_mutex_lock(&cache->source->sink->lock);
	code = read_code(cache, address);
	pthread_mutex_unlock(&cache->source->sink->lock);
	return code;
}

/* ---- Decoding blocks */

/* Copies as much as one instruction can need, or as there is. */
static size_t gather(struct block_cache *cache, uint64_t address,
		     uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
	size_t size = 0;

	while (size < MAX_INSTRUCTION_SIZE) {
		const struct flow_code *code = block_cache_code(cache, address + size);
		size_t skip = address + size - code->start;
		size_t piece = min_u64(code->size - skip, MAX_INSTRUCTION_SIZE - size);

		if (!code->present)
			break;
		memcpy(bytes + size, code->bytes + skip, piece);
		size += piece;
	}
	return size;
}

static struct instruction decode_bytes(const struct block_cache *cache, instruction_sizer *sizer,
				       const uint8_t *bytes, size_t size, uint64_t address)
{
	return sizer ? (struct instruction){ .size = sizer(bytes, size) }
		     : cache->decode(bytes, size, address);
}

/* With no valid instruction there, the branch says why, and the target where. */
static struct instruction decode_at(struct block_cache *cache, instruction_sizer *sizer,
				    const struct flow_code *code, uint64_t address)
{
	size_t skip = address - code->start;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	struct instruction instruction = { 0 };

	if (code->present)
		instruction =
			decode_bytes(cache, sizer, code->bytes + skip, code->size - skip, address);
	if (instruction.size)
		return instruction;

	size_t size = gather(cache, address, bytes);

	if (size)
		instruction = decode_bytes(cache, sizer, bytes, size, address);
	if (instruction.size)
		return instruction;
	if (size < MAX_INSTRUCTION_SIZE && instruction.branch != BRANCH_INVALID)
		return (struct instruction){ .branch = BRANCH_NO_CODE, .target = address + size };
	return (struct instruction){ .branch = BRANCH_INVALID, .target = address };
}

/* `limit` is the address at which it must end, or `start` for none. */
static struct block *add_block(struct block_cache *cache, uint64_t start, uint64_t limit,
			       instruction_sizer *sizer)
{
	const struct flow_code *code = block_cache_code(cache, start);
	struct block draft = { .start = start, .origin = code->origin };
	uint8_t sizes[MAX_BLOCK_LENGTH];

	for (;;) {
		struct instruction instruction = decode_at(cache, sizer, code, block_end(&draft));

		if (!instruction.size && draft.length)
			break;
		draft.branch = (uint8_t)instruction.branch;
		draft.target = instruction.target;
		draft.size = (uint16_t)(draft.size + instruction.size);
		if (instruction.size)
			sizes[draft.length++] = (uint8_t)instruction.size;
		if (draft.branch != BRANCH_NONE || (limit != start && block_end(&draft) >= limit))
			break;
		if (block_end(&draft) - code->start < code->size)
			continue;
		if (draft.length >= LONG_BLOCK)
			break;
		code = block_cache_code(cache, block_end(&draft));
		if (code->origin != draft.origin)
			break;
	}
	draft.has_target = draft.branch == BRANCH_JUMP || draft.branch == BRANCH_CALL ||
			   draft.branch == BRANCH_CONDITIONAL;

	struct block *block =
		arena_alloc(&cache->source->arena,
			    max_u64(sizeof(*block), offsetof(struct block, sizes) + draft.length));

	*block = draft;
	memcpy(block->sizes, sizes, draft.length);
	*vector_push(&cache->blocks) = block;
	return block;
}

struct block *block_cache_new_block(struct block_cache *cache, uint64_t address)
{
	return add_block(cache, address, address, NULL);
}

struct block *block_cache_block(struct block_cache *cache, uint64_t address)
{
	struct block *block = map_get(&cache->by_start, address);

	if (!block)
		map_set(&cache->by_start, address, block = block_cache_new_block(cache, address));
	return block;
}

struct block *block_cache_range(struct block_cache *cache, const struct flow_range *range)
{
	uint64_t limit = range->start + min_u64(range->end - range->start, MAX_RANGE_BLOCK_SIZE);
	struct range_block *first = map_get(&cache->ranges, range->start);
	struct range_block *known = first;

	while (known && (known->limit != limit || known->sizer != range->sizer ||
			 known->branch != range->branch || known->has_target != range->has_target))
		known = known->same_start;
	if (known)
		return known->block;

	struct block *block = add_block(cache, range->start, limit, range->sizer);

	if (block->length && block_end(block) == range->end) {
		block->branch = (uint8_t)range->branch;
		block->has_target = range->has_target;
		block->target = range->target;
	}
	block->is_range = true;
	if (block->has_target) /* the ordered stream will ask for its origin */
		block_cache_code(cache, block->target);
	known = arena_one(&cache->source->arena, struct range_block);
	*known = (struct range_block){ first, limit, range->sizer, range->branch, range->has_target,
				       block };
	map_set(&cache->ranges, range->start, known);
	return block;
}

uint64_t block_address(const struct block *block, unsigned int index)
{
	uint64_t address = block_end(block);

	/* From the end, since it is mostly the last one that is asked for. */
	for (unsigned int i = block->length; i > index; i--)
		address -= block->sizes[i - 1];
	return address;
}

/* ---- Counts */

void block_cache_count_part(struct block_cache *cache, struct block *block, unsigned int length)
{
	uint64_t *counts = map_get(&cache->parts, (uintptr_t)block);

	if (!counts) {
		counts = arena_alloc(&cache->source->arena, block->length * sizeof(*counts));
		map_set(&cache->parts, (uintptr_t)block, counts);
	}
	counts[length - 1]++;
}

static void report_range(struct flow_sink *sink, const struct block *block, unsigned int length,
			 uint64_t count)
{
	struct range_count range = { { block->origin, block->start }, block->sizes, length, count };

	if (count && length)
		sink->take_range(sink, &range);
}

static bool wants_edge(const struct flow_sink *sink, const struct block *block, bool taken)
{
	if (!sink->take_edge || !block->runs[taken] || !block->has_target)
		return false;
	return sink->wants_all_edges || (taken && block->branch != BRANCH_CALL);
}

static void report_edge(struct block_cache *cache, const struct block *block, bool taken)
{
	struct flow_sink *sink = cache->source->sink;
	uint64_t to = taken ? block->target : block_end(block);
	const struct flow_code *code = find_code(cache, to) ?: read_code(cache, to);

	sink->take_edge(sink, &(struct edge_count){ { block->origin, block_last_address(block) },
						    { code->origin, to },
						    block->branch,
						    taken,
						    block->runs[taken] });
}

void block_cache_report(struct block_cache *cache)
{
	struct flow_sink *sink = cache->source->sink;

	/* A target that never ran is read now, in a time range in which the cache was right. */
	cache->source->now = cache->last_read;
	pthread_mutex_lock(&sink->lock);
	vector_for_each(each, &cache->blocks) {
		const struct block *block = *each;
		const uint64_t *parts = map_get(&cache->parts, (uintptr_t)block);

		if (each + PREFETCHED_BLOCKS < cache->blocks.items + cache->blocks.count)
			__builtin_prefetch(each[PREFETCHED_BLOCKS]);
		report_range(sink, block, block->length, block->runs[false] + block->runs[true]);
		for (unsigned int i = 0; parts && i < block->length; i++)
			report_range(sink, block, i + 1, parts[i]);
		for (int taken = 0; taken < 2; taken++)
			if (wants_edge(sink, block, taken))
				report_edge(cache, block, taken);
	}
	pthread_mutex_unlock(&sink->lock);
}
