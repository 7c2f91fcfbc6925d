/*
 * Groups: how many samples or targets share the same key. All zeros is an empty set.
 *
 * A key holds numbers and interned pointers, since names come only at the end of a recording.
 * Fields that --by does not need are left zero, so memory grows with the answer and not with the
 * input.
 *
 * A followed trace has millions of instructions, so in that case one group stands for all those of
 * a DSO that share the other keys. Its key is as for the offset 0, and it lists its instructions.
 */
#pragma once

#include "decoder/trace/operation.h"
#include "reader/base/vector.h"
#include "report/sideband/dso.h"

#define UNKNOWN_ID INT32_MIN
#define UNKNOWN_ADDRESS BIT(63) /* no CPU has this address */

/* Hashed and compared as bytes, so it has no padding. */
struct group_key {
	struct dso_offset location;
	const struct event *event;
	const char *comm;
	uint64_t address;
	uint64_t data_address;
	uint64_t cgroup; /* 0 if unknown, as are the two inodes */
	uint64_t cgroup_ns;
	uint64_t pid_ns;
	int32_t pid; /* these three may be UNKNOWN_ID */
	int32_t tid;
	int32_t cpu;
	uint16_t data_source;
	uint8_t has_data_address : 4, has_data_source : 4;
	uint8_t foreign; /* pid 0 in user mode, so it is not the idle task */
};

struct group {
	struct group_key key;
	uint64_t count;
	uint64_t period;     /* the sum of its samples' periods */
	struct costs *costs; /* the costs of its sampled operations, or NULL */
	struct group *same_hash;
	uint32_t first_instruction; /* these are sorted by offset */
	uint32_t instruction_count;
};

struct instruction_count {
	uint64_t offset;
	uint64_t count;
};

struct groups {
	VECTOR(struct group *) list;
	VECTOR(struct instruction_count) instructions;
	bool has_addresses; /* the keys of the instructions have addresses */
	struct map by_hash;
	struct group *last;
	bool overflowed; /* some were left uncounted */
	struct arena arena;
};

#define MAX_GROUPS (8 * MIB)

void groups_deinit(struct groups *groups);
void groups_add(struct groups *groups, const struct group_key *key, uint64_t count);

static inline void groups_add_sample(struct groups *groups, const struct group_key *key,
				     uint64_t period)
{
	groups_add(groups, key, 1);
	if (groups->last)
		groups->last->period = add_saturating(groups->last->period, period);
}

static inline void groups_add_operation(struct groups *groups, const struct group_key *key,
					const struct costs *costs)
{
	groups_add(groups, key, 1);
	if (!groups->last)
		return;
	groups->last->costs = groups->last->costs ?: arena_one(&groups->arena, struct costs);
	costs_add(groups->last->costs, costs);
}

/* By DSO and offset. */
void groups_sort(struct groups *groups);

/* ---- For sorted groups of instructions */

/* One of a group's instructions, as a group of its own. */
static inline struct group group_instruction(const struct groups *groups, const struct group *group,
					     size_t index)
{
	struct instruction_count one = groups->instructions.items[group->first_instruction + index];
	struct group alone = { group->key, .count = one.count };

	alone.key.location.offset = one.offset;
	alone.key.address += groups->has_addresses ? one.offset : 0;
	return alone;
}

/*
 * Moves `location` on to the first instruction of its DSO that ran, unless it is at one. Returns
 * the sum of its counts, or 0 if there is none.
 */
uint64_t groups_next_instruction(const struct groups *groups, struct dso_offset *location);

/* The largest sum of counts at any one of the `size` offsets from `start` on. */
uint64_t groups_peak(const struct groups *groups, struct dso_offset start, uint64_t size);

/* What to keep of a location: the offset matters only for names. */
static inline struct dso_offset location_for_keys(struct dso_offset location, bool named)
{
	if (!named || !location.dso)
		location.offset = 0;
	return location;
}
