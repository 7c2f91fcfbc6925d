/*
 * The schedule: which thread ran on each CPU.
 *
 * Give it every record, then finish it. After that it may be asked from any thread.
 */
#pragma once

#include "reader/recording.h"
#include "report/sideband/history.h"

struct schedule {
	struct map cpus;
	bool has_switches;
	bool lost_anywhere; /* records were lost, on a CPU that is not known */
	bool is_full;	    /* a limit made us drop time slices */
	uint64_t entries;
};

#define MAX_CANDIDATE_PIDS 16

/* A set of processes, one of which ran. */
struct candidate_pids {
	size_t count;
	int32_t pids[MAX_CANDIDATE_PIDS];
	int32_t tids[MAX_CANDIDATE_PIDS]; /* the thread in each process, or NO_TASK */
	/*
	 * Any time range within this has the same answer. It may not cover the whole time range
	 * that was asked about.
	 */
	struct time_range valid;
};

void schedule_deinit(struct schedule *schedule);
void schedule_add(struct schedule *schedule, const struct record *record, struct damage *damage);
void schedule_finish(struct schedule *schedule);

/* Visits each stretch that a known thread spent on a CPU. They come in no useful order. */
typedef void timeslice_visitor(void *context, int32_t tid, struct time_range on_cpu);
void schedule_visit_timeslices(const struct schedule *schedule, timeslice_visitor *visit,
			       void *context);

/* The processes on the CPU during the time range. False if they are unknown or too many. */
bool schedule_running(const struct schedule *schedule, int32_t cpu, struct time_range when,
		      struct candidate_pids *candidates);
