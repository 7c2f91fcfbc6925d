#include "decoder/etm/payload.h"

#include "decoder/etm/encodings.h"

/* ---- Addresses */

static void read_short_address(struct etmv4_packet *packet, bool is_thumb)
{
	packet->address_bits = (uint8_t)short_address_bits(packet->bytes + 1, is_thumb);
	push_address(packet, short_address(packet->bytes + 1, packet->addresses[0], is_thumb));
}

static inline void read_long_address(struct etmv4_packet *packet, size_t size, bool is_thumb)
{
	uint64_t address = long_address(packet->bytes + 1, size, is_thumb);

	if (size == 4 && !in_aarch32(packet))
		address = replace_low_bits(packet->addresses[0], address, 32);
	push_address(packet, address);
}

static void read_context(struct etmv4_packet *packet, size_t at)
{
	packet->context = packet->bytes + at;
	packet->context_info = *packet->context;
	packet->has_context = true;
}

static void read_q_address(struct etmv4_packet *packet)
{
	unsigned int type = packet->bytes[0] & 0xf;

	if (type < ETMV4_KEPT_ADDRESSES)
		push_address(packet, packet->addresses[type]);
	else if (type == 0x5 || type == 0x6)
		read_short_address(packet, type == 0x6);
	else if (type == 0xa || type == 0xb)
		read_long_address(packet, 4, type == 0xb);
}

uint64_t etmv4_address(const struct etmv4_packet *packet)
{
	uint64_t address = packet->addresses[0] & ~BIT(0);

	return in_aarch32(packet) ? (uint32_t)address : address;
}

/* ---- The rest */

static void read_trace_info(struct etmv4_packet *packet)
{
	memset(packet->addresses, 0, sizeof(packet->addresses));
	packet->timestamp = 0;
	packet->cycle_threshold = info_section(packet, SECTION_CYCT);
}

static unsigned int extension_kind(const uint8_t *bytes, size_t size)
{
	if (size == ETM_MAX_ASYNC_ZEROS + 1)
		return bytes[size - 1] == ETM_ASYNC_END ? ETMV4_ASYNC : ETM_BAD_PACKET;
	if (bytes[1] == ETMV4_DISCARD_CODE)
		return ETMV4_DISCARD;
	return bytes[1] == ETMV4_OVERFLOW_CODE ? ETMV4_OVERFLOW : ETM_BAD_PACKET;
}

static unsigned int read_exception(struct etmv4_packet *packet)
{
	unsigned int number = exception_number(packet->bytes);

	if (!(packet->dialect.features & ETMV4_IS_ETE) ||
	    (number != ETE_PE_RESET && number != ETE_TRANS_FAIL))
		return ETMV4_EXCEPT;
	push_address(packet, 0); /* their third byte stands for an unknown address */
	return number == ETE_PE_RESET ? ETMV4_PE_RESET : ETMV4_TRANS_FAIL;
}

static unsigned int read_payload(struct etmv4_packet *packet, unsigned int kind)
{
	switch (kind) {
	case ETMV4_ADDR_MATCH:
	case ETMV4_SRC_ADDR_MATCH:
		push_address(packet, packet->addresses[packet->bytes[0] & 3]);
		break;
	case ETMV4_ADDR_S_IS0:
	case ETMV4_ADDR_S_IS1:
	case ETMV4_SRC_ADDR_S_IS0:
	case ETMV4_SRC_ADDR_S_IS1:
		read_short_address(packet,
				   kind == ETMV4_ADDR_S_IS1 || kind == ETMV4_SRC_ADDR_S_IS1);
		break;
	case ETMV4_ADDR_L_32IS0:
	case ETMV4_ADDR_L_32IS1:
	case ETMV4_SRC_ADDR_L_32IS0:
	case ETMV4_SRC_ADDR_L_32IS1:
		read_long_address(packet, 4,
				  kind == ETMV4_ADDR_L_32IS1 || kind == ETMV4_SRC_ADDR_L_32IS1);
		break;
	case ETMV4_ADDR_L_64IS0:
	case ETMV4_ADDR_L_64IS1:
	case ETMV4_SRC_ADDR_L_64IS0:
	case ETMV4_SRC_ADDR_L_64IS1:
		read_long_address(packet, 8,
				  kind == ETMV4_ADDR_L_64IS1 || kind == ETMV4_SRC_ADDR_L_64IS1);
		break;
	case ETMV4_ADDR_CTXT_L_32IS0:
	case ETMV4_ADDR_CTXT_L_32IS1:
		read_long_address(packet, 4, kind == ETMV4_ADDR_CTXT_L_32IS1);
		read_context(packet, 1 + 4);
		break;
	case ETMV4_ADDR_CTXT_L_64IS0:
	case ETMV4_ADDR_CTXT_L_64IS1:
		read_long_address(packet, 8, kind == ETMV4_ADDR_CTXT_L_64IS1);
		read_context(packet, 1 + 8);
		break;
	case ETMV4_CTXT:
		if (packet->size > 1)
			read_context(packet, 1);
		break;
	case ETMV4_Q:
		read_q_address(packet);
		break;
	case ETMV4_TRACE_INFO:
		read_trace_info(packet);
		break;
	case ETMV4_TIMESTAMP:
		read_timestamp(packet->bytes + 1, &packet->timestamp);
		break;
	case ETMV4_ASYNC:
		return extension_kind(packet->bytes, packet->size);
	case ETMV4_EXCEPT:
		return read_exception(packet);
	case MARK_RESERVED:
		return ETM_BAD_PACKET;
	default:
		break;
	}
	return kind;
}

