#include "decoder/trace/workers.h"

#include <pthread.h>
#include <sys/resource.h>

#include "reader/base/vector.h"

#define MAX_WEIGHT (16 * MIB)
#define SMALL_JOB (8 * KIB) /* running it takes less time than waking a thread */
#define STACK_SIZE (512 * KIB)
#define ADDRESS_SPACE_PER_THREAD (256 * MIB) /* glibc reserves up to half of it for a heap */

struct worker {
	struct workers *workers;
	pthread_t thread;
	size_t index;
	uint8_t scratch[WORKER_SCRATCH_SIZE];
};

struct workers {
	/* Only the owner uses these. */
	size_t most_threads; /* besides the owner */
	VECTOR(struct worker *) started;
	uint8_t scratch[WORKER_SCRATCH_SIZE];

	pthread_mutex_t lock; /* guards the members below, and all queues */
	pthread_cond_t work_ready;
	pthread_cond_t job_done;
	struct job_queue *first_ready;
	struct job_queue *last_ready;
	struct job *first_unprepared;
	struct job *last_unprepared;
	size_t active_queues;
	size_t unprepared_jobs;
	uint64_t weight;
	bool stopping;
};

static _Thread_local size_t thread_index;

/* For a queue that has jobs and no thread. */
static void push_ready(struct workers *workers, struct job_queue *queue)
{
	queue->stalled = queue->first->prepare;
	if (queue->stalled)
		return;
	queue->next_ready = NULL;
	if (workers->first_ready)
		workers->last_ready->next_ready = queue;
	else
		workers->first_ready = queue;
	workers->last_ready = queue;
}

/* Runs one job of the queue that has waited longest. The lock is dropped meanwhile. */
static void run_one(struct workers *workers, uint8_t *scratch)
{
	struct job_queue *queue = workers->first_ready;
	struct job *job = queue->first;
	uint64_t weight = job->weight;

	workers->first_ready = queue->next_ready;
	queue->first = job->next;
	pthread_mutex_unlock(&workers->lock);
	job->run(job, scratch);
	pthread_mutex_lock(&workers->lock);

	workers->weight -= weight;
	queue->active = queue->first;
	if (queue->active)
		push_ready(workers, queue);
	else
		workers->active_queues--;
}

static void push_unprepared(struct workers *workers, struct job *job)
{
	job->next_unprepared = NULL;
	if (workers->first_unprepared)
		workers->last_unprepared->next_unprepared = job;
	else
		workers->first_unprepared = job;
	workers->last_unprepared = job;
	workers->unprepared_jobs++;
}

/* Prepares the job that has waited longest. The lock is dropped meanwhile. */
static void prepare_one(struct workers *workers, uint8_t *scratch)
{
	struct job *job = workers->first_unprepared;

	workers->first_unprepared = job->next_unprepared;
	pthread_mutex_unlock(&workers->lock);
	job->prepare(job, scratch);
	pthread_mutex_lock(&workers->lock);

	workers->unprepared_jobs--;
	job->prepare = NULL;
	if (job->queue->stalled)
		push_ready(workers, job->queue);
}

/* False if there is nothing to do. Running comes first, since it frees memory. */
static bool do_something(struct workers *workers, uint8_t *scratch)
{
	if (workers->first_ready)
		run_one(workers, scratch);
	else if (workers->first_unprepared)
		prepare_one(workers, scratch);
	else
		return false;
	return true;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct workers *workers = worker->workers;

	thread_index = worker->index;
	pthread_mutex_lock(&workers->lock);
	while (!workers->stopping) {
		if (!do_something(workers, worker->scratch))
			pthread_cond_wait(&workers->work_ready, &workers->lock);
		else if (workers->weight <= MAX_WEIGHT / 2)
			pthread_cond_signal(&workers->job_done);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

static void start_worker(struct workers *workers)
{
	struct worker *worker = alloc_one(struct worker);
	pthread_attr_t attributes;

	worker->workers = workers;
	worker->index = workers->started.count + 1;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&worker->thread, &attributes, work, worker) == 0) {
		*vector_push(&workers->started) = worker;
	} else {
		workers->most_threads = workers->started.count;
		free(worker);
	}
	pthread_attr_destroy(&attributes);
}

/* The owner waits by running jobs itself. The lock must be held. */
static void help_until(struct workers *workers, uint64_t weight)
{
	while (workers->weight > weight) {
		if (!do_something(workers, workers->scratch))
			pthread_cond_wait(&workers->job_done, &workers->lock);
	}
	if (workers->first_ready)
		pthread_cond_signal(&workers->work_ready);
}

struct workers *workers_create(unsigned int threads)
{
	struct workers *workers = alloc_one(struct workers);
	struct rlimit address_space;

	workers->most_threads = threads ? min_u64(threads, MAX_THREADS) - 1 : 0;
	if (getrlimit(RLIMIT_AS, &address_space) == 0)
		workers->most_threads = min_u64(workers->most_threads,
						address_space.rlim_cur / ADDRESS_SPACE_PER_THREAD);
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->work_ready, NULL);
	pthread_cond_init(&workers->job_done, NULL);
	return workers;
}

void workers_destroy(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	help_until(workers, 0);
	workers->stopping = true;
	pthread_cond_broadcast(&workers->work_ready);
	pthread_mutex_unlock(&workers->lock);

	vector_for_each(worker, &workers->started) {
		pthread_join((*worker)->thread, NULL);
		free(*worker);
	}
	vector_deinit(&workers->started);
	pthread_cond_destroy(&workers->job_done);
	pthread_cond_destroy(&workers->work_ready);
	pthread_mutex_destroy(&workers->lock);
	free(workers);
}

bool workers_are_several(const struct workers *workers)
{
	return workers->most_threads;
}

size_t workers_thread_index(void)
{
	return thread_index;
}

bool workers_bypass(struct workers *workers, const struct job_queue *queue, uint64_t size)
{
	if (size > SMALL_JOB && workers->most_threads)
		return false;
	if (!workers->started.count)
		return !queue->active;
	pthread_mutex_lock(&workers->lock);

	bool idle = !queue->active;

	pthread_mutex_unlock(&workers->lock);
	return idle;
}

uint8_t *workers_scratch(struct workers *workers)
{
	return workers->scratch;
}

void workers_submit(struct workers *workers, struct job_queue *queue, struct job *job)
{
	job->queue = queue;
	job->next = NULL;
	job->weight += sizeof(*job); /* so that a total weight of 0 means no jobs */

	pthread_mutex_lock(&workers->lock);
	workers->weight += job->weight;
	if (queue->first)
		queue->last->next = job;
	else
		queue->first = job;
	queue->last = job;
	if (job->prepare)
		push_unprepared(workers, job);
	if (job->prepare || !queue->active)
		pthread_cond_signal(&workers->work_ready);
	if (!queue->active) {
		queue->active = true;
		workers->active_queues++;
		push_ready(workers, queue);
	}
	if (workers->started.count <
	    min_u64(workers->active_queues + workers->unprepared_jobs, workers->most_threads))
		start_worker(workers);
	help_until(workers, MAX_WEIGHT);
	pthread_mutex_unlock(&workers->lock);
}

void workers_wait(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	help_until(workers, 0);
	pthread_mutex_unlock(&workers->lock);
}
