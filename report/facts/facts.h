/*
 * Facts: all that the rules may know about a run.
 *
 * They have two sources, and either may be missing: a recording, which is read in one pass
 * (collect.h), and the live machine with what is asked of it (probe.h). The kernel, the setup, the
 * sideband and the filters are filled from whichever there is.
 *
 * Each fact is known, absent or unknown. Something that was not seen is absent only if nothing
 * could have hidden it, so call facts_blind_spot() before relying on that.
 */
#pragma once

#include "decoder/tracers.h"
#include "report/facts/blind_spots.h"
#include "report/facts/chain.h"
#include "report/facts/command_line.h"
#include "report/facts/container.h"
#include "report/facts/filters_recorded.h"
#include "report/facts/kernel_version.h"
#include "report/facts/machine.h"
#include "report/facts/probe.h"
#include "report/facts/record_stats.h"
#include "report/facts/sampling.h"
#include "report/facts/setup.h"
#include "report/facts/trial.h"
#include "report/facts/workload.h"
#include "report/sideband/sideband.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LOSSY,
	VERDICT_EMPTY,
	VERDICT_NO_TRACE,
	VERDICT_UNKNOWN,
};

const char *verdict_name(enum verdict verdict);

/* What the user told us. Each may be NULL. */
struct fact_options {
	const char *sysroot;
	const char *filter; /* a raw buffer stores no filter, and CoreSight only as typed */
	const char *maps;   /* these two replace the records that a raw buffer lacks */
	const char *kernel;
};

struct facts {
	const char *path;
	struct fact_options options;

	/* Both are NULL unless the live machine was examined. The request is borrowed. */
	const struct machine *machine;
	struct probe_request *request;
	struct trial trial;

	/* Both are NULL until something has been recorded. The recording is borrowed. */
	struct recording *recording;
	struct trace *trace;
	bool trace_finished; /* if false, it was not read to its end, and the verdict is unknown */
	bool followed;	     /* the instructions were followed, so the rules know which code ran */
	bool finds_binaries; /* the command finds the binaries that ran, so rules need not search */
	struct sideband sideband;
	struct record_stats stats;
	struct bpf_programs *bpf;

	const char *hostname; /* these two may be NULL */
	const char *kernel_release;
	struct kernel_version kernel;
	struct command_line command_line;
	struct setup setup;
	struct container container;

	const struct event *trace_event; /* NULL if there is none, as in a raw buffer */
	uint64_t trace_bytes;
	uint64_t classes[CLASS_COUNT]; /* these three are sums over all streams */
	uint64_t undecoded[UNDECODED_COUNT];
	struct occurrences anomalies[ANOMALY_COUNT];
	uint64_t truncated, partial, collision, unsaved; /* losses, over all buffers */
	enum verdict verdict;
	struct blind_spot blind_spots[BLIND_SPOT_KINDS];
	struct workload workload;

	/* Each of these two is worked out from the fields above it. */
	struct filters *filters;
	struct chain chain;

	struct arena arena;
};

static inline const struct tracer_ops *facts_tracer(const struct facts *facts)
{
	return facts->trace ? facts->trace->tracer : facts->machine->pmu.tracer;
}

/* Flow or data packets: what makes a trace not empty. */
static inline uint64_t facts_useful_packets(const struct facts *facts)
{
	return facts->classes[CLASS_FLOW] + facts->classes[CLASS_DATA];
}

/* What `ptinspect record` added to the recording. All zeros for any other, and for a probe. */
const struct observations *facts_observations(const struct facts *facts);

uint64_t facts_feature_offset(const struct facts *facts, enum feature_id id);

/* The offset of the first record of a type, or NO_OFFSET. */
uint64_t facts_record_offset(const struct facts *facts, enum record_type type);

bool facts_tracer_started(const struct facts *facts);
bool facts_trace_is_zeros(const struct facts *facts);
bool facts_branches_disabled(const struct facts *facts);

/* perf was told to take a snapshot when the workload exits. */
bool facts_snapshot_at_exit(const struct facts *facts);

/* Buffers are per CPU, and more than one thread ran. */
bool facts_threads_share_buffers(const struct facts *facts);

/* How many of a buffer's TRUNCATED records mean that its tracer did not start. */
uint64_t facts_failed_starts(const struct facts *facts, const struct buffer *buffer);

/* The trace event starts paused, and nothing shows that it was resumed. */
bool facts_stayed_paused(const struct facts *facts);

/*
 * Whether the empty trace looks like the result of a filter that matches nothing: the tracer ran
 * with branches on, and what it wrote was saved. Privilege levels are checked later, for each
 * filter.
 */
bool facts_tracer_ran_idle(const struct facts *facts);
