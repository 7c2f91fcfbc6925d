/*
 * The annotator: adds to a packet's line which thread ran, when, and in which function.
 *
 * It attributes as `targets` does, from the same batches. A batch comes only once a later packet
 * has bounded its time, so lines wait here until then. They keep their order.
 */
#pragma once

#include "decoder/trace/targets.h"
#include "report/commands/dump/listing.h"
#include "report/sideband/trace_sideband.h"
#include "report/symbols/resolver.h"

/* Set the first two fields and init `resolver`; leave the rest zero. */
struct annotator {
	struct listing *listing;
	const struct trace_sideband *sideband;
	struct resolver resolver;

	const char *unverified; /* a file that gave names, though no build-id confirms it */
	VECTOR(struct line) waiting;
	struct annotated_stream *waiting_stream;
};

struct annotated_stream {
	struct annotator *annotator;
	const struct stream *stream;
	struct target_sink sink;
	struct packet_listener reader; /* the tracer's, which fills the batches */
	int32_t last_pid;	       /* of the last address, or NO_TASK */
};

void annotator_deinit(struct annotator *annotator);

/* Call this before setting the stream's listener, which must pass on every packet. */
void annotated_stream_init(struct annotated_stream *annotated, struct annotator *annotator,
			   struct stream *stream);
void annotated_stream_deinit(struct annotated_stream *annotated);
void annotated_stream_add_packet(struct annotated_stream *annotated, const struct packet *packet);
void annotated_stream_lose_sync(struct annotated_stream *annotated, uint64_t offset,
				bool bad_packet);

/* In place of line_write(). It drops a line that is not of the selected thread. */
void annotated_stream_write(struct annotated_stream *annotated, const struct line *line);

/* Call it before any other line is written. */
void annotator_flush(struct annotator *annotator);
