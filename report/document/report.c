#include "report/document/report.h"

#include <assert.h>

#include "decoder/bpf/programs.h"
#include "reader/base/schema.h"
#include "report/document/flow.h"
#include "report/document/report_parts.h"

static void list_rules(bool was_followed, struct value *ids)
{
	for (size_t n = 0; rule_nth(n); n++)
		if (rule_checks_recordings(rule_nth(n)) ||
		    (was_followed && rule_nth(n)->check_code))
			value_add_text(ids, NULL, rule_nth(n)->id);
}

void report_classify(struct value *report)
{
	struct value *cpuid = value_at(report, KEY(host, cpuid));

	/* Without a file, a filter's offset is an address. */
	value_for_each(filter, value_at(report, KEY(filters))) {
		struct value *offset = value_at(filter, KEY(offset));

		if (offset && offset->type < VALUE_LIST && !value_text(filter, KEY(path)))
			offset->privacy = PRIVATE_POINTER;
	}
	/* Arm's is the MIDR register, which only looks like an address. */
	if (string_is_hex(value_text(cpuid, "") ?: ""))
		cpuid->privacy = PRIVATE_NOT;
	schema_classify(report, report_shape);
}

void report_init(struct report *report, const struct facts *facts, const struct profile *profile,
		 struct arena *arena)
{
	struct value *tree = report->tree = value_create(arena, VALUE_OBJECT);
	struct run *run = &report->run;

	rules_check(&run->findings,
		    &(struct rule_input){ .facts = facts,
					  .code = profile ? &profile->breakdown->uses : NULL });
	value_add_integer(tree, KEY(schema), REPORT_SCHEMA);
	value_add_text(tree, KEY(tool_version), PTINSPECT_VERSION);
	summarize_file(facts, tree);
	value_add_text(tree, KEY(verdict), verdict_name(facts->verdict));
	value_add_text(tree, KEY(headline), summary_headline(facts, &run->findings, arena));
	summarize_workload(facts, tree);
	chain_describe(&run->findings.chain, value_add_list(tree, KEY(stages)));
	findings_describe(&run->findings, value_add_list(tree, KEY(findings)));
	list_rules(profile, value_add_list(tree, KEY(rules)));
	summarize_trace(facts, tree);
	summarize_filters(facts, tree);
	summarize_events(facts, tree);
	summarize_records(facts, tree);
	summarize_host(facts, tree);
	bpf_programs_describe_briefly(facts->bpf, value_add_list(tree, KEY(bpf_programs)));
	if (profile) {
		flow_describe(profile, &run->findings, UINT64_MAX,
			      value_add_object(tree, KEY(flow)));
		if (!report->omits_binaries)
			binaries_describe(profile, value_add_list(tree, KEY(binaries)));
	}
	report_classify(tree);

	__attribute__((unused)) const char *bad_key = report_read_run(report);

	assert(!bad_key);
}

bool report_judge(struct report *report, const struct policy *policy, bool expectations_hold)
{
	bool passed = findings_judge(&report->run.findings,
				     value_member(report->tree, KEY(findings)), policy) &&
		      expectations_hold;

	value_set(report->tree, KEY(passed), VALUE_BOOL)->number = passed;
	return passed;
}

const struct value *report_trace_event(const struct value *tree)
{
	value_for_each(event, value_at(tree, KEY(events)))
		if (value_number(event, KEY(traces)))
			return event;
	return NULL;
}
