/*
 * A report: the run that decisions are made on, and the tree that is shown and saved as JSON.
 */
#pragma once

#include "reader/base/value.h"
#include "report/rules/compare.h"

#define REPORT_SCHEMA 1

/* All zeros until it is filled. It must not move afterwards. */
struct report {
	struct run run;
	struct value *tree; /* outlives the run */
	bool is_saved;	    /* it was read from JSON */
	/* Set it first if nothing will save or compare the report. Listing the binaries is slow. */
	bool omits_binaries;
};

/* `profile` is NULL unless the trace was followed, by DSO and symbol. */
void report_init(struct report *report, const struct facts *facts, const struct profile *profile,
		 struct arena *arena);

/*
 * Fills the run from the tree, whose text it borrows. A fresh report keeps the findings that the
 * rules made. Returns the first key that is missing or has the wrong type, or NULL.
 */
const char *report_read_run(struct report *report);

static inline void report_deinit(struct report *report)
{
	run_deinit(&report->run);
}

void finding_describe(const struct finding *finding, struct value *object);
void findings_describe(const struct findings *findings, struct value *list);
void chain_describe(const struct chain *chain, struct value *list);

/* Sets `fails` in each item of `list`, which describes these findings. True if none fails. */
bool findings_judge(const struct findings *findings, struct value *list,
		    const struct policy *policy);

/* The same for a report, whose `passed` is set and returned. */
bool report_judge(struct report *report, const struct policy *policy, bool expectations_hold);

/* Sets the privacy of a report's fields. */
void report_classify(struct value *report);

/* The first of a report's `events` that traces, or NULL. */
const struct value *report_trace_event(const struct value *tree);
