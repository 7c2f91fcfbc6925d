/*
 * From a filter as it is typed to the numbers that the kernel is given, as perf works them out.
 */
#pragma once

#include "report/facts/filter_syntax.h"
#include "report/symbols/elf_file.h"

/* File offsets, or addresses where there is no file. */
struct range {
	uint64_t start;
	uint64_t size;
};

static inline uint64_t range_end(struct range range)
{
	return add_saturating(range.start, range.size);
}

static inline bool range_holds(struct range range, uint64_t place)
{
	return place >= range.start && place < range_end(range);
}

/* The size of what they share. */
static inline uint64_t range_overlap(struct range a, struct range b)
{
	uint64_t start = max_u64(a.start, b.start), end = min_u64(range_end(a), range_end(b));

	return start < end ? end - start : 0;
}

/* Where names are looked up. */
struct filter_names {
	struct elf_file *file; /* NULL for the kernel, whose addresses stay as they are */
	const struct elf_symbol *symbols; /* sorted by address */
	size_t count;
};

struct filter_names filter_names_of_file(struct elf_file *file);

/* Whether its numbers are final, so that it resolves with no names at all. */
static inline bool filter_spec_is_numeric(const struct filter_spec *spec)
{
	return !spec->from.symbol && !spec->to.symbol && !spec->whole_file && !spec->link_addresses;
}

/* The size is 0 for a single address. */
bool filter_resolve(const struct filter_spec *spec, const struct filter_names *names,
		    struct range *range, struct error *error);

/* Below this, a number is far more often an offset than an address. */
#define SMALL_NUMBER (256 * MIB)

/* Whether a number that was given as an offset is plainly the link address of code at `*offset`. */
bool filter_is_link_address(struct elf_file *binary, uint64_t number, uint64_t *offset);
