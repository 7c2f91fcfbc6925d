#include "report/document/probe.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/document/report.h"
#include "report/document/report_parts.h"

static void add_setting(struct value *object, const char *key, enum value_type type,
			struct setting setting)
{
	value_add_if(setting.known, object, key, type, setting.value);
}

static void describe_machine(const struct machine *machine, struct value *object)
{
	value_add_text(object, KEY(kernel), machine->kernel);
	value_add_text(object, KEY(cpu_vendor), machine->cpu_vendor);
	value_add_if(machine->cpu_vendor, object, KEY(virtual), VALUE_BOOL, machine->virtual);

	struct value *pmu = value_add_object(object, KEY(pmu));

	value_add_text(pmu, KEY(name), machine->pmu.name);
	value_add_bool(pmu, KEY(present), machine->pmu.present);
	add_setting(pmu, KEY(type), VALUE_INTEGER, machine->pmu.type);
	add_setting(pmu, KEY(address_ranges), VALUE_COUNT, machine->pmu.ranges);
	add_setting(pmu, KEY(comparator_pairs), VALUE_COUNT, machine->pmu.comparators);
	if (machine->pmu.min_interval.known)
		value_add_count(pmu, KEY(min_interval), (uint64_t)machine->pmu.min_interval.value);
	add_setting(object, KEY(perf_event_paranoid), VALUE_INTEGER, machine->paranoid);
	add_setting(object, KEY(kptr_restrict), VALUE_INTEGER, machine->kptr_restrict);
	add_setting(object, KEY(capabilities), VALUE_HEX, machine->capabilities);
	value_add_if(machine->capabilities.known, object, KEY(perfmon), VALUE_BOOL,
		     machine_grants_perfmon(machine));
	add_setting(object, KEY(pid_ns), VALUE_HEX, machine->pid_namespace);
	value_add_if(machine->pid_namespace.known, object, KEY(root_pid_ns), VALUE_BOOL,
		     !machine_in_pid_namespace(machine));
	value_add_if(machine->user_namespace.known, object, KEY(root_user_ns), VALUE_BOOL,
		     !machine_in_user_namespace(machine));
}

static void describe_filter(const struct filter *filter, struct value *object)
{
	value_add_text(object, KEY(filesystem), filter->filesystem);
	value_add_text(object, KEY(unreadable), filter->binary_problem);
	value_add_if(filter->attachment.state != ATTACHMENT_UNKNOWN, object, KEY(binds), VALUE_BOOL,
		     filter->attachment.state == ATTACHMENT_BOUND);

	struct value *list = value_add_list(object, KEY(segments));

	if (!filter->binary)
		return;
	vector_for_each(segment, &filter->binary->segments) {
		if (!segment->executable)
			continue;

		struct value *item = value_add_object(list, NULL);

		value_add_hex(item, KEY(offset), segment->offset);
		value_add_bytes(item, KEY(size), segment->size);
		value_add_hex(item, KEY(address), segment->address);
	}
}

/* Yields NULL if a filter cannot be written in simpleperf's grammar. */
static const char *simpleperf_filters(const struct facts *facts, struct arena *arena)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	vector_for_each(filter, &facts->filters->list) {
		const char *one =
			filter->spec.whole_file && filter->path
				? arena_format(arena, "filter %s", filter->path)
				: filter_for_simpleperf(arena, filter->action, filter->range,
							filter->path, filter->binary);

		if (!one)
			return NULL;
		text_separate(&text, ",");
		text_append(&text, one);
	}
	return arena_string(arena, text.bytes);
}

/* NULL for a program that traces itself, which has only the filter to be given. */
static const char *record_command(const struct facts *facts, const char *filter,
				  struct arena *arena)
{
	const struct probe_request *request = facts->request;
	const char *event = facts->request->event.text;
	bool by_simpleperf = facts->request->event.by_alias;
	CLEANUP(text_deinit) struct text command = { 0 };

