#include "decoder/etm/a64.h"

#include <endian.h>
#include <string.h>

/* From ETMv4.3 on, this bit says that WFI and WFE are P0 instructions. */
#define TRCIDR2_WFXMODE BIT(31)
#define FIRST_VERSION_WITH_WFXMODE 0x43

/* Branches, exception generation and system instructions share one group of encodings. */
#define GROUP_MASK 0x1c000000
#define BRANCH_GROUP 0x14000000

/* UDF is permanently undefined. Its encodings include the zeros that pad code. */
#define UDF_MASK 0xffff0000

static const struct encoding {
	uint32_t mask;
	uint32_t value;
	enum branch_kind branch;
	uint8_t offset_shift;
	uint8_t offset_width; /* of the signed distance to the target, in instructions */
	bool is_wait;
} encodings[] = {
#define DIRECT(kind, shift, width) BRANCH_##kind, (shift), (width), false
#define INDIRECT(kind) BRANCH_##kind, 0, 0, false
#define FALLS_THROUGH(is_wait) BRANCH_CONDITIONAL, 0, 0, (is_wait)
	{ 0xff000000, 0x54000000, DIRECT(CONDITIONAL, 5, 19) }, /* B.cond, BC.cond */
	{ 0xfc000000, 0x14000000, DIRECT(JUMP, 0, 26) },	/* B */
	{ 0xfc000000, 0x94000000, DIRECT(CALL, 0, 26) },	/* BL */
	{ 0x7e000000, 0x34000000, DIRECT(CONDITIONAL, 5, 19) }, /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, DIRECT(CONDITIONAL, 5, 14) }, /* TBZ, TBNZ */
	/* FEAT_CMPBR: CB<cc> with a register or an immediate, CBB<cc> and CBH<cc> */
	{ 0x7e000000, 0x74000000, DIRECT(CONDITIONAL, 5, 9) },

	/* In these, the bits that are not compared only select pointer authentication. */
	{ 0xfeff0000, 0xd61f0000, INDIRECT(INDIRECT_JUMP) }, /* BR, BRAA, BRAAZ and so on */
	{ 0xfeff0000, 0xd63f0000, INDIRECT(INDIRECT_CALL) }, /* BLR, BLRAA, BLRAAZ and so on */
	{ 0xffff0000, 0xd65f0000, INDIRECT(RETURN) },	     /* RET, RETAA, RETAASPPCR and so on */
	{ 0xffc0001f, 0x5500001f, INDIRECT(RETURN) },	     /* RETAASPPC, RETABSPPC */
	{ 0xffff0000, 0xd69f0000, INDIRECT(FAR) },	     /* ERET, ERETAA, ERETAB */
	{ 0xfffffbff, 0xd6ff03e0, INDIRECT(FAR) },	     /* TEXIT, of FEAT_TEV */

	{ 0xffe0001f, 0xd4000001, INDIRECT(FAR) }, /* SVC, which has an exception for an atom */

	{ 0xfffff0ff, 0xd50330df, FALLS_THROUGH(false) }, /* ISB */
	{ 0xffffffe0, 0xd5233060, FALLS_THROUGH(false) }, /* TSTART */
	{ 0xffffffdf, 0xd503205f, FALLS_THROUGH(true) },  /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, FALLS_THROUGH(true) },  /* WFET, WFIT */
};

static uint64_t target_of(const struct encoding *encoding, uint32_t opcode, uint64_t address)
{
	if (!encoding->offset_width)
		return encoding->branch == BRANCH_CONDITIONAL ? address + A64_INSTRUCTION_SIZE : 0;
	return address + A64_INSTRUCTION_SIZE * signed_field(opcode, encoding->offset_shift,
							     encoding->offset_width);
}

static struct instruction decode(const uint8_t *bytes, size_t size, uint64_t address,
				 bool waits_get_atoms)
{
	struct instruction plain = { .size = A64_INSTRUCTION_SIZE, .branch = BRANCH_NONE };
	uint32_t opcode;

	if (size < sizeof(opcode))
		return (struct instruction){ 0 };
	memcpy(&opcode, bytes, sizeof(opcode));
	opcode = le32toh(opcode); /* even on a big-endian kernel */
	if (!(opcode & UDF_MASK))
		return (struct instruction){ .branch = BRANCH_INVALID };
	if ((opcode & GROUP_MASK) != BRANCH_GROUP)
		return plain;
	array_for_each(encoding, encodings)
		if ((opcode & encoding->mask) == encoding->value &&
		    (waits_get_atoms || !encoding->is_wait))
			return (struct instruction){ .size = A64_INSTRUCTION_SIZE,
						     .branch = encoding->branch,
						     .target =
							     target_of(encoding, opcode, address) };
	return plain;
}

static struct instruction decode_with_waits(const uint8_t *bytes, size_t size, uint64_t address)
{
	return decode(bytes, size, address, true);
}

struct instruction a64_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
	return decode(bytes, size, address, false);
}

instruction_decoder *a64_decoder_for(const struct etm_unit *unit)
{
	bool waits_get_atoms = etm_unit_version(unit) >= FIRST_VERSION_WITH_WFXMODE &&
			       (unit->registers.idr2 & TRCIDR2_WFXMODE);

	return waits_get_atoms ? decode_with_waits : a64_decode;
}
