/*
 * The grammar of ETMv4 and ETE: where packets start, and of what kind they are.
 *
 * It is compiled into a state machine that takes one byte a step, with no branch, and leaves a mark
 * for each byte. Which headers are valid, and the sizes of some packets, depend on the registers.
 */
#pragma once

#include "decoder/etm/metadata.h"

/* A mark's low bits are the kind that its byte is the header of, or one of the next two. */
#define MARK_KIND 0x3f
#define MARK_RESERVED 0x3e
#define MARK_PAYLOAD 0x3f
#define MARK_FLOW 0x40	  /* the header of a packet of that class */
#define MARK_NOTABLE 0x80 /* on any byte: its packet must be read, which may change its kind */

/* A packet that starts with 0 is marked as an A-sync, and ends after any other second byte. */
#define ETMV4_DISCARD_CODE 0x03
#define ETMV4_OVERFLOW_CODE 0x05

/* In a context's first byte. */
#define ETMV4_HAS_VMID 0x40
#define ETMV4_HAS_CID 0x80

/* The exceptions that ETE makes packets of their own. */
#define ETE_PE_RESET 0x00
#define ETE_TRANS_FAIL 0x18

/* What the registers change. */
struct etmv4_dialect {
	uint16_t features;
	uint8_t vmid_size;
	uint8_t cid_size;
};

enum etmv4_feature {
	ETMV4_IS_ETE = 1 << 0,
	ETMV4_IS_NOT_ETE = 1 << 1,
	ETMV4_HAS_IGNORE = 1 << 2,
	ETMV4_HAS_TS_MARKER = 1 << 3,
	ETMV4_HAS_ITE = 1 << 4,
	ETMV4_HAS_Q = 1 << 5,
	ETMV4_TRACES_DATA = 1 << 6,
	ETMV4_TRACES_CONDITIONS = 1 << 7,
	ETMV4_COUNTS_COMMIT = 1 << 8, /* cycle counts have a commit field */
};

struct etmv4_dialect etmv4_dialect_of(const struct etm_unit *unit);

/* Kinds with any of these traits are marked as notable. Grammars are shared, and never freed. */
const struct etmv4_grammar *etmv4_grammar(struct etmv4_dialect dialect, unsigned int notable);

/* How far past their size the bytes are read, and the marks written. */
#define ETMV4_MARK_SLACK 400

/* Marks bytes that start with a header. Returns how many of them make whole packets. */
size_t etmv4_mark(const struct etmv4_grammar *grammar, const uint8_t *bytes, size_t size,
		  uint8_t *marks);

/* The size of the whole packet at `bytes`, and in `mark` the mark of its header. */
size_t etmv4_measure(const struct etmv4_grammar *grammar, const uint8_t *bytes, uint8_t *mark);

/*
 * Whether a packet ends with these bytes, whatever came before them. That includes the case that
 * a decoder has lost sync, and finds an A-sync among them.
 */
bool etmv4_always_ends_packet(const struct etmv4_grammar *grammar, const uint8_t *bytes,
			      size_t size);

static inline bool mark_is_header(uint8_t mark)
{
	return (mark & MARK_KIND) != MARK_PAYLOAD;
}
