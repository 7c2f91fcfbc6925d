#include "report/document/report.h"

#include "decoder/bpf/programs.h"
#include "report/document/flow.h"
#include "report/document/report_parts.h"

void report_init(struct report *report, const struct facts *facts, const struct profile *profile,
		 struct arena *arena)
{
	struct value *tree = report->tree = value_create(arena, VALUE_OBJECT);
	struct run *run = &report->run;

	run_init(run, facts, profile);
	value_add_integer(tree, "schema", REPORT_SCHEMA);
	value_add_text(tree, "tool_version", PTINSPECT_VERSION);
	summarize_file(facts, tree);
	value_add_text(tree, "verdict", verdict_name(run->verdict));
	value_add_text(tree, "headline", summary_headline(facts, &run->findings, arena));
	summarize_workload(facts, tree);
	chain_describe(&run->findings.chain, value_add_list(tree, "stages"));
	findings_describe(&run->findings, value_add_list(tree, "findings"));

	struct value *ids = value_add_list(tree, "rules");

	vector_for_each(id, &run->rules)
		value_add_text(ids, NULL, *id);
	summarize_trace(facts, run, tree);
	summarize_filters(facts, tree);
	summarize_events(facts, tree);

	struct value *records = value_add_object(tree, "records");

	vector_for_each(type, &run->records)
		value_add_count(records, arena_string(arena, type->name), type->count);
	summarize_host(facts, tree);
	bpf_programs_describe_briefly(facts->bpf, value_add_list(tree, "bpf_programs"));
	if (profile) {
		flow_describe(profile, &run->findings, UINT64_MAX, value_add_object(tree, "flow"));

		struct value *binaries = value_add_list(tree, "binaries");

		vector_for_each(binary, &run->following.binaries)
			binary_summary_describe(binary, value_add_object(binaries, NULL));
	}
	report_classify(tree);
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
