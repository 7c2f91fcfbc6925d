#include "reader/base/arena.h"

#include <stdalign.h>
#include <string.h>

#include "reader/base/text.h"

/* Blocks grow with the arena, since there can be a great many small ones. */
#define FIRST_BLOCK_SIZE 256
#define BLOCK_SIZE (32 * KIB)

struct arena_block {
	struct arena_block *older;
	size_t used;
	size_t size;
	alignas(max_align_t) char bytes[];
};

void arena_deinit(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	map_deinit(&arena->interned);
	arena->size = 0;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->newest;

	size = (size + alignof(max_align_t) - 1) & -alignof(max_align_t);
	if (!block || size > block->size - block->used) {
		size_t block_size =
			max_u64(size, min_u64(FIRST_BLOCK_SIZE + arena->size, BLOCK_SIZE));

		block = alloc_zeroed(sizeof(*block) + block_size, 1);
		block->older = arena->newest;
		block->size = block_size;
		arena->newest = block;
	}
	arena->size += size;
	block->used += size;
	return block->bytes + block->used - size;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(struct arena *arena, const char *string)
{
	return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

const char *arena_intern(struct arena *arena, const char *string, size_t length)
{
	/* If two strings have the same 64-bit hash, the second is stored under the next key. */
	for (uint64_t key = hash_bytes(0, string, length);; key++) {
		char *known = map_get(&arena->interned, key);

		if (!known) {
			known = arena_copy(arena, string, length);
			map_set(&arena->interned, key, known);
			return known;
		}
		if (strncmp(known, string, length) == 0 && strlen(known) == length)
			return known;
	}
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	text_vformat(&text, format, arguments);
	return arena_copy(arena, text.bytes, text.length);
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *string = arena_vformat(arena, format, arguments);
	va_end(arguments);
	return string;
}
