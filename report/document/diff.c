#include "report/document/diff.h"

#include "reader/base/schema.h"
#include "report/document/diff_setup.h"
#include "report/document/json.h"

/* A saved report was judged under other options, and its leaves have the types of JSON. */
static void add_report(struct value *diff, const char *key, struct report *report,
		       const struct policy *policy)
{
	json_normalise(report->tree);
	if (value_member(report->tree, KEY(expectations)))
		value_set(report->tree, KEY(expectations), VALUE_LIST);
	report_judge(report, policy, true);
	value_append(diff, key, report->tree);
}

static struct value *add_pair(struct value *parent, const char *key, const struct count_pair *pair)
{
	struct value *object = value_add_object(parent, key);

	value_add_if(pair->knows_a, object, KEY(a), VALUE_COUNT, pair->a);
	value_add_if(pair->knows_b, object, KEY(b), VALUE_COUNT, pair->b);
	value_add_bool(object, KEY(differs), pair->differs);
	return object;
}

static void add_functions(struct value *diff, const function_pairs *functions)
{
	struct value *differing = value_add_list(diff, KEY(functions));
	struct value *uncertain = value_add_list(diff, KEY(uncertain_functions));
	struct value *same = value_add_list(diff, KEY(same_functions));

	vector_for_each(function, functions) {
		struct value *object = add_pair(function->entries.differs ? differing
						: function->is_uncertain  ? uncertain
									  : same,
						NULL, &function->entries);

		value_add_text(object, KEY(symbol), function->entries.name);
		value_add_text(object, KEY(dso), function->dso);
	}
}

static void add_parting(struct value *diff, enum stage_id id, const struct run *a,
			const struct run *b)
{
	struct value *parting = value_set(diff, KEY(parting), id ? VALUE_OBJECT : VALUE_NULL);

	if (!id)
		return;
	value_add_marked(parting, KEY(stage), stage_name(id));
	value_add_marked(parting, KEY(a), stage_state_name(a->findings.chain.stages[id].state));
	value_add_marked(parting, KEY(b), stage_state_name(b->findings.chain.stages[id].state));
}

struct value *diff_describe(const struct comparison *comparison, struct report *a, struct report *b,
			    const struct policy *policy)
{
	struct value *diff = value_create(a->tree->arena, VALUE_OBJECT);
	bool same = !comparison->reasons.count && !comparison->undecided;

	value_add_count(diff, KEY(schema), REPORT_SCHEMA);
	value_add_marked(diff, KEY(tool_version), PTINSPECT_VERSION);
	add_report(diff, KEY(a), a, policy);
	add_report(diff, KEY(b), b, policy);

	struct value *packets = value_add_object(diff, KEY(packets));

	vector_for_each(pair, &comparison->packets)
		value_add_marked(add_pair(packets, pair->name, pair), KEY(class),
				 packet_class_name(pair->class));
	add_pair(diff, KEY(branches), &comparison->branches);
	add_pair(diff, KEY(flow_packets), &comparison->flow_packets);
	add_pair(diff, KEY(samples), &comparison->samples);
	if (policy->compares_functions)
		add_functions(diff, &comparison->functions);
	setup_compare(diff);
	value_add_marked(diff, KEY(verdict),
			 same			     ? "same"
			 : comparison->reasons.count ? "different"
						     : "unknown");
	value_add_bool(diff, KEY(passed), same);
	value_add_marked(diff, KEY(headline), comparison->headline);
	add_parting(diff, comparison->parting, &a->run, &b->run);

	struct value *reasons = value_add_list(diff, KEY(reasons));

	vector_for_each(reason, &comparison->reasons)
		value_add_marked(reasons, NULL, *reason);

	struct value *findings = value_add_list(diff, KEY(findings));

	findings_describe(&comparison->findings, findings);
	findings_judge(&comparison->findings, findings, policy);
	json_normalise(findings);
	schema_classify(diff, diff_shape);
	return diff;
}

bool diff_gate(struct value *diff, struct report *b, const struct policy *policy, bool on_findings,
	       bool expectations_hold)
{
	bool passed =
		report_judge(b, policy, expectations_hold) || (!on_findings && expectations_hold);
	struct value *gate = value_add_object(diff, KEY(gate));

	value_add_bool(gate, KEY(passed), passed);

	struct value *failing = value_add_list(gate, KEY(findings));

	value_for_each(finding, value_member(b->tree, KEY(findings)))
		if (on_findings && value_number(finding, KEY(fails)))
			value_add_copy(failing, NULL, finding);
	if (!passed)
		value_set(diff, KEY(passed), VALUE_BOOL);
	return passed;
}
