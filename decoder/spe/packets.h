/*
 * The packets of Arm's Statistical Profiling Extension, by the names of `perf report -D`.
 *
 * A packet is a header of one or two bytes and a little-endian payload of up to eight. The packets
 * about one sampled operation form a sample record, which ends in TS or END. There are no sync
 * points, and no packet builds on another.
 */
#pragma once

#include "decoder/trace/decoder.h"

/* ST follows LD, and SVE_OTHER follows OTHER: see struct spe_header. */
#define SPE_PACKETS(X) \
	X(LD, "LD", DATA) \
	X(ST, "ST", DATA) \
	X(B, "B", DATA) \
	X(OTHER, "OTHER", DATA) \
	X(SVE_OTHER, "SVE-OTHER", DATA) \
	X(OP_TYPE, "OP-TYPE", DATA) /* an operation of a reserved class */ \
	X(PC, "PC", OTHER) \
	X(TGT, "TGT", OTHER) \
	X(PBT, "PBT", OTHER) \
	X(VA, "VA", OTHER) \
	X(PA, "PA", OTHER) \
	X(ADDR, "ADDR", OTHER) /* an address of any other index */ \
	X(EV, "EV", OTHER) \
	X(DATA_SOURCE, "DATA-SOURCE", OTHER) \
	X(CONTEXT, "CONTEXT", CONTEXT) \
	X(LAT, "LAT", TIMING) \
	X(TS, "TS", TIMING) \
	X(END, "END", OTHER) \
	X(PAD, "PAD", PAD)

enum spe_kind {
#define X(symbol, name, class) SPE_##symbol,
	SPE_PACKETS(X)
#undef X
	SPE_KIND_COUNT,
	/* What spe_measure() may also find. */
	SPE_ALIGNMENT = SPE_KIND_COUNT,
	SPE_INCOMPLETE,
	SPE_BAD,
};

#define SPE_MAX_PACKET_SIZE 10

extern const struct protocol spe_protocol;

/*
 * If the payload's first byte has `value` under `mask`, the packet is of the next kind in the list.
 */
struct spe_header {
	uint8_t size; /* of the packet; 0 if the header is extended or invalid */
	uint8_t kind;
	uint8_t mask;
	uint8_t value;
};

extern const struct spe_header spe_headers[256];

static inline unsigned int spe_kind_of(const struct spe_header *header, uint8_t next_byte)
{
	return header->kind + (unsigned int)((next_byte & header->mask) == header->value);
}

struct spe_shape {
	enum spe_kind kind;
	size_t size; /* of SPE_ALIGNMENT: the boundary that it pads to */
};

/* Returns the kind and size of the packet at `bytes`. `size` must not be 0. */
struct spe_shape spe_measure(const uint8_t *bytes, size_t size);

size_t spe_header_size(const struct packet *packet);
uint64_t spe_payload(const struct packet *packet);

/* Which address or counter the packet holds. */
unsigned int spe_index(const struct packet *packet);

/* A payload of PC, TGT, PBT or VA has 56 bits of the address, under a byte of flags or a tag. */
static inline uint64_t spe_address(uint64_t payload)
{
	return (uint64_t)((int64_t)(payload << 8) >> 8);
}
