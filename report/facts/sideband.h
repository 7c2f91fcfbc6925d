/*
 * Small things seen in passing: losses, and tasks or code from where none were expected.
 */
#pragma once

#include "decoder/tally.h"
#include "reader/record.h"

struct sideband {
	struct sighting lost; /* LOST records, and in `lost_count` the sum of what they report */
	uint64_t lost_count;
	struct sample_id first_loss;
	struct sighting lost_samples; /* the same for LOST_SAMPLES */
	uint64_t lost_samples_count;
	uint64_t repeated_loss_count; /* of those, what perf appended to restate LOST records */
	struct sighting maps_timed_out;
	struct sighting foreign_tasks; /* records with pid 0 that the idle task cannot have made */
	uint64_t pid_zero_samples;
	struct sighting guest_samples;
	struct sighting kernel_samples;
};

void sideband_add_record(struct sideband *sideband, const struct record *record);
