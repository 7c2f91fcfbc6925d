#include "decoder/pt/packets.h"

#include <string.h>

/* Five bits and nine times seven hold any 64-bit count. */
#define MAX_CYC_SIZE 10

static const struct packet_kind kinds[] = {
#define X(symbol, name, class) { name, CLASS_##class },
	PT_KINDS(X)
#undef X
};

const struct protocol pt_protocol = { "intel_pt", "Intel PT", kinds, PT_KIND_COUNT, NULL };

#define PSB_HALF \
	PT_ESCAPE, PT_EXT_PSB, PT_ESCAPE, PT_EXT_PSB, PT_ESCAPE, PT_EXT_PSB, PT_ESCAPE, PT_EXT_PSB

const uint8_t pt_psb[PT_PSB_SIZE] = { PSB_HALF, PSB_HALF };

static const struct pt_shape bad = { PT_BAD, 0 };
static const struct pt_shape incomplete = { PT_INCOMPLETE, 0 };

/* By the byte after PT_ESCAPE. */
static const struct pt_shape escaped[256] = {
	[PT_EXT_CBR] = { PT_CBR, 4 },
	[PT_EXT_PTWRITE_4] = { PT_PTWRITE, 6 },
	[PT_EXT_CFE] = { PT_CFE, 4 },
	[PT_EXT_PWRE] = { PT_PWRE, 4 },
	[PT_EXT_PSBEND] = { PT_PSBEND, 2 },
	[PT_EXT_PTWRITE_8] = { PT_PTWRITE, 10 },
	[PT_EXT_BEP] = { PT_BEP, 2 },
	[PT_EXT_PIP] = { PT_PIP, 8 },
	[PT_EXT_EVD] = { PT_EVD, 11 },
	[PT_EXT_EXSTOP] = { PT_EXSTOP, 2 },
	[PT_EXT_BBP] = { PT_BBP, 3 },
	[PT_EXT_TMA] = { PT_TMA, 7 },
	[PT_EXT_PSB] = { PT_PSB, 16 },
	[PT_EXT_TRACE_STOP] = { PT_TRACE_STOP, 2 },
	[PT_EXT_PTWRITE_4 | PT_HAS_IP] = { PT_PTWRITE, 6 },
	[PT_EXT_PWRX] = { PT_PWRX, 7 },
	[PT_EXT_LONG_TNT] = { PT_TNT, 8 },
	[PT_EXT_PTWRITE_8 | PT_HAS_IP] = { PT_PTWRITE, 10 },
	[PT_EXT_BEP | PT_HAS_IP] = { PT_BEP, 2 },
	[PT_EXT_MWAIT] = { PT_MWAIT, 10 },
	[PT_EXT_MNT] = { PT_MNT, 11 },
	[PT_EXT_VMCS] = { PT_VMCS, 7 },
	[PT_EXT_EXSTOP | PT_HAS_IP] = { PT_EXSTOP, 2 },
	[PT_EXT_OVF] = { PT_OVF, 2 },
};

static struct pt_shape measure_escaped(const uint8_t *bytes, size_t size)
{
	if (size < 2)
		return incomplete;

	struct pt_shape shape = escaped[bytes[1]];

	if (shape.kind == PT_PSB && memcmp(bytes, pt_psb, min_u64(size, PT_PSB_SIZE)) != 0)
		return bad;
	if (shape.kind == PT_MNT && size > 2 && bytes[2] != PT_MNT_THIRD_BYTE)
		return bad;
	return shape.size ? shape : bad;
}

/* Bit 2 of the first byte, and bit 0 of each later one, says that another follows. */
static struct pt_shape measure_cyc(const uint8_t *bytes, size_t size)
{
	unsigned int length = 1;

	for (bool more = bytes[0] & 4; more; more = bytes[length++] & 1) {
		if (length == MAX_CYC_SIZE)
			return bad;
		if (length == size)
			return incomplete;
	}
	return (struct pt_shape){ PT_CYC, length };
}

static struct pt_shape measure_ip(enum pt_kind kind, uint8_t header)
{
	unsigned int size = pt_ip_sizes[header >> 5];

	return size ? (struct pt_shape){ kind, size } : bad;
}

static struct pt_shape measure_mode(uint8_t payload)
{
	unsigned int leaf = payload >> 5;

	return leaf > 1 ? bad : (struct pt_shape){ leaf ? PT_MODE_TSX : PT_MODE_EXEC, 2 };
}

/* The size that it returns may be larger than `size`. */
static struct pt_shape measure_header(const uint8_t *bytes, size_t size, unsigned int item_size)
{
	uint8_t header = bytes[0];

	if (header == PT_OP_PAD)
		return (struct pt_shape){ PT_PAD, 1 };
	if (header == PT_ESCAPE)
		return measure_escaped(bytes, size);
	if (item_size && (header & 7) == 4)
		return (struct pt_shape){ PT_BIP, 1 + item_size };
	if ((header & 1) == 0)
		return (struct pt_shape){ PT_TNT, 1 };
	if ((header & 3) == 3)
		return measure_cyc(bytes, size);

	switch (header & PT_IP_OPCODE_MASK) {
	case PT_OP_TIP_PGD:
		return measure_ip(PT_TIP_PGD, header);
	case PT_OP_TIP:
		return measure_ip(PT_TIP, header);
	case PT_OP_TIP_PGE:
		return measure_ip(PT_TIP_PGE, header);
	case PT_OP_FUP:
		return measure_ip(PT_FUP, header);
	}

	switch (header) {
	case PT_OP_TSC:
		return (struct pt_shape){ PT_TSC, 8 };
	case PT_OP_MTC:
		return (struct pt_shape){ PT_MTC, 2 };
	case PT_OP_MODE:
		return size < 2 ? incomplete : measure_mode(bytes[1]);
	case PT_OP_TRIG:
		if (size < 2)
			return incomplete;
		return (struct pt_shape){ PT_TRIG, bytes[1] & PT_TRIG_HAS_COUNT ? 5 : 3 };
	}
	return bad;
}

struct pt_shape pt_measure(const uint8_t *bytes, size_t size, unsigned int item_size)
{
	struct pt_shape shape = measure_header(bytes, size, item_size);

	return shape.size > size ? incomplete : shape;
}

unsigned int pt_item_size_after(enum pt_kind kind, const uint8_t *bytes, unsigned int item_size)
{
	switch (kind) {
	case PT_BBP:
		return bytes[2] & PT_BBP_SMALL_ITEMS ? 4 : 8;
	/* These may stand inside a block. Any other ends it, since an overflow can drop the BEP. */
	case PT_BIP:
	case PT_PAD:
	case PT_TSC:
	case PT_TMA:
	case PT_MTC:
	case PT_CYC:
	case PT_CBR:
	case PT_FUP:
	case PT_MNT:
	case PT_EXSTOP:
	case PT_PWRE:
	case PT_PWRX:
	case PT_TRIG:
		return item_size;
	default:
		return 0;
	}
}
