#include "report/rules/engine.h"

#include "reader/base/text.h"
#include "report/analysis/code_uses.h"
#include "report/facts/facts.h"
#include "report/rules/cause.h"
#include "report/rules/filter_case.h"
#include "report/rules/redacted.h"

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
	X(filter_overlayfs) \
	X(filter_code) \
	X(filter_effects) \
	X(holes) \
	X(lost_records) \
	X(packets) \
	X(guests) \
	X(coresight) \
	X(coresight_context) \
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

/* Whether the command shows one part of a recording, and so needs only the notes on that part. */
static bool asks_about_a_part(const struct rule_input *input)
{
	return input->bpf || (input->code && !input->code->profile);
}

static bool is_due(const struct rule *rule, const struct facts *facts)
{
	return rule->time != (facts->recording ? BEFORE_RECORDING : AFTER_RECORDING);
}

static void check_whole(const struct rule *rule, const struct rule_input *input,
			struct findings *findings)
{
	const struct filters *filters = input->facts->filters;

	if (input->code && input->code->profile && rule->check_code)
		rule->check_code(input->facts, input->code, findings);
	if (rule->check && is_due(rule, input->facts))
		rule->check(input->facts, findings);
	for (size_t i = 0; filters && rule->check_filter && i < filters->list.count; i++) {
		struct filter_case subject =
			filter_case_of(input->facts, filters, &filters->list.items[i], findings);

		rule->check_filter(&subject);
	}
}

static void check_part(const struct rule *rule, const struct rule_input *input,
		       struct findings *findings)
{
	if (input->code && rule->check_code)
		rule->check_code(input->facts, input->code, findings);
	if (input->bpf && rule->check_bpf)
		rule->check_bpf(input->facts, findings);
}

static void run_rules(void (*check)(const struct rule *rule, const struct rule_input *input,
				    struct findings *findings),
		      const struct rule_input *input, struct findings *findings)
{
	const struct rule_group *group;

	for (size_t n = 0; (group = rule_group_nth(n)); n++) {
		if ((group->tracer && group->tracer != findings->recorder.tracer) ||
		    (input->file && group != &file_rules))
			continue;
		for (size_t i = 0; (findings->rule = group->rules[i]); i++) {
			if (!input->file || findings->rule->severity > SEVERITY_NOTE)
				check(findings->rule, input, findings);
			findings_flush(findings);
		}
	}
}

static void drop_notes(struct findings *findings)
{
	size_t kept = 0;

	vector_for_each(finding, &findings->list) {
		if ((*finding)->severity == SEVERITY_NOTE)
			finding_deinit(*finding);
		else
			findings->list.items[kept++] = *finding;
	}
	findings->list.count = kept;
}

void rules_check(struct findings *findings, const struct rule_input *input)
{
	findings->recorder = recorder_of_facts(input->facts, &findings->arena);
	run_rules(check_whole, input, findings);
	findings->chain = input->facts->chain;
	causes_choose(findings,
		      facts_lack_samples(input->facts) ? SEVERITY_WARNING : SEVERITY_ERROR,
		      input->facts->recording);
	if (asks_about_a_part(input)) {
		drop_notes(findings);
		run_rules(check_part, input, findings);
	}
	withdraw_advice_on_stand_ins(findings, input->facts);
	findings_sort(findings);
	findings_drop_repeated_commands(findings);
}
