#include "report/rules/engine.h"

#include "reader/base/text.h"
#include "report/analysis/code_uses.h"
#include "report/facts/facts.h"
#include "report/facts/probe.h"
#include "report/rules/filter_case.h"

/* In the order of diagnosis. Each is the NAME_stage of the file NAME.c. */
#define STAGES(X) \
	X(file) \
	X(workload) \
	X(empty) \
	X(no_samples) \
	X(snapshots) \
	X(pt_config) \
	X(spe) \
	X(setup) \
	X(filter_files) \
	X(filter_ranges) \
	X(filter_mappings) \
	X(filter_attachment) \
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

#define X(name) extern const struct stage name##_stage;
STAGES(X)
#undef X

const struct stage *stage_nth(size_t n)
{
#define X(name) &name##_stage,
	static const struct stage *const stages[] = { STAGES(X) };
#undef X

	return n < ARRAY_SIZE(stages) ? stages[n] : NULL;
}

const struct rule *rule_nth(size_t n)
{
	for (size_t i = 0; stage_nth(i); i++)
		for (const struct rule *const *rule = stage_nth(i)->rules; *rule; rule++)
			if (n-- == 0)
				return *rule;
	return NULL;
}

static size_t rule_position(const char *id)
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

static void run_checks(const struct stage *stage, const struct rule *rule,
		       const struct rule_input *input, struct findings *findings)
{
	const struct filters *filters = NULL;

	if (input->probe) {
		filters = &input->probe->filters;
		if (rule->check_probe)
			rule->check_probe(input->probe, findings);
	} else if (stage == &file_stage && rule->severity > SEVERITY_NOTE) {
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

static int by_importance(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left;
	const struct finding *b = *(struct finding *const *)right;

	return compare_u64(b->severity, a->severity)
		       ?: compare_u64(b->is_cause, a->is_cause)
		       ?: compare_u64(!!a->explained_by, !!b->explained_by)
		       ?: (a->is_cause ? compare_u64(b->certainty, a->certainty) : 0)
		       ?: compare_u64(a->yields, b->yields)
		?: compare_u64(rule_position(a->rule->id), rule_position(b->rule->id))
		       ?: strcmp(a->message, b->message);
}

static const struct rule *leading_cause(const struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		if ((*finding)->is_cause)
			return (*finding)->rule;
	return NULL;
}

void findings_settle(struct findings *findings)
{
	vector_for_each(each, &findings->list) {
		struct finding *finding = *each;

		if (finding->rule->is_symptom ||
		    (finding->explained_by && !findings_get(findings, finding->explained_by)))
			finding->explained_by = NULL;
	}
	vector_sort(&findings->list, by_importance);
	vector_for_each(finding, &findings->list)
		if ((*finding)->rule->is_symptom)
			(*finding)->explained_by = leading_cause(findings);
}

void rules_check(struct findings *findings, const struct rule_input *input)
{
	const struct stage *stage;

	findings->recorder = input->probe ? recorder_of_probe(input->probe)
					  : recorder_of_facts(input->facts, &findings->arena);
	for (size_t n = 0; (stage = stage_nth(n)); n++) {
		if (stage->tracer && stage->tracer != findings->recorder.tracer)
			continue;
		for (size_t i = 0; (findings->rule = stage->rules[i]); i++) {
			run_checks(stage, findings->rule, input, findings);
			findings_flush(findings);
		}
	}
	findings_settle(findings);
}
