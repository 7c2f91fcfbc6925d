/*
 * The trial: what the running kernel answers when a probe opens the event for a moment.
 *
 * The requested event is opened on its real target, but never enabled. Whether a filter binds is
 * tried on this process alone, which maps a page of the filter's file and never runs it. A trial
 * that cannot be made, or that has no clear result, leaves the facts unknown.
 */
#pragma once

#include <stdbool.h>

struct facts;

struct trial {
	bool made;	  /* the kernel was asked to open the trace event */
	int event_error;  /* the errno of perf_event_open, or 0 */
	int filter_error; /* the errno of PERF_EVENT_IOC_SET_FILTER, or 0 */
};

static inline bool trial_opened_event(const struct trial *trial)
{
	return trial->made && !trial->event_error;
}

/* Fills `facts->trial`, and the `attachment` of each filter on a file. */
void trial_make(struct facts *facts);
