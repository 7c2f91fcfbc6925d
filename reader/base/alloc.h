/*
 * Allocation that does not fail.
 *
 * Every size taken from a file is checked against a limit before it gets here, so running out of
 * memory is the machine's problem and not the input's. The program says what happens then.
 */
#pragma once

#include <stdlib.h>

#include "reader/base/compiler.h"

#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

/* The handler must not return. Without one, the process aborts. */
void alloc_on_failure(void (*handler)(void));

/*
 * Returns the memory that a library allocated. If that is NULL, it fails like any other allocation.
 */
RETURNS_MEMORY void *alloc_checked(void *memory);

RETURNS_MEMORY void *alloc_zeroed(size_t count, size_t item_size);
RETURNS_MEMORY void *alloc_resize(void *memory, size_t count, size_t item_size);
RETURNS_MEMORY void *alloc_copy(const void *bytes, size_t size);
RETURNS_MEMORY char *alloc_string(const char *string);

#define alloc_one(type) ((type *)alloc_zeroed(1, sizeof(type)))

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_FREE CLEANUP(free_indirect)
