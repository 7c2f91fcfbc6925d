/*
 * Counters over the records: losses, and samples or tasks of guests, the kernel and pid 0.
 */
#pragma once

#include "decoder/trace/tally.h"
#include "reader/record.h"

struct record_stats {
	struct occurrences lost; /* LOST records, and in `lost_count` the sum of what they report */
	uint64_t lost_count;
	struct sample_id first_loss;
	struct occurrences lost_samples; /* the same for LOST_SAMPLES */
	uint64_t lost_samples_count;
	uint64_t repeated_loss_count; /* the part that perf added to repeat the LOST records */
	struct occurrences maps_timed_out;
	struct occurrences foreign_tasks; /* records with pid 0 that the idle task cannot produce */
	uint64_t pid_zero_samples;
	struct occurrences guest_samples;
	struct occurrences kernel_samples;
	bool follows_cpus; /* these two come from THREAD_MAP, which has the id -1 for whole CPUs */
	bool follows_tasks;
	int32_t first_thread;
	int32_t waiting_child;	 /* the task that perf made for its command, or 0 */
	bool saw_kernel_threads; /* these are visible only from the root PID namespace */
};

void record_stats_add(struct record_stats *stats, const struct record *record);
