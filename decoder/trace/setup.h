/*
 * How a tracer was set up, as far as its addresses, threads and times depend on that.
 *
 * A recording may give this only after the trace, so it comes from an earlier pass.
 */
#pragma once

#include "reader/auxtrace_info.h"
#include "reader/base/map.h"
#include "reader/time_conv.h"

struct trace_setup {
	struct auxtrace_info info;
	uint64_t config;    /* of the trace event */
	uint64_t reference; /* the tracer's clock when perf first saved some trace */
	struct time_conv time_conv;
	const struct map *threads; /* has each tid that a record names; NULL if that is not known */
};
