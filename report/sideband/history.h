/*
 * The sideband in time order: what a task was called and what it had mapped, at any time.
 *
 * Records come in time order only within one CPU's buffer, so they wait until they are settled:
 * until no earlier one can still come. Questions about settled times may then be asked in any
 * order, from any thread. A reused id starts afresh at its FORK. Times are perf's, in nanoseconds.
 *
 * Pid 0 stands for idle and for every task outside the recorder's PID namespace, so it has none.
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

/* Keeps `valid` on the side of the horizon that `time` is on. */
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

/* Promises that no record up to `time` is still to come. */
void history_flush_until(struct sideband *sideband, uint64_t time);

struct task_state {
	uint64_t since;
	int32_t pid;
	const char *comm;   /* interned, or NULL */
	uint64_t pid_ns;    /* an inode, or 0 */
	uint64_t cgroup_ns; /* likewise */
};

/* NULL for a thread that no record had described. Valid until more is settled. */
const struct task_state *history_task_state(const struct sideband *sideband, int32_t tid,
					    uint64_t time);

/* Narrows `valid` to when the thread's state was that of `time`. */
void history_narrow_to_state(const struct sideband *sideband, int32_t tid, uint64_t time,
			     struct time_range *valid);

bool history_has_address_space(const struct sideband *sideband, int32_t pid);

/*
 * The file whose code an anonymous mapping took the place of, or NULL. Libraries for huge pages
 * move a program's code so. Its addresses stay the file's.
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

/* Always gives a DSO, if only `unknown_kernel_dso`. */
struct dso_offset history_locate_in_kernel(const struct sideband *sideband, uint64_t address,
					   struct time_range when);

/* Addresses that one mapping held, or none did, and when. */
struct extent {
	struct address_range addresses;
	struct time_range valid;
};

/*
 * Narrow `extent` to that of `address` at `time`. The first mapping of an address counts from the
 * birth of its address space, since no code can have run there before it. That does not hold
 * for a KSYMBOL record: a module may have been there, and no record tells of one that is loaded.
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
