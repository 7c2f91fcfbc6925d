#include "decoder/pt/payload.h"

#include "decoder/pt/library.h"
#include "reader/cursor.h"

#define HAS_IP 0x80
#define TRIG_MULTIPLE 0x20

static void read_trig(struct cursor *cursor, struct pt_payload *payload)
{
	uint8_t flags = cursor_u8(cursor);

	payload->trig.has_ip = flags & HAS_IP;
	payload->trig.has_count = flags & PT_TRIG_HAS_COUNT;
	payload->trig.multiple = flags & TRIG_MULTIPLE;
	payload->trig.triggers = cursor_u8(cursor);
	if (payload->trig.has_count)
		payload->trig.instructions = cursor_u16(cursor);
}

/* Reads the packets that some or all versions of libipt lack. False for any other. */
static bool read_newer(const struct packet *packet, struct pt_payload *payload)
{
	struct cursor cursor = cursor_over(packet->bytes, packet->size, packet->offset, false);
	uint8_t opcode = cursor_u8(&cursor);
	uint8_t flags;

	if (opcode == PT_ESCAPE)
		opcode = cursor_u8(&cursor);

	switch (packet->kind) {
	case PT_BBP:
		payload->bbp.type = cursor_u8(&cursor) & 0x1f;
		payload->bbp.item_size = pt_item_size_after(PT_BBP, packet->bytes, 0);
		return true;
	case PT_BIP:
		payload->bip.id = opcode >> 3;
		payload->bip.value = cursor.left == 4 ? cursor_u32(&cursor) : cursor_u64(&cursor);
		return true;
	case PT_BEP:
		payload->has_ip = opcode & HAS_IP;
		return true;
	case PT_CFE:
		flags = cursor_u8(&cursor);
		payload->cfe.type = flags & 0x1f;
		payload->cfe.has_ip = flags & HAS_IP;
		payload->cfe.vector = cursor_u8(&cursor);
		return true;
	case PT_EVD:
		payload->evd.type = cursor_u8(&cursor) & 0x3f;
		payload->evd.value = cursor_u64(&cursor);
		return true;
	case PT_TRIG:
		read_trig(&cursor, payload);
		return true;
	default:
		return false;
	}
}

bool pt_payload_read(struct pt_payload_reader *reader, const struct packet *packet,
		     struct pt_payload *payload)
{
	memset(payload, 0, sizeof(*payload));
	payload->kind = packet->kind;

	switch (packet->kind) {
	case PT_PSB:
		pt_payload_reader_reset(reader);
		return true;
	case PT_PAD:
	case PT_PSBEND:
	case PT_OVF:
	case PT_TRACE_STOP:
		return true;
	default:
		return read_newer(packet, payload) || pt_library_read(reader, packet, payload);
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
