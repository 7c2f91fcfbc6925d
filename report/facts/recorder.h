/*
 * The recorder: what made a recording, or will make it, and how it was set up.
 *
 * This is all that advice may depend on (report/rules/advice.h).
 */
#pragma once

#include "report/facts/setup.h"

struct facts;

enum recorder_trait {
	/* Exactly one of these three. A raw buffer comes from a call of perf_event_open. */
	BY_PERF = 1 << 0,
	BY_SIMPLEPERF = 1 << 1,
	BY_RAW = 1 << 2,

	/* Each of the other traits is set only if it is known to be true. */
	CPU_WIDE = 1 << 3,   /* the events follow CPUs, so no filter can name a file */
	ATTACHED = 1 << 4,   /* the recorder attached to a task that was already running */
	PER_THREAD = 1 << 5, /* each thread has a trace buffer */
	TRACING = 1 << 6,    /* there is a trace event */
	SNAPSHOTS = 1 << 7,
	AUX_SAMPLES = 1 << 8,
	FILTERED = 1 << 9,	  /* by address */
	PRIVILEGED = 1 << 10,	  /* perf gave it the large default buffer */
	UNPRIVILEGED = 1 << 11,	  /* or the small one */
	HIGH_FREQUENCY = 1 << 12, /* some event samples at a frequency that could be lowered */
	FIXED_PERIOD = 1 << 13,	  /* or with a period that could be lengthened */
	PRECISE = 1 << 14,
	ON_INTEL = 1 << 15,
	ON_ARM = 1 << 16,
	SAMPLER = 1 << 17,	 /* the tracer samples operations, and takes no address filter */
	COPIES_STACKS = 1 << 18, /* each sample holds more than 4 KiB of the user's stack */
	LARGE_RING = 1 << 19,	 /* these two: -m is already as large as we would advise */
	LARGE_TRACE_BUFFER = 1 << 20,
	MAY_TRACE_KERNEL = 1 << 21,
	AS_ROOT = 1 << 22,	   /* the user is root, but may lack capabilities in a container */
	NAMES_PRIVILEGE = 1 << 23, /* an event was typed with the modifier u, k or h */
	ARGUMENTS_LOST = 1 << 24,
};

/* All zeros has no trait, no option and no term. */
struct recorder {
	unsigned int traits;
	const struct tracer_ops *tracer;
	const struct setup *setup; /* or NULL */
	const char *terms;	   /* of the trace event, or NULL */
};

struct recorder recorder_of_facts(const struct facts *facts, struct arena *arena);

/* Whether the trace event has this term: "cyc" with any value but 0, or exactly "branch=0". */
bool recorder_has_term(const struct recorder *recorder, const char *term);

/* For a sentence: "perf", "simpleperf" or "the recording program". */
const char *recorder_name(const struct recorder *recorder);
