/*
 * Processes that ran user code of which the recording has no mappings.
 *
 * It needs no history, so every command that reads the mappings gets the same answer.
 */
#pragma once

#include "report/sideband/sideband.h"

struct unmapped_processes {
	uint64_t count;
	uint64_t samples;     /* theirs, in user mode */
	uint64_t all_samples; /* of every process, in user mode */
	int32_t pid;	      /* the one with most samples, or else the first */
	uint64_t offset;      /* of a record that shows it running */
};

/* Those whose last samples all lie outside whatever they and their ancestors ever mapped. */
struct unmapped_processes unmapped_in_samples(const struct sideband *sideband);

/* Those in which the tracer started, and which neither mapped nor inherited anything. */
struct unmapped_processes unmapped_in_trace(const struct sideband *sideband);
