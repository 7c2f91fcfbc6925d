/*
 * How each thread ended, as a tree: the `last` of `flow`.
 */
#pragma once

#include "reader/base/value.h"
#include "report/analysis/thread_ends.h"

/* Adds `last` to a flow, and a note to its `notes` where one is due. */
void thread_ends_describe(const struct thread_ends *ends, struct value *flow);
