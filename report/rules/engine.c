#include "report/rules/engine.h"

#include "reader/base/text.h"
#include "report/analysis/code_uses.h"
#include "report/facts/facts.h"
#include "report/facts/probe.h"
#include "report/rules/cause.h"
#include "report/rules/filter_case.h"

/* In the order of the manual. Each is the NAME_rules of the file NAME.c. */
#define GROUPS(X) \
	X(file) \
	X(workload) \
	X(empty) \
	X(missed_run) \
	X(no_samples) \
	X(snapshots) \
	X(pt_config) \
	X(spe) \
	X(setup) \
	X(filter_files) \
	X(filter_addresses) \
	X(filter_ranges) \
	X(filter_mappings) \
	X(filter_attachment) \
	X(filter_code) \
	X(filter_effects) \
	X(holes) \
	X(packets) \
	X(guests) \
	X(coresight) \
	X(coresight_trace) \
	X(attribution) \
	X(timestamps) \
	X(binaries) \
	X(code) \
	X(flow) \
	X(bpf) \
	X(machine) \
	X(event_rejected) \
	X(filter_rejected)

#define X(name) extern const struct rule_group name##_rules;
GROUPS(X)
#undef X

const struct rule_group *rule_group_nth(size_t n)
{
#define X(name) &name##_rules,
	static const struct rule_group *const groups[] = { GROUPS(X) };
#undef X

	return n < ARRAY_SIZE(groups) ? groups[n] : NULL;
}

const struct rule *rule_nth(size_t n)
{
	for (size_t i = 0; rule_group_nth(i); i++)
		for (const struct rule *const *rule = rule_group_nth(i)->rules; *rule; rule++)
			if (n-- == 0)
				return *rule;
	return NULL;
}

size_t rule_position(const char *id)
{
	size_t n = 0;

	while (rule_nth(n) && !string_equals(rule_nth(n)->id, id))
		n++;
	return n;
}

const struct rule *rule_find(const char *id)
{
	return rule_nth(rule_position(id));
}

struct finding *findings_get(const struct findings *findings, const struct rule *rule)
{
	vector_for_each(finding, &findings->list)
		if (string_equals((*finding)->rule->id, rule->id))
			return *finding;
	return NULL;
}

bool findings_reach(const struct findings *findings, enum severity severity)
{
	vector_for_each(finding, &findings->list)
		if ((*finding)->severity >= severity)
			return true;
	return false;
}

static void run_checks(const struct rule_group *group, const struct rule *rule,
		       const struct rule_input *input, struct findings *findings)
{
	const struct filters *filters = NULL;

	if (input->probe) {
		filters = &input->probe->filters;
		if (rule->check_probe)
			rule->check_probe(input->probe, findings);
	} else if (group == &file_rules && rule->severity > SEVERITY_NOTE) {
		rule->check(input->facts, findings);
	} else if (input->code && !input->code->profile) {
		if (rule->check_code)
			rule->check_code(input->facts, input->code, findings);
	} else if (input->bpf) {
		if (rule->check_bpf)
			rule->check_bpf(input->facts, findings);
	} else if (!input->file) {
		filters = input->facts->filters;
		if (input->code && rule->check_code)
			rule->check_code(input->facts, input->code, findings);
		if (rule->check)
			rule->check(input->facts, findings);
	}
	for (size_t i = 0; filters && rule->check_filter && i < filters->list.count; i++) {
		struct filter_case subject =
			filter_case_of(input->facts, filters, &filters->list.items[i], findings);

		rule->check_filter(&subject);
	}
}

void rules_check(struct findings *findings, const struct rule_input *input)
{
	const struct rule_group *group;

	findings->recorder = input->probe ? recorder_of_probe(input->probe)
					  : recorder_of_facts(input->facts, &findings->arena);
	for (size_t n = 0; (group = rule_group_nth(n)); n++) {
		if (group->tracer && group->tracer != findings->recorder.tracer)
			continue;
		for (size_t i = 0; (findings->rule = group->rules[i]); i++) {
			run_checks(group, findings->rule, input, findings);
			findings_flush(findings);
		}
	}
	if (input->facts)
		findings->chain = input->facts->chain;
	causes_choose(findings,
		      input->facts && facts_lack_samples(input->facts) ? SEVERITY_WARNING
								       : SEVERITY_ERROR,
		      !input->probe);
	findings_sort(findings);
}
