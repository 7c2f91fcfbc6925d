/*
 * How the fields of ETMv4 and ETE packets are encoded.
 */
#pragma once

#include "decoder/etm/payload.h"

#define GOES_ON 0x80
#define TIMESTAMP_SIZE 9

#define CONTEXT_EL 0x03
#define CONTEXT_AARCH64 0x10
#define CONTEXT_NON_SECURE 0x20

/* The fields of a Trace Info packet, in order. */
enum info_section {
	SECTION_INFO,
	SECTION_KEY,
	SECTION_SPEC,
	SECTION_CYCT,
	SECTION_COUNT
};

static inline uint64_t little_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)bytes[i] << (8 * i);
	return value;
}

/* Seven bits to a byte. The grammar has seen to it that the field ends within its packet. */
static inline uint32_t read_field(const uint8_t **next)
{
	uint32_t value = 0;

	for (unsigned int shift = 0;; shift += 7) {
		uint8_t byte = *(*next)++;

		value |= shift < 32 ? (byte & 0x7fU) << shift : 0;
		if (!(byte & GOES_ON))
			return value;
	}
}

static inline uint64_t replace_low_bits(uint64_t old, uint64_t low, unsigned int bits)
{
	return bits < 64 ? (old >> bits << bits) | low : low;
}

/* Addresses in instruction set 0 lack their two low bits, and those in set 1 (T32) lack one. */
static inline unsigned int short_address_bits(const uint8_t *bytes, bool is_thumb)
{
	return (bytes[0] & GOES_ON ? 15U : 7U) + (is_thumb ? 1U : 2U);
}

static inline uint64_t short_address(const uint8_t *bytes, uint64_t last, bool is_thumb)
{
	size_t more = bytes[0] >> 7;
	uint64_t low = (bytes[0] & 0x7fU) | bytes[more] * more << 7;

	return replace_low_bits(last, low << (is_thumb ? 1 : 2) | is_thumb,
				short_address_bits(bytes, is_thumb));
}

static inline uint64_t long_address(const uint8_t *bytes, size_t size, bool is_thumb)
{
	uint64_t high = little_endian(bytes + 2, size - 2) << 16;

	if (is_thumb)
		return high | (bytes[0] & 0x7fU) << 1 | (unsigned int)bytes[1] << 8 | 1;
	return high | (bytes[0] & 0x7fU) << 2 | (bytes[1] & 0x7fU) << 9;
}

static inline void push_address(struct etmv4_packet *packet, uint64_t address)
{
	packet->addresses[2] = packet->addresses[1];
	packet->addresses[1] = packet->addresses[0];
	packet->addresses[0] = address;
}

static inline bool in_aarch32(const struct etmv4_packet *packet)
{
	return packet->has_context && !(packet->context_info & CONTEXT_AARCH64);
}

static inline uint32_t info_section(const struct etmv4_packet *packet, enum info_section wanted)
{
	const uint8_t *next = packet->bytes + 1;
	uint32_t present = read_field(&next);
	uint32_t value = 0;

	for (enum info_section section = 0; section <= wanted; section++)
		value = present & BIT(section) ? read_field(&next) : 0;
	return value;
}

/* Returns the byte after it. Its ninth byte holds eight bits. */
static inline const uint8_t *read_timestamp(const uint8_t *next, uint64_t *timestamp)
{
	uint64_t low = 0;
	unsigned int bits = 0;

	for (bool goes_on = true; goes_on; next++) {
		bool is_last = bits == 7 * (TIMESTAMP_SIZE - 1);

		low |= (uint64_t)(is_last ? *next : *next & 0x7f) << bits;
		bits += is_last ? 8 : 7;
		goes_on = !is_last && (*next & GOES_ON);
	}
	*timestamp = replace_low_bits(*timestamp, low, bits);
	return next;
}

static inline unsigned int exception_number(const uint8_t *bytes)
{
	return ((bytes[1] >> 1) & 0x1fU) | (bytes[1] & GOES_ON ? (bytes[2] & 0x1fU) << 5 : 0);
}

static inline uint32_t vmid_of(const struct etmv4_packet *packet, bool *present)
{
	*present = (*packet->context & ETMV4_HAS_VMID) && packet->dialect.vmid_size;
	return (uint32_t)little_endian(packet->context + 1,
				       *present ? packet->dialect.vmid_size : 0);
}

static inline uint32_t cid_of(const struct etmv4_packet *packet, bool *present)
{
	size_t at = 1U + (*packet->context & ETMV4_HAS_VMID ? packet->dialect.vmid_size : 0);

	*present = (*packet->context & ETMV4_HAS_CID) && packet->dialect.cid_size;
	return *present ? (uint32_t)little_endian(packet->context + at, sizeof(uint32_t)) : 0;
}
