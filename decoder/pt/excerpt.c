#include "decoder/pt/excerpt.h"

#include "decoder/pt/packets.h"
#include "decoder/pt/tracer.h"

#define SIGN_BYTE 6 /* in a packet with 48 bits of IP, the one with bit 47 */

bool pt_blank_packet(const struct trace *trace UNUSED, const struct stream *stream UNUSED,
		     const struct packet *packet, uint8_t *copy)
{
	size_t kept;

	switch (packet->kind) {
	case PT_TNT:
	case PT_TSC:
	case PT_TMA:
	case PT_MTC:
	case PT_CYC:
	case PT_CBR:
	case PT_MODE_EXEC:
	case PT_MODE_TSX:
	case PT_PSB:
	case PT_PSBEND:
	case PT_PAD:
	case PT_OVF:
	case PT_TRACE_STOP:
	case PT_EXSTOP:
	case PT_BBP:
	case PT_BEP:
		return true;
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		/* Keep only which half of the address space it is in. */
		memset(copy + 1, 0, packet->size - 1);
		if (packet->size > SIGN_BYTE && packet->bytes[SIGN_BYTE] & 0x80) {
			memset(copy + SIGN_BYTE, 0xff, packet->size - SIGN_BYTE);
			copy[SIGN_BYTE] = 0x80;
		}
		return true;
	case PT_PIP:
		copy[2] &= PT_PIP_NON_ROOT;
		kept = 3;
		break;
	case PT_BIP:
		kept = 1;
		break;
	case PT_PTWRITE:
	case PT_VMCS:
		kept = 2;
		break;
	default:
		return false;
	}
	memset(copy + kept, 0, packet->size - kept);
	return true;
}

/*
 * The ten words of the oldest AUXTRACE_INFO: one buffer, no switches, and no way to tell the time.
 */
uint64_t pt_pack_setup(const struct trace *trace UNUSED, const struct stream_bytes *parts UNUSED,
		       size_t count UNUSED, struct attr *attr, struct packer *info)
{
	const uint64_t words[] = {
		attr->type,    0,     1,    0, false, PT_CONFIG_TSC, PT_CONFIG_NORETCOMP,
		SWITCHES_NONE, false, false
	};

	attr->config = PT_CONFIG_PT | PT_CONFIG_BRANCH;
	pack_u32(info, TRACER_INTEL_PT);
	pack_u32(info, 0);
	array_for_each(word, words)
		pack_u64(info, *word);
	return 0;
}
