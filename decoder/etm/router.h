/*
 * The router: gives the bytes of a buffer to the streams of the CPUs that wrote them.
 *
 * A sink that several CPUs share is drained into the buffer of whichever stopped last, so only the
 * trace IDs in its frames say whose bytes they are. Raw trace is the buffer's own, as is all that
 * has no trace ID: framing, overlap, and bytes before the first ID.
 *
 * Bytes come in pieces. Nothing in one piece continues a frame or a packet of another.
 */
#pragma once

#include "decoder/etm/cpus.h"
#include "decoder/etm/frames.h"
#include "decoder/trace/trace.h"

struct router {
	struct trace *trace;
	const struct etm_cpus *cpus;
	struct frame_splitter *splitter;
	struct map outputs; /* one for each stream */
	uint64_t pieces;
	struct occurrences unlabelled; /* bytes other than 0, in frames before any trace ID */
};

/* The router's state for one buffer. */
struct route {
	struct router *router;
	const struct buffer *buffer;
	uint64_t piece;
	bool raw;
	struct snapshot snapshot; /* that the bytes come from; its offset is 0 if there is none */
	struct frame_reader frames;
	struct map unmarked; /* the outputs that were fed since the last mark */
};

void router_init(struct router *router, struct trace *trace, const struct etm_cpus *cpus);
void router_deinit(struct router *router);

void route_init(struct route *route, struct router *router, const struct buffer *buffer);

/* Ends the piece. The next has the same format, unless `raw` is changed before it begins. */
void route_cut(struct route *route);
void route_feed(struct route *route, struct span span);
void route_set_aside(struct route *route, enum undecoded_reason reason, struct span span);
void route_mark(struct route *route, struct mark mark);

/* Trace is missing before the bytes that were just fed. They still get the next mark. */
void route_mark_hole(struct route *route, uint64_t offset);
