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

/* B, BL or BLX. An A32 instruction reads the PC as its own address plus 8. */
static uint64_t a32_distance(uint32_t opcode)
{
	return 8 + 4 * signed_field(opcode, 0, 24) + (opcode >> 24 == 0xfb ? 2 : 0);
}

/* B, CBZ or CBNZ. A T32 instruction reads the PC as its own address plus 4. */
static uint64_t short_t32_distance(uint32_t opcode)
{
	if ((opcode & 0xf000) == 0xd000)
		return 4 + 2 * signed_field(opcode, 0, 8);
	if ((opcode & 0xf800) == 0xe000)
		return 4 + 2 * signed_field(opcode, 0, 11);
	return 4 + ((opcode >> 3 & 0x40) | (opcode >> 2 & 0x3e));
}

/* B, BL or BLX, with its first halfword in the low bits. */
static uint64_t long_t32_distance(uint32_t opcode)
{
	uint32_t second = opcode >> 16;
	uint32_t j1 = second >> 13 & 1;
	uint32_t j2 = second >> 11 & 1;
	uint64_t sign = signed_field(opcode, 10, 1);
	uint32_t low = (second & 0x7ff) << 1;

	if (!(second & 0x5000)) /* it has a condition */
		return 4 + (sign << 20 | j2 << 19 | j1 << 18 | (opcode & 0x3f) << 12 | low);
	return 4 + ((sign << 22 ^ (!j1 * 2U + !j2) << 22) | (opcode & 0x3ff) << 12 | low);
}

uint64_t arm_branch_target(enum arm_isa isa, uint64_t address, uint32_t opcode)
{
	uint32_t stored = htole32(opcode);

	if (isa == ISA_A64)
		return a64_decode((const uint8_t *)&stored, sizeof(stored), address).target;
	if (isa == ISA_A32)
		return (uint32_t)(address + a32_distance(opcode));
	if (thumb_size((const uint8_t *)&stored, sizeof(stored)) == 2)
		return (uint32_t)(address + short_t32_distance(opcode));

	bool goes_to_a32 = (opcode >> 16 & 0x5000) == 0x4000;

	return (uint32_t)(address + long_t32_distance(opcode)) & (goes_to_a32 ? ~3U : ~0U);
}
