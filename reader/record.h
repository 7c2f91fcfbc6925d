/*
 * Records: their types, and the fields of those that the rest of the program acts on.
 *
 * A record is borrowed. Its cursors and slices point into the read window, valid until the next
 * record or the first read of its payload.
 */
#pragma once

#include "reader/build_id.h"
#include "reader/sample.h"

/* Named as `perf report --stats` names them. */
#define RECORD_TYPES(X) \
	X(MMAP, 1) \
	X(LOST, 2) \
	X(COMM, 3) \
	X(EXIT, 4) \
	X(THROTTLE, 5) \
	X(UNTHROTTLE, 6) \
	X(FORK, 7) \
	X(READ, 8) \
	X(SAMPLE, 9) \
	X(MMAP2, 10) \
	X(AUX, 11) \
	X(ITRACE_START, 12) \
	X(LOST_SAMPLES, 13) \
	X(SWITCH, 14) \
	X(SWITCH_CPU_WIDE, 15) \
	X(NAMESPACES, 16) \
	X(KSYMBOL, 17) \
	X(BPF_EVENT, 18) \
	X(CGROUP, 19) \
	X(TEXT_POKE, 20) \
	X(AUX_OUTPUT_HW_ID, 21) \
	X(CALLCHAIN_DEFERRED, 22) \
	X(ATTR, 64) \
	X(EVENT_TYPE, 65) \
	X(TRACING_DATA, 66) \
	X(BUILD_ID, 67) \
	X(FINISHED_ROUND, 68) \
	X(ID_INDEX, 69) \
	X(AUXTRACE_INFO, 70) \
	X(AUXTRACE, 71) \
	X(AUXTRACE_ERROR, 72) \
	X(THREAD_MAP, 73) \
	X(CPU_MAP, 74) \
	X(STAT_CONFIG, 75) \
	X(STAT, 76) \
	X(STAT_ROUND, 77) \
	X(EVENT_UPDATE, 78) \
	X(TIME_CONV, 79) \
	X(FEATURE, 80) \
	X(COMPRESSED, 81) \
	X(FINISHED_INIT, 82) \
	X(COMPRESSED2, 83) \
	X(BPF_METADATA, 84) \
	X(SCHEDSTAT_CPU, 85) \
	X(SCHEDSTAT_DOMAIN, 86) \
	X(SIMPLEPERF_KERNEL_SYMBOL, 32769) \
	X(SIMPLEPERF_DSO, 32770) \
	X(SIMPLEPERF_SYMBOL, 32771) \
	X(SIMPLEPERF_SPLIT, 32772) \
	X(SIMPLEPERF_SPLIT_END, 32773) \
	X(SIMPLEPERF_EVENT_ID, 32774) \
	X(SIMPLEPERF_CALLCHAIN, 32775) \
	X(SIMPLEPERF_UNWINDING_RESULT, 32776) \
	X(SIMPLEPERF_TRACING_DATA, 32777) \
	X(SIMPLEPERF_DEBUG, 32778)

enum record_type {
#define X(symbol, number) RECORD_##symbol = (number),
	RECORD_TYPES(X)
#undef X
};

/* NULL for a type that we do not know. */
const char *record_type_name(uint32_t type);

enum cpu_mode {
	MODE_UNKNOWN,
	MODE_KERNEL,
	MODE_USER,
	MODE_HYPERVISOR,
	MODE_GUEST_KERNEL,
	MODE_GUEST_USER,
};

static inline enum cpu_mode misc_cpu_mode(uint16_t misc)
{
	return (enum cpu_mode)(misc & 7);
}

static inline bool misc_is_guest(uint16_t misc)
{
	return misc_cpu_mode(misc) == MODE_GUEST_KERNEL || misc_cpu_mode(misc) == MODE_GUEST_USER;
}

#define MISC_MAPS_TIMED_OUT BIT(12)
#define MISC_MMAP_DATA BIT(13)
#define MISC_COMM_EXEC BIT(13)
#define MISC_FORK_EXEC BIT(13) /* synthesized by perf for a task that was already running */
#define MISC_SWITCH_OUT BIT(13)
#define MISC_MMAP_BUILD_ID BIT(14)
#define MISC_LOST_TO_BPF_FILTER BIT(15)

