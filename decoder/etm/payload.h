/*
 * The fields of ETMv4 and ETE packets, most of which give only what has changed.
 */
#pragma once

#include "decoder/etm/grammar.h"
#include "decoder/etm/parser.h"

#define ETMV4_KEPT_ADDRESSES 3

/* The last packet that was read, and the state that later packets are compressed against. */
struct etmv4_packet {
	struct etmv4_dialect dialect;
	unsigned int kind;
	const uint8_t *bytes;
	size_t size;

	const uint8_t *context; /* in this packet, or NULL */
	uint8_t address_bits;	/* that a short address in this packet gave */
	bool has_context;	/* from this packet or an earlier one */
	uint8_t context_info;
	uint64_t addresses[ETMV4_KEPT_ADDRESSES]; /* the newest first; bit 0 means T32 */
	uint64_t timestamp;
	uint32_t cycle_threshold;
};

/* Reads a whole packet, given the mark of its header. Returns its kind, or ETM_BAD_PACKET. */
unsigned int etmv4_read(struct etmv4_packet *packet, uint8_t mark, const uint8_t *bytes,
			size_t size);

uint64_t etmv4_address(const struct etmv4_packet *packet);

/* For an exception packet: its address is also the target of the branch before it. */
static inline bool etmv4_exception_is_at_target(const uint8_t *bytes)
{
	return (bytes[1] & 0x41) == 0x40;
}

/* For a Q packet: it gives the address at which execution went on. */
static inline bool etmv4_q_has_address(const uint8_t *bytes)
{
	return (bytes[0] & 0xf) < 0xc;
}

/* Every header from this one up is that of an atom packet. */
#define ETMV4_FIRST_ATOM_HEADER 0xc0

struct etmv4_atoms {
	uint8_t count;
	uint32_t taken; /* the oldest in bit 0 */
};

struct etmv4_atoms etmv4_atoms(const struct etmv4_packet *packet);

/* How many branches and exceptions it takes back, after its own atoms. */
uint32_t etmv4_cancelled(const struct etmv4_packet *packet);

/* Whether it then turns the last atom into its opposite. */
static inline bool etmv4_mispredicts(const struct etmv4_packet *packet)
{
	return packet->kind == ETMV4_MISPREDICT || packet->kind == ETMV4_CANCEL_F1_MISPRED ||
	       packet->kind == ETMV4_CANCEL_F2 || packet->kind == ETMV4_CANCEL_F3;
}

/* For struct etm_parser. */
void etmv4_read_fields(const struct etm_unit *unit, const void *parsed, struct etm_fields *fields);
void etmv4_write_text(const struct etm_unit *unit, const void *parsed, struct text *text);