unsigned int etmv4_read(struct etmv4_packet *packet, uint8_t mark, const uint8_t *bytes,
			size_t size)
{
	packet->bytes = bytes;
	packet->size = size;
	packet->context = NULL;
	packet->address_bits = 0;
	packet->kind = read_payload(packet, mark & MARK_KIND);
	return packet->kind;
}

struct etmv4_atoms etmv4_atoms(const struct etmv4_packet *packet)
{
	static const uint8_t fours[] = { 0x0e, 0x00, 0x0a, 0x05 };
	static const uint8_t fives[] = { 0, 0x00, 0x0a, 0x15 };
	static const struct etmv4_atoms before_mispredict[] = {
		{ 0, 0 }, { 1, 1 }, { 2, 3 }, { 1, 0 }
	};
	uint8_t header = packet->bytes[0];
	uint8_t run = (header & 0x1f) + 3;

	switch (packet->kind) {
	case ETMV4_ATOM_F1:
		return (struct etmv4_atoms){ 1, header & 1 };
	case ETMV4_ATOM_F2:
		return (struct etmv4_atoms){ 2, header & 3 };
	case ETMV4_ATOM_F3:
		return (struct etmv4_atoms){ 3, header & 7 };
	case ETMV4_ATOM_F4:
		return (struct etmv4_atoms){ 4, fours[header & 3] };
	case ETMV4_ATOM_F5:
		return (struct etmv4_atoms){ 5, header & 0x20 ? 0x1e : fives[header & 3] };
	case ETMV4_ATOM_F6:
		return (struct etmv4_atoms){ run + 1, (1U << (header & 0x20 ? run : run + 1)) - 1 };
	case ETMV4_MISPREDICT:
	case ETMV4_CANCEL_F2:
		return before_mispredict[header & 3];
	case ETMV4_CANCEL_F3:
		return before_mispredict[header & 1];
	default:
		return before_mispredict[0];
	}
}

uint32_t etmv4_cancelled(const struct etmv4_packet *packet)
{
	const uint8_t *next = packet->bytes + 1;

	switch (packet->kind) {
	case ETMV4_CANCEL_F1:
	case ETMV4_CANCEL_F1_MISPRED:
		return read_field(&next);
	case ETMV4_CANCEL_F2:
		return 1;
	case ETMV4_CANCEL_F3:
		return ((packet->bytes[0] >> 1) & 3U) + 2;
	default:
		return 0;
	}
}

void etmv4_read_fields(const struct etm_unit *unit, const void *parsed, struct etm_fields *fields)
{
	const struct etmv4_packet *packet = parsed;

	*fields = (struct etm_fields){ .has_address = true, .address = etmv4_address(packet) };
	if (!(ete_protocol.traits[packet->kind] & ETM_ADDRESS))
		fields->atoms = etmv4_atoms(packet).count;
	else
		fields->atoms = etmv4_is_source_address(packet->kind);
	if (!packet->context)
		return;
	fields->is_context = true;
	fields->is_aarch32 = in_aarch32(packet);
	fields->level = *packet->context & CONTEXT_EL ? ETM_LEVEL_KERNEL : ETM_LEVEL_USER;
	fields->context_id = cid_of(packet, &fields->has_any_id);
	fields->has_context_id = fields->has_any_id;
	if (etm_unit_context_source(unit) == ETM_CONTEXTIDR_EL2) {
		fields->context_id = vmid_of(packet, &fields->has_context_id);
		fields->has_any_id |= fields->has_context_id;
	}
}
