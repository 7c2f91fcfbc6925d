/*
 * Calls as Trace Event JSON, which Perfetto, speedscope and chrome://tracing open.
 *
 * Each call is written as one complete ("X") event when it ends, so memory does not grow with the
 * calls. Viewers work out the nesting from the times alone. Calls that begin or end on one tick of
 * the trace's clock are therefore moved apart, by a nanosecond each.
 */
#pragma once

#include <stdio.h>

#include "report/analysis/call_list.h"
#include "report/document/function_names.h"

/*
 * Writes the calls that are at least `shortest` long. Times count from the start of the trace. If
 * the unit is instructions, each of a thread's instructions is drawn as a microsecond.
 */
void trace_events_write(FILE *out, struct shadow_stacks *stacks, enum call_weight unit,
			uint64_t shortest, struct function_names *names);
