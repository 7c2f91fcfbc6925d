/*
 * The CoreSight assembler, which turns AUX payloads into streams, and what it can tell once the
 * trace is finished.
 *
 *     payloads -> a queue -> each buffer's AUX splitter -> the router -> frames -> streams
 *
 * A payload waits in the queue for the records that say how to read it: its AUX records, and the
 * trace IDs of other CPUs. Once more than ETM_MAX_WAITING_BYTES wait, the oldest are read without
 * those records.
 */
#pragma once

#include "decoder/etm/aux_splitter.h"

#define ETM_MAX_WAITING_BYTES (16 * MIB)

struct assembler *etm_assembler_create(struct trace *trace);

/* These take only a CoreSight trace, or one of its buffers or streams. */
const struct etm_cpus *etm_trace_cpus(const struct trace *trace);

/* Bytes other than 0 that came in frames before any trace ID, and so reached no decoder. */
struct occurrences etm_unlabelled_bytes(const struct trace *trace);

struct etm_formats etm_buffer_formats(const struct buffer *buffer);

/* The tracer that a stream is decoded as; NULL if no CPU owns its ID. */
const struct etm_unit *etm_stream_unit(const struct trace *trace, const struct stream *stream);
