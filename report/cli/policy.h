/*
 * The options that say what fails: --fail-on, --allow and --tolerance.
 */
#pragma once

#include "report/cli/arguments.h"
#include "report/rules/compare.h"

/* clang-format off */
#define OPTION_EXPECT \
	{ OPT_EXPECT, 0, "TEST", "fail unless TEST is true, such as 'flow>0'; may be repeated", NULL }
#define OPTION_FAIL_ON \
	{ OPT_FAIL_ON, 0, "LEVEL", "fail on a finding of this severity or higher (default: error)", \
	  "note|warning|error|never" }
#define OPTION_ALLOW { OPT_ALLOW, 0, "ID", "do not fail on this finding; may be repeated", NULL }
/* clang-format on */

/* These two complain before they return false. */
bool is_finding_id(const struct arguments *arguments, const char *id);
bool policy_parse(struct policy *policy, const struct arguments *arguments, struct arena *arena);
