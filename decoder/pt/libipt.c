#include "decoder/pt/library.h"

#include <intel-pt.h>
#include <string.h>

#include "reader/base/alloc.h"
#include "reader/base/schema.h"

#define MODE_INTERRUPT_FLAG 0x04

/* A libipt decoder cannot change its buffer, so each packet is copied into this one. */
struct pt_library {
	struct pt_packet_decoder *decoder;
	uint8_t buffer[PT_MAX_PACKET_SIZE];
};

static struct pt_library *library_create(void)
{
	struct pt_library *library = alloc_one(struct pt_library);
	struct pt_config config;

	pt_config_init(&config);
	config.begin = library->buffer;
	config.end = library->buffer + sizeof(library->buffer);
	library->decoder = alloc_checked(pt_pkt_alloc_decoder(&config));
	return library;
}

void pt_library_destroy(struct pt_library *library)
{
	if (library)
		pt_pkt_free_decoder(library->decoder);
	free(library);
}

/* Zero for the reserved encoding. */
static unsigned int exec_bits(const struct pt_packet_mode_exec *mode)
{
	if (mode->csl)
		return mode->csd ? 0 : 64;
	return mode->csd ? 32 : 16;
}

/* The oldest branch comes first: "TTN". */
static void describe_tnt(const struct pt_packet_tnt *tnt, struct value *fields)
{
	char text[64];

	for (unsigned int i = 0; i < tnt->bit_size; i++)
		text[i] = tnt->payload & BIT(tnt->bit_size - 1 - i) ? 'T' : 'N';
	value_add_chars(fields, KEY(branches), text, tnt->bit_size);
	value_add_count(fields, KEY(count), tnt->bit_size);
}

static void describe_flow_and_context(const struct packet *packet, const struct pt_packet *from,
				      const struct pt_payload *payload, struct value *fields)
{
	const struct pt_packet_mode *mode = &from->payload.mode;

	switch (payload->kind) {
	case PT_TNT:
		describe_tnt(&from->payload.tnt, fields);
		break;
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		value_add_if(!payload->ip.suppressed, fields, KEY(ip), VALUE_HEX,
			     payload->ip.address);
		break;
	case PT_MODE_EXEC:
		value_add_if(exec_bits(&mode->bits.exec), fields, KEY(bits), VALUE_COUNT,
			     exec_bits(&mode->bits.exec));
		/* libipt has this flag only from 2.1 on. */
		value_add_bool(fields, KEY(interrupt_flag), packet->bytes[1] & MODE_INTERRUPT_FLAG);
		break;
	case PT_MODE_TSX:
		value_add_bool(fields, KEY(in_transaction), mode->bits.tsx.intx);
		value_add_bool(fields, KEY(aborted), mode->bits.tsx.abrt);
		break;
	case PT_PIP:
		value_add_hex(fields, KEY(cr3), from->payload.pip.cr3);
		value_add_bool(fields, KEY(non_root), from->payload.pip.nr);
		break;
	case PT_VMCS:
		value_add_hex(fields, KEY(base), from->payload.vmcs.base);
		break;
	default:
		break;
	}
}

static void describe_others(enum pt_kind kind, const struct pt_packet *from, struct value *fields)
{
	switch (kind) {
	case PT_TSC:
		value_add_hex(fields, KEY(tsc), from->payload.tsc.tsc);
		break;
	case PT_TMA:
		value_add_hex(fields, KEY(ctc), from->payload.tma.ctc);
		value_add_hex(fields, KEY(fast_counter), from->payload.tma.fc);
		break;
	case PT_MTC:
		value_add_hex(fields, KEY(ctc), from->payload.mtc.ctc);
		break;
	case PT_CYC:
		value_add_count(fields, KEY(cycles), min_u64(from->payload.cyc.value, INT64_MAX));
		break;
	case PT_CBR:
		value_add_count(fields, KEY(ratio), from->payload.cbr.ratio);
		break;
	case PT_PTWRITE:
		value_add_hex(fields, KEY(value), from->payload.ptw.payload);
		value_add_count(fields, KEY(value_size),
				(unsigned int)pt_ptw_size(from->payload.ptw.plc));
		value_add_bool(fields, KEY(has_ip), from->payload.ptw.ip);
		break;
	case PT_MNT:
		value_add_hex(fields, KEY(value), from->payload.mnt.payload);
		break;
	case PT_EXSTOP:
		value_add_bool(fields, KEY(has_ip), from->payload.exstop.ip);
		break;
	case PT_MWAIT:
		value_add_hex(fields, KEY(hints), from->payload.mwait.hints);
		value_add_hex(fields, KEY(extensions), from->payload.mwait.ext);
		break;
	case PT_PWRE:
		value_add_count(fields, KEY(state), from->payload.pwre.state);
		value_add_count(fields, KEY(sub_state), from->payload.pwre.sub_state);
		value_add_bool(fields, KEY(hardware), from->payload.pwre.hw);
		break;
	case PT_PWRX:
		value_add_count(fields, KEY(last_state), from->payload.pwrx.last);
		value_add_count(fields, KEY(deepest_state), from->payload.pwrx.deepest);
		value_add_bool(fields, KEY(interrupt), from->payload.pwrx.interrupt);
		value_add_bool(fields, KEY(store), from->payload.pwrx.store);
		value_add_bool(fields, KEY(autonomous), from->payload.pwrx.autonomous);
		break;
	default:
		break;
	}
}

bool pt_library_describe(struct pt_library **library, const struct packet *packet,
			 const struct pt_payload *payload, struct value *fields)
{
	struct pt_packet decoded;

	if (!*library)
		*library = library_create();
	memcpy((*library)->buffer, packet->bytes, packet->size);
	if (pt_pkt_sync_set((*library)->decoder, 0) < 0 ||
	    pt_pkt_next((*library)->decoder, &decoded, sizeof(decoded)) != (int)packet->size)
		return false;
	describe_flow_and_context(packet, &decoded, payload, fields);
	describe_others(payload->kind, &decoded, fields);
	return true;
}
