/*
 * From a report's tree to its run. This is the one place where the tree is read for a decision, and
 * a saved report may have been edited, so what a decision rests on is checked here: a missing count
 * must not pass for a zero.
 */
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "reader/base/utf8.h"
#include "report/document/report.h"
#include "report/rules/cause.h"
#include "report/rules/engine.h"

/* The value up to `last` that `name_of` calls `text`, or else `last` + 1. */
#define value_named(name_of, last, text) \
	({ \
		unsigned int found = 0; \
		while (found <= (last) && !string_equals(name_of(found), text)) \
			found++; \
		found; \
	})

static bool has_type(const struct value *value, enum value_type type)
{
	return value && value->type == type;
}

static bool read_counts(named_counts *counts, const struct value *object,
			const struct value *classes)
{
	if (!has_type(object, VALUE_OBJECT))
		return false;
	value_for_each(item, object) {
		const char *class = value_text(value_member(classes, item->key), "");

		if (item->type != VALUE_COUNT)
			return false;
		*vector_push(counts) = (struct named_count){ item->key, item->number,
							     value_named(packet_class_name,
									 CLASS_OTHER - 1, class) };
	}
	return true;
}

/* A rule of a later version gets a descriptor that holds only its id. */
static const struct rule *rule_named(struct arena *arena, const char *id)
{
	if (!id || rule_find(id))
		return id ? rule_find(id) : NULL;

	struct rule *rule = arena_one(arena, struct rule);

	rule->id = id;
	return rule;
}

/* JSON holds only UTF-8, and a fresh name must equal the same name in a saved report. */
static const char *name_at(const struct value *object, const char *path)
{
	return object ? utf8_valid_copy(object->arena, value_text(object, path)) : NULL;
}

/* A saved sentence has no marks, so all of it is private. */
static const char *sentence(const struct value *parent, const char *key)
{
	const struct value *text = value_at(parent, key);

	if (text && text->marked)
		return text->marked;
	return private_mark(parent->arena, PRIVATE_SENTENCE, QUOTE_NEVER,
			    value_text(text, "") ?: "");
}

static uint64_t offset_in_file(const struct value *item)
{
	return value_has(item, KEY(offset)) ? value_number(item, KEY(offset)) : NO_OFFSET;
}

static bool read_finding(struct findings *findings, const struct value *item)
{
	struct finding *finding = arena_one(&findings->arena, struct finding);

	*finding = (struct finding){
		.rule = rule_named(item->arena, value_text(item, KEY(id))),
		.severity =
			value_named(severity_name, SEVERITY_ERROR, value_text(item, KEY(severity))),
		.certainty = value_named(certainty_name, PROVEN, value_text(item, KEY(certainty))),
		.count = value_number(item, KEY(count)),
		.role = value_number(item, KEY(cause))	     ? ROLE_CAUSE
			: value_number(item, KEY(candidate)) ? ROLE_CANDIDATE
							     : ROLE_NONE,
		.is_routine = value_number(item, KEY(routine)),
		.explains_stops = value_number(item, KEY(explains_stops)),
		.explained_by = rule_named(item->arena, value_text(item, KEY(explained_by))),
		.message = sentence(item, KEY(message)),
		.advice = sentence(item, KEY(advice)),
		.arena = &findings->arena,
	};
	if (!finding->rule || finding->severity > SEVERITY_ERROR || finding->certainty > PROVEN)
		return false;
	finding->is_blamed = finding->role != ROLE_NONE;
	if (finding->rule->fix && string_equals(finding->rule->fix, value_text(item, KEY(advice))))
		finding->advice = finding->rule->fix;
	value_for_each(evidence, value_at(item, KEY(evidence)))
		*vector_push(&finding->evidence) = (struct evidence){
			sentence(evidence, KEY(text)),
			offset_in_file(evidence),
		};
	value_for_each(command, value_at(item, KEY(commands)))
		*vector_push(&finding->commands) = sentence(command, "");
	*vector_push(&findings->list) = finding;
	return true;
}

