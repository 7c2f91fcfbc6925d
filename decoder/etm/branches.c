#include "decoder/etm/branches.h"

#include <endian.h>

#include "decoder/etm/a64.h"

unsigned int fixed_size(UNUSED const uint8_t *bytes, size_t size)
{
	return size >= OPCODE_SIZE ? OPCODE_SIZE : 0;
}

unsigned int thumb_size(const uint8_t *bytes, size_t size)
{
	unsigned int needed = size >= 2 && bytes[1] >= 0xe8 ? 4 : 2;

	return size >= needed ? needed : 0;
}

/* Of a BL or BLX in A32 or T32. */
static uint32_t call_target_32(enum arm_isa isa, uint64_t call, uint32_t opcode)
{
	if (isa == ISA_A32)
		return (uint32_t)(call + 8 + 4 * signed_field(opcode, 0, 24) +
				  (opcode >> 24 == 0xfb ? 2 : 0));

	uint32_t second = opcode >> 16;
	uint32_t flips = ((second >> 12 & 2) | (second >> 11 & 1)) ^ 3; /* of the sign's copies */
	uint64_t offset = ((opcode & BIT(10) ? UINT64_MAX << 22 : 0) ^ flips << 22) |
			  (opcode & 0x3ff) << 12 | (second & 0x7ff) << 1;

	return (uint32_t)((call + 4 + offset) & (second & BIT(12) ? ~1U : ~3U));
}

uint64_t arm_branch_target(enum arm_isa isa, uint64_t address, uint32_t opcode)
{
	uint32_t stored = htole32(opcode);

	if (isa != ISA_A64)
		return call_target_32(isa, address, opcode);
	return a64_decode((const uint8_t *)&stored, sizeof(stored), address).target;
}
