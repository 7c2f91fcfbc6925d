#include "reader/attr.h"

#include <inttypes.h>

#include "reader/base/schema.h"

#define PRECISE_IP_BIT 15
#define SIZE_BEFORE_CONFIG3 128

/* A big-endian compiler lays bit-fields out from the top bit of each byte. */
static void parse_flags(struct attr *attr, struct cursor *bytes)
{
	for (unsigned int first_bit = 0; first_bit < 64; first_bit += 8) {
		uint8_t byte = cursor_u8(bytes);

		for (unsigned int bit = 0; bit < 8; bit++)
			if (byte & BIT(bytes->big_endian ? 7 - bit : bit))
				attr->flags |= BIT(first_bit + bit);
	}

	uint32_t precise = attr->flags >> PRECISE_IP_BIT & 3;

	attr->precise_ip = bytes->big_endian ? (precise >> 1 | precise << 1) & 3 : precise;
}

/* Bit-fields again: three bits, from the top on a big-endian machine. */
static uint32_t parse_aux_action(struct cursor *bytes)
{
	uint32_t word = cursor_u32(bytes);

	return bytes->big_endian ? word >> 31 | (word >> 29 & 2) | (word >> 27 & 4) : word;
}

void attr_parse(struct attr *attr, struct cursor bytes)
{
	*attr = (struct attr){ 0 };
	attr->type = cursor_u32(&bytes);
	attr->size = cursor_u32(&bytes);
	attr->config = cursor_u64(&bytes);
	attr->sample_period = cursor_u64(&bytes);
	attr->sample_type = cursor_u64(&bytes);
	attr->read_format = cursor_u64(&bytes);
	parse_flags(attr, &bytes);
	attr->wakeup_events = cursor_u32(&bytes);
	attr->bp_type = cursor_u32(&bytes);
	attr->config1 = cursor_u64(&bytes);
	attr->config2 = cursor_u64(&bytes);
	attr->branch_sample_type = cursor_u64(&bytes);
	attr->sample_regs_user = cursor_u64(&bytes);
	attr->sample_stack_user = cursor_u32(&bytes);
	attr->clockid = cursor_s32(&bytes);
	attr->sample_regs_intr = cursor_u64(&bytes);
	attr->aux_watermark = cursor_u32(&bytes);
	attr->sample_max_stack = cursor_u16(&bytes);
	cursor_skip(&bytes, 2);
	attr->aux_sample_size = cursor_u32(&bytes);
	attr->aux_action = parse_aux_action(&bytes);
	attr->sig_data = cursor_u64(&bytes);
	attr->config3 = cursor_u64(&bytes);
	attr->config4 = cursor_u64(&bytes);
}

uint32_t attr_packed_size(const struct attr *attr)
{
	if (attr->config3 || attr->config4)
		return SIZE_BEFORE_CONFIG3 + (attr->config4 ? 2 : 1) * (uint32_t)sizeof(uint64_t);
	return attr->size >= FIRST_ATTR_SIZE && attr->size < SIZE_BEFORE_CONFIG3 &&
			       attr->size % sizeof(uint64_t) == 0
		       ? attr->size
		       : SIZE_BEFORE_CONFIG3;
}

static void pack_flags(const struct attr *attr, struct packer *packer)
{
	for (unsigned int first_bit = 0; first_bit < 64; first_bit += 8) {
		uint64_t byte = 0;

		for (unsigned int bit = 0; bit < 8; bit++)
			if (attr->flags & BIT(first_bit + bit))
				byte |= BIT(packer->big_endian ? 7 - bit : bit);
		pack_u8(packer, (uint8_t)byte);
	}
}

