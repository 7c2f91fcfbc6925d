/*
 * The packet kinds of Arm's four instruction trace protocols, under OpenCSD's names.
 *
 * ETE extends ETMv4, so the two share their numbering, and ETMv4's table just ends sooner.
 */
#pragma once

#include "decoder/trace/protocol.h"

/* What a kind means to the decoder, whatever its protocol. */
enum etm_trait {
	ETM_RUNS = 1 << 0,    /* shows that traced code ran */
	ETM_TARGET = 1 << 1,  /* gives an address that execution went to */
	ETM_CONTEXT = 1 << 2, /* may change the exception level or the context ID */
	ETM_ASYNC = 1 << 3,
	ETM_OVERFLOW = 1 << 4,
	ETM_FLOW = 1 << 5,    /* is of CLASS_FLOW */
	ETM_ADDRESS = 1 << 6, /* in ETMv4: changes the addresses that later ones build on */
	ETM_TIMESTAMP = 1 << 7,
};

#define ETMV4_KINDS(X) \
	X(ATOM_F1, FLOW, ETM_RUNS) \
	X(ATOM_F2, FLOW, ETM_RUNS) \
	X(ATOM_F3, FLOW, ETM_RUNS) \
	X(ATOM_F4, FLOW, ETM_RUNS) \
	X(ATOM_F5, FLOW, ETM_RUNS) \
	X(ATOM_F6, FLOW, ETM_RUNS) \
	X(ADDR_MATCH, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_S_IS0, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_S_IS1, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_L_32IS0, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_L_32IS1, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_L_64IS0, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_L_64IS1, FLOW, ETM_TARGET | ETM_ADDRESS) \
	X(ADDR_CTXT_L_32IS0, FLOW, ETM_TARGET | ETM_CONTEXT | ETM_ADDRESS) \
	X(ADDR_CTXT_L_32IS1, FLOW, ETM_TARGET | ETM_CONTEXT | ETM_ADDRESS) \
	X(ADDR_CTXT_L_64IS0, FLOW, ETM_TARGET | ETM_CONTEXT | ETM_ADDRESS) \
	X(ADDR_CTXT_L_64IS1, FLOW, ETM_TARGET | ETM_CONTEXT | ETM_ADDRESS) \
	X(EXCEPT, FLOW, ETM_RUNS) \
	X(EXCEPT_RTN, FLOW, ETM_RUNS) \
	X(FUNC_RET, FLOW, ETM_RUNS) \
	X(Q, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(TIMESTAMP, TIMING, ETM_TIMESTAMP) \
	X(CCNT_F1, TIMING, 0) \
	X(CCNT_F2, TIMING, 0) \
	X(CCNT_F3, TIMING, 0) \
	X(CTXT, CONTEXT, ETM_CONTEXT) \
	X(ASYNC, SYNC, ETM_ASYNC) \
	X(TRACE_INFO, SYNC, ETM_ADDRESS) \
	X(TRACE_ON, SYNC, ETM_RUNS) \
	X(IGNORE, PAD, 0) \
	X(OVERFLOW, OTHER, ETM_OVERFLOW) \
	X(DISCARD, OTHER, 0) \
	X(EVENT, OTHER, 0) \
	X(COMMIT, OTHER, 0) \
	X(CANCEL_F1, OTHER, 0) \
	X(CANCEL_F1_MISPRED, OTHER, 0) \
	X(CANCEL_F2, OTHER, 0) \
	X(CANCEL_F3, OTHER, 0) \
	X(MISPREDICT, OTHER, 0) \
	X(COND_I_F1, OTHER, 0) \
	X(COND_I_F2, OTHER, 0) \
	X(COND_I_F3, OTHER, 0) \
	X(COND_RES_F1, OTHER, 0) \
	X(COND_RES_F2, OTHER, 0) \
	X(COND_RES_F3, OTHER, 0) \
	X(COND_RES_F4, OTHER, 0) \
	X(COND_FLUSH, OTHER, 0) \
	X(NUM_DS_MKR, OTHER, 0) \
	X(UNNUM_DS_MKR, OTHER, 0)

/* The first is also ETMv4's, from version 4.6. */
#define ETE_KINDS(X) \
	X(TS_MARKER, TIMING, 0) \
	X(SRC_ADDR_MATCH, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(SRC_ADDR_S_IS0, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(SRC_ADDR_S_IS1, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(SRC_ADDR_L_32IS0, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(SRC_ADDR_L_32IS1, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(SRC_ADDR_L_64IS0, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(SRC_ADDR_L_64IS1, FLOW, ETM_RUNS | ETM_ADDRESS) \
	X(ITE, DATA, 0) \
	X(TRANS_ST, OTHER, 0) \
	X(TRANS_COMMIT, OTHER, 0) \
	X(TRANS_FAIL, OTHER, 0) \
	X(PE_RESET, OTHER, 0)

#define ETMV3_KINDS(X) \
	X(P_HDR, FLOW, ETM_RUNS) \
	X(BRANCH_ADDRESS, FLOW, ETM_RUNS | ETM_TARGET | ETM_CONTEXT) \
	X(EXCEPTION_ENTRY, FLOW, ETM_RUNS) \
	X(EXCEPTION_EXIT, FLOW, ETM_RUNS) \
	X(NORM_DATA, DATA, 0) \
	X(OOO_DATA, DATA, 0) \
	X(OOO_ADDR_PLC, DATA, 0) \
	X(VAL_NOT_TRACED, DATA, 0) \
	X(STORE_FAIL, DATA, 0) \
	X(TIMESTAMP, TIMING, ETM_TIMESTAMP) \
	X(CYCLE_COUNT, TIMING, 0) \
	X(CONTEXT_ID, CONTEXT, ETM_CONTEXT) \
	X(VMID, CONTEXT, 0) \
	X(A_SYNC, SYNC, ETM_ASYNC) \
	X(I_SYNC, SYNC, ETM_CONTEXT) \
	X(I_SYNC_CYCLE, SYNC, ETM_CONTEXT) \
	X(IGNORE, PAD, 0) \
	X(TRIGGER, OTHER, 0) \
	X(DATA_SUPPRESSED, OTHER, 0)

#define PTM_KINDS(X) \
	X(ATOM, FLOW, ETM_RUNS) \
	X(BRANCH_ADDRESS, FLOW, ETM_RUNS | ETM_TARGET | ETM_CONTEXT) \
	X(WP_UPDATE, FLOW, ETM_RUNS) \
	X(ERET, FLOW, ETM_RUNS) \
	X(TIMESTAMP, TIMING, ETM_TIMESTAMP) \
	X(CTXTID, CONTEXT, ETM_CONTEXT) \
	X(VMID, CONTEXT, 0) \
	X(ASYNC, SYNC, ETM_ASYNC) \
	X(ISYNC, SYNC, ETM_CONTEXT) \
	X(IGNORE, PAD, 0) \
	X(TRIGGER, OTHER, 0)

enum etmv4_kind {
#define X(symbol, class, traits) ETMV4_##symbol,
	ETMV4_KINDS(X)
	ETE_KINDS(X)
#undef X
		ETMV4_KIND_COUNT
};

enum etmv3_kind {
#define X(symbol, class, traits) ETMV3_##symbol,
	ETMV3_KINDS(X)
#undef X
};

enum ptm_kind {
#define X(symbol, class, traits) PTM_##symbol,
	PTM_KINDS(X)
#undef X
};

/* An A-sync is some zeros and then this byte. No other packets can hold that pattern. */
#define ETM_ASYNC_END 0x80
#define ETM_MAX_ASYNC_ZEROS 11

struct etm_protocol {
	struct protocol base;
	const uint8_t *traits; /* by kind */
	unsigned int async_zeros;
};

extern const struct etm_protocol etmv3_protocol;
extern const struct etm_protocol ptm_protocol;
extern const struct etm_protocol etmv4_protocol;
extern const struct etm_protocol ete_protocol;

/* Such a packet stands for a taken branch at its address. */
static inline bool etmv4_is_source_address(unsigned int kind)
{
	return kind >= ETMV4_SRC_ADDR_MATCH && kind <= ETMV4_SRC_ADDR_L_64IS1;
}

/* Such a packet corrects atoms that were speculated, and can hold some of its own. */
static inline bool etmv4_is_speculation(unsigned int kind)
{
	return kind >= ETMV4_CANCEL_F1 && kind <= ETMV4_MISPREDICT;
}

static inline bool etm_is_v4_or_later(const struct etm_protocol *protocol)
{
	return protocol == &etmv4_protocol || protocol == &ete_protocol;
}
