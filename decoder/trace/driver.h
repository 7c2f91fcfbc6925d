/*
 * How a tracer's hardware and its kernel driver behave: what the rules need to know to explain a
 * recording, or to check a machine before one. Every member may be left zero.
 */
#pragma once

#include "decoder/trace/context_ids.h"

struct attr;
struct buffer;
struct event;
struct trace;

/* What a flag of an AUX record means to this driver. NULL where it has the usual meaning. */
struct aux_flag_meaning {
	const char *message;
	const char *advice;
	bool leaves_no_hole; /* so it does not make the trace lossy */
};

/* What becomes of the trace when its buffer is full. */
enum sink_kind {
	SINK_STOPS,
	SINK_WRAPS,
	SINK_WRAPS_ON_CHIP, /* and its size is fixed */
};

/* Why the driver refuses each form of address filter. NULL where it takes it. */
struct filter_refusals {
	const char *start_address;
	const char *start_range;
	const char *stop_address;
	const char *stop_range;
	const char *mixed; /* for a mix of ranges with start or stop filters */
};

/* Which machines have the PMU, and what to do on one that lacks it. */
struct pmu_requirements {
	const char *cpuinfo_key; /* a key that /proc/cpuinfo has on its architecture */
	const char *advice;	 /* the advice for any machine */
	const char *vendor;	 /* the CPU's vendor_id must be this */
	const char *vendor_advice;
	const char *guest_advice; /* the advice in a virtual machine */
};

/* All zeros is none. */
struct linux_release {
	unsigned int major;
	unsigned int minor;
};

struct tracer_driver {
	/*
	 * It writes a sample record for one operation in each period, and takes no address filter.
	 */
	bool is_sampler;
	/* It writes sync packets whenever it is on, even while no filter matches. */
	bool always_syncs;
	/* It writes nothing at all while no filter matches. */
	bool silent_when_filtered;
	/* perf saves its address filters in AUXTRACE_INFO. */
	bool info_holds_filter;
	/* From Linux 5.18 on, the driver takes a range of size 0 to have no end. */
	bool empty_range_is_endless;
	/* perf sets aux_watermark to a quarter of the buffer. */
	bool watermark_gives_size;
	/* The first Linux whose driver may honour exclude_host, and the first that is known to. */
	struct linux_release exclude_host_perhaps;
	struct linux_release exclude_host_surely;
	struct aux_flag_meaning partial;
	struct aux_flag_meaning collision;
	struct filter_refusals refuses;
	struct pmu_requirements requires;
	/*
	 * Returns why the driver refuses a term with this value, as the end of a sentence. Returns
	 * NULL if the driver accepts it.
	 */
	const char *(*term_refusal)(const char *name, uint64_t value);
	bool refuses_exclude_idle;
	const char *const *privileged_terms; /* may be NULL; else it ends in NULL */

	/* The term of an event that turns branch tracing off, and whether an attr has it. */
	const char *branches_off_term;
	bool (*branches_disabled)(const struct attr *attr);
	/* Returns how many of a buffer's TRUNCATED records mean that the tracer did not start. */
	uint64_t (*failed_starts)(const struct trace *trace, const struct buffer *buffer);
	/* If this is NULL, tracing stops when the buffer is full. `event` may be NULL. */
	enum sink_kind (*sink_of)(const struct buffer *buffer, const struct event *event);
	/* The bytes from one sync point to the next. */
	uint64_t (*sync_period)(const struct attr *attr);
	/* Why the trace cannot be put in order with other records, as a clause, or NULL. */
	const char *(*why_timeless)(const struct trace *trace, const struct attr *attr);
	/* The thread IDs that a finished trace holds, which may include 0. */
	struct context_ids (*thread_ids)(const struct trace *trace);
	/* From this Linux on, the driver writes no thread IDs inside a PID namespace. */
	struct linux_release withholds_foreign_ids;
	/*
	 * Whether the trace needs context switches to tell threads apart, and perf could not record
	 * any.
	 */
	bool (*lacks_switches)(const struct trace *trace);
};
