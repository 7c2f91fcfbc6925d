/*
 * Worker threads, which share out queues of jobs.
 *
 * The jobs of one queue run in order, one at a time; any free thread takes any queue. A job may
 * also have a first step that needs no order, and so one queue can keep several threads busy.
 *
 * One thread, the owner, calls these functions. It runs jobs too whenever it would otherwise wait,
 * so all work gets done even if no other thread can be started.
 */
#pragma once

#include "reader/base/compiler.h"

#define MAX_THREADS 1024
#define WORKER_SCRATCH_SIZE (512 * KIB)

struct job {
	uint64_t weight; /* roughly the memory that it holds; their sum is bounded */
	/*
	 * Called before run(), perhaps in parallel with any other job. `scratch` belongs to the
	 * calling thread. May be NULL.
	 */
	void (*prepare)(struct job *job, uint8_t *scratch);
	/* Also frees the job. */
	void (*run)(struct job *job, uint8_t *scratch);

	/* Private to workers.c. */
	struct job_queue *queue;
	struct job *next;
	struct job *next_unprepared;
};

/* All zeros is an empty queue. */
struct job_queue {
	struct job *first;
	struct job *last;
	struct job_queue *next_ready;
	bool active;  /* it has jobs that are not done */
	bool stalled; /* none of its jobs can run, because the first is not prepared yet */
};

/*
 * `threads` counts the owner, and is cut to MAX_THREADS. The others start when there is work for
 * them.
 */
struct workers *workers_create(unsigned int threads);

/* Runs what is left first. */
void workers_destroy(struct workers *workers);

/* Whether any thread but the owner may run jobs. */
bool workers_are_several(const struct workers *workers);

/* An index for per-thread state. It is 0 on the owner's thread, and always less than `threads`. */
size_t workers_thread_index(void);

/* Whether the owner should do a job of `size` bytes itself, and now, in place of queueing it. */
bool workers_bypass(struct workers *workers, const struct job_queue *queue, uint64_t size);

/* The owner's scratch memory, for such a job. */
uint8_t *workers_scratch(struct workers *workers);

void workers_submit(struct workers *workers, struct job_queue *queue, struct job *job);

/* Returns when every job has run. */
void workers_wait(struct workers *workers);
