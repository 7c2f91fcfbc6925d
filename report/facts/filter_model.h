/*
 * What the kernel does with a filter on a file. In each task it keeps one range of addresses,
 * clipped to one mapping (perf_addr_filter_apply() and perf_addr_filters_adjust()):
 *
 * 1. A mapping matches if it is of the file, and their offsets overlap or only touch.
 * 2. In a task that is already running, the lowest match takes the filter, executable or not.
 * 3. An exec clears the range. Each executable match that the task then maps replaces it.
 * 4. If the event is inherited, a new thread or child starts with the range of the original event,
 *    which the recorder opened, and not with that of its creator (inherit_event()). Tasks with
 *    copies of one event swap them, ranges included, when one switches straight to the other.
 * 5. A range that only touches its mapping has size 0.
 *
 * The kernel compares inodes, but the model can only compare names. It knows of a swap only if the
 * records show one (see restarts.h). The model costs one replay of the sideband, and its memory
 * grows with the tasks and with the mappings of the one file.
 */
#pragma once

#include "report/facts/range.h"
#include "report/sideband/sideband.h"
#include "report/symbols/elf_file.h"

#define SMALLEST_PAGE (4 * KIB)

struct file_filter {
	const struct sideband *sideband;
	const char *path; /* as the sideband interned it */
	struct range offsets;
	const struct elf_file *binary; /* may be NULL */
	bool inherited;
	size_t task_limit; /* if not 0, the most tasks with a range that are followed */
};

/* The range of one task. */
struct binding {
	const struct mapping *mapping;	 /* NULL if it has none */
	const struct mapping *displaced; /* the mapping of which it misses the most code */
	struct range addresses;
	bool on_attach; /* by rule 2 */
	bool inherited; /* by rule 4 */
};

enum misplacement {
	MISPLACED_NOT,
	MISPLACED_ON_DATA,
	MISPLACED_AT_EDGE, /* by rule 5 */
	MISPLACED_ON_OTHER_CODE,
	MISPLACED_ON_COPY,
};

enum misplacement binding_misplacement(const struct binding *binding, struct range offsets);

/* Tasks that ran with the file mapped, and by rule 4 had no range on it. */
struct lost_ranges {
	size_t count;
	const struct task *first;
	/* The thread that took the range of `first`, or 0 if it never had one. */
	int32_t swapped_with;
	bool is_seen; /* the records show every swap, so this is certain */
};

/* All zeros means that no task got a range for the filter. */
struct filter_model {
	/* Tasks whose range was correct or misplaced at their exec or at the end. */
	size_t correct;
	size_t misplaced;
	struct binding first_correct;
	struct binding first_misplaced;

	/*
	 * A code mapping of a running task, where the filter starts in its first page. Some linkers
	 * also put that page in the mapping below, which would then get the filter. Only the binary
	 * or a list of all mappings can show whether that happened.
	 */
	const struct mapping *ambiguous_mapping;

	const struct task *inheriting_task; /* the first task that still has an inherited range */
	uint64_t inheriting_trace_starts;   /* ITRACE_START records of all such tasks */
	/* It has no range, since another thread mapped the file. */
	const struct task *task_without_range;
	struct lost_ranges lost;

	range_list held;      /* addresses of code that a task's range held at some time, joined */
	uint64_t lowest_edge; /* of the ranges of size 0, or 0 */

	struct arena arena;
};

void filter_model_init(struct filter_model *model, const struct file_filter *filter);
void filter_model_deinit(struct filter_model *model);

/* Trims `filter->offsets` until every task's range is on that code. False if none will be. */
bool filter_model_fit(struct file_filter *filter);

/* The offsets that the loader maps for a segment. */
struct range segment_pages(const struct elf_segment *segment);

static inline struct range mapping_offsets(const struct mapping *mapping)
{
	return (struct range){ mapping->segment->file_offset, mapping->segment->size };
}
