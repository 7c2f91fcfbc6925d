/*
 * The check before recording: the probe's rules, on the recording that is about to be made.
 */
#pragma once

#include "report/commands/record/request.h"
#include "report/facts/facts.h"
#include "report/rules/compare.h"

/*
 * Prints the warnings, and returns false if there is an error that --allow does not name. The
 * probe's result is then shown in place of the report. A dry run only prints such errors.
 */
bool record_check(struct facts *facts, struct record_request *request, const struct policy *policy,
		  const struct arguments *report_arguments);
