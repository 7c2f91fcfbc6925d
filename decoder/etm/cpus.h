/*
 * The traced CPUs: each one's tracer, its trace ID, and what the records say that it did.
 *
 * Old kernels derive a trace ID from the CPU's number, and perf stores the same guess. Newer ones
 * hand IDs out as needed, anew for each sink, and report them in AUX_OUTPUT_HW_ID records.
 */
#pragma once

#include "decoder/etm/metadata.h"
#include "decoder/trace/tally.h"
#include "reader/base/map.h"
#include "reader/record.h"

struct etm_cpu {
	struct etm_unit unit;
	uint8_t trace_id;
	struct occurrences hw_ids;
	uint64_t first_hw_id_time;
	bool has_sink;
	uint32_t sink;
	struct occurrences starts; /* ITRACE_START records */
};

struct etm_cpus {
	VECTOR(struct etm_cpu) list;
	struct map by_number;
	const struct etm_cpu *bare; /* a bare buffer has this one tracer, and no list */
	bool expects_hw_ids;	    /* the perf that wrote this knew of them, or one has come */
	size_t with_hw_id;

	/* AUX_OUTPUT_HW_ID records that cannot be used. */
	struct occurrences hw_ids_without_cpu;
	struct occurrences hw_ids_too_new;
	struct occurrences hw_ids_changed;
};

/* Keeps the CPUs that precede any damage. */
void etm_cpus_init(struct etm_cpus *cpus, struct cursor info_words, struct damage *damage);
void etm_cpus_deinit(struct etm_cpus *cpus);

void etm_cpus_add_record(struct etm_cpus *cpus, const struct record *record);

/* These return NULL if there is no such CPU. */
static inline const struct etm_cpu *etm_cpus_find(const struct etm_cpus *cpus, int32_t number)
{
	return map_get(&cpus->by_number, (uint32_t)number);
}

static inline const struct etm_cpu *etm_cpus_first(const struct etm_cpus *cpus)
{
	return cpus->bare ?: cpus->list.items;
}

/* The CPU that wrote with this trace ID in the buffer of CPU `near`, which may be NO_CPU. */
const struct etm_cpu *etm_cpus_owner(const struct etm_cpus *cpus, uint8_t trace_id, int32_t near);

/* Whether a record to come could still change an ID's owner. */
static inline bool etm_cpus_await_ids(const struct etm_cpus *cpus)
{
	return cpus->expects_hw_ids && cpus->with_hw_id < cpus->list.count;
}
