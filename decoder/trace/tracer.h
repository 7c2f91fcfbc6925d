/*
 * A tracer: one kind of AUX area PMU, as a table of properties and operations.
 *
 * Everything that differs between tracers is in this table. decoder/tracers.c lists them. Only
 * `protocols` is required: a tracer with nothing else has its bytes measured, but not decoded. One
 * whose streams have decoders also needs read_targets() and describe_packet().
 *
 * This table is for reading a trace. It holds two others: writers.h is for writing the trace out
 * again, and driver.h says how the hardware and its driver behave.
 */
#pragma once

#include "decoder/trace/assembler.h"
#include "decoder/trace/driver.h"
#include "decoder/trace/targets.h"
#include "decoder/trace/writers.h"
#include "reader/base/text.h"
#include "reader/recording.h"

struct flow_sink;

struct tracer_ops {
	const char *name;     /* "CoreSight" */
	const char *pmu;      /* in sysfs and in perf's events; NULL if we only name the tracer */
	bool pmu_is_numbered; /* sysfs has PMU_0 and so on, and perf also takes plain PMU */
	const char *alias;    /* simpleperf's name for the event */
	const char *raw_kind; /* for --raw, and the suffix of an extracted file */
	const char *suffix;   /* the suffix, if it differs from `raw_kind` */
	const struct protocol *const *protocols; /* ends in NULL */

	/* ---- Decoding */

	/* The library that this build lacks to read packets' payloads. */
	const char *missing_payload_decoder;
	/*
	 * Returns the library that this build lacks to follow a finished trace, or NULL. The
	 * operation itself may be NULL.
	 */
	const char *(*missing_flow_decoder)(const struct trace *trace);

	/*
	 * If this is NULL, each buffer is one stream of the first protocol, and the next two
	 * operations are used.
	 */
	struct assembler *(*create_assembler)(struct trace *trace);
	struct decoder *(*create_decoder)(enum simd_level cap);
	const uint8_t *(*find_sync)(const uint8_t *bytes, size_t size);
	/* A stream's `time_reader`, for snapshots. NULL if this trace gives no times. */
	struct decoder *(*create_time_reader)(const struct trace *trace, struct stream *stream,
					      uint64_t reference);

	/*
	 * Checks the options for a bare buffer. If this is NULL, --raw is the only option that is
	 * accepted.
	 */
	bool (*check_raw)(struct recording *recording, struct error *error);

	/* Its AUXTRACE_INFO does not say whether perf took snapshots. */
	bool info_omits_snapshot;
	/* Whether buffers are per CPU, if its AUXTRACE_INFO says. */
	bool (*is_per_cpu)(const struct auxtrace_info *info);

	/* Sets the listener of a stream that has a decoder. `sink` must outlive its last gap. */
	void (*read_targets)(struct stream *stream, struct target_sink *sink);
	/*
	 * Sets a listener that follows the instructions. NULL if the tracer or this build cannot
	 * follow them.
	 */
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

	struct tracer_writers writers;
	struct tracer_driver driver;
};

/* Finds a tracer by its type in AUXTRACE_INFO or, if that is not NULL, by `raw_kind`. */
typedef const struct tracer_ops *tracer_finder(uint32_t type, const char *raw_kind);
