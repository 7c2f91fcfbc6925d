#include "report/commands/record/check.h"

#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/document/probe.h"
#include "report/rules/engine.h"
#include "report/view/probe_layout.h"

static bool is_script(const char *path)
{
	FILE *file = fopen(path, "re");
	bool has_interpreter = file && fgetc(file) == '#' && fgetc(file) == '!';

	if (file)
		fclose(file);
	return has_interpreter;
}

/* Whether the command will start the program that matters as its child, and stay. */
static bool starts_children(const struct record_request *request)
{
	const struct arguments *arguments = request->arguments;

	if (arguments->operands.count == 3 && string_equals(arguments->operands.items[1], "-c") &&
	    string_starts_with(arguments->operands.items[2], "exec "))
		return false;
	return is_script(request->program) ||
	       workload_starts_children(path_basename(arguments->operands.items[0]));
}

static void warn_of_children(const struct facts *facts, const struct record_request *request,
			     struct findings *findings)
{
	if (!request_records_command(request) || !starts_children(request))
		return;
	vector_for_each(filter, &facts->filters->list) {
		if (!filter->path || filter->by_address || !filter_selects(filter) ||
		    string_equals(filter->path, request->program))
			continue;
		complain("warning: if %s runs the code of %s in a child, that child's threads and "
			 "children will not be traced (filter-lost-in-child). Start the program "
			 "directly or with exec, or attach to it with -p.",
			 quote_path(findings, request->arguments->operands.items[0]),
			 quote_path(findings, filter->path));
		return;
	}
}

static void print_warnings(const struct findings *findings, const struct policy *policy)
{
	struct policy warnings = { .fail_on = SEVERITY_WARNING, .allowed = policy->allowed };

	vector_for_each(finding, &findings->list)
		if (policy_fails(&warnings, *finding))
			complain("%s: %s (%s)", severity_name((*finding)->severity),
				 (*finding)->message, (*finding)->rule->id);
}

bool record_check(struct facts *facts, struct record_request *request, const struct policy *policy,
		  const struct arguments *report_arguments)
{
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	struct policy errors = { .fail_on = SEVERITY_ERROR, .allowed = policy->allowed };

	rules_check(&findings, &(struct rule_input){ .facts = facts });
	vector_for_each(finding, &findings.list) {
		bool passed;

		if (argument(request->arguments, OPT_DRY_RUN) || !policy_fails(&errors, *finding))
			continue;
		output_result(report_arguments, probe_describe(facts, &findings, &errors, &passed),
			      probe_layout, STATUS_FOUND);
		complain("nothing was recorded: %s (%s)", (*finding)->message,
			 (*finding)->rule->id);
		return false;
	}
	print_warnings(&findings, policy);
	warn_of_children(facts, request, &findings);
	return true;
}
