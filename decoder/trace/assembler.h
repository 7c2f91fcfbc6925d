/*
 * An assembler: turns the contents of buffers into streams, in the way of one kind of tracer.
 *
 * It makes streams with trace_add_stream(), and its operations are called in file order. The one
 * exception is that AUX records before the first AUXTRACE are delayed until just before it.
 * Malformed records never reach it.
 */
#pragma once

#include "decoder/trace/buffer.h"

struct trace;

struct assembler {
	/* Gets every record from AUXTRACE_INFO on, except SAMPLE, AUX and AUXTRACE. May be NULL. */
	void (*record)(struct assembler *assembler, const struct record *record);
	void (*aux)(struct assembler *assembler, struct buffer *buffer,
		    const struct aux_event *aux_event);
	/* An AUXTRACE record that has a payload, which this reads from the trace's recording. */
	void (*payload)(struct assembler *assembler, struct buffer *buffer,
			const struct record *record);
	/* A SAMPLE with AUX bytes, and the buffer that they were copied from. */
	void (*sample)(struct assembler *assembler, struct buffer *buffer,
		       const struct record *record);
	/* Feeds all that it still holds. The trace then ends each stream with a gap. */
	void (*finish)(struct assembler *assembler);
	/* Called while the buffers and streams still exist. */
	void (*destroy)(struct assembler *assembler);
	/*
	 * Reads all of a bare buffer. Only a tracer's own assembler, with a `raw_kind`, needs it.
	 */
	void (*raw)(struct assembler *assembler);
};

/*
 * Makes one stream of each buffer. Like a tracer's own create_assembler(), it is called with the
 * trace's `info` set, and sets its `protocol`.
 */
struct assembler *plain_assembler_create(struct trace *trace);
