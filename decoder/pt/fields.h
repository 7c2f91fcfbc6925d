/*
 * A payload as a list of named fields, for output that treats all packets alike.
 */
#pragma once

#include "decoder/pt/payload.h"

#define PT_MAX_FIELDS 5
#define PT_MAX_BRANCHES 47

enum pt_field_type {
	PT_FIELD_NUMBER, /* below 2^63 */
	PT_FIELD_HEX,
	PT_FIELD_FLAG,
	PT_FIELD_TEXT,
	PT_FIELD_ABSENT, /* a suppressed IP, or a reserved encoding */
};

struct pt_field {
	const char *name; /* fit for a JSON key */
	enum pt_field_type type;
	uint64_t value;
	char text[PT_MAX_BRANCHES + 1]; /* a TNT's branches, oldest first: "TTN" */
};

/* Fills `fields` from a payload that was read, and returns how many there are. */
size_t pt_payload_fields(const struct pt_payload *payload, struct pt_field fields[PT_MAX_FIELDS]);
