/*
 * Expectations, such as `flow>0`, `symbol:main==1` or `verdict==ok`, checked against a run.
 *
 * An expectation that cannot be checked fails. For example, `OVF==0` must not pass on a file with
 * no trace.
 */
#pragma once

#include "report/cli/arguments.h"
#include "report/document/report.h"

/* Complains and returns false if an --expect is malformed or names nothing that we know. */
bool expectations_are_valid(const struct arguments *arguments);

bool expectations_need_following(const struct arguments *arguments);

/*
 * Looks up the functions and DSOs that the expectations name, which needs the binaries. The counts
 * are kept in the run.
 */
void expectations_look_up(const struct arguments *arguments, struct profile *profile,
			  struct run *run);

/* Adds `expectations` to the report if there are any. True if all hold. */
bool expectations_check(const struct arguments *arguments, struct report *report);
