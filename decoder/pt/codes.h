/*
 * The fast loops' opcode map: it maps the first two bytes of a packet to a one-byte code.
 *
 * A code holds a class and a size. Together they give a common packet's kind and its branches, so a
 * loop has only to count codes. Every other packet, and every invalid one, is PT_UNCOMMON. The size
 * in its code is only a guess, so pt_measure() must measure it. A test checks that the map agrees
 * with pt_measure().
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "decoder/pt/packets.h"

enum pt_class {
	PT_UNCOMMON,
	PT_CLASS_TNT_1, /* a short TNT, by its number of bits */
	PT_CLASS_TNT_2,
	PT_CLASS_TNT_3,
	PT_CLASS_TNT_4,
	PT_CLASS_TNT_5,
	PT_CLASS_TNT_6,
	PT_CLASS_TIP,
	PT_CLASS_TIP_PGE,
	PT_CLASS_TIP_PGD,
	PT_CLASS_FUP,
	PT_CLASS_PAD,
	PT_CLASS_CYC,
	/* In these three, the size tells the kinds apart. */
	PT_CLASS_TIMING,
	PT_CLASS_ANNOUNCES_FUP,
	PT_CLASS_OTHER,
};

#define PT_CODE_CLASS_BITS 4
#define PT_CODE_CLASS_MASK 0x0f
#define PT_CODE(class, size) ((uint8_t)(((size)-1U) << PT_CODE_CLASS_BITS | (class)))
#define PT_CODE_COUNT PT_CODE(0, 11) /* of the common codes: no such packet has over 10 bytes */

/*
 * In the map a long TNT is uncommon, because its bits must be read. A loop that reads them uses
 * this code.
 */
#define PT_CODE_LONG_TNT PT_CODE(PT_CLASS_OTHER, 8)

/* What a packet with a common code adds to the counts. */
struct pt_code_meaning {
	_Alignas(4) uint8_t kind;
	uint8_t branches;
	int8_t interrupts;
};

extern const uint8_t pt_codes[256][256];
extern const struct pt_code_meaning pt_code_meanings[PT_CODE_COUNT];

static inline size_t pt_code_at(const uint8_t *bytes)
{
	uint16_t pair;

	memcpy(&pair, bytes, sizeof(pair));
	return ((const uint8_t *)pt_codes)[be16toh(pair)];
}

static inline size_t pt_code_class(size_t code)
{
	return code & PT_CODE_CLASS_MASK;
}

static inline size_t pt_code_size(size_t code)
{
	return (code >> PT_CODE_CLASS_BITS) + 1;
}

/*
 * Like pt_measure() outside a block, but faster for a common packet. The whole packet must be
 * readable.
 */
static inline struct pt_shape pt_measure_by_code(const uint8_t *bytes)
{
	size_t code = pt_code_at(bytes);

	if (pt_code_class(code) == PT_UNCOMMON)
		return pt_measure(bytes, PT_MAX_PACKET_SIZE, 0);
	return (struct pt_shape){ pt_code_meanings[code].kind, (unsigned int)pt_code_size(code) };
}
