#include "report/document/report.h"

#include <assert.h>

#include "decoder/bpf/programs.h"
#include "report/document/flow.h"
#include "report/document/report_parts.h"

static void list_rules(bool was_followed, struct value *ids)
{
	for (size_t n = 0; rule_nth(n); n++)
		if (rule_checks_recordings(rule_nth(n)) ||
		    (was_followed && rule_nth(n)->check_code))
			value_add_text(ids, NULL, rule_nth(n)->id);
}

void report_init(struct report *report, const struct facts *facts, const struct profile *profile,
		 struct arena *arena)
{
	struct value *tree = report->tree = value_create(arena, VALUE_OBJECT);
	struct run *run = &report->run;

	rules_check(&run->findings,
		    &(struct rule_input){ .facts = facts,
					  .code = profile ? &profile->breakdown->uses : NULL });
	value_add_integer(tree, "schema", REPORT_SCHEMA);
	value_add_text(tree, "tool_version", PTINSPECT_VERSION);
	summarize_file(facts, tree);
	value_add_text(tree, "verdict", verdict_name(facts->verdict));
	value_add_text(tree, "headline", summary_headline(facts, &run->findings, arena));
	summarize_workload(facts, tree);
	chain_describe(&run->findings.chain, value_add_list(tree, "stages"));
	findings_describe(&run->findings, value_add_list(tree, "findings"));
	list_rules(profile, value_add_list(tree, "rules"));
	summarize_trace(facts, tree);
	summarize_filters(facts, tree);
	summarize_events(facts, tree);
	summarize_records(facts, tree);
	summarize_host(facts, tree);
	bpf_programs_describe_briefly(facts->bpf, value_add_list(tree, "bpf_programs"));
	if (profile) {
		flow_describe(profile, &run->findings, UINT64_MAX, value_add_object(tree, "flow"));
		binaries_describe(profile, value_add_list(tree, "binaries"));
	}
	report_classify(tree);

	__attribute__((unused)) const char *bad_key = report_read_run(report);

	assert(!bad_key);
}

bool report_judge(struct report *report, const struct policy *policy, bool expectations_hold)
{
	bool passed = findings_judge(&report->run.findings, value_member(report->tree, "findings"),
				     policy) &&
		      expectations_hold;

	value_set(report->tree, "passed", VALUE_BOOL)->number = passed;
	return passed;
}

const struct value *report_trace_event(const struct value *tree)
{
	value_for_each(event, value_at(tree, "events"))
		if (value_number(event, "traces"))
			return event;
	return NULL;
}
