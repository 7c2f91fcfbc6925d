/*
 * The CoreSight walker: follows a stream's instructions, for a flow sink.
 *
 *     packets -> the walker -> a range decoder -> the walker -> a worker
 *
 * The walker is either running, when packets go on to the range decoder, or halted, when it only
 * counts the branches that it skips. Most tracers are "exact": ETMv4 or ETE with no speculation, so
 * that each packet's ranges come at once. Those ranges are checked against the trace, and a halt
 * lasts only until the next address that has code. For the others it lasts until the next A-sync,
 * and the range decoder finds its own way past missing code.
 */
#pragma once

#include "decoder/flow/worker.h"

/* Sets the listener of a decoder from etm_decoder_create(). `cpu` and `tid` are the stream's. */
void etm_follow(struct decoder *decoder, struct flow_sink *sink, const struct stream *stream);
