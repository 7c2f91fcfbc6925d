#include "decoder/flow/block_cache.h"

struct cached_code {
	struct cached_code *same_unit;
	struct flow_code code;
};

static void report_block(struct flow_sink *sink, const struct block *block)
{
	uint64_t address = block->start;

	for (unsigned int i = 0; i < block->length; address += block->sizes[i++]) {
		uint64_t count =
			block->count + (block->partial_counts ? block->partial_counts[i] : 0);

		if (count)
			sink->take_count(sink, block->origin, address, count);
	}
}

void block_cache_finish(struct block_cache *view)
{
	pthread_mutex_lock(&view->sink->lock);
	map_for_each(entry, &view->blocks)
		for (const struct block *block = entry->value; block; block = block->same_start)
			report_block(view->sink, block);
	pthread_mutex_unlock(&view->sink->lock);
	map_deinit(&view->code);
	map_deinit(&view->blocks);
}

const struct flow_code *block_cache_code(struct block_cache *view, uint64_t address)
{
	struct cached_code *first = map_get(&view->code, address / FLOW_CODE_SIZE);
	struct cached_code *cached;

	for (cached = first; cached; cached = cached->same_unit)
		if (address - cached->code.start < cached->code.size)
			return &cached->code;
	cached = arena_one(view->arena, struct cached_code);
	cached->same_unit = first;
	map_set(&view->code, address / FLOW_CODE_SIZE, cached);

	pthread_mutex_lock(&view->sink->lock);
	view->sink->read(view->sink, view->task, address, view->now, &cached->code);
	pthread_mutex_unlock(&view->sink->lock);
	period_narrow(&view->valid, cached->code.valid);
	view->momentary = !period_covers(view->valid, view->now);
	return &cached->code;
}

/* Copies as much as one instruction can need, or as there is. */
static size_t gather(struct block_cache *view, uint64_t address,
		     uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
	size_t size = 0;

	while (size < MAX_INSTRUCTION_SIZE) {
		const struct flow_code *code = block_cache_code(view, address + size);
		size_t skip = address + size - code->start;
		size_t piece = min_u64(code->size - skip, MAX_INSTRUCTION_SIZE - size);

		if (!code->present)
			break;
		memcpy(bytes + size, code->bytes + skip, piece);
		size += piece;
	}
	return size;
}

static struct instruction decode_bytes(const struct block_cache *view, instruction_sizer *sizer,
				       const uint8_t *bytes, size_t size, uint64_t address)
{
	return sizer ? (struct instruction){ .size = sizer(bytes, size) }
		     : view->decode(bytes, size, address);
}

/* With no valid instruction there, the branch says why, and the target where. */
static struct instruction decode_at(struct block_cache *view, instruction_sizer *sizer,
				    const struct flow_code *code, uint64_t address)
{
	size_t skip = address - code->start;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	struct instruction instruction = { 0 };

	if (code->present)
		instruction =
			decode_bytes(view, sizer, code->bytes + skip, code->size - skip, address);
	if (instruction.size)
		return instruction;

	size_t size = gather(view, address, bytes);

	if (size)
		instruction = decode_bytes(view, sizer, bytes, size, address);
	if (instruction.size)
		return instruction;
	if (size < MAX_INSTRUCTION_SIZE && instruction.branch != BRANCH_INVALID)
		return (struct instruction){ .branch = BRANCH_NO_CODE, .target = address + size };
	return (struct instruction){ .branch = BRANCH_INVALID, .target = address };
}

/* `limit` is `start` for none. A block also ends with its code, so that runs of it share blocks. */
static struct block *add_block(struct block_cache *view, uint64_t start, uint64_t limit,
			       instruction_sizer *sizer)
{
	const struct flow_code *code = block_cache_code(view, start);
	struct block draft = { .start = start, .end = start, .origin = code->origin };
	uint8_t sizes[FLOW_CODE_SIZE];

	do {
		struct instruction instruction = decode_at(view, sizer, code, draft.end);

		if (!instruction.size && draft.length)
			break;
		draft.branch = instruction.branch;
		draft.target = instruction.target;
		draft.end += instruction.size;
		if (instruction.size)
			sizes[draft.length++] = (uint8_t)instruction.size;
	} while (draft.branch == BRANCH_NONE && draft.end - code->start < code->size &&
		 (limit == start || draft.end < limit));

	struct block *block = arena_alloc(view->arena, sizeof(*block) + draft.length);

	*block = draft;
	block->limit = limit;
	block->sizer = sizer;
	block->same_start = map_get(&view->blocks, start);
	memcpy(block->sizes, sizes, draft.length);
	map_set(&view->blocks, start, block);
	return block;
}

struct block *block_cache_block(struct block_cache *view, uint64_t address)
{
	return map_get(&view->blocks, address) ?: add_block(view, address, address, NULL);
}

struct block *block_cache_range(struct block_cache *view, uint64_t start, uint64_t end,
				instruction_sizer *sizer)
{
	uint64_t limit = start + min_u64(end - start, FLOW_CODE_SIZE);

	for (struct block *block = map_get(&view->blocks, start); block; block = block->same_start)
		if (block->limit == limit && block->sizer == sizer)
			return block;
	return add_block(view, start, limit, sizer);
}

void block_cache_count_part(struct block_cache *view, struct block *block, unsigned int length)
{
	if (!block->partial_counts)
		block->partial_counts = arena_alloc(view->arena, block->length * sizeof(uint64_t));
	for (unsigned int i = 0; i < length; i++)
		block->partial_counts[i]++;
}

uint64_t block_address(const struct block *block, unsigned int index)
{
	uint64_t address = block->end;

	/* From the end, since it is mostly the last one that is asked for. */
	for (unsigned int i = block->length; i > index; i--)
		address -= block->sizes[i - 1];
	return address;
}
