/*
 * The sideband in time order: what a task was called and what it had mapped, at any time.
 *
 * Records are in time order only within one CPU's buffer. So they wait in a queue until no earlier
 * record can still arrive, and are then flushed into the index. Questions about times that have
 * been flushed may be asked in any order, from any thread. A reused id starts a new task at its
 * FORK. Times are perf's, in nanoseconds.
 *
 * Pid 0 stands for idle and for every task outside the recorder's PID namespace, so it has no
 * history.
 */
#pragma once

#include "decoder/trace/time_range.h"
#include "report/sideband/dso.h"
#include "report/sideband/replay.h"
#include "report/sideband/space.h"

/* The time of the earliest record that a limit made us drop. From then on, nothing is known. */
struct cutoff {
	bool is_set;
	uint64_t time;
};

static inline bool cutoff_hides(const struct cutoff *cutoff, uint64_t time)
{
	return cutoff->is_set && time >= cutoff->time;
}

static inline void cutoff_lower(struct cutoff *cutoff, uint64_t time)
{
	if (!cutoff_hides(cutoff, time))
		*cutoff = (struct cutoff){ true, time };
}

/* Keeps `valid` on the side of the cutoff that `time` is on. */
static inline void cutoff_narrow(const struct cutoff *cutoff, uint64_t time,
				 struct time_range *valid)
{
	if (cutoff_hides(cutoff, time))
		valid->from = max_u64(valid->from, cutoff->time);
	else if (cutoff->is_set)
		valid->to = min_u64(valid->to, cutoff->time - 1);
}

/* The index that NEED_HISTORY builds. */
struct history {
	struct replay replay;
	struct map by_tid; /* struct task_history */
	struct arena spaces;
	struct map copies; /* see history_copied_file(); by the index of a mapping */
	struct cutoff of_tasks;
	struct cutoff of_mappings;
};

void history_deinit(struct history *history);

/* Adds the records up to `time` to the index. No earlier record may be added afterwards. */
void history_flush_until(struct sideband *sideband, uint64_t time);

struct task_state {
	uint64_t since;
	int32_t pid;
	const char *comm;   /* interned, or NULL */
	uint64_t pid_ns;    /* an inode, or 0 */
	uint64_t cgroup_ns; /* likewise */
};

/* NULL for a thread that no record had described. Valid until the next flush. */
const struct task_state *history_task_state(const struct sideband *sideband, int32_t tid,
					    uint64_t time);

/* Narrows `valid` to the time range in which the thread had the same state as at `time`. */
void history_narrow_to_state(const struct sideband *sideband, int32_t tid, uint64_t time,
			     struct time_range *valid);

bool history_has_address_space(const struct sideband *sideband, int32_t pid);

/*
 * The file whose code was replaced by this anonymous mapping, or NULL. Libraries for huge pages
 * move a program's code in this way. The addresses are still attributed to the file.
 */
const struct dso *history_copied_file(const struct sideband *sideband,
				      const struct mapping *mapping);

enum mapped {
	MAPPED_NOWHERE,
	MAPPED_ONCE,
	MAPPED_AMBIGUOUSLY, /* it meant different things within the time range, or may have */
};

/* `location` is set only for MAPPED_ONCE. The pid NO_TASK is the process of a maps file. */
enum mapped history_locate(const struct sideband *sideband, int32_t pid, uint64_t address,
			   struct time_range when, struct dso_offset *location);

/* The other way round: where the process had this location at that time. False if not known. */
bool history_address_of(const struct sideband *sideband, int32_t pid, struct dso_offset location,
			uint64_t time, uint64_t *address);

/* Always gives a DSO, which may be `unknown_kernel_dso`. */
struct dso_offset history_locate_in_kernel(const struct sideband *sideband, uint64_t address,
					   struct time_range when);

/* A range of addresses and a range of time in which the same mapping, or no mapping, applied. */
struct extent {
	struct address_range addresses;
	struct time_range valid;
};

/*
 * These narrow `extent` to the extent that holds `address` at `time`. The first mapping of an
 * address counts from the start of its address space, since no code can have run there before it. A
 * KSYMBOL record is an exception: a module may have been there earlier, and loading a module leaves
 * no record.
 */
void history_narrow_to_mapping(const struct sideband *sideband, int32_t pid, uint64_t address,
			       uint64_t time, struct extent *extent);
void history_narrow_in_kernel(const struct sideband *sideband, uint64_t address, uint64_t time,
			      struct extent *extent);

/* Narrow `valid` to when nothing at all changed in that address space, around `time`. */
void history_narrow_to_space(const struct sideband *sideband, int32_t pid, uint64_t time,
			     struct time_range *valid);
void history_narrow_to_kernel_space(const struct sideband *sideband, uint64_t time,
				    struct time_range *valid);
