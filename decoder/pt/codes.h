/*
 * The fast loops' opcode map: one byte for what a packet's first two bytes say of it.
 *
 * A code holds a class and a size. Each common kind has a class. Every other packet, and all that
 * is no packet, is PT_UNCOMMON and must be measured by the grammar; its size is then only a guess.
 * A test holds the map equal to the grammar.
 */
#pragma once

#include "decoder/pt/packets.h"

/* The most frequent come first. */
/* clang-format off */
#define PT_COMMON_KINDS(X) \
	X(TNT) X(PAD) X(TIP) X(MTC) X(FUP) X(CYC) X(PTWRITE) X(TIP_PGE) X(TIP_PGD) X(TSC) X(TMA) \
	X(MODE_EXEC) X(MODE_TSX) X(VMCS)
/* clang-format on */

enum pt_class {
	PT_UNCOMMON,
#define X(kind) PT_COMMON_##kind,
	PT_COMMON_KINDS(X)
#undef X
	PT_CLASS_COUNT
};

#define PT_CODE_SIZE_BITS 4
#define PT_CODE_SIZE_MASK 0x0f
#define PT_CODE(class, size) ((uint8_t)((class) << PT_CODE_SIZE_BITS | ((size)-1)))

extern const uint8_t pt_codes[256][256];
extern const enum pt_kind pt_class_kinds[PT_CLASS_COUNT];

static inline size_t pt_code_class(size_t code)
{
	return code >> PT_CODE_SIZE_BITS;
}

static inline size_t pt_code_size(size_t code)
{
	return (code & PT_CODE_SIZE_MASK) + 1;
}

/* As pt_measure() outside a block, but faster for a common packet. All of it must be there. */
static inline struct pt_shape pt_measure_by_code(const uint8_t *bytes)
{
	size_t code = pt_codes[bytes[0]][bytes[1]];

	if (pt_code_class(code) == PT_UNCOMMON)
		return pt_measure(bytes, PT_MAX_PACKET_SIZE, 0);
	return (struct pt_shape){ pt_class_kinds[pt_code_class(code)],
				  (unsigned int)pt_code_size(code) };
}
