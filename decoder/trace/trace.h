/*
 * A recording's hardware trace: takes its records, and yields streams with their tallies.
 *
 *     records -> buffers -> an assembler -> streams -> workers -> decoders
 *
 * Memory grows with the number of streams, never with their bytes. The result is the same for any
 * number of threads, from a file or a pipe. What is wrong goes to the recording's `damage`.
 */
#pragma once

#include "decoder/trace/tracer.h"
#include "reader/auxtrace_info.h"
#include "reader/recording.h"

struct trace_options {
	unsigned int threads; /* includes the caller, so 0 and 1 start no other thread */
	enum simd_level simd;
	const struct stream_observer *observer; /* may be NULL */
};

struct trace {
	struct recording *recording;
	struct trace_options options;
	struct arena arena;

	bool has_info;
	bool looked_for_info; /* we have searched the unread records for AUXTRACE_INFO */
	struct auxtrace_info info;
	tracer_finder *find_tracer;
	const struct tracer_ops *tracer; /* never NULL: an unknown one has no properties */
	/*
	 * NULL if nothing was traced. If the streams differ, a finished trace has the protocol of
	 * the first.
	 */
	const struct protocol *protocol;
	struct assembler *assembler;

	/* Sorted by CPU, thread and trace ID once finished. */
	VECTOR(struct stream *) streams;
	VECTOR(struct buffer *) buffers;
	bool per_cpu; /* else each thread has a buffer */

	bool sampled;			  /* some event asks for PERF_SAMPLE_AUX */
	uint64_t aux_samples;		  /* samples of such events, the next two kinds included */
	struct occurrences empty_samples; /* with no AUX bytes */
	struct occurrences unsynced_samples; /* with bytes, but no sync point */

	struct aux_buffers *aux_buffers;
	struct stream_config config;
};

/* For trace_create(), in decoder/tracers.h. */
struct trace *trace_create_with(tracer_finder *find_tracer, struct recording *recording,
				struct trace_options options);
void trace_destroy(struct trace *trace);

/*
 * Call this for every record. It reads the payload of an AUXTRACE record, which makes that record
 * invalid.
 */
void trace_add_record(struct trace *trace, const struct record *record);

/* Whether an AUXTRACE record came before AUXTRACE_INFO, which perf cannot read. */
bool trace_info_is_late(const struct trace *trace);

/*
 * Tells the trace that there is a sign of snapshot mode. This is used only if AUXTRACE_INFO does
 * not state the mode.
 */
void trace_infer_snapshots(struct trace *trace);

/* After the last record. For LAYOUT_RAW it first reads the one payload. */
void trace_finish(struct trace *trace);

/*
 * For assemblers. Takes ownership of `decoder`, which may be NULL. At the limit on streams, it
 * notes damage and returns NULL.
 */
struct stream *trace_add_stream(struct trace *trace, const struct protocol *protocol,
				struct decoder *decoder, struct stream_id id);
