/*
 * One filter under judgement, and what the rules about filters say in common.
 */
#pragma once

#include "report/facts/facts.h"
#include "report/facts/filters_recorded.h"
#include "report/rules/rule.h"

struct filter_case {
	const struct facts *facts; /* in a probe, they have no recording */
	const struct filters *filters;
	const struct filter *filter;
	struct findings *findings;
	const char *text; /* these two are quoted; `path` is NULL if it names no file */
	const char *path;
};

struct filter_case filter_case_of(const struct facts *facts, const struct filters *filters,
				  const struct filter *filter, struct findings *findings);

/* Gives the finding as the cause, if the filter is a suspect. A probe's mere doubt is a warning. */
void blame_filter(const struct filter_case *subject, struct finding *finding);

/* For a claim that something was not mapped: records may be missing, or the trace deny it. */
enum certainty absence_certainty(const struct filter_case *subject, enum certainty certainty);

/* Adds the evidence for that, and blames the filter. */
void conclude_absence(const struct filter_case *subject, struct finding *finding);

/* The trace is empty, and yet nothing is seen to be wrong with this filter. */
bool filter_seems_correct(const struct filter_case *subject);

/* "0x4000 to 0x1a000" */
const char *range_words(struct findings *findings, struct range range);

/* Evidence that the file was mapped, under what name, and how much of it the range covers. */
void cite_coverage(const struct filter_case *subject, struct finding *finding);

/* Evidence of why the sysroot did not help, if it did not. */
void cite_binary_problem(const struct filter_case *subject, struct finding *finding);

/*
 * Advises `introduction`, followed by what gives this recorder a filter on these offsets of the
 * file that is mapped as `path`. They are trimmed until the kernel would put the range on that
 * code. False, and nothing is advised, if no such filter can work or be written.
 */
bool suggest_filter(const struct filter_case *subject, struct finding *finding,
		    enum filter_action action, struct range offsets, const char *path,
		    const char *introduction);

/* The same, on the filter's own file. */
bool suggest_range(const struct filter_case *subject, struct finding *finding,
		   enum filter_action action, struct range offsets, const char *introduction);

/*
 * The same range by its addresses in memory, with no file, as text for the recorder. NULL where the
 * next run will have other addresses, or where this kernel or recorder takes no such filter.
 */
const char *filter_by_address(const struct filter_case *subject);

/* Whether `ptinspect record` could make this recording, and is not what made it. */
bool record_would_help(const struct filter_case *subject);

/* Whether it could then also give the filter by address. */
bool record_can_use_addresses(const struct filter_case *subject);

/* Adds the command that records with this filter. */
void suggest_record(const struct filter_case *subject, struct finding *finding);

/* Adds the command that tries the filter on the machine. */
void suggest_probe(const struct filter_case *subject, struct finding *finding);

/* How many paths or ranges one line of evidence names. */
#define MAX_LISTED 4
