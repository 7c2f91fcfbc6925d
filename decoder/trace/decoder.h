/*
 * A decoder: turns one stream's bytes into a tally of packets.
 *
 * Bytes come in chunks of any size, and a packet may straddle them. A gap says that the next byte
 * does not follow the last one: the decoder counts what it holds and waits for a sync point. One
 * thread at a time uses a decoder; different decoders share nothing.
 *
 * Several threads can work on one stream if its decoder can split it into parts. A part lies
 * between two sync points, and needs nothing from before the first. The result does not depend on
 * where it is split.
 */
#pragma once

#include "decoder/trace/chunk.h"
#include "decoder/trace/tally.h"

struct mark;

/* The widest vectors that a decoder may use. */
enum simd_level {
	SIMD_NONE,
	SIMD_AVX2,
};

/* Valid only during the listener's call. */
struct packet {
	unsigned int kind;
	uint64_t offset;      /* of its first byte, in the file */
	const uint8_t *bytes; /* a run of PT PAD bytes comes one packet at a time */
	size_t size;
	const void *parsed; /* the decoder's own form of it, if it has one */
};

/* This many bytes after the end of a run are safe to read. */
#define RUN_MARGIN 16

/* Receives the packets in order. A decoder can count much faster if `packet` is NULL. */
struct packet_listener {
	void (*packet)(void *context, const struct packet *packet);
	/*
	 * Sync was lost, at a gap or a bad packet: the state from earlier packets is no longer
	 * valid.
	 */
	void (*lost_sync)(void *context, uint64_t offset, bool bad_packet);
	void *context;
	void (*release)(void *context); /* when its stream is destroyed; may be NULL */
	void (*flush)(void *context);	/* asks it to pass on what it holds back; may be NULL */

	/* Called for each mark that says that trace was lost. May be NULL. */
	void (*lost_trace)(void *context, const struct mark *mark);

	/*
	 * Receives many whole, valid packets at once. A decoder that can do so calls this in place
	 * of packet().
	 */
	void (*run)(void *context, const struct chunk *packets);
	/*
	 * fork() makes a separate context for the packets of one part. Any thread may use it, even
	 * while `context` is in use. join() is called when the stream reaches that part, and frees
	 * the separate context.
	 */
	void *(*fork)(const void *context);
	void (*join)(void *context, void *forked);
};

struct part {
	struct decoder *decoder; /* the decoder that read the part, or NULL if there is none */
	uint64_t offset;	 /* that of its chunk, plus the number of bytes before it */
	size_t size;
};

struct decoder {
	const struct protocol *protocol;
	struct tally tally;
	struct packet_listener listener; /* set it before the first feed, or never */

	void (*feed)(struct decoder *decoder, const struct chunk *chunk);
	void (*gap)(struct decoder *decoder); /* also ends the stream */
	void (*destroy)(struct decoder *decoder);

	/* Decodes as much of a chunk as can be a part, while `decoder` is in use. May be NULL. */
	struct part (*decode_part)(const struct decoder *decoder, const struct chunk *chunk);
	/* Has the same effect as feeding the part's bytes, and destroys the part's decoder. */
	void (*join_part)(struct decoder *decoder, const struct part *part);
	uint64_t parts_from; /* this many bytes at the start of the stream are never in a part */
};
