#include "decoder/pt/payload.h"

#include "decoder/pt/library.h"
#include "reader/base/schema.h"
#include "reader/cursor.h"

#define TRIG_MULTIPLE 0x20

static void describe_trig(struct cursor *cursor, struct value *fields)
{
	uint8_t flags = cursor_u8(cursor);

	value_add_hex(fields, KEY(triggers), cursor_u8(cursor));
	value_add_bool(fields, KEY(has_ip), flags & PT_HAS_IP);
	value_add_bool(fields, KEY(multiple), flags & TRIG_MULTIPLE);
	if (flags & PT_TRIG_HAS_COUNT)
		value_add_count(fields, KEY(instructions), cursor_u16(cursor));
}

/* The packets that some or all versions of libipt lack. False for any other. */
static bool describe_newer(const struct packet *packet, struct value *fields)
{
	struct cursor cursor = cursor_over(packet->bytes, packet->size, packet->offset, false);
	uint8_t opcode = cursor_u8(&cursor);
	uint8_t flags;

	if (opcode == PT_ESCAPE)
		opcode = cursor_u8(&cursor);

	switch (packet->kind) {
	case PT_BBP:
		value_add_count(fields, KEY(block_type), cursor_u8(&cursor) & 0x1f);
		value_add_count(fields, KEY(item_size),
				pt_item_size_after(PT_BBP, packet->bytes, 0));
		return true;
	case PT_BIP:
		value_add_count(fields, KEY(id), opcode >> 3);
		value_add_hex(fields, KEY(value),
			      cursor.left == 4 ? cursor_u32(&cursor) : cursor_u64(&cursor));
		return true;
	case PT_BEP:
		value_add_bool(fields, KEY(has_ip), opcode & PT_HAS_IP);
		return true;
	case PT_CFE:
		flags = cursor_u8(&cursor);
		value_add_count(fields, KEY(event_type), flags & 0x1f);
		value_add_count(fields, KEY(vector), cursor_u8(&cursor));
		value_add_bool(fields, KEY(has_ip), flags & PT_HAS_IP);
		return true;
	case PT_EVD:
		value_add_count(fields, KEY(data_type), cursor_u8(&cursor) & 0x3f);
		value_add_hex(fields, KEY(value), cursor_u64(&cursor));
		return true;
	case PT_TRIG:
		describe_trig(&cursor, fields);
		return true;
	default:
		return false;
	}
}

bool pt_payload_read(struct pt_payload_reader *reader, const struct packet *packet,
		     struct pt_payload *payload, struct value *fields)
{
	uint8_t padded[PT_MAX_PACKET_SIZE + RUN_MARGIN] = { 0 };

	memcpy(padded, packet->bytes, packet->size);
	*payload = pt_payload_of(packet->kind, padded, &reader->last_ip);
	payload->kind = packet->kind;

	switch (packet->kind) {
	case PT_PSB:
	case PT_PAD:
	case PT_PSBEND:
	case PT_OVF:
	case PT_TRACE_STOP:
		return true;
	default:
		return !fields || describe_newer(packet, fields) ||
		       pt_library_describe(&reader->library, packet, payload, fields);
	}
}

void pt_payload_reader_reset(struct pt_payload_reader *reader)
{
	reader->last_ip = 0;
}

void pt_payload_reader_deinit(struct pt_payload_reader *reader)
{
	pt_library_destroy(reader->library);
	reader->library = NULL;
}
