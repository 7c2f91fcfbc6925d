/*
 * A tracer: one kind of AUX area PMU, as a table of properties and operations.
 *
 * All that differs between tracers is asked here. decoder/tracers.c lists them. Only `protocols` is
 * required: a tracer with nothing else has its bytes measured, but not decoded. One whose streams
 * have decoders also needs read_targets() and describe_packet().
 */
#pragma once

#include "decoder/trace/assembler.h"
#include "decoder/trace/context_ids.h"
#include "decoder/trace/targets.h"
#include "reader/base/text.h"
#include "reader/recording.h"

struct flow_sink;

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
	const char *mixed; /* ranges together with start or stop */
};

/* Which machines have the PMU, and what to do on one that lacks it. */
struct pmu_requirements {
	const char *cpuinfo_key; /* a key that /proc/cpuinfo has on its architecture */
	const char *advice;	 /* whatever the machine */
	const char *vendor;	 /* the vendor_id that it needs */
	const char *vendor_advice;
	const char *guest_advice; /* in a virtual machine */
};

/* All zeros is none. */
struct linux_release {
	unsigned int major;
	unsigned int minor;
};

/* A stream that was written to a file of its own. */
struct stream_export {
	const struct stream *stream;
	const char *directory;
	const char *name;	 /* no spaces, commas or brackets */
	const char *pieces_name; /* of a file that lists its ranges between gaps, or NULL */
};

/* Part of a file, and where it was mapped. */
struct code_image {
	const char *path;
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

struct event;

/* Some of a stream's bytes, out of their frames. */
struct stream_bytes {
	const struct stream *stream;
	struct cursor bytes;
};

#define MAX_BLANKED_SIZE 64

typedef void file_writer(void *context, const char *name, const char *text);

struct tracer_ops {
	const char *name;     /* "CoreSight" */
	const char *pmu;      /* in sysfs and in perf's events; NULL if we only name the tracer */
	bool pmu_is_numbered; /* sysfs has PMU_0 and so on, and perf also takes plain PMU */
	const char *alias;    /* simpleperf's name for the event */
	const char *raw_kind; /* for --raw, and the suffix of an extracted file */
	const char *suffix;   /* if that is another */
	const struct protocol *const *protocols; /* ends in NULL */

	/* ---- Decoding */

	/* The library that this build lacks to read packets' payloads. */
	const char *missing_payload_decoder;
	const char *missing_follower; /* or to follow instructions */

	/* Without this, each buffer is one stream of the first protocol, and the next two apply. */
	struct assembler *(*create_assembler)(struct trace *trace);
	struct decoder *(*create_decoder)(enum simd_level cap);
	const uint8_t *(*find_sync)(const uint8_t *bytes, size_t size);
	/* A stream's `time_reader`, for snapshots. NULL if this trace gives no times. */
	struct decoder *(*create_time_reader)(const struct trace *trace, struct stream *stream,
					      uint64_t reference);

	/*
	 * Whether a bare buffer can be read with its options. If NULL, it takes none but its kind.
	 */
	bool (*check_raw)(struct recording *recording, struct error *error);

	/* Its AUXTRACE_INFO does not say whether perf took snapshots. */
	bool info_omits_snapshot;
	/* Whether buffers are per CPU, if its AUXTRACE_INFO says. */
	bool (*is_per_cpu)(const struct auxtrace_info *info);

	/* Sets the listener of a stream that has a decoder. `sink` must outlive its last gap. */
	void (*read_targets)(struct stream *stream, struct target_sink *sink);
	/* The same, to follow its instructions. NULL if they cannot be, or not in this build. */
	void (*follow)(struct stream *stream, struct flow_sink *sink);

	/* ---- Describing */

