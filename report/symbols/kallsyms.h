/*
 * The kernel's symbols, from a copy of /proc/kallsyms or a System.map.
 *
 * The copy may be from another boot of the same build. The kernel itself has then moved as a whole,
 * and the recording's anchor symbol says by how much. Its modules may be anywhere, so they are left
 * out.
 */
#pragma once

#include "report/sideband/sideband.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;   /* NULL for data, which only ends the function before it */
	const char *module; /* NULL in the kernel itself */
	uint64_t rank;
};

/* All zeros is an empty table. */
struct kallsyms {
	VECTOR(struct kernel_symbol) symbols;
	uint64_t shift; /* a recorded address plus this is an address in the table */
	bool has_anchor;
	uint64_t etext, edata; /* the addresses of _etext and _edata, or 0 */
	struct arena arena;
};

/* The error does not repeat the path. */
bool kallsyms_load(struct kallsyms *kallsyms, const char *path, struct kernel_anchor anchor,
		   struct error *error);

/* /proc/kallsyms, if the running kernel is this build and lets us see its addresses. */
bool kallsyms_load_running(struct kallsyms *kallsyms, const struct build_id *build,
			   struct kernel_anchor anchor);
void kallsyms_deinit(struct kallsyms *kallsyms);

enum kallsyms_fit {
	KALLSYMS_FITS,
	KALLSYMS_UNCHECKED,
	KALLSYMS_OF_OTHER_KERNEL,
};

/* A table has no build-id, so this compares the size of its kernel with the recorded one. */
enum kallsyms_fit kallsyms_fit(const struct kallsyms *kallsyms, const struct sideband *sideband);

/*
 * Whether the path is /proc/kallsyms itself, and the running kernel is known to be another build.
 */
bool kallsyms_is_of_other_running_kernel(const char *path, const struct build_id *build);

/* NULL if it is not known. */
const struct kernel_symbol *kallsyms_symbol(const struct kallsyms *kallsyms,
					    struct dso_offset location);
