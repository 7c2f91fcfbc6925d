/*
 * A walk: the state that both CoreSight walkers need in order to report to a worker.
 */
#pragma once

#include "decoder/etm/metadata.h"
#include "decoder/flow/worker.h"

/* What a walk knows about its stream. None of it ever changes, so any thread may read it. */
struct etm_source {
	struct flow_sink *sink;
	const struct stream *stream;
	const struct etm_unit *unit;
};

struct etm_walk {
	struct etm_source source;
	struct flow_worker *worker;
	uint64_t offset;    /* of the current packet */
	int32_t tid;	    /* from the last context ID */
	bool has_begun;	    /* the trace has given an address since sync was found */
	bool has_stopped;   /* so skipped branches have a decode error to be charged to */
	uint64_t timestamp; /* that is still to be logged, or 0 */
};

/* The start of a stream, or of what follows a loss of sync. */
struct etm_walk etm_walk_start(const struct etm_source *source);

void etm_walk_set_context_id(struct etm_walk *walk, uint32_t context_id);
struct exec_context etm_walk_exec_context(const struct etm_walk *walk);

void etm_walk_stop(struct etm_walk *walk, enum stop_reason reason, uint64_t address);

/* Branches before the first address are no loss, like the bytes before the first A-sync. */
void etm_walk_skip(struct etm_walk *walk, uint64_t branches);

/* The place is lost at the branch at `address`, because of code that was skipped earlier. */
void etm_walk_lose_track(struct etm_walk *walk, uint64_t address);

/* Whether timestamps can be given as perf's time. Otherwise they only put the CPUs in order. */
bool etm_source_has_perf_time(const struct etm_source *source);

/*
 * Logs the last timestamp, if that has not been done. A tracer also writes timestamps while nothing
 * is traced, so call this only when the trace shows that the current thread ran.
 */
void etm_walk_log_time(struct etm_walk *walk);
