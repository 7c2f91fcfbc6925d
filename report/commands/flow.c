/*
 * ptinspect flow: what ran, how often, what ran last, and where following stops.
 */
#include "report/document/flow.h"

#include <unistd.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/cli/follow.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/commands/breakdown.h"
#include "report/commands/flow_profile.h"
#include "report/document/breakdown.h"
#include "report/document/report.h"
#include "report/document/thread_ends.h"
#include "report/view/flow_layout.h"
#include "report/view/lcov.h"

#define MAX_LAST_CALLS 100000
#define ROWS_ON_A_TERMINAL 20 /* more would push the answer off the screen */

/* An lcov file has no place for warnings, so they go to standard error. */
static void complain_about_doubts(struct query *query, const struct profile *profile,
				  const struct line_coverage *coverage)
{
	const char *path = query->facts.path;
	struct value *notes = value_create(&query->arena, VALUE_LIST);

	query_complain_about_findings(query);
	breakdown_add_notes(profile->breakdown, notes);
	value_for_each(note, notes)
		complain("%s: %s", path, value_text(note, ""));
	if (profile->lower_bound.why && coverage->unknown_lines)
		complain("%s: left out %s that may have run outside the trace, because %s; do not "
			 "rely on the percentage of lines hit",
			 path, format_plural(&query->arena, coverage->unknown_lines, "line"),
			 profile->lower_bound.why);
}

static enum status output_coverage(struct query *query, struct profile *profile, enum status status)
{
	CLEANUP(line_coverage_deinit) struct line_coverage coverage = { 0 };

	line_coverage_fill(&coverage, profile);
	if (coverage.unplaced)
		complain("left out sources whose relative paths were not found from this "
			 "directory, such as those of %s",
			 coverage.unplaced->name);
	complain_about_doubts(query, profile, &coverage);
	if (!coverage.list.count && coverage.unknown_lines) {
		complain("%s: cannot tell: the trace does not show whether any source line ran",
			 query->facts.path);
		return STATUS_TROUBLE;
	}
	if (!coverage.list.count) {
		complain("%s: cannot tell: no code that was followed has source lines; build it "
			 "with -g, or install its debug file",
			 query->facts.path);
		return STATUS_TROUBLE;
	}

	FILE *file = output_open(query->arguments);

	if (!file)
		return STATUS_TROUBLE;
	lcov_write(file, &coverage);
	return output_close(query->arguments, file, status);
}

static enum status answer(struct query *query, struct following *following, size_t last_calls)
{
	const struct arguments *arguments = query->arguments;
	struct facts *facts = &query->facts;

	if (!follow(following, arguments, facts))
		return STATUS_TROUBLE;
	if (facts->verdict == VERDICT_NO_TRACE)
		return query_refuse(query, why_no_trace(facts, &query->arena));
	if (following->obstacle)
		return query_refuse(query, following->obstacle);
	rules_check(&query->findings,
		    &(struct rule_input){ .facts = facts, .code = &query->breakdown.uses });

	bool damaged = complain_about_damage(facts->path, &facts->recording->damage);
	enum status status = damaged ? STATUS_FOUND : STATUS_OK;

	if (format_is(arguments, FORMAT_LCOV))
		return output_coverage(query, &following->profile, status);

	struct value *result = value_create(&query->arena, VALUE_OBJECT);

	value_add_integer(result, KEY(schema), REPORT_SCHEMA);
	value_add_text(result, KEY(path), facts->path);
	flow_describe(&following->profile, &query->findings, query->top, result);
	if (argument(arguments, OPT_LAST)) {
		CLEANUP(thread_ends_deinit) struct thread_ends ends = { 0 };

		thread_ends_find(&ends, &following->stacks, following->profile.flow.code,
				 last_calls);
		thread_ends_describe(&ends, result);
	}
	return output_result(arguments, result, flow_layout, status);
}

static bool options_agree(const struct query *query, uint64_t *last_calls)
{
	static const enum option_id not_for_tools[] = { OPT_BY, OPT_TOP, OPT_LAST, OPT_REDACT };
	const struct arguments *arguments = query->arguments;

	if (!format_is_a_profile(arguments) && argument(arguments, OPT_DSO))
		return refuse(arguments,
			      "--dso can be used only with --format autofdo, profgen or bolt");
	if (!format_is_a_profile(arguments) && arguments->operands.count > 1)
		return refuse(arguments,
			      "'%s' is one file too many; only --format autofdo, profgen and bolt "
			      "can read several files",
			      arguments->operands.items[1]);
	array_for_each(option, not_for_tools)
		if ((format_is(arguments, FORMAT_LCOV) || format_is_a_profile(arguments)) &&
		    argument(arguments, *option))
			return refuse(arguments, "--%s cannot be used with --format %s",
				      option_name(*option), format_name(arguments->format));
	if (argument(arguments, OPT_RAW) && query->breakdown.keys.set & KEYS_OF_TASKS)
		return refuse(arguments, "a raw buffer does not record processes or threads, so it "
					 "cannot be grouped by them");
	if (!input_options_agree(arguments) || !argument_number(arguments, OPT_LAST, last_calls))
		return false;
	return *last_calls <= MAX_LAST_CALLS ||
	       refuse(arguments, "--last takes at most %d calls", MAX_LAST_CALLS);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(query_deinit) struct query query;
	CLEANUP(following_deinit) struct following following = { 0 };
	uint64_t last_calls = 0;

	if (!query_init(&query, arguments, "instruction", KEYS_OF_TRACES, "dso,symbol") ||
	    !options_agree(&query, &last_calls))
		return STATUS_TROUBLE;
	if (format_is_a_profile(arguments))
		return output_profile(arguments);
	if (!argument(arguments, OPT_TOP) && !argument(arguments, OPT_OUTPUT) &&
	    format_is(arguments, FORMAT_TEXT) && isatty(STDOUT_FILENO))
		query.top = ROWS_ON_A_TERMINAL;
	following.profile.breakdown = &query.breakdown;
	following.profile.flow.keeps_order = argument(arguments, OPT_LAST);
	following.profile.flow.abridgement = thread_ends_need(last_calls);
	query.facts.recording = input_open_with(arguments, query.facts.path,
						(struct recording_options){ .seekable = true });
	return query.facts.recording ? answer(&query, &following, last_calls) : STATUS_TROUBLE;
}

static const struct option_spec options[] = {
	{ OPT_BY, 0, "KEYS",
	  "group by pid, tid, comm, dso, symbol, line, address or filter (default: dso,symbol)",
	  NULL },
	{ OPT_DSO, 0, "NAME",
	  "with --format autofdo, profgen or bolt: the binary to write the profile for", NULL },
	{ OPT_LAST, 0, "N", "show each thread's final stack and its last N calls", NULL },
	OPTION_TOP,
	OPTIONS_FOR_CODE,
	OPTION_RAW,
	OPTION_MAPS,
	OPTION_FILTER,
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_FORMAT("text|json|html|lcov|autofdo|profgen|bolt"),
	OPTION_REDACT,
	OPTION_JOBS,
	{ 0 },
};

const struct command flow_command = {
	.name = "flow",
	.operands = "[FILE...]",
	.question = "Did my function run? What ran last? Why does decoding fail?",
	.max_operands = ANY_NUMBER,
	.options = options,
	.run = run,
};
