/*
 * The backlog: samples that wait until all the sideband records before them have been read.
 *
 * Only a few words of each sample are kept. FINISHED_ROUND records normally keep the backlog short;
 * where a recording has none, what exceeds MAX_BACKLOG waits in a temporary file until the end.
 */
#pragma once

#include <stdio.h>

#include "reader/base/vector.h"

#define MAX_BACKLOG (256 * KIB)

struct brief_sample {
	uint64_t time;
	uint64_t ip;
	uint64_t period;
	uint64_t cgroup;
	int32_t pid; /* these three may be UNKNOWN_ID */
	int32_t tid;
	int32_t cpu;
	uint16_t event; /* an index */
	uint16_t misc;
};

struct backlog {
	void (*deliver)(void *context, const struct brief_sample *sample);
	void *context;

	VECTOR(struct brief_sample) waiting;
	FILE *spill;
	int spill_error; /* an errno value, or 0 */
};

void backlog_deinit(struct backlog *backlog);
void backlog_add(struct backlog *backlog, const struct brief_sample *sample);

/* Delivers the samples in memory up to `time`, in no particular order. */
void backlog_release(struct backlog *backlog, uint64_t time);

/* Delivers all remaining samples. Returns false and sets errno if the temporary file failed. */
bool backlog_finish(struct backlog *backlog);
