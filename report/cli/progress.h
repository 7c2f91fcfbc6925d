/*
 * Progress through a recording.
 */
#pragma once

#include <pthread.h>

#include "reader/recording.h"

/*
 * A separate thread draws it, because one record's payload may take longer to read than the delay
 * before the first display.
 */
struct progress {
	const struct recording *recording; /* NULL unless the thread runs */
	uint64_t size;
	pthread_t thread;
	int ended; /* an eventfd */
};

/* Between these two calls, progress is shown on a terminal once reading has taken a second. */
void progress_start(struct progress *progress, const struct recording *recording);
void progress_stop(struct progress *progress);
