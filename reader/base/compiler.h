/*
 * The GNU C extensions that the project uses, under short names.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index, first_argument) \
	__attribute__((format(printf, format_index, first_argument)))
#define UNUSED __attribute__((unused))
/* Keeps a rare case out of line, so that the common case need not save registers. */
#define NOINLINE __attribute__((noinline))

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* For hashing: the top bits of a product with it depend on all bits of the other factor. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

#define array_for_each(item, array) \
	for (__typeof__ (&(array)[0])(item) = (array); (item) < (array) + ARRAY_SIZE(array); \
	     (item)++)

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* For sums of numbers from a file, where wrapping would turn "too far" into "near". */
static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* -1, 0 or 1, for qsort(). */
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}
