/*
 * The engine: runs the rules for every command, and puts their findings in order.
 */
#pragma once

#include "report/rules/rule.h"

/* The nth group or rule in the order of the manual; NULL after the last. */
const struct rule_group *rule_group_nth(size_t n);
const struct rule *rule_nth(size_t n);
const struct rule *rule_find(const char *id);
size_t rule_position(const char *id);

/* Whether `report` runs this rule, so that a report without its finding has passed its check. */
static inline bool rule_checks_recordings(const struct rule *rule)
{
	return (rule->check && rule->time != BEFORE_RECORDING) || rule->check_filter;
}

/*
 * What the rules are asked about: the facts, and perhaps only one part of a recording. With `code`
 * or `bpf`, the causes, errors and warnings are still those of the whole recording, so the facts
 * must be whole. Only the notes are limited to that part, and not even those if the trace was
 * followed.
 */
struct rule_input {
	const struct facts *facts;
	const struct code_uses *code; /* the code that ran */
	bool bpf;		      /* every BPF program, entered or not */
	bool file;		      /* only whether the file is whole */
};

/* Adds to the list, and sorts it with the main cause first and the notes last. */
void rules_check(struct findings *findings, const struct rule_input *input);

/* The first finding with that rule's id, or NULL. */
struct finding *findings_get(const struct findings *findings, const struct rule *rule);

bool findings_reach(const struct findings *findings, enum severity severity);
