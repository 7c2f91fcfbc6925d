/*
 * Advice that fits the recorder: a list of remedies, each with the setups in which it can work.
 *
 *     ADVICE({ "Drop -C.", .when = BY_PERF, .option = "cpu" },
 *            { "Enlarge --aux-buffer-size.", .when = BY_SIMPLEPERF },
 *            { "Add a filter.", .unless = FILTERED | CPU_WIDE })
 *
 * The remedies that fit are shown in order. Put such a list in a rule's `advice`, or pass it to
 * finding_advise() from a check.
 */
#pragma once

#include "report/facts/recorder.h"

struct remedy {
	const char *text;		 /* whole sentences */
	unsigned int when;		 /* the recorder has all of these traits */
	unsigned int unless;		 /* and none of these */
	const struct tracer_ops *tracer; /* the next three may be NULL */
	const char *option;		 /* the long name of an option that must have been given */
	const char *term;		 /* a term of the trace event: see recorder_has_term() */
	/* Lets a check leave the remedy out for a reason of its own. */
	bool skip;
};

#define ADVICE(...) ((const struct remedy[]){ __VA_ARGS__, { 0 } })

/* Follows any advice to enlarge a buffer. */
#define TAKES_LOCKED_MEMORY \
	" Without CAP_IPC_LOCK, which root has outside a container, this needs a higher limit on " \
	"locked memory (ulimit -l, or kernel.perf_event_mlock_kb for each CPU)."

/* The remedies of a larger trace buffer, for perf. `purpose` ends the sentence. */
#define ENLARGE_THE_TRACE_BUFFER(purpose) \
	{ "Enlarge the buffer with the second value of -m, as in -m,64M" purpose \
	  "." TAKES_LOCKED_MEMORY, \
	  .when = BY_PERF, .unless = LARGE_TRACE_BUFFER | PRIVILEGED }, \
		{ "Enlarge the buffer with the second value of -m, as in -m,64M" purpose ".", \
		  .when = BY_PERF | PRIVILEGED, .unless = LARGE_TRACE_BUFFER }, \
	{ \
		"Raise the second value of -m further" purpose ".", \
			.when = BY_PERF | LARGE_TRACE_BUFFER \
	}

/* The remedies of an event that has exclude_kernel and should not. */
#define INCLUDE_THE_KERNEL \
	{ "Drop --all-user.", .option = "all-user" }, \
		{ "Drop the event's u modifier.", .when = NAMES_PRIVILEGE }, \
		{ "Record with no u modifier and no --all-user.", \
		  .when = BY_PERF | ARGUMENTS_LOST }, \
		{ "Clear exclude_kernel in the event.", .when = BY_RAW }, \
	{ \
		"Recording the kernel needs CAP_PERFMON, which root has outside a container.", \
			.unless = MAY_TRACE_KERNEL \
	}

/* The remedies of something that needs this capability. Root can lack it in a container. */
#define RECORD_AS_ROOT(capability) \
	{ "Record as root.", .unless = AS_ROOT }, \
	{ \
		"In a container, check that the recorder has " capability ".", .when = AS_ROOT \
	}

/* The remedies of a recording that lacks the kernel's code as it ran. */
#define SAVE_THE_KERNEL_CODE \
	{ "Record as root with --kcore, using perf and a kernel of 5.9 or later.", \
	  .when = BY_PERF, .unless = AS_ROOT }, \
	{ \
		"Record with --kcore, using perf and a kernel of 5.9 or later.", \
			.when = BY_PERF | AS_ROOT \
	}

/* The remedy of a buffer for each thread, with its cost. */
#define RECORD_PER_THREAD(verb) \
	{ \
		verb " with --per-thread, which leaves out new threads and children.", \
			.when = BY_PERF, .unless = PER_THREAD | CPU_WIDE \
	}

/* The remedies of tracing less code. */
#define ADD_A_FILTER \
	{ "Narrow the filter.", .when = FILTERED }, \
		{ "Lengthen the sampling period (-c, or the event's period term).", \
		  .when = SAMPLER }, \
		{ "Trace less code with --filter.", .when = BY_PERF, \
		  .unless = FILTERED | CPU_WIDE | SAMPLER }, \
		{ "Trace less code with --addr-filter.", .when = BY_SIMPLEPERF, \
		  .unless = FILTERED | CPU_WIDE | SAMPLER }, \
		{ "Trace one process, and not whole CPUs.", .when = CPU_WIDE }, \
	{ \
		"Trace less code: set a filter on the event from perf_event_open, with " \
		"PERF_EVENT_IOC_SET_FILTER.", \
			.when = BY_RAW, .unless = FILTERED \
	}

/* The remedies that fit, joined. NULL if none does, or if `remedies` is NULL. */
const char *advice_for(const struct recorder *recorder, const struct remedy *remedies,
		       struct arena *arena);

/* For a command that needs a trace: a clause that says that it is missing, and how to get one. */
const char *why_no_trace(const struct facts *facts, struct arena *arena);

/* The same, where there is a trace but the verdict is unknown. */
const char *why_not_decoded(const struct facts *facts, struct arena *arena);

/* The same, for a command that needs mappings. NULL if the input can have them. */
const char *why_no_mappings(const struct facts *facts);
