#include "decoder/flow/address_space.h"

/* Streams are read in turns, so each may be at another time, and need another version of a task. */
#define MAX_VERSIONS 8

struct address_spaces *address_spaces_create(struct flow_sink *sink)
{
	struct address_spaces *all = alloc_one(struct address_spaces);

	all->source.sink = sink;
	return all;
}

static void region_deinit(struct code_region *region)
{
	block_cache_deinit(&region->cache);
	map_deinit(&region->pages);
}

void address_spaces_destroy(struct address_spaces *all)
{
	vector_for_each(space, &all->spaces) {
		region_deinit(&(*space)->own);
		vector_deinit(&(*space)->bindings);
		map_deinit(&(*space)->pages);
	}
	vector_for_each(region, &all->shared)
		region_deinit(*region);
	vector_deinit(&all->spaces);
	vector_deinit(&all->shared);
	map_deinit(&all->spaces_by_task);
	map_deinit(&all->shared_by_task);
	arena_deinit(&all->source.arena);
	free(all);
}

void address_spaces_report(struct address_spaces *all)
{
	vector_for_each(space, &all->spaces)
		block_cache_report(&(*space)->own.cache);
	vector_for_each(region, &all->shared)
		block_cache_report(&(*region)->cache);
}

static bool region_fits(const struct code_region *region, instruction_decoder *decode,
			struct time_range now)
{
	if (region->cache.decode != decode || !block_cache_holds(&region->cache, now))
		return false;
	if (region->is_shared)
		return true;
	vector_for_each(binding, &container_of(region, struct address_space, own)->bindings)
		if (!block_cache_holds(&binding->region->cache, now))
			return false;
	return true;
}

static struct code_region *find_version(const struct map *by_task, const struct flow_task *task,
					instruction_decoder *decode, struct time_range now)
{
	struct code_region *region = map_get(by_task, (uintptr_t)task);

	for (unsigned int i = 0; region && i < MAX_VERSIONS; region = region->older, i++)
		if (region_fits(region, decode, now))
			return region;
	return NULL;
}

static void add_version(struct address_spaces *all, struct map *by_task, struct code_region *region,
			const struct flow_task *task, instruction_decoder *decode)
{
	region->cache = (struct block_cache){ &all->source, task, decode, .valid = ALL_TIME };
	region->last = UINT64_MAX;
	region->older = map_get(by_task, (uintptr_t)task);
	map_set(by_task, (uintptr_t)task, region);
}

static void apply_binding(struct address_spaces *all, const struct binding *binding)
{
	binding->region->bias = binding->mapping.bias;
	time_range_narrow(&all->source.valid, block_cache_valid(&binding->region->cache));
}

void address_spaces_switch(struct address_spaces *all, const struct flow_task *task,
			   instruction_decoder *decode, struct time_range now)
{
	struct code_region *own = find_version(&all->spaces_by_task, task, decode, now);

	if (own) {
		all->current = container_of(own, struct address_space, own);
	} else {
		all->current = arena_one(&all->source.arena, struct address_space);
		*vector_push(&all->spaces) = all->current;
		all->current->id = (uint32_t)all->spaces.count;
		add_version(all, &all->spaces_by_task, &all->current->own, task, decode);
	}
	all->source.now = now;
	all->source.valid = block_cache_valid(&all->current->own.cache);
	vector_for_each(binding, &all->current->bindings)
		apply_binding(all, binding);
}

static struct code_region *shared_region(struct address_spaces *all,
					 const struct shared_mapping *mapping)
{
	instruction_decoder *decode = all->current->own.cache.decode;
	struct code_region *region =
		find_version(&all->shared_by_task, mapping->task, decode, all->source.now);

	if (region)
		return region;
	region = arena_one(&all->source.arena, struct code_region);
	add_version(all, &all->shared_by_task, region, mapping->task, decode);
	region->first = mapping->first - mapping->bias;
	region->last = mapping->last - mapping->bias;
	region->is_shared = true;
	*vector_push(&all->shared) = region;
	return region;
}

static bool find_mapping(struct address_spaces *all, uint64_t address,
			 struct shared_mapping *mapping)
{
	struct flow_sink *sink = all->source.sink;
	bool found;

	if (!sink->find_shared)
		return false;
	pthread_mutex_lock(&sink->lock);
	found = sink->find_shared(sink, all->current->own.cache.task, address, all->source.now,
				  mapping);
	pthread_mutex_unlock(&sink->lock);
	return found;
}

struct code_region *address_spaces_region(struct address_spaces *all, uint64_t address)
{
	struct address_space *space = all->current;
	struct binding added;

	vector_for_each(binding, &space->bindings)
		if (address >= binding->mapping.first && address <= binding->mapping.last)
			return binding->region;
	if (!find_mapping(all, address, &added.mapping))
		return &space->own;
	/* A region has one bias at a time, so a second mapping of the same code is not shared. */
	vector_for_each(binding, &space->bindings)
		if (binding->mapping.task == added.mapping.task)
			return &space->own;
	added.region = shared_region(all, &added.mapping);
	*vector_push(&space->bindings) = added;
	block_cache_narrow(&space->own.cache, added.mapping.valid);
	apply_binding(all, &added);
	return added.region;
}

uint64_t address_space_locate(const struct address_space *space, const struct dso *dso,
			      uint64_t offset)
{
	if (!dso)
		return offset;
	vector_for_each(binding, &space->bindings)
		if (binding->mapping.dso == dso && region_has(binding->region, offset))
			return offset + binding->mapping.bias;
	vector_for_each(origin, &space->own.cache.origins)
		if ((*origin)->dso == dso)
			return offset + (*origin)->bias;
	return offset; /* as in the kernel */
}
