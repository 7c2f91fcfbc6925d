#include "reader/base/alloc.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_HEAP_SIZE (128 * MIB)
#define LARGEST_IN_HEAP (16 * MIB)

static void (*failure_handler)(void);

void alloc_on_failure(void (*handler)(void))
{
	failure_handler = handler;
}

void alloc_use_huge_pages(void)
{
#ifdef __GLIBC__
	char *start = sbrk(0);

	/* One allocation makes the heap grow by the padding, and nothing gives that back. */
	mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_SIZE);
	mallopt(M_TOP_PAD, HUGE_HEAP_SIZE);

	void *volatile first = malloc(LARGEST_IN_HEAP / 2);

	madvise(start, (size_t)((char *)sbrk(0) - start), MADV_HUGEPAGE);
	mallopt(M_TOP_PAD, MIB);
	free(first);
#endif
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
