#include "reader/base/map.h"

#include <string.h>

#include "reader/base/alloc.h"

static uint64_t mix(uint64_t word)
{
	word = (word ^ word >> 32) * GOLDEN_RATIO;
	word = (word ^ word >> 29) * GOLDEN_RATIO;
	return word ^ word >> 32;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	uint64_t hash = mix(seed + size);

	for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + done, min_u64(size - done, sizeof(word)));
		hash = mix(hash ^ word);
	}
	return hash;
}

uint64_t hash_string(const char *string)
{
	return hash_bytes(0, string, strlen(string));
}

static size_t home_slot(const struct map *map, uint64_t key)
{
	return mix(key) & (map->capacity - 1);
}

/* Linear probing: the entry for `key`, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t slot = home_slot(map, key);

	while (map->entries[slot].value && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return &map->entries[slot];
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 8;
	map->entries = alloc_zeroed(map->capacity, sizeof(*map->entries));
	map_for_each(entry, &old)
		*probe(map, entry->key) = *entry;
	free(old.entries);
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? probe(map, key)->value : NULL;
}

void map_set(struct map *map, uint64_t key, void *value)
{
	if (!value) {
		map_remove(map, key);
		return;
	}
	if (map->count >= map->capacity / 4 * 3)
		grow(map);

	struct map_entry *entry = probe(map, key);

	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(probe(map, key) - map->entries);

	/* Pull back each later entry whose probe would otherwise stop at the hole. */
	for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
		size_t home = home_slot(map, map->entries[slot].key);

		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			map->entries[hole] = map->entries[slot];
			hole = slot;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
	for (size_t slot = entry ? (size_t)(entry - map->entries) + 1 : 0; slot < map->capacity;
	     slot++)
		if (map->entries[slot].value)
			return &map->entries[slot];
	return NULL;
}
