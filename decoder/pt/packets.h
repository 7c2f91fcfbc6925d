/*
 * Intel PT packets: their kinds, and where each one ends.
 *
 * The grammar is that of the Intel SDM, volume 3, "Intel Processor Trace". Only the bits that give
 * a packet's kind and size are checked. Other reserved bits are accepted, because they may gain a
 * meaning.
 */
#pragma once

#include "decoder/pt/opcodes.h"
#include "decoder/trace/protocol.h"

#define PT_KINDS(X) \
	X(TNT, "TNT", FLOW) \
	X(TIP, "TIP", FLOW) \
	X(TIP_PGE, "TIP.PGE", FLOW) \
	X(TIP_PGD, "TIP.PGD", FLOW) \
	X(PTWRITE, "PTWRITE", DATA) \
	X(BIP, "BIP", DATA) \
	X(TSC, "TSC", TIMING) \
	X(TMA, "TMA", TIMING) \
	X(MTC, "MTC", TIMING) \
	X(CYC, "CYC", TIMING) \
	X(CBR, "CBR", TIMING) \
	X(FUP, "FUP", CONTEXT) \
	X(MODE_EXEC, "MODE.Exec", CONTEXT) \
	X(MODE_TSX, "MODE.TSX", CONTEXT) \
	X(PIP, "PIP", CONTEXT) \
	X(VMCS, "VMCS", CONTEXT) \
	X(PSB, "PSB", SYNC) \
	X(PSBEND, "PSBEND", SYNC) \
	X(PAD, "PAD", PAD) \
	X(OVF, "OVF", OTHER) \
	X(TRACE_STOP, "TraceSTOP", OTHER) \
	X(MNT, "MNT", OTHER) \
	X(EXSTOP, "EXSTOP", OTHER) \
	X(MWAIT, "MWAIT", OTHER) \
	X(PWRE, "PWRE", OTHER) \
	X(PWRX, "PWRX", OTHER) \
	X(BBP, "BBP", OTHER) \
	X(BEP, "BEP", OTHER) \
	X(CFE, "CFE", OTHER) \
	X(EVD, "EVD", OTHER) \
	X(TRIG, "TRIG", OTHER)

enum pt_kind {
#define X(symbol, name, class) PT_##symbol,
	PT_KINDS(X)
#undef X
	PT_KIND_COUNT,
	/* What pt_measure() returns for bytes that are not a packet. */
	PT_BAD = PT_KIND_COUNT,
	PT_INCOMPLETE,
};

extern const struct protocol pt_protocol;

#define PT_PSB_SIZE 16
#define PT_MAX_PACKET_SIZE PT_PSB_SIZE

extern const uint8_t pt_psb[PT_PSB_SIZE];

/* An IP packet's size, by the top three bits of its first byte. Zero where they are reserved. */
static const uint8_t pt_ip_sizes[8] = { 1, 3, 5, 7, 7, 0, 9, 0 };

struct pt_shape {
	enum pt_kind kind;
	unsigned int size; /* zero for PT_BAD and PT_INCOMPLETE */
};

/*
 * The packet at `bytes`; `size` is at least one. A BIP looks like a short TNT, and is one only in a
 * block: `item_size` is the size of the open block's items, or zero outside any.
 */
struct pt_shape pt_measure(const uint8_t *bytes, size_t size, unsigned int item_size);

/* The `item_size` that holds after this packet. */
unsigned int pt_item_size_after(enum pt_kind kind, const uint8_t *bytes, unsigned int item_size);
