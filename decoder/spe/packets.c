#include "decoder/spe/packets.h"

/* An extended header's first byte. Its low bits are the high bits of the index. */
#define EXTENDED 0x20
#define EXTENDED_INDEX 0x03
#define SHORT_INDEX 0x07
#define ADDRESS 0xb0
#define COUNTER 0x98

static const struct packet_kind kinds[] = {
#define X(symbol, name, class) { name, CLASS_##class },
	SPE_PACKETS(X)
#undef X
};

const struct protocol spe_protocol = {
	.name = "arm_spe",
	.title = "Arm SPE",
	.kinds = kinds,
	.kind_count = SPE_KIND_COUNT,
};

/* The test for the next kind never passes, since no byte has the value 1 under the mask 0. */
#define PLAIN(kind, payload_size) \
	{ \
		1 + (payload_size), SPE_##kind, 0, 1 \
	}

const struct spe_header spe_headers[256] = {
	[0x00] = PLAIN(PAD, 0),
	[0x01] = PLAIN(END, 0),
	[0x71] = PLAIN(TS, 8),
	[0x42] = PLAIN(EV, 1),
	[0x52] = PLAIN(EV, 2),
	[0x62] = PLAIN(EV, 4),
	[0x72] = PLAIN(EV, 8),
	[0x43] = PLAIN(DATA_SOURCE, 1),
	[0x53] = PLAIN(DATA_SOURCE, 2),
	[0x63] = PLAIN(DATA_SOURCE, 4),
	[0x73] = PLAIN(DATA_SOURCE, 8),
	[0x64 ... 0x67] = PLAIN(CONTEXT, 4),
	[0x48] = { 2, SPE_OTHER, 0x89, 0x08 },
	[0x49] = { 2, SPE_LD, 0x01, 0x01 },
	[0x4a] = PLAIN(B, 1),
	[0x4b] = PLAIN(OP_TYPE, 1),
	[COUNTER... COUNTER + 7] = PLAIN(LAT, 2),
	[ADDRESS] = PLAIN(PC, 8),
	[ADDRESS + 1] = PLAIN(TGT, 8),
	[ADDRESS + 2] = PLAIN(VA, 8),
	[ADDRESS + 3] = PLAIN(PA, 8),
	[ADDRESS + 4] = PLAIN(PBT, 8),
	[ADDRESS + 5 ... ADDRESS + 7] = PLAIN(ADDR, 8),
};

static bool is_extended(uint8_t first)
{
	return (first & ~EXTENDED_INDEX) == EXTENDED;
}

static struct spe_shape measure_extended(uint8_t first, uint8_t second)
{
	const struct spe_header *header = &spe_headers[second];
	unsigned int high = first & EXTENDED_INDEX;

	if (!second)
		return (struct spe_shape){ SPE_ALIGNMENT, 2U << high };
	if ((second & ~SHORT_INDEX) == ADDRESS)
		return (struct spe_shape){ high ? SPE_ADDR : header->kind, 1U + header->size };
	if ((second & ~SHORT_INDEX) == COUNTER)
		return (struct spe_shape){ SPE_LAT, 1U + header->size };
	return (struct spe_shape){ SPE_BAD, 1 };
}

struct spe_shape spe_measure(const uint8_t *bytes, size_t size)
{
	const struct spe_header *header = &spe_headers[bytes[0]];
	struct spe_shape shape = { SPE_BAD, 1 };

	if (header->size)
		shape = (struct spe_shape){ spe_kind_of(header, size > 1 ? bytes[1] : 0),
					    header->size };
	else if (is_extended(bytes[0]))
		shape = size > 1 ? measure_extended(bytes[0], bytes[1])
				 : (struct spe_shape){ SPE_INCOMPLETE, 2 };
	if (shape.size > size && shape.kind != SPE_ALIGNMENT)
		shape.kind = SPE_INCOMPLETE;
	return shape;
}

size_t spe_header_size(const struct packet *packet)
{
	return is_extended(packet->bytes[0]) ? 2 : 1;
}

uint64_t spe_payload(const struct packet *packet)
{
	uint64_t payload = 0;

	for (size_t at = packet->size, first = spe_header_size(packet); at > first; at--)
		payload = payload << 8 | packet->bytes[at - 1];
	return payload;
}

unsigned int spe_index(const struct packet *packet)
{
	const uint8_t *bytes = packet->bytes;

	if (is_extended(bytes[0]))
		return (unsigned int)((bytes[0] & EXTENDED_INDEX) << 3 | (bytes[1] & SHORT_INDEX));
	return bytes[0] & SHORT_INDEX;
}
