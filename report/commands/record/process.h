/*
 * The processes that `record` starts, and the signals that end a recording.
 *
 * From signals_block() on, a signal that would end ptinspect waits to be passed on to perf, so that
 * the file is always finished. Children get the signal mask that ptinspect was started with.
 */
#pragma once

#include <sys/types.h>

#include "reader/base/arena.h"

void signals_block(void);
void signals_unblock(void);

struct launch {
	const char *const *words; /* ends with NULL */
	int output;		  /* these replace standard output and error, unless they are 0 */
	int errors;
	int kept[2];  /* further descriptors that it inherits, or 0 */
	bool is_held; /* it stops under ptrace once it has been through its exec */
};

/* Yields -1 with errno if it could not be executed. */
pid_t process_start(const struct launch *launch);

/* Waits for its next stop or its end, and yields the wait status. */
int process_wait(pid_t pid);

/* Runs it to its end, and yields what it wrote to standard output and error. */
const char *process_output(const char *const *words, int *status, struct arena *arena);

/* A file in memory, for a child to write to. Reading it closes it. */
int capture_create(void);
const char *capture_read(int fd, struct arena *arena);

struct outcome {
	int perf_status;
	int command_status;
	bool interrupted; /* the user ended the recording while the command was running */
};

/*
 * Waits until perf has ended. `command` is the workload's pid if it is our child and not perf's, or
 * else 0. As under perf, the recording ends when that child exits, and the child is ended when the
 * recording ends.
 */
struct outcome processes_supervise(pid_t perf, pid_t command);
