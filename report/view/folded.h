/*
 * Folded stacks, as flamegraph.pl and speedscope read them: a line for each stack, with the names
 * of its frames between semicolons, and then its own weight.
 */
#pragma once

#include <stdio.h>

#include "report/analysis/call_tree.h"
#include "report/document/function_names.h"

void folded_write(FILE *out, const struct call_tree *tree, struct function_names *names);
