/*
 * Feature sections: what perf noted about the machine and the session.
 *
 * Each is kept as bytes and decoded by itself, so that a bad one does not affect the others. In a
 * pipe they can come at any time, so they are complete only once the last record has been read.
 */
#pragma once

#include "reader/build_id.h"
#include "reader/events.h"
#include "reader/header.h"
#include "reader/observations.h"

#define FEATURES(X) \
	X(TRACING_DATA, 1) \
	X(BUILD_ID, 2) \
	X(HOSTNAME, 3) \
	X(OSRELEASE, 4) \
	X(VERSION, 5) \
	X(ARCH, 6) \
	X(NRCPUS, 7) \
	X(CPUDESC, 8) \
	X(CPUID, 9) \
	X(TOTAL_MEM, 10) \
	X(CMDLINE, 11) \
	X(EVENT_DESC, 12) \
	X(CPU_TOPOLOGY, 13) \
	X(NUMA_TOPOLOGY, 14) \
	X(BRANCH_STACK, 15) \
	X(PMU_MAPPINGS, 16) \
	X(GROUP_DESC, 17) \
	X(AUXTRACE, 18) \
	X(STAT, 19) \
	X(CACHE, 20) \
	X(SAMPLE_TIME, 21) \
	X(MEM_TOPOLOGY, 22) \
	X(CLOCKID, 23) \
	X(DIR_FORMAT, 24) \
	X(BPF_PROG_INFO, 25) \
	X(BPF_BTF, 26) \
	X(COMPRESSED, 27) \
	X(CPU_PMU_CAPS, 28) \
	X(CLOCK_DATA, 29) \
	X(HYBRID_TOPOLOGY, 30) \
	X(PMU_CAPS, 31) \
	X(CPU_DOMAIN_INFO, 32) \
	X(E_MACHINE, 33) \
	X(CLN_SIZE, 34) \
	X(MEMORY_RANGES, 35) \
	X(BOOT_ID, 36) \
	X(SIMPLEPERF_FILE, 128) \
	X(SIMPLEPERF_META_INFO, 129) \
	X(SIMPLEPERF_DEBUG_UNWIND, 130) \
	X(SIMPLEPERF_DEBUG_UNWIND_FILE, 131) \
	X(SIMPLEPERF_FILE2, 132) \
	X(SIMPLEPERF_ETM_BRANCH_LIST, 133) \
	X(SIMPLEPERF_INIT_MAP, 134) \
	X(HIPERF_FILES_SYMBOL, 192) \
	X(HIPERF_WORKLOAD_CMD, 193) \
	X(HIPERF_RECORD_TIME, 194) \
	X(HIPERF_CPU_OFF, 195) \
	X(HIPERF_HM_DEVHOST, 196) \
	X(HIPERF_FILES_UNISTACK_TABLE, 197)

enum feature_id {
#define X(symbol, number) FEATURE_##symbol = (number),
	FEATURES(X)
#undef X
};

struct feature {
	bool present;
	bool damaged;
	struct section section;
	struct cursor bytes;	/* all of the section, or the start of one that is not kept whole */
	struct value *contents; /* an object; its members are the keys that it gives to `host` */
};

struct known_build_id {
	const char *path;
	struct build_id id;
	uint64_t offset;
	bool guest;
};

struct features {
	struct feature by_id[FEATURE_BITS];
	VECTOR(struct known_build_id) build_ids;
	struct observations observations;
	struct arena arena;
	uint64_t bytes_kept;
};

void features_deinit(struct features *features);

/* NULL for a feature that we do not know. */
const char *feature_name(uint64_t id);

/* Copies `bytes`. A later section with the same id is ignored. */
void features_add(struct features *features, unsigned int id, uint64_t size, struct cursor bytes,
		  struct damage *damage);

/* Names the events. Call it once all events and all features have been read. */
void features_name_events(struct features *features, struct events *events, struct damage *damage);

void features_add_build_id(struct features *features, const struct build_id_entry *entry,
			   uint16_t misc, uint64_t offset);

/* A path into a feature's contents, or NULL. */
static inline const struct value *features_value(const struct features *features,
						 enum feature_id id, const char *path)
{
	return value_at(features->by_id[id].contents, path);
}

/* NULL if it is missing or empty. */
const char *features_text(const struct features *features, enum feature_id id, const char *path);

/* Whether FEATURE_ARCH's text names 32-bit or 64-bit Arm. `arch` may be NULL. */
bool arch_is_arm(const char *arch);

static inline bool features_from_simpleperf(const struct features *features)
{
	return features->by_id[FEATURE_SIMPLEPERF_META_INFO].present ||
	       features->by_id[FEATURE_SIMPLEPERF_FILE].present;
}
