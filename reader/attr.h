/*
 * perf_event_attr: how an event was opened.
 *
 * The structure has grown with the kernel. Fields that a file's attr is too short for are zero.
 * The constants are ours, since a file may be newer than the machine's kernel headers.
 */
#pragma once

#include "reader/base/text.h"
#include "reader/base/value.h"
#include "reader/packer.h"

enum {
	PMU_HARDWARE,
	PMU_SOFTWARE,
	PMU_TRACEPOINT,
	PMU_HW_CACHE,
	PMU_RAW,
	PMU_BREAKPOINT,
};

enum {
	HARDWARE_CYCLES = 0,
	HARDWARE_INSTRUCTIONS = 1,
	HARDWARE_BRANCHES = 4,
	HARDWARE_REF_CYCLES = 9,
};

enum {
	SOFTWARE_CPU_CLOCK = 0,
	SOFTWARE_TASK_CLOCK = 1,
	SOFTWARE_CONTEXT_SWITCHES = 3,
	SOFTWARE_CPU_MIGRATIONS = 4,
	SOFTWARE_DUMMY = 9,
};

/* The one-bit fields, with their bits. 15 and 16 are precise_ip. */
#define ATTR_FLAGS(X) \
	X(DISABLED, disabled, 0) \
	X(INHERIT, inherit, 1) \
	X(PINNED, pinned, 2) \
	X(EXCLUSIVE, exclusive, 3) \
	X(EXCLUDE_USER, exclude_user, 4) \
	X(EXCLUDE_KERNEL, exclude_kernel, 5) \
	X(EXCLUDE_HV, exclude_hv, 6) \
	X(EXCLUDE_IDLE, exclude_idle, 7) \
	X(MMAP, mmap, 8) \
	X(COMM, comm, 9) \
	X(FREQ, freq, 10) \
	X(INHERIT_STAT, inherit_stat, 11) \
	X(ENABLE_ON_EXEC, enable_on_exec, 12) \
	X(TASK, task, 13) \
	X(WATERMARK, watermark, 14) \
	X(MMAP_DATA, mmap_data, 17) \
	X(SAMPLE_ID_ALL, sample_id_all, 18) \
	X(EXCLUDE_HOST, exclude_host, 19) \
	X(EXCLUDE_GUEST, exclude_guest, 20) \
	X(EXCLUDE_CALLCHAIN_KERNEL, exclude_callchain_kernel, 21) \
	X(EXCLUDE_CALLCHAIN_USER, exclude_callchain_user, 22) \
	X(MMAP2, mmap2, 23) \
	X(COMM_EXEC, comm_exec, 24) \
	X(USE_CLOCKID, use_clockid, 25) \
	X(CONTEXT_SWITCH, context_switch, 26) \
	X(WRITE_BACKWARD, write_backward, 27) \
	X(NAMESPACES, namespaces, 28) \
	X(KSYMBOL, ksymbol, 29) \
	X(BPF_EVENT, bpf_event, 30) \
	X(AUX_OUTPUT, aux_output, 31) \
	X(CGROUP, cgroup, 32) \
	X(TEXT_POKE, text_poke, 33) \
	X(BUILD_ID, build_id, 34) \
	X(INHERIT_THREAD, inherit_thread, 35) \
	X(REMOVE_ON_EXEC, remove_on_exec, 36) \
	X(SIGTRAP, sigtrap, 37) \
	X(DEFER_CALLCHAIN, defer_callchain, 38) \
	X(DEFER_OUTPUT, defer_output, 39)

enum attr_flag {
#define X(symbol, name, bit) ATTR_##symbol = (bit),
	ATTR_FLAGS(X)
#undef X
};

/* The bits of sample_type, from 0 up. */
#define SAMPLE_FIELDS(X) \
	X(IP) \
	X(TID) \
	X(TIME) \
	X(ADDR) \
	X(READ) \
	X(CALLCHAIN) \
	X(ID) \
	X(CPU) \
	X(PERIOD) \
	X(STREAM_ID) \
	X(RAW) \
	X(BRANCH_STACK) \
	X(REGS_USER) \
	X(STACK_USER) \
	X(WEIGHT) \
	X(DATA_SRC) \
	X(IDENTIFIER) \
	X(TRANSACTION) \
	X(REGS_INTR) \
	X(PHYS_ADDR) \
	X(AUX) \
	X(CGROUP) \
	X(DATA_PAGE_SIZE) \
	X(CODE_PAGE_SIZE) \
	X(WEIGHT_STRUCT)

enum sample_field {
#define X(symbol) SAMPLE_##symbol,
	SAMPLE_FIELDS(X)
#undef X
};

/* The bits of read_format, of branch_sample_type and of aux_action. */
#define FIRST_ATTR_SIZE 64 /* of the oldest perf_event_attr */

#define READ_TIME_ENABLED BIT(0)
#define READ_TIME_RUNNING BIT(1)
#define READ_ID BIT(2)
#define READ_GROUP BIT(3)
#define READ_LOST BIT(4)

#define BRANCH_HW_INDEX BIT(17)
#define BRANCH_COUNTERS BIT(19)

#define AUX_START_PAUSED BIT(0)
#define AUX_PAUSE BIT(1)
#define AUX_RESUME BIT(2)

struct attr {
	uint32_t type;
	uint32_t size;
	uint64_t config;
	uint64_t sample_period; /* or frequency, under ATTR_FREQ */
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t flags; /* in little-endian bit order, whatever the file's */
	uint32_t precise_ip;
	uint32_t wakeup_events; /* or bytes, under ATTR_WATERMARK */
	uint32_t bp_type;
	uint64_t config1;
	uint64_t config2;
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack;
	uint32_t aux_sample_size;
	uint32_t aux_action;
	uint64_t sig_data;
	uint64_t config3;
	uint64_t config4;
};

/* `bytes` spans the attr and nothing else. */
void attr_parse(struct attr *attr, struct cursor bytes);

/*
 * Returns the attr's size without the newer fields that are zero, because an older perf refuses an
 * attr that is too large.
 */
uint32_t attr_packed_size(const struct attr *attr);

/*
 * The inverse of attr_parse(). It writes `size` bytes, which must be at least attr_packed_size().
 */
void attr_pack(const struct attr *attr, uint32_t size, struct packer *packer);

static inline bool attr_flag(const struct attr *attr, enum attr_flag flag)
{
	return attr->flags & BIT(flag);
}

static inline bool attr_samples(const struct attr *attr, enum sample_field field)
{
	return attr->sample_type & BIT(field);
}

static inline bool attr_is_software(const struct attr *attr, uint64_t config)
{
	return attr->type == PMU_SOFTWARE && attr->config == config;
}

static inline bool attr_is_clock(const struct attr *attr)
{
	return attr_is_software(attr, SOFTWARE_CPU_CLOCK) ||
	       attr_is_software(attr, SOFTWARE_TASK_CLOCK);
}

/* Any PMU with a dynamic type counts as hardware. */
static inline bool attr_is_hardware(const struct attr *attr)
{
	return attr->type != PMU_SOFTWARE && attr->type != PMU_TRACEPOINT &&
	       attr->type != PMU_BREAKPOINT;
}

/* Adds every field under its kernel name. */
void attr_describe(const struct attr *attr, struct value *object);

/* What to call an event that the file does not name. */
void attr_default_name(const struct attr *attr, struct text *name);
