#include "report/commands/dump/evlist.h"

#include <inttypes.h>

#include "reader/attr.h"
#include "reader/base/schema.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define X(symbol) #symbol,

/* The fields that are not shown plainly under their own names. */
static const struct notation {
	const char *key;
	const char *label;
	const char *const *bit_names;
} notations[] = {
	{ KEY(sample_period), .label = "{ sample_period, sample_freq }" },
	{ KEY(sample_freq), .label = "{ sample_period, sample_freq }" },
	{ KEY(wakeup_events), .label = "{ wakeup_events, wakeup_watermark }" },
	{ KEY(wakeup_watermark), .label = "{ wakeup_events, wakeup_watermark }" },
	{ KEY(config1), .label = "{ bp_addr, config1 }" },
	{ KEY(config2), .label = "{ bp_len, config2 }" },
	{ KEY(sample_type), .bit_names = NAMES(SAMPLE_FIELDS(X) NULL) },
	{ KEY(read_format),
	  .bit_names = NAMES("TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST") },
	{ KEY(branch_sample_type),
	  .bit_names = NAMES("USER", "KERNEL", "HV", "ANY", "ANY_CALL", "ANY_RETURN", "IND_CALL",
			     "ABORT_TX", "IN_TX", "NO_TX", "COND", "CALL_STACK", "IND_JUMP", "CALL",
			     "NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX", "PRIV_SAVE",
			     "COUNTERS") },
};

#undef X

static struct notation notation_of(const char *key)
{
	array_for_each(notation, notations)
		if (string_equals(notation->key, key))
			return *notation;
	return (struct notation){ 0 };
}

static void append_bits(struct text *text, uint64_t bits, const char *const *names)
{
	const char *separator = "";

	for (unsigned int bit = 0; names[bit]; bit++) {
		if (!(bits & BIT(bit)))
			continue;
		text_format(text, "%s%s", separator, names[bit]);
		bits -= BIT(bit);
		separator = "|";
	}
	if (bits)
		text_format(text, "%s0x%" PRIx64, separator, bits);
}

void evlist_append(struct text *text, const struct value *attr)
{
	const char *separator = ": ";

	value_for_each(field, attr) {
		struct notation notation = notation_of(field->key);

		if (!field->number)
			continue;
		text_format(text, "%s%s: ", separator, notation.label ?: field->key);
		separator = ", ";
		if (notation.bit_names)
			append_bits(text, field->number, notation.bit_names);
		else if (field->type == VALUE_HEX)
			text_format(text, "0x%" PRIx64, field->number);
		else if (field->type == VALUE_INTEGER)
			text_format(text, "%" PRId64, field->integer);
		else
			text_format(text, "%" PRIu64, field->number);
	}
}
