/*
 * A probe: the facts about a recording that has not been made yet.
 *
 * They come from the request, the machine and the files that the filters name, and go into the same
 * struct facts as those of a recording. Unless the request names another system or kernel, the
 * running kernel is asked as well (trial.h).
 */
#pragma once

#include "report/facts/probe_event.h"

struct facts;

/* As a task: a program that will set the filter on itself, through perf_event_open. */
#define TASK_SELF "self"

/* What the recorder will be asked to do. Any text may be NULL. */
struct probe_request {
	const char *filter;
	bool simpleperf_filter; /* it is known to be in simpleperf's grammar */
	const char *event_text; /* the -e that holds the trace event */
	VECTOR(const char *) other_events;
	const char *system;
	const char *kernel;
	const char *task; /* the ids of running processes or threads, or TASK_SELF */
	bool task_is_thread;
	bool cpu_wide;
	bool per_thread;
	bool no_inherit;
	bool by_record; /* the caller is `ptinspect record`, which can filter by address */

	/* facts_probe() works these out. */
	struct probe_event event; /* the given one, or else the one that fits the filters */
	const char *filter_error; /* a syntax error. The filters before it are listed. */
	bool lists_mappings;	  /* the sideband starts with all those of the running task */
};

/*
 * Fills facts that are all zeros, which then borrow the request. Their sideband holds the mappings
 * that the filters' files have or will get. Release them with facts_deinit().
 */
void facts_probe(struct facts *facts, struct probe_request *request);

static inline bool probe_traces_itself(const struct probe_request *request)
{
	return string_equals(request->task, TASK_SELF);
}

static inline bool probe_attaches(const struct probe_request *request)
{
	return request->task && !probe_traces_itself(request);
}

/* Whether some event has aux-action=resume. */
bool probe_can_resume(const struct probe_request *request);

/* All filters as the kernel takes them, or NULL if there is none or one did not resolve. */
const char *probe_resolved_filter(const struct facts *facts, struct arena *arena);
