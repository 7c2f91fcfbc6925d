#include "report/cli/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define QUIET_NANOSECONDS 1000000000L
#define REDRAW_NANOSECONDS 200000000L

/* Drawn by a thread of its own, since one record's payload may take longer than the wait. */
struct progress {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t ended;
	bool has_ended;
	uint64_t size;
	const struct meter *meter;
};

static bool wait_for_end(struct progress *progress, long nanoseconds)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += (until.tv_nsec + nanoseconds) / QUIET_NANOSECONDS;
	until.tv_nsec = (until.tv_nsec + nanoseconds) % QUIET_NANOSECONDS;
	while (!progress->has_ended &&
	       pthread_cond_timedwait(&progress->ended, &progress->lock, &until) == 0)
		continue;
	return progress->has_ended;
}

static void draw(const struct progress *progress)
{
	uint64_t done = atomic_load_explicit(&progress->meter->bytes, memory_order_relaxed);

	/* Some bytes are read twice, as where snapshots overlap. */
	if (progress->size)
		fprintf(stderr, "\rptinspect: read %" PRIu64 " of %" PRIu64 " MiB\033[K",
			min_u64(done, progress->size) / MIB, progress->size / MIB);
	else
		fprintf(stderr, "\rptinspect: read %" PRIu64 " MiB\033[K", done / MIB);
}

static void *show_progress(void *context)
{
	struct progress *progress = context;

	pthread_mutex_lock(&progress->lock);
	if (!wait_for_end(progress, QUIET_NANOSECONDS)) {
		do
			draw(progress);
		while (!wait_for_end(progress, REDRAW_NANOSECONDS));
		fputs("\r\033[K", stderr);
	}
	pthread_mutex_unlock(&progress->lock);
	return NULL;
}

struct progress *progress_create(const struct recording *recording)
{
	if (!isatty(STDERR_FILENO) || string_equals(getenv("TERM"), "dumb"))
		return NULL;

	struct progress *progress = alloc_one(struct progress);

	progress->size = recording->size;
	progress->meter = &recording->meter;
	pthread_mutex_init(&progress->lock, NULL);
	pthread_cond_init(&progress->ended, NULL);
	if (pthread_create(&progress->thread, NULL, show_progress, progress) == 0)
		return progress;
	free(progress);
	return NULL;
}

void progress_destroy(struct progress *progress)
{
	if (!progress)
		return;
	pthread_mutex_lock(&progress->lock);
	progress->has_ended = true;
	pthread_cond_signal(&progress->ended);
	pthread_mutex_unlock(&progress->lock);
	pthread_join(progress->thread, NULL);
	pthread_cond_destroy(&progress->ended);
	pthread_mutex_destroy(&progress->lock);
	free(progress);
}
