#include "decoder/spe/payload.h"

#define NON_SECURE BIT(63)
#define EXCEPTION_LEVEL (UINT64_C(3) << 61)
#define TAG_CHECKED BIT(62)
#define ADDRESS_TAG (UINT64_C(0xf) << 56)
#define ADDRESS_BITS (BIT(56) - 1)
#define SVE_LENGTH 0x70

/* An operation has this trait if its payload has `value` under `mask`. */
struct trait {
	const char *name;
	uint8_t mask;
	uint8_t value;
};

static const struct trait access_traits[] = {
	{ "GP-REG", 0xfe, 0x00 },
	{ "SIMD-FP", 0xfe, 0x04 },
	{ "UNSPEC-REG", 0xfe, 0x10 },
	{ "NV-SYSREG", 0xfe, 0x30 },
	{ "MTE-TAG", 0xfe, 0x14 },
	{ "MEMCPY", 0xfe, 0x20 },
	{ "MEMSET", 0xff, 0x25 },
	{ "AT", 0xe6, 0x06 },
	{ "EXCL", 0xea, 0x0a },
	{ "AR", 0xf2, 0x12 },
	{ "PRED", 0x0e, 0x0c },
	{ "SG", 0x8a, 0x88 },
	{ 0 },
};

static const struct trait branch_traits[] = {
	{ "COND", 0x01, 0x01 },
	{ "IND", 0x02, 0x02 },
	{ "GCS", 0x04, 0x04 },
	{ "CR-BL", 0x18, 0x08 },
	{ "CR-RET", 0x18, 0x10 },
	{ "CR-NON-BL-RET", 0x18, 0x18 },
	{ 0 },
};

static const struct trait other_traits[] = { { "COND-SELECT", 0x01, 0x01 }, { 0 } };
static const struct trait sve_traits[] = { { "FP", 0x02, 0x02 }, { "PRED", 0x04, 0x04 }, { 0 } };

void spe_name_events(uint64_t events, struct text *names)
{
	static const char *const known[64] = {
		"EXCEPTION-GEN",
		"RETIRED",
		"L1D-ACCESS",
		"L1D-REFILL",
		"TLB-ACCESS",
		"TLB-REFILL",
		"NOT-TAKEN",
		"MISPRED",
		"LLC-ACCESS",
		"LLC-REFILL",
		"REMOTE-ACCESS",
		"ALIGNMENT",
		[17] = "SVE-PARTIAL-PRED",
		"SVE-EMPTY-PRED",
	};

	for (; events; events &= events - 1) {
		int bit = __builtin_ctzll(events);

		text_separate(names, ",");
		if (known[bit])
			text_append(names, known[bit]);
		else
			text_format(names, "BIT%d", bit);
	}
}

static void describe_events(uint64_t payload, struct value *fields)
{
	CLEANUP(text_deinit) struct text names = { 0 };

	spe_name_events(payload, &names);
	value_add_hex(fields, "mask", payload);
	value_add_text(fields, "events", text_string(&names));
}

static void describe_operation(const struct trait *traits, uint64_t payload, bool is_sve,
			       struct value *fields)
{
	CLEANUP(text_deinit) struct text names = { 0 };

	for (const struct trait *trait = traits; trait && trait->name; trait++) {
		if ((payload & trait->mask) == trait->value) {
			text_separate(&names, ",");
			text_append(&names, trait->name);
		}
	}
	value_add_hex(fields, "subclass", payload);
	if (names.length)
		value_add_text(fields, "traits", text_string(&names));
	if (is_sve)
		value_add_count(fields, "vector_bits", 32U << config_field(payload, SVE_LENGTH));
}

static void describe_latency(const struct packet *packet, uint64_t payload, struct value *fields)
{
	static const char *const counters[] = { "TOT", "ISSUE", "XLAT" };
	unsigned int index = spe_index(packet);

	value_add_count(fields, "cycles", payload);
	if (index < ARRAY_SIZE(counters))
		value_add_text(fields, "counter", counters[index]);
	else
		value_add_count(fields, "index", index);
}

void spe_describe_packet(struct decoder *decoder UNUSED, const struct packet *packet,
			 struct value *fields)
{
	if (!fields)
		return;

	uint64_t payload = spe_payload(packet);

	switch (packet->kind) {
	case SPE_PC:
	case SPE_TGT:
	case SPE_PBT:
		value_add_hex(fields, "ip", spe_address(payload));
		value_add_count(fields, "el", config_field(payload, EXCEPTION_LEVEL));
		value_add_count(fields, "ns", config_field(payload, NON_SECURE));
		break;
	case SPE_VA:
		value_add_hex(fields, "va", payload);
		break;
	case SPE_PA:
		value_add_hex(fields, "pa", payload & ADDRESS_BITS);
		value_add_count(fields, "ns", config_field(payload, NON_SECURE));
		value_add_count(fields, "ch", config_field(payload, TAG_CHECKED));
		value_add_hex(fields, "pat", config_field(payload, ADDRESS_TAG));
		break;
	case SPE_ADDR:
		value_add_hex(fields, "payload", payload);
		value_add_count(fields, "index", spe_index(packet));
		break;
	case SPE_LD:
	case SPE_ST:
		describe_operation(access_traits, payload, (payload & 0x0a) == 0x08, fields);
		break;
	case SPE_B:
		describe_operation(branch_traits, payload, false, fields);
		break;
	case SPE_OTHER:
		describe_operation(other_traits, payload, false, fields);
		break;
	case SPE_SVE_OTHER:
		describe_operation(sve_traits, payload, true, fields);
		break;
	case SPE_OP_TYPE:
		describe_operation(NULL, payload, false, fields);
		break;
	case SPE_EV:
		describe_events(payload, fields);
		break;
	case SPE_DATA_SOURCE:
		value_add_count(fields, "source", payload);
		break;
	case SPE_CONTEXT:
		value_add_count(fields, "context_id", payload);
		value_add_count(fields, "el", (packet->bytes[0] & 3U) + 1);
		break;
	case SPE_LAT:
		describe_latency(packet, payload, fields);
		break;
	case SPE_TS:
		value_add_hex(fields, "timestamp", payload);
		break;
	default:
		break;
	}
}

bool spe_blank_packet(const struct trace *trace UNUSED, const struct stream *stream UNUSED,
		      const struct packet *packet, uint8_t *copy)
{
	uint8_t *payload = copy + spe_header_size(packet);

	switch (packet->kind) {
	case SPE_PC:
	case SPE_TGT:
	case SPE_PBT:
		/* Keep only the exception level, and which half of the address space it is in. */
		memset(payload, 0, 6);
		payload[6] &= 0x80;
		payload[7] &= 0xe0;
		break;
	case SPE_VA:
	case SPE_PA:
	case SPE_ADDR:
	case SPE_CONTEXT:
		memset(payload, 0, packet->size - spe_header_size(packet));
		break;
	default:
		break;
	}
	return true;
}
