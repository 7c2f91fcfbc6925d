/*
 * What an Intel PT packet says.
 *
 * An IP packet holds only the bytes that differ from the last IP, so a reader must see every packet
 * of one stream, in order, and be reset where sync is lost. A zeroed reader is ready for use.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "decoder/pt/packets.h"
#include "decoder/trace/decoder.h"
#include "reader/base/value.h"

/* The payloads that give an address or a time. The kind says which member is set. */
struct pt_payload {
	enum pt_kind kind;
	union {
		struct {
			uint64_t address; /* in full */
			bool suppressed;
		} ip;	      /* TIP, TIP.PGE, TIP.PGD and FUP */
		uint64_t tsc; /* the low 56 bits */
		struct {
			uint16_t ctc;
			uint16_t fast_counter;
		} tma;
		uint8_t mtc;
		bool non_root; /* PIP */
	};
};

/* ---- Packets in a run, which may be read past their end. These need no libipt. */

static inline uint64_t pt_load(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/* Of a whole TIP, TIP.PGE, TIP.PGD or FUP. One if its address is suppressed. */
static inline unsigned int pt_ip_size(uint8_t header)
{
	return pt_ip_sizes[header >> 5];
}

/*
 * Returns the last IP after this packet. The code has no branch, because the sizes cannot be
 * predicted.
 */
static inline uint64_t pt_ip_expand_as(uint8_t header, const uint8_t *packet, uint64_t last_ip)
{
	static const struct {
		uint64_t given;
		uint64_t kept;
		uint64_t sign;
	} compressions[8] = {
		[0] = { 0, UINT64_MAX, 0 },	    [1] = { BIT(16) - 1, -BIT(16), 0 },
		[2] = { BIT(32) - 1, -BIT(32), 0 }, [3] = { BIT(48) - 1, 0, BIT(47) },
		[4] = { BIT(48) - 1, -BIT(48), 0 }, [6] = { UINT64_MAX, 0, 0 },
	};
	__auto_type compression = &compressions[header >> 5];
	uint64_t bits = pt_load(packet + 1) & compression->given;

	return (last_ip & compression->kept) | ((bits ^ compression->sign) - compression->sign);
}

static inline uint64_t pt_ip_expand(const uint8_t *packet, uint64_t last_ip)
{
	return pt_ip_expand_as(packet[0], packet, last_ip);
}

/* Keeps `last_ip`, which a PSB resets. A TMA whose reserved bits are set comes as PT_BAD. */
static inline struct pt_payload pt_payload_of(enum pt_kind kind, const uint8_t *packet,
					      uint64_t *last_ip)
{
	struct pt_payload payload = { .kind = kind };

	switch (kind) {
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		*last_ip = pt_ip_expand(packet, *last_ip);
		payload.ip.suppressed = pt_ip_size(packet[0]) == 1;
		payload.ip.address = payload.ip.suppressed ? 0 : *last_ip;
		break;
	case PT_PSB:
		*last_ip = 0;
		break;
	case PT_PIP:
		payload.non_root = packet[2] & PT_PIP_NON_ROOT;
		break;
	case PT_TSC:
		payload.tsc = pt_load(packet) >> 8;
		break;
	case PT_TMA:
		payload.tma.ctc = (uint16_t)pt_load(packet + 2);
		payload.tma.fast_counter = (uint16_t)pt_load(packet + 5);
		if (packet[4] || packet[6] > 1)
			payload.kind = PT_BAD;
		break;
	case PT_MTC:
		payload.mtc = packet[1];
		break;
	default:
		break;
	}
	return payload;
}

/* ---- One packet at a time, with all its fields. */

struct pt_payload_reader {
	uint64_t last_ip;
	struct pt_library *library; /* made on first use */
};

/*
 * Unless `fields` is NULL, adds to it all that the packet says, by name, for output. Returns false
 * if the packet is invalid, or if this build lacks libipt. The payload is set either way.
 */
bool pt_payload_read(struct pt_payload_reader *reader, const struct packet *packet,
		     struct pt_payload *payload, struct value *fields);

/* For a listener's lost_sync. */
void pt_payload_reader_reset(struct pt_payload_reader *reader);
void pt_payload_reader_deinit(struct pt_payload_reader *reader);
