/*
 * The parts of a page that a report and a diff have in common. Each takes a report's tree, adds
 * nothing if it has nothing to show, and stays short however large the recording was.
 */
#pragma once

#include "report/view/page.h"

enum tone verdict_tone(const char *verdict);

/* "Intel PT   2 streams   31.3 KiB" */
const char *describe_trace(struct arena *arena, const struct value *report);

/* "CPU 3", "thread 41" or "all": of a stream or a lane. */
const char *describe_source(struct arena *arena, const struct value *source);

void section_histogram(struct page *page, const struct value *report);
void section_streams(struct page *page, const struct value *report);

/* `suffix` ends the heading: " of A", or "". */
void section_lanes(struct page *page, const struct value *report, const char *suffix);
void section_chain(struct page *page, const struct value *report, const char *suffix);
void section_filters(struct page *page, const struct value *report, const char *suffix);

/*
 * For a diff: shows where the two chains first differ, or else the chain of each run that is not
 * healthy.
 */
void section_chains(struct page *page, const struct value *diff);
