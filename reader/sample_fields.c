#include "reader/sample_fields.h"

#include "reader/fields.h"

static void read_count_if(bool present, struct cursor *values, struct value *object,
			  const char *key)
{
	if (present)
		fields_read(FIELDS(FIELD_COUNT(key, 8)), values, object);
}

static void read_times(struct cursor *values, uint64_t format, struct value *object)
{
	if (format & READ_TIME_ENABLED)
		fields_read(FIELDS(FIELD_TIME("time_enabled")), values, object);
	if (format & READ_TIME_RUNNING)
		fields_read(FIELDS(FIELD_TIME("time_running")), values, object);
}

void read_values_describe(struct cursor values, uint64_t format, struct value *object)
{
	bool group = format & READ_GROUP;
	uint64_t count = group ? cursor_u64(&values) : 1;

	if (group)
		read_times(&values, format, object);

	struct value *counters = value_add_list(object, "counters");

	while (values.left && counters->number < count) {
		struct value *counter = value_add_object(counters, NULL);

		read_count_if(true, &values, counter, "value");
		if (!group)
			read_times(&values, format, object);
		read_count_if(format & READ_ID, &values, counter, "id");
		read_count_if(format & READ_LOST, &values, counter, "lost");
	}
}

/* A big-endian compiler lays bit-fields out from the top of the word. */
static void describe_branch_flags(uint64_t word, bool big_endian, struct value *branch)
{
	static const struct {
		const char *key;
		unsigned int width;
	} parts[] = {
		{ "mispredicted", 1 }, { "predicted", 1 }, { "in_transaction", 1 },
		{ "aborted", 1 },      { "cycles", 16 },   { "type", 4 },
		{ "speculation", 2 },  { "new_type", 4 },  { "privilege", 3 },
	};
	unsigned int used = 0;

	array_for_each(part, parts) {
		unsigned int shift = big_endian ? 64 - used - part->width : used;

		value_add(branch, part->key, part->width == 1 ? VALUE_BOOL : VALUE_INTEGER,
			  word >> shift & (BIT(part->width) - 1));
		used += part->width;
	}
}

static void describe_branches(const struct sample *sample, const struct attr *attr,
			      struct value *object)
{
	struct cursor entries = sample->branches;
	struct cursor counters = sample->branch_counters;

	if (attr->branch_sample_type & BRANCH_HW_INDEX)
		value_add_integer(object, "branch_hw_index", sample->branch_hw_index);

	struct value *branches = value_add_list(object, "branches");

	while (entries.left) {
		struct value *branch = value_add_object(branches, NULL);

		fields_read(FIELDS(FIELD_HEX("from", 8), FIELD_HEX("to", 8)), &entries, branch);
		describe_branch_flags(cursor_u64(&entries), entries.big_endian, branch);
		fields_read(FIELDS(FIELD_HEX("counters", 8)), &counters, branch);
	}
}

static void describe_words(struct cursor words, struct value *object, const char *key)
{
	fields_read(FIELDS(FIELD_LIST(key, TO_THE_END, FIELD_HEX(NULL, 8))), &words, object);
}

static void describe_registers(const struct sample_regs *regs, uint64_t mask, struct value *object)
{
	value_add_integer(object, "abi", regs->abi);
	value_add_hex(object, "mask", mask);
	describe_words(regs->values, object, "values");
}

static void describe_lists(const struct sample *sample, const struct attr *attr,
			   struct value *object)
{
	if (attr_samples(attr, SAMPLE_READ))
		read_values_describe(sample->read, attr->read_format,
				     value_add_object(object, "read"));
	if (attr_samples(attr, SAMPLE_CALLCHAIN))
		describe_words(sample->callchain, object, "callchain");
	if (attr_samples(attr, SAMPLE_RAW))
		value_add_hex_digits(object, "raw", sample->raw);
	if (attr_samples(attr, SAMPLE_BRANCH_STACK))
		describe_branches(sample, attr, object);
	if (attr_samples(attr, SAMPLE_REGS_USER))
		describe_registers(&sample->user_regs, attr->sample_regs_user,
				   value_add_object(object, "user_registers"));
	if (attr_samples(attr, SAMPLE_REGS_INTR))
		describe_registers(&sample->intr_regs, attr->sample_regs_intr,
				   value_add_object(object, "interrupt_registers"));
	if (attr_samples(attr, SAMPLE_STACK_USER)) {
		value_add_bytes(object, "user_stack_size", sample->user_stack.left);
		value_add_bytes(object, "user_stack_used", sample->user_stack_used);
	}
	if (attr_samples(attr, SAMPLE_AUX))
		value_add_bytes(object, "aux_size", sample->aux.left);
}

void sample_describe(const struct sample *sample, const struct attr *attr, struct value *object)
{
	const struct {
		enum sample_field field;
		enum value_type type;
		const char *key;
		uint64_t number;
	} scalars[] = {
		{ SAMPLE_IP, VALUE_HEX, "ip", sample->ip },
		{ SAMPLE_ADDR, VALUE_HEX, "addr", sample->addr },
		{ SAMPLE_PERIOD, VALUE_COUNT, "period", sample->period },
		{ SAMPLE_WEIGHT, VALUE_COUNT, "weight", sample->weight },
		{ SAMPLE_WEIGHT_STRUCT, VALUE_COUNT, "weight", (uint32_t)sample->weight },
		{ SAMPLE_WEIGHT_STRUCT, VALUE_COUNT, "weight2", (uint16_t)(sample->weight >> 32) },
		{ SAMPLE_WEIGHT_STRUCT, VALUE_COUNT, "weight3", sample->weight >> 48 },
		{ SAMPLE_DATA_SRC, VALUE_HEX, "data_src", sample->data_src },
		{ SAMPLE_TRANSACTION, VALUE_HEX, "transaction", sample->transaction },
		{ SAMPLE_PHYS_ADDR, VALUE_HEX, "phys_addr", sample->phys_addr },
		{ SAMPLE_CGROUP, VALUE_COUNT, "cgroup", sample->cgroup },
		{ SAMPLE_DATA_PAGE_SIZE, VALUE_BYTES, "data_page_size", sample->data_page_size },
		{ SAMPLE_CODE_PAGE_SIZE, VALUE_BYTES, "code_page_size", sample->code_page_size },
	};

	array_for_each(scalar, scalars)
		if (attr_samples(attr, scalar->field))
			value_add(object, scalar->key, scalar->type, scalar->number);
	describe_lists(sample, attr, object);
}
