/*
 * ptinspect record: check, run perf record, save what only the live machine knows, and report.
 */
#include "report/cli/expect.h"
#include "report/cli/follow.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/cli/policy.h"
#include "report/commands/record/by_address.h"
#include "report/commands/record/check.h"
#include "report/commands/record/session.h"

/* `report` spells --report as --output. Here --output and --filter are about the recording. */
static enum option_id option_in_report(enum option_id option)
{
	if (option == OPT_OUTPUT || option == OPT_FILTER)
		return OPT_NONE;
	return option == OPT_REPORT ? OPT_OUTPUT : option;
}

/* The arguments with which `report` is run on the recording. */
static void derive_report_arguments(struct arguments *derived, const struct record_request *request)
{
	const struct arguments *arguments = request->arguments;

	*derived = (struct arguments){
		.command = arguments->command,
		.format = arguments->format,
		.threads = arguments->threads,
		.simd = arguments->simd,
	};
	*vector_push(&derived->operands) = request->output;
	vector_for_each(given, &arguments->given)
		option_for_each(option, &report_command)
			if (option->id == option_in_report(given->spec->id))
				*vector_push(&derived->given) =
					(struct given_option){ option, given->value };
}

/* If perf would refuse a name that we can resolve, give it the numbers instead. */
static void overrule_objections(struct filters *filters)
{
	vector_for_each(filter, &filters->list) {
		if (filter->lookup.objection && filter->resolved) {
			filter->typed = filter->resolved;
			filter->lookup.objection = NULL;
		}
	}
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(record_request_deinit) struct record_request request = { 0 };
	CLEANUP(arguments_deinit) struct arguments for_report = { 0 };
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	struct session session = { .request = &request, .facts = &facts };
	struct policy policy;

	if (!record_request_init(&request, arguments) || !expectations_are_valid(arguments) ||
	    !policy_parse(&policy, arguments, &request.arena) ||
	    !perf_find(&session.perf, &request.arena))
		return STATUS_TROUBLE;
	derive_report_arguments(&for_report, &request);
	facts_probe(&facts, &request.probe);
	overrule_objections(facts.filters);

	const char *reason = filters_choose_addresses(&facts, &request);

	if (!reason && argument(arguments, OPT_BY_ADDRESS))
		return usage_error(arguments, "--by-address needs one process to trace, and Linux "
					      "5.18 unless the kernel is traced too");
	if (request.traces && !record_check(&facts, &request, &policy, &for_report))
		return STATUS_TROUBLE;
	if ((session.by_address = reason))
		complain("filtering by address, since %s", reason);
	if (argument(arguments, OPT_DRY_RUN))
		return session_print(&session) ? output_close(&for_report, stdout, STATUS_OK)
					       : STATUS_TROUBLE;
	return session_record(&session) ? report_command.run(&for_report) : STATUS_TROUBLE;
}

static const struct option_spec options[] = {
	{ OPT_OUTPUT, 'o', "FILE", "write the recording to FILE (default: perf.data)", NULL },
	{ OPT_EVENT, 'e', "EVENT", "the event, as for perf (default: this machine's trace PMU)",
	  NULL },
	{ OPT_FILTER, 0, "FILTER", "an address filter, as for perf; may be repeated", NULL },
	{ OPT_ONLY, 0, "SYMBOL", "trace only this function of COMMAND; may be repeated", NULL },
	{ OPT_BY_ADDRESS, 0, NULL, "filter by address, even where a filter on the file would work",
	  NULL },
	{ OPT_FOR, 0, "PURPOSE",
	  "keep the end of the run (crash), the finest timing (latency), or the whole run "
	  "(coverage)",
	  "crash|latency|coverage" },
	{ OPT_PID, 'p', "PID", "attach to this running process", NULL },
	{ OPT_DRY_RUN, 0, NULL, "print perf's command, and record nothing", NULL },
	{ OPT_REPORT, 0, "FILE", "write the report to FILE, not to standard output", NULL },
	OPTION_FORMAT("text|json|html|junit"),
	OPTION_REDACT,
	OPTION_EXPECT,
	OPTION_FAIL_ON,
	OPTION_ALLOW,
	OPTION_FOLLOW,
	OPTION_SYSROOT,
	{ 0 },
};

const struct command record_command = {
	.name = "record",
	.operands = "[PERF-OPTION...] [--] [COMMAND...]",
	.question = "How do I get a trace of this command, and is it a good one?",
	.max_operands = ANY_NUMBER,
	.wraps_perf = true,
	.options = options,
	.run = run,
};
