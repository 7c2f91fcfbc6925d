/*
 * Which findings fail a run: --fail-on and --allow.
 */
#pragma once

#include "reader/base/value.h"
#include "report/cli/arguments.h"

#define OPTION_FAIL_ON \
	{ \
		"fail-on", 0, "LEVEL", "the least severity that fails (default: error)", \
			"note|warning|error|never" \
	}
#define OPTION_ALLOW \
	{ \
		"allow", 0, "ID", "let this finding pass; may be repeated", NULL \
	}

/* These two complain, and suggest the nearest id, before they return false. */
bool is_finding_id(const struct arguments *arguments, const char *id);
bool policy_is_valid(const struct arguments *arguments);

/* `finding` is an item of a report's `findings`. */
bool policy_fails(const struct arguments *arguments, const struct value *finding);
