/*
 * What the options of `calls` ask for.
 */
#pragma once

#include "report/analysis/shadow_stack.h"
#include "report/cli/arguments.h"

/* One end of --time. */
struct time_bound {
	uint64_t nanoseconds;
	bool is_relative; /* to the start of the trace */
};

struct calls_request {
	struct frame_selection selection; /* all except its time range */
	struct time_bound from;
	struct time_bound to;
	uint64_t min_duration;
	uint64_t slowest; /* 0 unless the slowest calls are asked for */
	bool is_ordered;
};

/* Complains and returns false on wrong usage. */
bool calls_request_parse(struct calls_request *request, const struct arguments *arguments);

struct time_range calls_request_time_range(const struct calls_request *request,
					   uint64_t trace_start);
