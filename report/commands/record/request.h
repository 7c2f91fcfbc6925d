/*
 * The request: what the user asks `record` for, sorted into the trace event, its filters, and the
 * words that go to perf as they are.
 */
#pragma once

#include "report/cli/arguments.h"
#include "report/facts/command_line.h"
#include "report/facts/probe.h"

typedef VECTOR(const char *) word_list;

struct record_request {
	const struct arguments *arguments;
	const char *output;
	const char *program; /* the file of the command, or of the attached task; may be NULL */

	bool traces; /* if not, the user named only events such as cpu-clock */
	struct probe_request probe;
	word_list other_events; /* their -e and --filter options */
	word_list options;
	struct command_line parsed; /* of `options` */

	struct arena arena;
};

/* Fills a request that is all zeros. Complains and returns false on wrong usage. */
bool record_request_init(struct record_request *request, const struct arguments *arguments);
void record_request_deinit(struct record_request *request);

static inline bool request_has(const struct record_request *request, const char *perf_option)
{
	return command_line_find(&request->parsed, perf_option);
}

/* Whether the command is what is recorded. Otherwise it only sets how long the recording lasts. */
static inline bool request_records_command(const struct record_request *request)
{
	return request->arguments->operands.count && !request->probe.task &&
	       !request_has(request, "uid");
}

/* The first of the tasks of -p or -t, or 0. */
static inline pid_t request_task(const struct record_request *request)
{
	return (pid_t)strtol(request->probe.task ?: "0", NULL, 10);
}

/* The canonical path of the file that exec would run for this name. NULL, with errno, if none. */
const char *find_program(const char *name, struct arena *arena);