/* A report of an earlier version has no stages, and one of a later version may have others. */
static void read_chain(struct chain *chain, const struct value *stages)
{
	value_for_each(item, stages) {
		enum stage_id id =
			value_named(stage_name, STAGE_COUNT - 1, value_text(item, KEY(id)));
		enum stage_state state =
			value_named(stage_state_name, STAGE_UNKNOWN, value_text(item, KEY(state)));

		if (id != STAGE_NONE && id < STAGE_COUNT && state <= STAGE_UNKNOWN)
			chain->stages[id] = (struct stage){ state, sentence(item, KEY(text)) };
	}
}

static bool read_findings(struct findings *findings, const struct value *tree)
{
	value_for_each(finding, value_at(tree, KEY(findings)))
		if (!read_finding(findings, finding))
			return false;
	read_chain(&findings->chain, value_at(tree, KEY(stages)));
	causes_note_symptom(findings);
	return has_type(value_at(tree, KEY(findings)), VALUE_LIST);
}

static void read_filter(struct run *run, const struct value *item)
{
	const struct value *met = value_first(value_at(item, KEY(mappings)));

	*vector_push(&run->filters) = (struct run_filter){
		.typed = name_at(item, KEY(typed)),
		.path = name_at(item, KEY(path)),
		.is_resolved = value_has(item, KEY(offset)),
		.action = value_named(filter_action_name, ACTION_STOP - 1,
				      value_text(item, KEY(action))),
		.range = { value_number(item, KEY(offset)), value_number(item, KEY(size)) },
		.is_mapped = met || value_length(item, KEY(file_mappings)),
		.meets_mapping = met,
		.mapping_start = value_number(met, KEY(start)),
	};
}

/* These only add evidence to a finding, so a report may lack them. */
static void read_setup(struct run *run, const struct value *tree)
{
	run->is_raw = string_equals(value_text(tree, KEY(file, layout)), layout_name(LAYOUT_RAW));
	run->kernel = name_at(tree, KEY(host, kernel));
	run->in_container = value_has(tree, KEY(host, container));
	run->aux_watermark = value_number(report_trace_event(tree), KEY(attr, aux_watermark));
	run->bpf_programs = value_length(tree, KEY(bpf_programs));
	value_for_each(pmu, value_at(tree, KEY(host, pmus)))
		*vector_push(&run->pmus) = name_at(pmu, KEY(name));
	value_for_each(filter, value_at(tree, KEY(filters)))
		read_filter(run, filter);
}

static bool read_function(struct run_following *following, const struct value *row)
{
	const char *symbol = name_at(row, KEY(symbol));

	*vector_push(&following->functions) =
		(struct run_function){ name_at(row, KEY(dso)) ?: "", symbol,
				       value_number(row, KEY(instructions)),
				       value_number(row, KEY(entries)) };
	return has_type(value_at(row, KEY(instructions)), VALUE_COUNT) &&
	       (!symbol || has_type(value_at(row, KEY(entries)), VALUE_COUNT));
}

static bool read_binary(struct binary_summary *binary, const struct value *item)
{
	binary->dso = value_text(item, KEY(dso));
	binary->id = value_text(item, KEY(id));
	value_for_each(function, value_at(item, KEY(functions))) {
		const struct value *offset = value_at(function, KEY(offset));
		bool is_hex =
			has_type(offset, VALUE_HEX) || string_is_hex(value_text(offset, "") ?: "");

		if (!is_hex || !has_type(value_at(function, KEY(entries)), VALUE_COUNT))
			return false;
		*vector_push(&binary->functions) =
			(struct function_start){ value_number(offset, ""),
						 value_number(function, KEY(entries)),
						 value_number(function, KEY(named)) };
	}
	value_for_each(name, value_at(item, KEY(ifuncs)))
		*vector_push(&binary->ifuncs) = value_text(name, "") ?: "";
	value_for_each(name, value_at(item, KEY(inlined)))
		*vector_push(&binary->inlined) = value_text(name, "") ?: "";
	return binary->dso && has_type(value_at(item, KEY(functions)), VALUE_LIST);
}

/* A report of an earlier version has no `lower_bound`, but shows the commonest reasons for one. */
static struct lower_bound read_lower_bound(const struct value *tree)
{
	const struct value *bound = value_at(tree, KEY(flow, lower_bound));

