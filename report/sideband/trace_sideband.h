/*
 * Attribution of traced addresses to processes and DSOs, from a first pass over the sideband.
 *
 * A trace holds addresses but no processes. The process comes from the stream's own thread, from a
 * context ID, or from the task that had the CPU at the time. If several processes are possible, the
 * result holds only what is the same for all of them.
 */
#pragma once

#include "decoder/trace/targets.h"
#include "report/sideband/sideband.h"

/* Set `model`, and leave the rest zero. It keeps no pointer into the recording. */
struct trace_sideband {
	const struct sideband *model; /* with every need of NEED_SIDEBAND */
	struct candidate_pids traced; /* the traced processes; empty if there are too many */
	bool raw;

	bool has_info;
	bool has_samples;
	struct trace_setup setup;
	bool follows_tasks; /* as opposed to whole CPUs */
	bool sampled;	    /* the trace is inside samples */
	bool starts_at_exec;
	uint64_t first_exec; /* its time, or 0 */
	struct arena arena;
};

/* Give it each record after `model` has had it, and finish it after `model`. */
void trace_sideband_add_record(struct trace_sideband *sideband, const struct record *record);
void trace_sideband_finish(struct trace_sideband *sideband, const struct recording *recording);
void trace_sideband_deinit(struct trace_sideband *sideband);

/* When a stretch of trace was written, given what its clock says. NULL if it has no clock. */
struct time_range trace_sideband_time_range(const struct trace_sideband *sideband,
					    const struct time_range *clock);

/* Who may have run a stretch of trace. `tid` is its thread, or NO_TASK. Empty if unknown. */
struct candidate_pids trace_sideband_candidates(const struct trace_sideband *sideband, int32_t cpu,
						int32_t tid, struct time_range when);

/* NULL unless the thread had one name throughout the time range. Narrows `valid` to that name's
 * time.
 */
const char *trace_sideband_comm(const struct trace_sideband *sideband, int32_t tid,
				struct time_range when, struct time_range *valid);

enum doubt {
	DOUBT_NONE,
	DOUBT_TASK,	 /* nothing shows which task ran */
	DOUBT_UNMAPPED,	 /* no record maps the address */
	DOUBT_AMBIGUOUS, /* it meant different code, in several processes or at several times */
	DOUBT_COUNT
};

#define UNKNOWN_OFFSET UINT64_MAX

struct attribution {
	int32_t pid;		    /* or NO_TASK */
	struct dso_offset location; /* perhaps with a DSO but UNKNOWN_OFFSET */
	enum doubt doubt;	    /* why there is no DSO */
};

struct attribution trace_sideband_attribute(const struct trace_sideband *sideband,
					    const struct candidate_pids *candidates,
					    uint64_t address, struct time_range when);

/* The same for an address in a virtual machine, of which the host has no mappings. */
struct attribution attribute_to_guest(const struct candidate_pids *candidates);

/*
 * The addresses around this one that have the same attribution, apart from the offset. If `valid`
 * covers the time range, use `valid` as the time range when you attribute them. Otherwise a mapping
 * changed during the time range.
 */
struct extent trace_sideband_extent(const struct trace_sideband *sideband,
				    const struct candidate_pids *candidates, uint64_t address,
				    struct time_range when);

/* The time range around `time` in which no attribution changed among these candidates. */
struct time_range trace_sideband_unchanged(const struct trace_sideband *sideband,
					   const struct candidate_pids *candidates, uint64_t time);
