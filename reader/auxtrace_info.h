/*
 * AUXTRACE_INFO: which tracer wrote the AUX buffers, and how it was set up.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/packer.h"

enum tracer {
	TRACER_UNKNOWN,
	TRACER_INTEL_PT,
	TRACER_INTEL_BTS,
	TRACER_CORESIGHT,
	TRACER_ARM_SPE,
	TRACER_S390_CPUMSF,
	TRACER_HISI_PTT,
	TRACER_VPA_DTL,
};

enum switch_source {
	SWITCHES_NONE,
	SWITCHES_TRACEPOINT,
	SWITCHES_PER_TASK,
	SWITCHES_CPU_WIDE,
};

static inline uint64_t config_field(uint64_t config, uint64_t mask)
{
	return (config & mask) >> __builtin_ctzll(mask);
}

struct pt_info {
	uint64_t time_shift;
	uint64_t time_mult;
	uint64_t time_zero;
	bool tsc_usable;
	enum switch_source switches;
	bool per_cpu;
	uint64_t tsc_ctc_numerator;
	uint64_t tsc_ctc_denominator;
	uint64_t max_nonturbo_ratio;
};

struct auxtrace_info {
	uint32_t tracer;
	uint64_t offset;
	struct cursor words; /* a copy of priv[], for tracers with fields of their own */
	uint32_t pmu_type;   /* of the trace event's attr; 0 if not given */
	bool snapshot;
	const char *filter; /* as perf resolved it; NULL if none is stored */
	uint64_t filter_offset;
	struct pt_info pt;
};

/* Older versions of perf write fewer words. False only if the first few are missing. */
bool auxtrace_info_parse(struct auxtrace_info *info, struct cursor body, struct arena *arena);

/*
 * Writes the record's body, with `filter` in place of the stored one. The words of a tracer that we
 * do not know may hold anything, and become zeros.
 */
void auxtrace_info_pack(const struct auxtrace_info *info, const char *filter, struct packer *body);
