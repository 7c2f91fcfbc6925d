/*
 * Counting what the program did, whichever packets the CPU chose for it.
 *
 * A branch is a TNT bit, or a TIP, TIP.PGE or TIP.PGD. An interrupt also makes two such packets,
 * one to leave and one to come back, so interrupts are counted too and are taken off at the end.
 *
 * An interrupt is a FUP that nothing else accounts for. A PSB+ has one to say where tracing stands,
 * and several packets announce one that gives their own address.
 */
#pragma once

#include "decoder/pt/payload.h"

/* The bits below the highest one, which only marks their start. */
static inline unsigned int pt_tnt_bits(uint64_t payload)
{
	return 63 - (unsigned int)__builtin_clzll(payload | 1);
}

static inline bool pt_is_long_tnt(const uint8_t *bytes)
{
	return (bytes[0] | bytes[1] << 8) == (PT_ESCAPE | PT_EXT_LONG_TNT << 8);
}

static inline unsigned int pt_long_tnt_bits(const uint8_t *bytes)
{
	return pt_tnt_bits(pt_load(bytes) >> 16);
}

static inline unsigned int pt_branches_of(enum pt_kind kind, const uint8_t *bytes)
{
	if (kind == PT_TNT)
		return bytes[0] == PT_ESCAPE ? pt_long_tnt_bits(bytes) : pt_tnt_bits(bytes[0] >> 1);
	return kind == PT_TIP || kind == PT_TIP_PGE || kind == PT_TIP_PGD;
}

static inline bool pt_announces_fup(enum pt_kind kind, const uint8_t *bytes)
{
	switch (kind) {
	case PT_MODE_TSX:
	case PT_OVF:
		return true;
	case PT_PTWRITE:
	case PT_EXSTOP:
	case PT_BEP:
	case PT_TRIG:
		return bytes[1] & PT_HAS_IP;
	case PT_CFE:
		return bytes[2] & PT_HAS_IP;
	default:
		return false;
	}
}

/*
 * FUPs less the packets that announce one, over packets in a row. A PSBEND takes back all since the
 * PSB. Summaries can be joined, so the count does not depend on how the stream was divided.
 */
struct pt_interrupts {
	int64_t count;
	int64_t at_edge; /* the count at the last PSB or PSBEND */
	bool has_edge;
	bool ends_header; /* the first of those edges is a PSBEND */
};

static inline void pt_interrupts_append(struct pt_interrupts *sum, const struct pt_interrupts *next)
{
	int64_t kept = next->ends_header ? sum->at_edge : sum->count;

	sum->count = kept + next->count;
	if (next->has_edge)
		sum->at_edge = kept + next->at_edge;
	if (!sum->has_edge)
		sum->ends_header = next->ends_header;
	sum->has_edge |= next->has_edge;
}

/* Takes any packet. */
static inline void pt_interrupts_add(struct pt_interrupts *sum, enum pt_kind kind,
				     const uint8_t *bytes)
{
	if (kind == PT_PSB || kind == PT_PSBEND)
		pt_interrupts_append(sum,
				     &(struct pt_interrupts){ .has_edge = true,
							      .ends_header = kind == PT_PSBEND });
	else
		sum->count += (kind == PT_FUP) - pt_announces_fup(kind, bytes);
}
