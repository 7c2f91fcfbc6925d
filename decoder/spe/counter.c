#include "decoder/spe/counter.h"

#include <endian.h>
#include <string.h>

#include "reader/base/alloc.h"

/* The size of two sample records. Decoding that began inside a packet is in sync after this. */
#define RESYNC_SIZE 128

struct counter {
	struct decoder decoder;
	uint64_t position;	  /* since the last gap */
	size_t resync_bytes_left; /* bytes other than padding */
	size_t padding_left;	  /* of an alignment packet */

	/* The end of earlier chunks, too short to decode, and where each of its bytes is. */
	uint8_t held[SPE_MAX_PACKET_SIZE];
	uint64_t held_offsets[SPE_MAX_PACKET_SIZE];
	size_t held_size;
	uint64_t end_offset;

	struct context_ids ids;
};

/* This is skipped while resyncing, because the packet may really be part of another one. */
static void keep_context_id(struct counter *counter, const uint8_t *bytes, size_t size)
{
	if (!counter->resync_bytes_left && !counter->ids.has_more)
		context_ids_keep(&counter->ids, (uint32_t)spe_payload(&(struct packet){
							SPE_CONTEXT, 0, bytes, size, NULL }));
}

static void count_packet(struct counter *counter, const struct packet *packet)
{
	struct decoder *decoder = &counter->decoder;

	if (packet->kind == SPE_CONTEXT)
		keep_context_id(counter, packet->bytes, packet->size);
	decoder->tally.packets[packet->kind]++;
	decoder->tally.decoded += packet->size;
	if (decoder->listener.packet)
		decoder->listener.packet(decoder->listener.context, packet);
}

static void count_bad_byte(struct counter *counter, uint64_t offset)
{
	struct decoder *decoder = &counter->decoder;

	if (counter->resync_bytes_left) {
		decoder->tally.undecoded[UNDECODED_BEFORE_SYNC]++;
		return;
	}
	decoder->tally.undecoded[UNDECODED_SKIPPED]++;
	occurrences_note(&decoder->tally.anomalies[ANOMALY_BAD_PACKET], offset);
	if (decoder->listener.lost_sync)
		decoder->listener.lost_sync(decoder->listener.context, offset, true);
}

static void advance_resync(struct counter *counter, struct spe_shape shape)
{
	if (shape.kind == SPE_PC && counter->resync_bytes_left == RESYNC_SIZE)
		counter->resync_bytes_left = 0;
	counter->resync_bytes_left -= min_u64(counter->resync_bytes_left, shape.size);
}

/* Consumes some bytes and returns how many. Returns 0 if it needs more bytes first. */
static size_t step(struct counter *counter, const uint8_t *bytes, size_t size, uint64_t offset)
{
	static const uint8_t zero;
	struct spe_shape shape = { SPE_PAD, 1 };

	if (!counter->padding_left)
		shape = spe_measure(bytes, size);
	if (shape.kind == SPE_INCOMPLETE)
		return 0;
	if (shape.kind == SPE_ALIGNMENT) {
		counter->padding_left = shape.size - counter->position % shape.size;
		shape = (struct spe_shape){ SPE_PAD, 1 };
	}
	if (shape.kind == SPE_PAD) {
		/*
		 * The listener gets alignment as plain padding, which means the same at any
		 * position.
		 */
		counter->padding_left -= counter->padding_left > 0;
		count_packet(counter, &(struct packet){ SPE_PAD, offset, &zero, 1, NULL });
	} else if (shape.kind == SPE_BAD) {
		count_bad_byte(counter, offset);
		advance_resync(counter, shape);
	} else {
		count_packet(counter,
			     &(struct packet){ shape.kind, offset, bytes, shape.size, NULL });
		advance_resync(counter, shape);
	}
	counter->position += shape.size;
	return shape.size;
}

/* Counts up to a header that needs step(), or to near the end. Returns how many bytes. */
static size_t count_quickly(struct counter *counter, const uint8_t *bytes, size_t size)
{
	struct tally *tally = &counter->decoder.tally;
	size_t at = 0;

	if (counter->decoder.listener.packet || counter->resync_bytes_left || counter->padding_left)
		return 0;
	while (at + SPE_MAX_PACKET_SIZE <= size) {
		const struct spe_header *header = &spe_headers[bytes[at]];

		if (!bytes[at]) {
			uint64_t word;

			memcpy(&word, bytes + at, sizeof(word));

			size_t zeros = word ? (size_t)__builtin_ctzll(le64toh(word)) / 8 : 8;

			tally->packets[SPE_PAD] += zeros;
			at += zeros;
		} else if (header->size) {
			size_t packet_size = header->size;
			unsigned int kind = spe_kind_of(header, bytes[at + 1]);

			if (kind == SPE_CONTEXT)
				keep_context_id(counter, bytes + at, packet_size);
			tally->packets[kind]++;
			at += packet_size;
		} else {
			break;
		}
	}
	tally->decoded += at;
	counter->position += at;
	return at;
}

/* Buffers one more byte, and decodes the whole packets in the buffer. */
static void hold(struct counter *counter, uint8_t byte, uint64_t offset)
{
	counter->held[counter->held_size] = byte;
	counter->held_offsets[counter->held_size++] = offset;
	for (size_t used; counter->held_size;) {
		used = step(counter, counter->held, counter->held_size, counter->held_offsets[0]);
		if (!used)
			return;
		counter->held_size -= used;
		memmove(counter->held, counter->held + used, counter->held_size);
		memmove(counter->held_offsets, counter->held_offsets + used,
			counter->held_size * sizeof(counter->held_offsets[0]));
	}
}

static void feed(struct decoder *decoder, const struct chunk *chunk)
{
	struct counter *counter = container_of(decoder, struct counter, decoder);

	for (size_t at = 0, used; at < chunk->size; at += used ?: 1) {
		const uint8_t *bytes = chunk->bytes + at;
		size_t left = chunk->size - at;

		used = counter->held_size ? 0
					  : count_quickly(counter, bytes, left)
				       ?: step(counter, bytes, left, chunk->offset + at);
		if (!used)
			hold(counter, *bytes, chunk->offset + at);
	}
	if (chunk->size)
		counter->end_offset = chunk->offset + chunk->size;
}

static void gap(struct decoder *decoder)
{
	struct counter *counter = container_of(decoder, struct counter, decoder);

	decoder->tally.undecoded[UNDECODED_CUT_OFF] += counter->held_size;
	if (counter->position && decoder->listener.lost_sync)
		decoder->listener.lost_sync(decoder->listener.context, counter->end_offset, false);
	counter->position = counter->held_size = counter->padding_left = 0;
	counter->resync_bytes_left = RESYNC_SIZE;
}

static void destroy(struct decoder *decoder)
{
	free(container_of(decoder, struct counter, decoder));
}

const struct context_ids *spe_counter_context_ids(const struct decoder *decoder)
{
	return &container_of(decoder, struct counter, decoder)->ids;
}

struct decoder *spe_counter_create(enum simd_level cap UNUSED)
{
	struct counter *counter = alloc_one(struct counter);

	counter->decoder = (struct decoder){
		.protocol = &spe_protocol, .feed = feed, .gap = gap, .destroy = destroy
	};
	counter->resync_bytes_left = RESYNC_SIZE;
	return &counter->decoder;
}
