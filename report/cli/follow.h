/*
 * Reading a recording and following its trace, for `flow` and for --follow.
 */
#pragma once

#include "report/analysis/profile.h"
#include "report/analysis/shadow_stack.h"
#include "report/cli/input.h"

/* clang-format off */
#define OPTION_FOLLOW \
	{ OPT_FOLLOW, 0, NULL, "also follow the instructions, as ptinspect flow does", NULL }
#define OPTION_VMLINUX \
	{ OPT_VMLINUX, 0, "FILE", "the recorded kernel, for its code and symbols", NULL }
#define OPTIONS_FOR_CODE OPTION_SYSROOT, OPTION_BUILDID_DIR, OPTION_VMLINUX, OPTION_KALLSYMS
/* clang-format on */

/* Set `profile.breakdown` and its keys, and what `profile.flow` is to keep. */
struct following {
	struct trace_sideband sideband;
	struct filters *filters; /* as the first pass knows them */
	struct profile profile;
	const char *obstacle; /* why the trace could not be followed, as a clause; or NULL */

	/* If the flow keeps the order, and there is no obstacle, these are ready to be read. */
	struct function_table functions;
	struct shadow_stacks stacks;
};

/*
 * Reads all that the rules need from a recording that can be rewound. Unless there is an obstacle,
 * the profile is then finished. Honours the options that say where code is, and complains before it
 * returns false.
 */
bool follow(struct following *following, const struct arguments *arguments, struct facts *facts);

/* What --follow groups by. */
static inline struct breakdown breakdown_by_function(const struct facts *facts)
{
	return (struct breakdown){ facts,
				   { { KEY_DSO, KEY_SYMBOL }, 2, BIT(KEY_DSO) | BIT(KEY_SYMBOL) },
				   .uses.unit = "instruction" };
}

/* Call this before the facts are freed. */
void following_deinit(struct following *following);