void attr_pack(const struct attr *attr, uint32_t size, struct packer *packer)
{
	CLEANUP(packer_deinit) struct packer all = { .big_endian = packer->big_endian };
	uint32_t action = attr->aux_action;

	pack_u32(&all, attr->type);
	pack_u32(&all, size);
	pack_u64(&all, attr->config);
	pack_u64(&all, attr->sample_period);
	pack_u64(&all, attr->sample_type);
	pack_u64(&all, attr->read_format);
	pack_flags(attr, &all);
	pack_u32(&all, attr->wakeup_events);
	pack_u32(&all, attr->bp_type);
	pack_u64(&all, attr->config1);
	pack_u64(&all, attr->config2);
	pack_u64(&all, attr->branch_sample_type);
	pack_u64(&all, attr->sample_regs_user);
	pack_u32(&all, attr->sample_stack_user);
	pack_s32(&all, attr->clockid);
	pack_u64(&all, attr->sample_regs_intr);
	pack_u32(&all, attr->aux_watermark);
	pack_u16(&all, attr->sample_max_stack);
	pack_u16(&all, 0);
	pack_u32(&all, attr->aux_sample_size);
	pack_u32(&all,
		 all.big_endian ? action << 31 | (action & 2) << 29 | (action & 4) << 27 : action);
	pack_u64(&all, attr->sig_data);
	pack_u64(&all, attr->config3);
	pack_u64(&all, attr->config4);
	pack_bytes(packer, all.bytes.bytes, size);
}

void attr_describe(const struct attr *attr, struct value *object)
{
	bool by_frequency = attr_flag(attr, ATTR_FREQ);
	bool by_watermark = attr_flag(attr, ATTR_WATERMARK);

	value_add_integer(object, KEY(type), attr->type);
	value_add_integer(object, KEY(size), attr->size);
	value_add_hex(object, KEY(config), attr->config);
	value_add_count(object, KEY(sample_period), by_frequency ? 0 : attr->sample_period);
	value_add_count(object, KEY(sample_freq), by_frequency ? attr->sample_period : 0);
	value_add_hex(object, KEY(sample_type), attr->sample_type);
	value_add_hex(object, KEY(read_format), attr->read_format);
#define X(symbol, name, bit) value_add_bool(object, KEY(name), attr_flag(attr, ATTR_##symbol));
	ATTR_FLAGS(X)
#undef X
	value_add_integer(object, KEY(precise_ip), attr->precise_ip);
	value_add_count(object, KEY(wakeup_events), by_watermark ? 0 : attr->wakeup_events);
	value_add_bytes(object, KEY(wakeup_watermark), by_watermark ? attr->wakeup_events : 0);
	value_add_integer(object, KEY(bp_type), attr->bp_type);
	value_add_hex(object, KEY(config1), attr->config1);
	value_add_hex(object, KEY(config2), attr->config2);
	value_add_hex(object, KEY(branch_sample_type), attr->branch_sample_type);
	value_add_hex(object, KEY(sample_regs_user), attr->sample_regs_user);
	value_add_bytes(object, KEY(sample_stack_user), attr->sample_stack_user);
	value_add_integer(object, KEY(clockid), attr->clockid);
	value_add_hex(object, KEY(sample_regs_intr), attr->sample_regs_intr);
	value_add_bytes(object, KEY(aux_watermark), attr->aux_watermark);
	value_add_count(object, KEY(sample_max_stack), attr->sample_max_stack);
	value_add_bytes(object, KEY(aux_sample_size), attr->aux_sample_size);
	value_add_bool(object, KEY(aux_start_paused), attr->aux_action & AUX_START_PAUSED);
	value_add_bool(object, KEY(aux_pause), attr->aux_action & AUX_PAUSE);
	value_add_bool(object, KEY(aux_resume), attr->aux_action & AUX_RESUME);
	value_add_hex(object, KEY(sig_data), attr->sig_data);
	value_add_hex(object, KEY(config3), attr->config3);
	value_add_hex(object, KEY(config4), attr->config4);
}

void attr_default_name(const struct attr *attr, struct text *name)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
	};
	uint32_t generic = (uint32_t)attr->config; /* hybrid CPUs keep their PMU in the high half */

	if (attr->type == PMU_HARDWARE && generic < ARRAY_SIZE(hardware))
		text_append(name, hardware[generic]);
	else if (attr->type == PMU_SOFTWARE && attr->config < ARRAY_SIZE(software))
		text_append(name, software[attr->config]);
	else if (attr->type == PMU_RAW)
		text_format(name, "r%" PRIx64, attr->config);
	else if (attr->type == PMU_TRACEPOINT)
		text_format(name, "tracepoint/config=%" PRIu64 "/", attr->config);
	else
		text_format(name, "pmu%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, attr->config);
}
