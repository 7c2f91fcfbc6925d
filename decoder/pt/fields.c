#include "decoder/pt/fields.h"

struct list {
	struct pt_field *fields;
	size_t count;
};

static struct pt_field *add(struct list *list, const char *name, enum pt_field_type type,
			    uint64_t value)
{
	struct pt_field *field = &list->fields[list->count++];

	*field = (struct pt_field){ .name = name, .type = type, .value = value };
	return field;
}

static void add_branches(struct list *list, uint64_t bits, unsigned int count)
{
	struct pt_field *field = add(list, "branches", PT_FIELD_TEXT, bits);

	for (unsigned int i = 0; i < count; i++)
		field->text[i] = bits & BIT(count - 1 - i) ? 'T' : 'N';
	add(list, "count", PT_FIELD_NUMBER, count);
}

static void add_flow_and_context(struct list *list, const struct pt_payload *payload)
{
	switch (payload->kind) {
	case PT_TNT:
		add_branches(list, payload->tnt.bits, payload->tnt.count);
		break;
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		add(list, "ip", payload->ip.suppressed ? PT_FIELD_ABSENT : PT_FIELD_HEX,
		    payload->ip.address);
		break;
	case PT_MODE_EXEC:
		add(list, "bits", payload->exec.bits ? PT_FIELD_NUMBER : PT_FIELD_ABSENT,
		    payload->exec.bits);
		add(list, "interrupt_flag", PT_FIELD_FLAG, payload->exec.interrupt_flag);
		break;
	case PT_MODE_TSX:
		add(list, "in_transaction", PT_FIELD_FLAG, payload->tsx.in_transaction);
		add(list, "aborted", PT_FIELD_FLAG, payload->tsx.aborted);
		break;
	case PT_PIP:
		add(list, "cr3", PT_FIELD_HEX, payload->pip.cr3);
		add(list, "non_root", PT_FIELD_FLAG, payload->pip.non_root);
		break;
	case PT_VMCS:
		add(list, "base", PT_FIELD_HEX, payload->vmcs);
		break;
	default:
		break;
	}
}

static void add_timing_and_power(struct list *list, const struct pt_payload *payload)
{
	switch (payload->kind) {
	case PT_TSC:
		add(list, "tsc", PT_FIELD_HEX, payload->tsc);
		break;
	case PT_TMA:
		add(list, "ctc", PT_FIELD_HEX, payload->tma.ctc);
		add(list, "fast_counter", PT_FIELD_HEX, payload->tma.fast_counter);
		break;
	case PT_MTC:
		add(list, "ctc", PT_FIELD_HEX, payload->mtc);
		break;
	case PT_CYC:
		add(list, "cycles", PT_FIELD_NUMBER, min_u64(payload->cyc, INT64_MAX));
		break;
	case PT_CBR:
		add(list, "ratio", PT_FIELD_NUMBER, payload->cbr);
		break;
	case PT_MWAIT:
		add(list, "hints", PT_FIELD_HEX, payload->mwait.hints);
		add(list, "extensions", PT_FIELD_HEX, payload->mwait.extensions);
		break;
	case PT_PWRE:
		add(list, "state", PT_FIELD_NUMBER, payload->pwre.state);
		add(list, "sub_state", PT_FIELD_NUMBER, payload->pwre.sub_state);
		add(list, "hardware", PT_FIELD_FLAG, payload->pwre.hardware);
		break;
	case PT_PWRX:
		add(list, "last_state", PT_FIELD_NUMBER, payload->pwrx.last_state);
		add(list, "deepest_state", PT_FIELD_NUMBER, payload->pwrx.deepest_state);
		add(list, "interrupt", PT_FIELD_FLAG, payload->pwrx.interrupt);
		add(list, "store", PT_FIELD_FLAG, payload->pwrx.store);
		add(list, "autonomous", PT_FIELD_FLAG, payload->pwrx.autonomous);
		break;
	default:
		break;
	}
}

static void add_data_and_events(struct list *list, const struct pt_payload *payload)
{
	switch (payload->kind) {
	case PT_PTWRITE:
		add(list, "value", PT_FIELD_HEX, payload->ptwrite.value);
		add(list, "value_size", PT_FIELD_NUMBER, payload->ptwrite.size);
		add(list, "has_ip", PT_FIELD_FLAG, payload->ptwrite.has_ip);
		break;
	case PT_MNT:
		add(list, "value", PT_FIELD_HEX, payload->mnt);
		break;
	case PT_EXSTOP:
	case PT_BEP:
		add(list, "has_ip", PT_FIELD_FLAG, payload->has_ip);
		break;
	case PT_BBP:
		add(list, "block_type", PT_FIELD_NUMBER, payload->bbp.type);
		add(list, "item_size", PT_FIELD_NUMBER, payload->bbp.item_size);
		break;
	case PT_BIP:
		add(list, "id", PT_FIELD_NUMBER, payload->bip.id);
		add(list, "value", PT_FIELD_HEX, payload->bip.value);
		break;
	case PT_CFE:
		add(list, "event_type", PT_FIELD_NUMBER, payload->cfe.type);
		add(list, "vector", PT_FIELD_NUMBER, payload->cfe.vector);
		add(list, "has_ip", PT_FIELD_FLAG, payload->cfe.has_ip);
		break;
	case PT_EVD:
		add(list, "data_type", PT_FIELD_NUMBER, payload->evd.type);
		add(list, "value", PT_FIELD_HEX, payload->evd.value);
		break;
	case PT_TRIG:
		add(list, "triggers", PT_FIELD_HEX, payload->trig.triggers);
		add(list, "has_ip", PT_FIELD_FLAG, payload->trig.has_ip);
		add(list, "multiple", PT_FIELD_FLAG, payload->trig.multiple);
		if (payload->trig.has_count)
			add(list, "instructions", PT_FIELD_NUMBER, payload->trig.instructions);
		break;
	default:
		break;
	}
}

size_t pt_payload_fields(const struct pt_payload *payload, struct pt_field fields[PT_MAX_FIELDS])
{
	struct list list = { fields, 0 };

	add_flow_and_context(&list, payload);
	add_timing_and_power(&list, payload);
	add_data_and_events(&list, payload);
	return list.count;
}
