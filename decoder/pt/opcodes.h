/*
 * Intel PT's opcodes, and the flags of its packets, from the Intel SDM, volume 3.
 *
 * A packet's first byte is its header. An even header is a short TNT, unless it is a PAD or the
 * escape, and one that ends in two ones is a CYC. The others are named here.
 */
#pragma once

#include "reader/base/compiler.h"

/* Whole headers. */
enum {
	PT_OP_PAD = 0x00,
	PT_ESCAPE = 0x02, /* the opcode goes on in the second byte */
	PT_OP_TSC = 0x19,
	PT_OP_MTC = 0x59,
	PT_OP_MODE = 0x99,
	PT_OP_TRIG = 0xd9,
};

/*
 * The low five bits of an IP packet's header. The other three say how much of the address follows.
 */
enum {
	PT_OP_TIP_PGD = 0x01,
	PT_OP_TIP = 0x0d,
	PT_OP_TIP_PGE = 0x11,
	PT_OP_FUP = 0x1d,
	PT_IP_OPCODE_MASK = 0x1f,

	PT_IP_2_BYTES = 1 << 5,
	PT_IP_4_BYTES = 2 << 5,
	PT_IP_6_BYTES = 3 << 5,
};

/* The byte after PT_ESCAPE. */
enum {
	PT_EXT_CBR = 0x03,
	PT_EXT_PTWRITE_4 = 0x12, /* the number is the size of the data */
	PT_EXT_CFE = 0x13,
	PT_EXT_PWRE = 0x22,
	PT_EXT_PSBEND = 0x23,
	PT_EXT_PTWRITE_8 = 0x32,
	PT_EXT_BEP = 0x33,
	PT_EXT_PIP = 0x43,
	PT_EXT_EVD = 0x53,
	PT_EXT_EXSTOP = 0x62,
	PT_EXT_BBP = 0x63,
	PT_EXT_TMA = 0x73,
	PT_EXT_PSB = 0x82,
	PT_EXT_TRACE_STOP = 0x83,
	PT_EXT_PWRX = 0xa2,
	PT_EXT_LONG_TNT = 0xa3,
	PT_EXT_MWAIT = 0xc2,
	PT_EXT_MNT = 0xc3,
	PT_EXT_VMCS = 0xc8,
	PT_EXT_OVF = 0xf3,

	PT_MNT_THIRD_BYTE = 0x88,
};

/* Flags in the first byte after the opcode. */
#define PT_MODE_64_BIT 0x01
#define PT_MODE_32_BIT 0x02
#define PT_MODE_ABORT 0x02 /* of a MODE.TSX */
#define PT_PIP_NON_ROOT 0x01
#define PT_BBP_SMALL_ITEMS 0x80
#define PT_TRIG_HAS_COUNT 0x40
#define PT_HAS_IP 0x80 /* a FUP follows; PTWRITE, EXSTOP and BEP have this flag in the opcode */

static inline bool pt_is_short_tnt(unsigned int header)
{
	return !(header & 1) && header > PT_ESCAPE;
}

static inline bool pt_is_one_byte_cyc(unsigned int header)
{
	return (header & 7) == 3;
}

/* Whether it is a TIP, TIP.PGE or TIP.PGD whose address is not suppressed. */
static inline bool pt_gives_target(unsigned int header)
{
	uint64_t opcodes = BIT(PT_OP_TIP) | BIT(PT_OP_TIP_PGE) | BIT(PT_OP_TIP_PGD);

	return opcodes >> (header & PT_IP_OPCODE_MASK) & 1 && header > PT_IP_OPCODE_MASK;
}
