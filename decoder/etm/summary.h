/*
 * Sums over a finished CoreSight trace: its formats, and whose code its tracers saw.
 */
#pragma once

#include "decoder/etm/assembler.h"
#include "decoder/etm/decoder.h"

/* The buffer of a CPU, or NULL if no AUX or AUXTRACE record names it. */
const struct buffer *etm_cpu_buffer(const struct trace *trace, int32_t cpu);

/* Over all buffers. */
struct etm_formats etm_trace_formats(const struct trace *trace);

/* Over the streams whose tracers were asked for context IDs. */
struct etm_contexts etm_asked_contexts(const struct trace *trace);

/* The threads that the context IDs of all streams name. */
struct context_ids etm_thread_ids(const struct trace *trace);

/* The timestamps that were looked at, if all of them are 0. Otherwise none. */
struct occurrences etm_zero_timestamps(const struct trace *trace);

/* Adds `cpus`: those that traced first, then the idle ones. */
void etm_describe_cpus(const struct trace *trace, struct value *object);
