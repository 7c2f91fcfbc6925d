/*
 * Places and stacks as trees, for `flow --last` and for `diff --follow`.
 */
#pragma once

#include "reader/base/value.h"
#include "report/analysis/backtrace.h"

/* Adds a function's name, which is never null unless the function is NULL. */
void function_name_describe(const struct function *function, const char *key, struct value *object);

/* Adds `function`, `symbol`, `dso`, `address` and `line`. */
void place_describe(const struct named_place *place, struct value *object);

/* "call", "signal" and so on. NULL for LINK_NONE. */
const char *frame_link_name(enum frame_link link);

/* Adds `stack`. */
void backtrace_describe(const backtrace *trace, struct value *object);
