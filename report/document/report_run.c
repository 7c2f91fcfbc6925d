/*
 * From a report's tree to its run. This is the one place where the tree is read for a decision, and
 * a saved report may have been edited, so what a decision rests on is checked here: a missing count
 * must not pass for a zero.
 */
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
	return value_is_null(value_at(item, "offset")) ? NO_OFFSET : value_number(item, "offset");
}

static bool read_finding(struct findings *findings, const struct value *item)
{
	struct finding *finding = arena_one(&findings->arena, struct finding);

	*finding = (struct finding){
		.rule = rule_named(item->arena, value_text(item, "id")),
		.severity =
			value_named(severity_name, SEVERITY_ERROR, value_text(item, "severity")),
		.certainty = value_named(certainty_name, PROVEN, value_text(item, "certainty")),
		.count = value_number(item, "count"),
		.role = value_number(item, "cause")	  ? ROLE_CAUSE
			: value_number(item, "candidate") ? ROLE_CANDIDATE
							  : ROLE_NONE,
		.is_routine = value_number(item, "routine"),
		.explains_stops = value_number(item, "explains_stops"),
		.explained_by = rule_named(item->arena, value_text(item, "explained_by")),
		.message = sentence(item, "message"),
		.advice = sentence(item, "advice"),
		.arena = &findings->arena,
	};
	if (!finding->rule || finding->severity > SEVERITY_ERROR || finding->certainty > PROVEN)
		return false;
	finding->is_blamed = finding->role != ROLE_NONE;
	if (finding->rule->fix && string_equals(finding->rule->fix, value_text(item, "advice")))
		finding->advice = finding->rule->fix;
	value_for_each(evidence, value_at(item, "evidence"))
		*vector_push(&finding->evidence) = (struct evidence){
			sentence(evidence, "text"),
			offset_in_file(evidence),
		};
	value_for_each(command, value_at(item, "commands"))
		*vector_push(&finding->commands) = sentence(command, "");
	*vector_push(&findings->list) = finding;
	return true;
}

/* A report of an earlier version has no stages, and one of a later version may have others. */
static void read_chain(struct chain *chain, const struct value *stages)
{
	value_for_each(item, stages) {
		enum stage_id id = value_named(stage_name, STAGE_COUNT - 1, value_text(item, "id"));
		enum stage_state state =
			value_named(stage_state_name, STAGE_UNKNOWN, value_text(item, "state"));

		if (id != STAGE_NONE && id < STAGE_COUNT && state <= STAGE_UNKNOWN)
			chain->stages[id] = (struct stage){ state, sentence(item, "text") };
	}
}

static bool read_findings(struct findings *findings, const struct value *tree)
{
	value_for_each(finding, value_at(tree, "findings"))
		if (!read_finding(findings, finding))
			return false;
	read_chain(&findings->chain, value_at(tree, "stages"));
	causes_note_symptom(findings);
	return has_type(value_at(tree, "findings"), VALUE_LIST);
}

static void read_filter(struct run *run, const struct value *item)
{
	const struct value *met = value_first(value_at(item, "mappings"));

	*vector_push(&run->filters) = (struct run_filter){
		.typed = name_at(item, "typed"),
		.path = name_at(item, "path"),
		.is_resolved = !value_is_null(value_at(item, "offset")),
		.action = value_named(filter_action_name, ACTION_STOP - 1,
				      value_text(item, "action")),
		.range = { value_number(item, "offset"), value_number(item, "size") },
		.is_mapped = met || value_length(item, "file_mappings"),
		.meets_mapping = met,
		.mapping_start = value_number(met, "start"),
	};
}

/* These only add evidence to a finding, so a report may lack them. */
static void read_setup(struct run *run, const struct value *tree)
{
	run->is_raw = string_equals(value_text(tree, "file.layout"), layout_name(LAYOUT_RAW));
	run->kernel = name_at(tree, "host.kernel");
	run->in_container = !value_is_null(value_at(tree, "host.container"));
	run->aux_watermark = value_number(report_trace_event(tree), "attr.aux_watermark");
	run->bpf_programs = value_length(tree, "bpf_programs");
	value_for_each(pmu, value_at(tree, "host.pmus"))
		*vector_push(&run->pmus) = name_at(pmu, "name");
	value_for_each(filter, value_at(tree, "filters"))
		read_filter(run, filter);
}

static bool read_function(struct run_following *following, const struct value *row)
{
	const char *symbol = name_at(row, "symbol");

	*vector_push(&following->functions) =
		(struct run_function){ name_at(row, "dso") ?: "", symbol,
				       value_number(row, "instructions"),
				       value_number(row, "entries") };
	return has_type(value_at(row, "instructions"), VALUE_COUNT) &&
	       (!symbol || has_type(value_at(row, "entries"), VALUE_COUNT));
}