	if (probe_traces_itself(facts->request) ||
	    (filter && by_simpleperf && !(filter = simpleperf_filters(facts, arena))))
		return NULL;
	text_format(&command, "%s record -e %s", by_simpleperf ? "simpleperf" : "perf",
		    request->event_text ? private_mark(arena, PRIVATE_TERMS, QUOTE_ALWAYS, event)
					: event);
	if (filter)
		text_format(&command, " --%sfilter %s", by_simpleperf ? "addr-" : "",
			    private_mark(arena, PRIVATE_TERMS, QUOTE_ALWAYS, filter));
	vector_for_each(other, &request->other_events)
		text_format(&command, " -e %s",
			    private_mark(arena, PRIVATE_TERMS, QUOTE_ALWAYS, *other));
	text_append(&command, request->cpu_wide ? " -a" : "");
	text_append(&command, request->per_thread && !by_simpleperf ? " --per-thread" : "");
	text_append(&command, request->no_inherit ? " --no-inherit" : "");
	if (request->task)
		text_format(&command, " -%c %s", request->task_is_thread ? 't' : 'p',
			    request->task);
	else
		text_append(&command, " -- COMMAND");
	return arena_string(arena, command.bytes);
}

/* Whether a finding that --allow does not name is so severe. */
static bool stands_at(const struct findings *findings, const struct policy *policy,
		      enum severity severity)
{
	struct policy strict = { .fail_on = severity, .allowed = policy->allowed };

	vector_for_each(finding, &findings->list)
		if (policy_fails(&strict, *finding))
			return true;
	return false;
}

static const char *headline(const struct facts *facts, const struct findings *findings,
			    const struct policy *policy, struct arena *arena)
{
	if (stands_at(findings, policy, SEVERITY_ERROR))
		return facts->request->filter ? "NO. Recording with this filter will not work here."
					      : "NO. Recording a trace will not work here.";
	if (stands_at(findings, policy, SEVERITY_WARNING))
		return "MAYBE. Recording should start, but see the warning.";
	if (facts->trial.event_error && !findings->list.count)
		return arena_format(arena,
				    "MAYBE. Nothing was found wrong, but the event did not open in "
				    "a trial: %s.",
				    strerror(facts->trial.event_error));
	vector_for_each(filter, &facts->filters->list)
		if (filter->binary_problem)
			return "MAYBE. Nothing was found wrong, but a file's code could not be "
			       "checked.";
	if (findings_reach(findings, SEVERITY_WARNING))
		return "OK. No problem was found, except those that --allow names.";
	if (findings->list.count)
		return "OK. Recording should work, but see the note.";
	return facts->request->filter ? "OK. No problem was found with this filter."
				      : "OK. No problem was found that would prevent a trace.";
}

struct value *probe_describe(const struct facts *facts, struct findings *findings,
			     const struct policy *policy, bool *passed)
{
	struct value *result = value_create(&findings->arena, VALUE_OBJECT);
	const char *filter = probe_resolved_filter(facts, &findings->arena);
	bool may_work = !stands_at(findings, policy, SEVERITY_ERROR);

	value_add_count(result, KEY(schema), REPORT_SCHEMA);
	value_add_text(result, KEY(tool_version), PTINSPECT_VERSION);
	value_add_text(result, KEY(headline), headline(facts, findings, policy, &findings->arena));

	struct value *outcome = value_add_bool(result, KEY(passed), false);
	struct value *list = value_add_list(result, KEY(findings));

	findings_describe(findings, list);
	outcome->number = *passed = findings_judge(findings, list, policy);
	describe_machine(facts->machine, value_add_object(result, KEY(machine)));
	value_add_text(result, KEY(event), facts->request->event.text);
	value_add_if(facts->trial.made, result, KEY(event_opens), VALUE_BOOL,
		     trial_opened_event(&facts->trial));
	list = value_add_list(result, KEY(filters));
	vector_for_each(each, &facts->filters->list)
		describe_filter(each, filter_describe(each, list));
	value_add_text(result, KEY(filter), filter);
	value_add_marked(result, KEY(command),
			 may_work ? record_command(facts, filter, &findings->arena) : NULL);
	schema_classify(result, probe_shape);
	return result;
}
