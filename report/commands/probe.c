/*
 * ptinspect probe: before recording, will this filter work on this machine?
 */
#include <unistd.h>

#include "reader/base/text.h"
#include "report/cli/output.h"
#include "report/cli/policy.h"
#include "report/document/probe.h"
#include "report/facts/collect.h"
#include "report/rules/engine.h"
#include "report/view/probe_layout.h"

static bool task_is_valid(const struct arguments *arguments, const struct probe_request *request,
			  struct arena *arena)
{
	const char *task = request->task;
	size_t first = strspn(task, "0123456789");

	if (request->cpu_wide || (argument(arguments, OPT_PID) && request->task_is_thread))
		return refuse(arguments, "give only one of --all-cpus, --pid and --tid");
	if (string_equals(task, TASK_SELF))
		return true;
	if (!first || task[strspn(task, "0123456789,")])
		return refuse(arguments, "'%s' is neither a task's id nor '" TASK_SELF "'", task);
	return request->system ||
	       access(arena_format(arena, "/proc/%.*s", (int)first, task), F_OK) == 0 ||
	       refuse(arguments, "no running task has the id %.*s", (int)first, task);
}

static bool request_is_valid(const struct arguments *arguments, const struct probe_request *request,
			     struct arena *arena)
{
	if (!request->event_text && request->other_events.count)
		return refuse(
			arguments,
			"'%s' is not an intel_pt, cs_etm or arm_spe event, such as intel_pt//u",
			request->other_events.items[0]);
	if (argument(arguments, OPT_FILTER) && request->simpleperf_filter)
		return refuse(arguments, "--filter cannot be used with --addr-filter");
	if (request->task && !task_is_valid(arguments, request, arena))
		return false;
	return !(request->cpu_wide && request->per_thread) ||
	       refuse(arguments, "--all-cpus cannot be used with --per-thread");
}

/* NULL if the option was not given. */
static const char *joined(const struct arguments *arguments, enum option_id option,
			  struct arena *arena)
{
	CLEANUP(text_deinit) struct text all = { 0 };
	const char *one;

	for (size_t n = 0; (one = argument_nth(arguments, option, n)); n++) {
		text_separate(&all, ",");
		text_append(&all, one);
	}
	return argument(arguments, option) ? arena_string(arena, text_string(&all)) : NULL;
}

static void request_deinit(struct probe_request *request)
{
	vector_deinit(&request->other_events);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	struct arena *arena = &findings.arena;
	CLEANUP(request_deinit)
	struct probe_request request = {
		.filter = joined(arguments, OPT_FILTER, arena)
				  ?: joined(arguments, OPT_ADDR_FILTER, arena),
		.simpleperf_filter = argument(arguments, OPT_ADDR_FILTER),
		.system = argument(arguments, OPT_SYSTEM),
		.kernel = argument(arguments, OPT_KERNEL),
		.task = argument(arguments, OPT_PID) ?: argument(arguments, OPT_TID),
		.task_is_thread = argument(arguments, OPT_TID),
		.cpu_wide = argument(arguments, OPT_ALL_CPUS),
		.per_thread = argument(arguments, OPT_PER_THREAD),
		.no_inherit = argument(arguments, OPT_NO_INHERIT),
	};
	struct policy policy;
	const char *event;

	for (size_t n = 0; (event = argument_nth(arguments, OPT_EVENT, n)); n++) {
		if (probe_event_parse(event, arena).tracer)
			request.event_text = event;
		else
			*vector_push(&request.other_events) = event;
	}
	if (!request_is_valid(arguments, &request, arena) ||
	    !policy_parse(&policy, arguments, arena))
		return STATUS_TROUBLE;

	CLEANUP(facts_deinit) struct facts facts = { 0 };

	facts_probe(&facts, &request);
	rules_check(&findings, &(struct rule_input){ .facts = &facts });

	bool passed;
	struct value *result = probe_describe(&facts, &findings, &policy, &passed);

	return output_result(arguments, result, probe_layout, passed ? STATUS_OK : STATUS_FOUND);
}

static const struct option_spec options[] = {
	{ OPT_FILTER, 0, "FILTER", "an address filter, as for perf; may be repeated", NULL },
	{ OPT_ADDR_FILTER, 0, "FILTER", "an address filter, as for simpleperf", NULL },
	{ OPT_EVENT, 'e', "EVENT", "the trace event (default: the one that fits the filter)",
	  NULL },
	{ OPT_PID, 'p', "PID",
	  "the recording will attach to this process; 'self' for a program that traces itself",
	  NULL },
	{ OPT_TID, 't', "TID", "the recording will attach to this thread", NULL },
	{ OPT_NO_INHERIT, 0, NULL, "the recording will not follow new threads and children", NULL },
	{ OPT_ALL_CPUS, 'a', NULL, "the recording will trace whole CPUs, as perf's -a and -C do",
	  NULL },
	{ OPT_PER_THREAD, 0, NULL, "the recording will have a buffer for each thread", NULL },
	{ OPT_KERNEL, 0, "RELEASE", "check for this kernel, not the running one", NULL },
	{ OPT_SYSTEM, 0, "DIR", "read DIR/sys and DIR/proc, not this machine's", NULL },
	OPTION_FAIL_ON,
	OPTION_ALLOW,
	OPTION_FORMAT("text|json|html|junit"),
	OPTION_REDACT,
	OPTION_OUTPUT,
	{ 0 },
};

const struct command probe_command = {
	.name = "probe",
	.question = "Before recording: will this filter work on this machine?",
	.options = options,
	.run = run,
};