	if (has_type(bound, VALUE_OBJECT))
		return (struct lower_bound){ sentence(bound, KEY(why)),
					     value_number(bound, KEY(only_losses)) };
	if (bound)
		return (struct lower_bound){ 0 };
	if (!value_number(tree, KEY(flow, branches)))
		return (struct lower_bound){ .why = "the trace has no branches" };
	if (string_equals(value_text(tree, KEY(trace, mode)), "snapshot"))
		return (struct lower_bound){ .why = "a snapshot keeps only the latest trace" };
	if (string_equals(value_text(tree, KEY(verdict)), verdict_name(VERDICT_LOSSY)))
		return (struct lower_bound){ "the trace has holes", true };
	return (struct lower_bound){ value_length(tree, KEY(flow, stops)) ? "following stopped"
									  : NULL,
				     true };
}

static bool read_following(struct run_following *following, const struct value *tree)
{
	const struct value *flow = value_at(tree, KEY(flow)),
			   *share = value_at(flow, KEY(followed));

	if (value_is_null(flow)) {
		following->obstacle = "this report was saved without --follow; save it again with "
				      "ptinspect report --follow --json";
		return true;
	}
	if (value_number(tree, KEY(redacted))) {
		following->obstacle =
			"this report was saved with --redact, so its functions have no names";
		return true;
	}
	following->is_done = true;
	following->branches = value_number(flow, KEY(branches));
	following->share =
		has_type(share, VALUE_SHARE) ? share->share : value_number(share, "") == 1;
	value_for_each(row, value_at(flow, KEY(rows)))
		if (!read_function(following, row))
			return false;
	following->lower_bound = read_lower_bound(tree);
	following->predates_binaries = !value_at(tree, KEY(binaries));
	value_for_each(item, value_at(tree, KEY(binaries)))
		if (!read_binary(vector_push(&following->binaries), item))
			return false;
	value_for_each(dso, value_at(flow, KEY(stripped)))
		*vector_push(&following->stripped) = name_at(dso, "") ?: "";
	value_for_each(stop, value_at(flow, KEY(stops)))
		*vector_push(&following->stops) = (struct run_stop){
			value_named(stop_reason_name, STOP_REASON_COUNT - 1,
				    value_text(stop, KEY(reason))),
			name_at(stop, KEY(dso)),
			offset_in_file(stop),
		};
	return has_type(value_at(flow, KEY(stops)), VALUE_LIST) &&
	       has_type(value_at(flow, KEY(row_count)), VALUE_COUNT) &&
	       following->functions.count == value_number(flow, KEY(row_count));
}

const char *report_read_run(struct report *report)
{
	const struct value *tree = report->tree, *trace = value_at(tree, KEY(trace));
	struct run *run = &report->run;

	run->verdict = value_named(verdict_name, VERDICT_UNKNOWN, value_text(tree, KEY(verdict)));
	if (run->verdict > VERDICT_UNKNOWN)
		return KEY(verdict);
	run->has_exited = value_has(tree, KEY(workload, exit_status));
	run->exit_status = value_number(tree, KEY(workload, exit_status));
	if (report->is_saved && !read_findings(&run->findings, tree))
		return KEY(findings);
	run->tool_version = value_text(tree, KEY(tool_version));
	if (!has_type(value_at(tree, KEY(rules)), VALUE_LIST))
		return KEY(rules);
	value_for_each(id, value_at(tree, KEY(rules)))
		if (!(*vector_push(&run->rules) = value_text(id, "")))
			return KEY(rules);
	if (!read_counts(&run->records, value_at(tree, KEY(records)), NULL))
		return KEY(records);
	if (!read_following(&run->following, tree))
		return KEY(flow);
	read_setup(run, tree);
	if (value_is_null(trace))
		return trace ? NULL : KEY(trace);
	if (!read_counts(&run->packets, value_at(trace, KEY(packets)),
			 value_at(trace, KEY(packet_classes))))
		return KEY(trace, packets);
	if (!read_counts(&run->classes, value_at(trace, KEY(classes)), NULL))
		return KEY(trace, classes);
	run->flow = value_number(trace, KEY(classes, flow));
	run->counts_branches = value_has(trace, KEY(branches));
	if (run->counts_branches && !has_type(value_at(trace, KEY(branches)), VALUE_COUNT))
		return KEY(trace, branches);
	run->branches = value_number(trace, KEY(branches));
	run->trace_bytes = value_number(trace, KEY(bytes));
	run->trace_kind = value_text(trace, KEY(kind));
	return run->trace_kind ? NULL : KEY(trace, kind);
}
