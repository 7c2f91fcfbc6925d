/*
 * The parts of a summary. Each adds its own keys to the report.
 */
#pragma once

#include "report/rules/engine.h"
#include "report/rules/run.h"

const char *summary_headline(const struct facts *facts, const struct findings *findings,
			     struct arena *arena);

void summarize_file(const struct facts *facts, struct value *report);
void summarize_workload(const struct facts *facts, struct value *report);
void summarize_records(const struct facts *facts, struct value *report);
void summarize_host(const struct facts *facts, struct value *report);
void summarize_events(const struct facts *facts, struct value *report);
void summarize_trace(const struct facts *facts, struct value *report);
void summarize_timeline(const struct facts *facts, struct value *trace);
void summarize_filters(const struct facts *facts, struct value *report);

/* Adds an item with the keys that a report's and a probe's filters share. */
struct value *filter_describe(const struct filter *filter, struct value *list);
