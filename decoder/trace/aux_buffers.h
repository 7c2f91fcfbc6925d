/*
 * Finds the AUX buffer that each record belongs to, and counts that buffer's bytes and losses.
 *
 * An AUX record may name both a CPU and a thread. Only an AUXTRACE record says for sure which of
 * the two owns a buffer, so what comes before the first one is held back, within a bound.
 */
#pragma once

#include "decoder/trace/trace.h"

struct aux_buffers *aux_buffers_create(struct trace *trace);
void aux_buffers_destroy(struct aux_buffers *aux_buffers);

/* AUX, ITRACE_START and both kinds of SWITCH. AUX records go on to the trace's assembler. */
void aux_buffers_add_sideband(struct aux_buffers *aux_buffers, const struct record *record);

/* These return NULL once the limit on buffers is reached. */
struct buffer *aux_buffers_add_auxtrace(struct aux_buffers *aux_buffers,
					const struct record *record);
struct buffer *aux_buffers_sampled_buffer(struct aux_buffers *aux_buffers,
					  const struct record *record);

/*
 * After aux_buffers_finish(), returns the buffer of an AUX, AUXTRACE or ITRACE_START record or of a
 * sample, or NULL.
 */
const struct buffer *aux_buffers_find(const struct aux_buffers *aux_buffers,
				      const struct record *record);

/* Passes on the records that were held back, and works out which bytes perf did not save. */
void aux_buffers_finish(struct aux_buffers *aux_buffers);
