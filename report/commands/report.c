/*
 * ptinspect report: what a recording holds, and why its trace is empty or has holes.
 */
#include "reader/base/text.h"
#include "report/cli/diagnose.h"
#include "report/cli/expect.h"
#include "report/cli/follow.h"
#include "report/cli/output.h"
#include "report/cli/policy.h"
#include "report/view/report_layout.h"

static const struct option_spec options[] = {
	OPTION_INPUT,  OPTION_OUTPUT, OPTION_FORMAT("text|json|html|junit"),
	OPTION_REDACT, OPTION_EXPECT, OPTION_FAIL_ON,
	OPTION_ALLOW,  OPTION_FOLLOW, OPTIONS_FOR_CODE,
	OPTION_JOBS,   OPTION_RAW,    OPTION_FILTER,
	OPTION_MAPS,   OPTION_KERNEL, { 0 },
};

static enum status add_report(struct value *reports, const struct arguments *arguments,
			      const char *path, const struct policy *policy)
{
	CLEANUP(report_deinit)
	struct report report = {
		.omits_binaries =
			format_is(arguments, FORMAT_TEXT) && !argument(arguments, OPT_EXPECT),
	};

	if (!diagnose_to_show(&report, arguments, path, reports->arena))
		return STATUS_TROUBLE;
	value_append(reports, NULL, report.tree);

	bool passed = report_judge(&report, policy, expectations_check(arguments, &report));

	if (!was_followed_if_asked(&report, arguments, path))
		return STATUS_TROUBLE;
	return passed ? STATUS_OK : STATUS_FOUND;
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct value *reports = value_create(&arena, VALUE_LIST);
	enum status worst = STATUS_OK;
	struct policy policy;

	if (!input_options_agree(arguments) || !expectations_are_valid(arguments) ||
	    !policy_parse(&policy, arguments, &arena))
		return STATUS_TROUBLE;
	vector_for_each(path, &arguments->operands) {
		enum status status = add_report(reports, arguments, *path, &policy);

		if (status > worst)
			worst = status;
	}
	if (!reports->first)
		return worst;

	bool in_brief = arguments->operands.count > 1 && format_is(arguments, FORMAT_TEXT);

	return output_results(arguments, reports, in_brief ? report_layout_line : report_layout,
			      worst);
}

const struct command report_command = {
	.name = "report",
	.operands = "[FILE...]",
	.question = "Why is my trace empty or lossy? What does the recording hold?",
	.max_operands = ANY_NUMBER,
	.options = options,
	.run = run,
};
