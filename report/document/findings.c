/*
 * Findings as a list in a tree, for every command that has them.
 */
#include "reader/base/schema.h"
#include "report/document/report.h"
#include "report/rules/rule.h"

void finding_describe(const struct finding *finding, struct value *object)
{
	value_add_marked(object, KEY(id), finding->rule->id);
	value_add_marked(object, KEY(severity), severity_name(finding->severity));
	value_add_marked(object, KEY(certainty), certainty_name(finding->certainty));
	value_add_marked(object, KEY(message), finding->message);

	struct value *list = value_add_list(object, KEY(evidence));

	vector_for_each(evidence, &finding->evidence) {
		struct value *item = value_add_object(list, NULL);

		value_add_marked(item, KEY(text), evidence->text);
		value_add_if(evidence->offset != NO_OFFSET, item, KEY(offset), VALUE_INTEGER,
			     evidence->offset);
	}
	value_add_marked(object, KEY(advice), finding->advice);
	list = value_add_list(object, KEY(commands));
	vector_for_each(command, &finding->commands)
		value_add_marked(list, NULL, *command);
	value_add_count(object, KEY(count), finding->count);
	value_add_bool(object, KEY(cause), finding->role == ROLE_CAUSE);
	value_add_bool(object, KEY(candidate), finding->role == ROLE_CANDIDATE);
	value_add_marked(object, KEY(stage), stage_name(finding->rule->stage));
	value_add_marked(object, KEY(explained_by),
			 finding->explained_by ? finding->explained_by->id : NULL);
	value_add_bool(object, KEY(routine), finding->is_routine);
	if (finding->explains_stops)
		value_add_bool(object, KEY(explains_stops), true);
	if (finding->run)
		value_add_marked(object, KEY(run), finding->run);
}

void findings_describe(const struct findings *findings, struct value *list)
{
	vector_for_each(finding, &findings->list)
		finding_describe(*finding, value_add_object(list, NULL));
}

bool findings_judge(const struct findings *findings, struct value *list,
		    const struct policy *policy)
{
	struct finding *const *finding = findings->list.items;
	bool passed = true;

	value_for_each(item, list) {
		bool fails = policy_fails(policy, *finding++);

		value_set(item, KEY(fails), VALUE_BOOL)->number = fails;
		passed &= !fails;
	}
	return passed;
}

void chain_describe(const struct chain *chain, struct value *list)
{
	stages_for_each(id) {
		if (!chain->stages[id].state)
			continue;

		struct value *item = value_add_object(list, NULL);

		value_add_marked(item, KEY(id), stage_name(id));
		value_add_marked(item, KEY(state), stage_state_name(chain->stages[id].state));
		value_add_marked(item, KEY(text), chain->stages[id].text);
	}
}
