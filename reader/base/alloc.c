#include "reader/base/alloc.h"

#include <string.h>

static void (*failure_handler)(void);

void alloc_on_failure(void (*handler)(void))
{
	failure_handler = handler;
}

void *alloc_checked(void *memory)
{
	if (memory)
		return memory;
	if (failure_handler)
		failure_handler();
	abort();
}

void *alloc_zeroed(size_t count, size_t item_size)
{
	return alloc_checked(calloc(count ?: 1, item_size));
}

void *alloc_resize(void *memory, size_t count, size_t item_size)
{
	return alloc_checked(reallocarray(memory, count ?: 1, item_size));
}

void *alloc_copy(const void *bytes, size_t size)
{
	void *copy = alloc_resize(NULL, size, 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *alloc_string(const char *string)
{
	return alloc_copy(string, strlen(string) + 1);
}
