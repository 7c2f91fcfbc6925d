/*
 * ptinspect-findings(7), written from the rules' own texts.
 */
#pragma once

#include <stdio.h>

#include "reader/base/value.h"

/* The parts of a rule's long text. The list ends with a NULL key. */
struct rule_part {
	const char *key;
	const char *heading;
};

extern const struct rule_part rule_parts[];

#define PERF_MESSAGES_HEADING "What perf prints"

void findings_manual_write(FILE *out, const struct value *rules);
