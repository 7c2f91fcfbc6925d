/*
 * The JSON of `calls`. Every row of `stacks` repeats the names of its callers, so the rows are
 * written one at a time, and are never held as values.
 */
#pragma once

#include <stdio.h>

#include "report/document/calls.h"

/* Writes `calls` on one line, with `stacks`, and with `ordered` unless that is NULL. */
void calls_write_json(FILE *out, const struct value *calls, const struct call_tree *tree,
		      const struct ordered_calls *ordered, struct call_timing timing,
		      struct function_names *names);
