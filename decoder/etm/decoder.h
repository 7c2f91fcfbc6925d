/*
 * The decoder for ETMv3, PTM, ETMv4 and ETE: one trace ID's bytes, already out of their frames.
 *
 * A parser reads the packets, but only from an A-sync up to the first bad one. We find the sync
 * points and count the bytes, so bytes in the wrong place neither reach it nor make up packets.
 */
#pragma once

#include "decoder/etm/parser.h"
#include "decoder/trace/context_ids.h"
#include "decoder/trace/targets.h"

/* Whose code a stream shows. */
struct etm_contexts {
	struct occurrences packets; /* that describe the context */
	uint64_t packets_with_id;
	struct context_ids ids;
	uint64_t flow[ETM_LEVEL_COUNT]; /* packets */
	bool has_aarch32;		/* in ETMv4 or ETE */
};

void etm_contexts_add(struct etm_contexts *sum, const struct etm_contexts *other);

/* The timestamps at the start of a stream, up to the first that is not 0. */
struct etm_first_timestamps {
	struct occurrences zeros;
	bool nonzero;
};

/* NULL for ETMv3 and PTM in a build without OpenCSD. */
struct decoder *etm_decoder_create(const struct etm_unit *unit);
struct decoder *etm_decoder_create_with(etm_parser_factory *factory, const struct etm_unit *unit);

/* The rest take only a decoder that was made by those. */
const struct etm_unit *etm_decoder_unit(const struct decoder *decoder);
const struct etm_contexts *etm_decoder_contexts(const struct decoder *decoder);
const struct etm_first_timestamps *etm_decoder_first_timestamps(const struct decoder *decoder);

/* In place of a listener. Where the trace names no known thread, `cpu` and `tid` tell. */
void etm_decoder_read_targets(struct decoder *base, struct target_sink *sink, int32_t cpu,
			      int32_t tid);

/*
 * Lets the listener of an ETMv4 or ETE decoder have run() in place of packet(), and fork() and
 * join(). No bytes may be read after the end of these runs.
 */
void etm_decoder_offer_runs(struct decoder *base);

/* For such a listener, during its call: the file offset of a run's byte. */
uint64_t etm_run_offset(const struct chunk *run, size_t index);

/* For a listener, during its call. Gives an address only if execution went there. */
void etm_packet_fields(const struct decoder *base, const struct packet *packet,
		       struct etm_fields *fields);

/* For a listener, during its call. Appends the packet's fields, if it has any, as one line. */
void etm_packet_text(const struct decoder *base, const struct packet *packet, struct text *text);