	/* An event's config: as perf's terms, and as a list of what they mean. */
	void (*describe_config)(const struct attr *attr, struct text *terms, struct value *words);
	/* Adds members to the report's object for a finished trace. */
	void (*describe_trace)(const struct trace *trace, struct value *object);
	/* A listener calls it for every packet, in order; `fields` is NULL to pass one over. */
	void (*describe_packet)(struct decoder *decoder, const struct packet *packet,
				struct value *fields);
	bool pads_bytewise; /* each byte of padding is a packet, so a listing joins them */

	/* ---- Other decoders, for extracted streams */

	void (*export_options)(const struct trace *trace, struct value *words);
	void (*export_metadata)(const struct trace *trace, const struct stream_export *files,
				size_t count, file_writer *write, void *context);
	/* A shell command that lists the file's packets, or NULL. */
	const char *(*export_command)(const struct trace *trace, const struct stream_export *file,
				      struct arena *arena);
	/* One that lists its instructions. May be NULL. */
	const char *(*export_follow_command)(const struct trace *trace,
					     const struct stream_export *file,
					     const struct code_image *images, size_t count,
					     struct arena *arena);

	/* ---- Writing a shrunk recording */

	/*
	 * Zeroes the addresses and data in `copy`, a copy of the packet. False unless the rest is
	 * known to be safe to share. Without this operation, no packet is.
	 */
	bool (*blank_packet)(const struct trace *trace, const struct stream *stream,
			     const struct packet *packet, uint8_t *copy);

	/*
	 * Appends the parts as the bytes of `aux`, which may be NULL. False if they need no frames.
	 */
	bool (*pack_frames)(const struct trace *trace, const struct aux_record *aux,
			    const struct stream_bytes *parts, size_t count, struct packer *out);

	/*
	 * For a bare buffer: makes up the config of an event of this type, and an AUXTRACE_INFO for
	 * these streams. Returns the flags of an AUX record for their bytes.
	 */
	uint64_t (*pack_setup)(const struct trace *trace, const struct stream_bytes *parts,
			       size_t count, struct attr *attr, struct packer *info);

	/* ---- The hardware and its driver */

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
	/* The driver honours exclude_host perhaps from one Linux on, and surely from another. */
	struct linux_release exclude_host_perhaps;
	struct linux_release exclude_host_surely;
	struct aux_flag_meaning partial;
	struct aux_flag_meaning collision;
	struct filter_refusals refuses;
	struct pmu_requirements requires;
	/* Why the driver refuses a term with this value, as the end of a clause. Or NULL. */
	const char *(*term_refusal)(const char *name, uint64_t value);
	bool refuses_exclude_idle;
	const char *const *privileged_terms; /* may be NULL; else it ends in NULL */

	/* The term of an event that turns branch tracing off, and whether an attr has it. */
	const char *branches_off_term;
	bool (*branches_disabled)(const struct attr *attr);
	/* Those of a buffer's TRUNCATED records that mean that the tracer did not start. */
	uint64_t (*failed_starts)(const struct trace *trace, const struct buffer *buffer);
	/* Without this, it stops. The event may be NULL. */
	enum sink_kind (*sink_of)(const struct buffer *buffer, const struct event *event);
	/* The bytes from one sync point to the next. */
	uint64_t (*sync_period)(const struct attr *attr);
	/* Why the trace cannot be put in order with other records, as a clause, or NULL. */
	const char *(*why_timeless)(const struct trace *trace, const struct attr *attr);
	/* The thread IDs that a finished trace holds, which may include 0. */
	struct context_ids (*thread_ids)(const struct trace *trace);
	/* From this Linux on, the driver writes no thread IDs inside a PID namespace. */
	struct linux_release withholds_foreign_ids;
	/* It needs context switches to tell threads apart, and perf had no source of them. */
	bool (*lacks_switches)(const struct trace *trace);
};

/* Finds a tracer by its type in AUXTRACE_INFO or, if that is not NULL, by `raw_kind`. */
typedef const struct tracer_ops *tracer_finder(uint32_t type, const char *raw_kind);