#define RECORD_HEADER_SIZE 8

struct record_header {
	uint32_t type;
	uint16_t misc;
	uint16_t size;
};

static inline struct record_header record_header_parse(struct cursor *cursor)
{
	struct record_header header;

	header.type = cursor_u32(cursor);
	header.misc = cursor_u16(cursor);
	header.size = cursor_u16(cursor);
	return header;
}

struct task_id {
	int32_t pid;
	int32_t tid;
};

struct mmap_record {
	struct task_id task;
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	bool executable;
	struct slice path;
	/* MMAP2 only, and a build-id takes the place of the device and inode. */
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t generation;
	struct build_id build_id;
	uint32_t prot;
	uint32_t flags;
};

#define COMM_SIZE 16 /* with its NUL; the kernel cuts a longer name */

struct comm_record {
	struct task_id task;
	struct slice name;
};

struct fork_record {
	struct task_id task;
	struct task_id parent;
	uint64_t time;
};

struct lost_record {
	uint64_t id; /* LOST only */
	uint64_t count;
};

#define AUX_TRUNCATED BIT(0)
#define AUX_OVERWRITE BIT(1)
#define AUX_PARTIAL BIT(2)
#define AUX_COLLISION BIT(3)
#define AUX_CORESIGHT_RAW BIT(8)

struct aux_record {
	uint64_t position; /* counts all bytes ever written to this buffer */
	uint64_t size;
	uint64_t flags;
};

struct auxtrace_record {
	uint64_t size;
	uint64_t position;
	uint64_t reference;
	uint32_t index;
	int32_t tid;
	int32_t cpu;
};

enum namespace_kind {
	NAMESPACE_NET,
	NAMESPACE_UTS,
	NAMESPACE_IPC,
	NAMESPACE_PID,
	NAMESPACE_USER,
	NAMESPACE_MNT,
	NAMESPACE_CGROUP,
	NAMESPACE_COUNT
};

#define ROOT_PID_NAMESPACE UINT64_C(0xeffffffc)

struct namespaces_record {
	struct task_id task;
	uint64_t inodes[NAMESPACE_COUNT]; /* 0 where not given */
};

struct cgroup_record {
	uint64_t id;
	struct slice path;
};

#define KSYMBOL_UNREGISTER BIT(0)

struct ksymbol_record {
	uint64_t address;
	uint32_t size;
	uint16_t type;
	uint16_t flags;
	struct slice name;
};

struct bpf_event_record {
	uint16_t type;
	uint16_t flags;
	uint32_t id;
	uint8_t tag[8];
};

struct text_poke_record {
	uint64_t address;
	uint16_t old_size;
	uint16_t new_size;
	const uint8_t *old;
	const uint8_t *new;
};

struct record {
	uint32_t type;
	uint16_t misc;
	uint16_t size;
	uint64_t offset;  /* in the file; if `compressed`, that of the record that held its end */
	const char *part; /* its file in a --threads directory, unless that is `data` */
	bool compressed;
	bool malformed; /* already noted as damage; no field below `body` may be used */
	struct cursor body;

	struct sample_id id;
	uint64_t payload_size; /* bytes that follow the record, outside `size` */
	union {
		struct sample sample;
		struct mmap_record mmap; /* also MMAP2 */
		struct comm_record comm;
		struct fork_record fork; /* also EXIT */
		struct lost_record lost; /* also LOST_SAMPLES */
		struct aux_record aux;
		struct auxtrace_record auxtrace;
		struct task_id task; /* ITRACE_START; in SWITCH_CPU_WIDE, the other task */
		uint64_t hw_id;
		struct namespaces_record namespaces;
		struct cgroup_record cgroup;
		struct ksymbol_record ksymbol;
		struct bpf_event_record bpf_event;
		struct text_poke_record text_poke;
		struct build_id_entry build_id;
	};
};

/* Fills in all that follows `body`, for any type but SAMPLE. Overruns `fields` if it is short. */
void record_parse_sideband(struct record *record, const struct events *events,
			   struct cursor *fields);