static bool read_binary(struct binary_summary *binary, const struct value *item)
{
	binary->dso = value_text(item, "dso");
	binary->id = value_text(item, "id");
	value_for_each(function, value_at(item, "functions")) {
		const struct value *offset = value_at(function, "offset");
		bool is_hex =
			has_type(offset, VALUE_HEX) || string_is_hex(value_text(offset, "") ?: "");

		if (!is_hex || !has_type(value_at(function, "entries"), VALUE_COUNT))
			return false;
		*vector_push(&binary->functions) =
			(struct function_start){ value_number(offset, ""),
						 value_number(function, "entries"),
						 value_number(function, "named") };
	}
	value_for_each(name, value_at(item, "ifuncs"))
		*vector_push(&binary->ifuncs) = value_text(name, "") ?: "";
	value_for_each(name, value_at(item, "inlined"))
		*vector_push(&binary->inlined) = value_text(name, "") ?: "";
	return binary->dso && has_type(value_at(item, "functions"), VALUE_LIST);
}

/* A report of an earlier version has no `lower_bound`, but shows the commonest reasons for one. */
static struct lower_bound read_lower_bound(const struct value *tree)
{
	const struct value *bound = value_at(tree, "flow.lower_bound");

	if (has_type(bound, VALUE_OBJECT))
		return (struct lower_bound){ sentence(bound, "why"),
					     value_number(bound, "only_losses") };
	if (bound)
		return (struct lower_bound){ 0 };
	if (!value_number(tree, "flow.branches"))
		return (struct lower_bound){ .why = "the trace has no branches" };
	if (string_equals(value_text(tree, "trace.mode"), "snapshot"))
		return (struct lower_bound){ .why = "a snapshot keeps only the latest trace" };
	if (string_equals(value_text(tree, "verdict"), verdict_name(VERDICT_LOSSY)))
		return (struct lower_bound){ "the trace has holes", true };
	return (struct lower_bound){ value_length(tree, "flow.stops") ? "following stopped" : NULL,
				     true };
}

static bool read_following(struct run_following *following, const struct value *tree)
{
	const struct value *flow = value_at(tree, "flow"), *share = value_at(flow, "followed");

	if (value_is_null(flow)) {
		following->obstacle = "this report was saved without --follow; save it again with "
				      "ptinspect report --follow --json";
		return true;
	}
	if (value_number(tree, "redacted")) {
		following->obstacle =
			"this report was saved with --redact, so its functions have no names";
		return true;
	}
	following->is_done = true;
	following->branches = value_number(flow, "branches");
	following->share =
		has_type(share, VALUE_SHARE) ? share->share : value_number(share, "") == 1;
	value_for_each(row, value_at(flow, "rows"))
		if (!read_function(following, row))
			return false;
	following->lower_bound = read_lower_bound(tree);
	following->predates_binaries = !value_at(tree, "binaries");
	value_for_each(item, value_at(tree, "binaries"))
		if (!read_binary(vector_push(&following->binaries), item))
			return false;
	value_for_each(dso, value_at(flow, "stripped"))
		*vector_push(&following->stripped) = name_at(dso, "") ?: "";
	value_for_each(stop, value_at(flow, "stops"))
		*vector_push(&following->stops) = (struct run_stop){
			value_named(stop_reason_name, STOP_REASON_COUNT - 1,
				    value_text(stop, "reason")),
			name_at(stop, "dso"),
			offset_in_file(stop),
		};
	return has_type(value_at(flow, "stops"), VALUE_LIST) &&
	       has_type(value_at(flow, "row_count"), VALUE_COUNT) &&
	       following->functions.count == value_number(flow, "row_count");
}

const char *report_read_run(struct report *report)
{
	const struct value *tree = report->tree, *trace = value_at(tree, "trace");
	struct run *run = &report->run;

	run->verdict = value_named(verdict_name, VERDICT_UNKNOWN, value_text(tree, "verdict"));
	if (run->verdict > VERDICT_UNKNOWN)
		return "verdict";
	run->has_exited = !value_is_null(value_at(tree, "workload.exit_status"));
	run->exit_status = value_number(tree, "workload.exit_status");
	if (report->is_saved && !read_findings(&run->findings, tree))
		return "findings";
	run->tool_version = value_text(tree, "tool_version");
	if (!has_type(value_at(tree, "rules"), VALUE_LIST))
		return "rules";
	value_for_each(id, value_at(tree, "rules"))
		if (!(*vector_push(&run->rules) = value_text(id, "")))
			return "rules";
	if (!read_counts(&run->records, value_at(tree, "records"), NULL))
		return "records";
	if (!read_following(&run->following, tree))
		return "flow";
	read_setup(run, tree);
	if (value_is_null(trace))
		return trace ? NULL : "trace";
	if (!read_counts(&run->packets, value_at(trace, "packets"),
			 value_at(trace, "packet_classes")))
		return "trace.packets";
	if (!read_counts(&run->classes, value_at(trace, "classes"), NULL))
		return "trace.classes";
	run->flow = value_number(trace, "classes.flow");
	run->counts_branches = !value_is_null(value_at(trace, "branches"));
	if (run->counts_branches && !has_type(value_at(trace, "branches"), VALUE_COUNT))
		return "trace.branches";
	run->branches = value_number(trace, "branches");
	run->trace_bytes = value_number(trace, "bytes");
	run->trace_kind = value_text(trace, "kind");
	return run->trace_kind ? NULL : "trace.kind";
}
