/*
 * A branch profile: how often each straight range of one binary ran, and each edge was taken.
 *
 * It is the input of a compiler or a post-link optimiser. It holds no pointers into a recording, so
 * it can be the sum of several recordings.
 */
#pragma once

#include "report/analysis/profile.h"

/*
 * Some tools want the file offset, and some the address. Both are 0 for a place outside the binary.
 */
struct binary_place {
	uint64_t offset;
	uint64_t address; /* as linked */
};

/* A range is from its first instruction to its last, and has BRANCH_NONE. */
struct place_pair {
	struct binary_place from;
	struct binary_place to;
	enum branch_kind branch;
	bool taken;
	uint64_t count;
};

typedef VECTOR(struct place_pair) place_pairs;

/* All zeros is an empty one. */
struct branch_profile {
	char *path; /* as the first recording has it */
	struct build_id build_id;
	uint64_t file_size;
	/* Each is sorted by its offsets, and has no pair twice. */
	place_pairs ranges;
	place_pairs edges;
};

void branch_profile_deinit(struct branch_profile *sum);

/*
 * Adds what ran of `dso`, whose binary is `file`. The flow must have kept FLOW_ALL_EDGES. Adds
 * nothing, and fails, if the sum is for another build.
 */
bool branch_profile_add(struct branch_profile *sum, const struct flow *flow, const struct dso *dso,
			const struct elf_file *file);

/* Sorts them, and adds up those that differ only in their counts. */
void place_pairs_merge(place_pairs *pairs);
