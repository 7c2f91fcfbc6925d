/*
 * Following a CoreSight stream's instructions, for a flow sink.
 *
 *     ETMv4 or ETE -> a64_walker.h -> the graph -----------------> a worker
 *                          | AArch32                                  ^
 *     ETMv3, PTM,          v                                          |
 *     speculation --> range_walker.h <-> OpenCSD (ranges.h)           |
 *                          \------------------------------------------/
 *
 * Only the streams of the A64 walker are shared among threads.
 */
#pragma once

#include "decoder/flow/sink.h"

/* Sets the listener of a decoder from etm_decoder_create(). */
void etm_follow(struct decoder *decoder, struct flow_sink *sink, const struct stream *stream);
