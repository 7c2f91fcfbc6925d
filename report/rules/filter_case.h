/*
 * The filter that a rule is checking, and the evidence and advice that the filter rules share.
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

/*
 * Blames the finding if the filter may be the cause of an empty trace. In a probe, a finding that
 * is only possible becomes a warning instead.
 */
void blame_filter(const struct filter_case *subject, struct finding *finding);

/*
 * The certainty of a claim that something was not mapped. It is lower if records may be missing, or
 * if the trace contradicts the claim.
 */
enum certainty absence_certainty(const struct filter_case *subject, enum certainty certainty);

/* Adds the evidence for that lower certainty, and calls blame_filter(). */
void conclude_absence(const struct filter_case *subject, struct finding *finding);

/* Whether the trace is empty although no fault was found in this filter. */
bool filter_seems_correct(const struct filter_case *subject);

/* "0x4000 to 0x1a000" */
const char *range_words(struct findings *findings, struct range range);

/* Evidence that the file was mapped, under what name, and how much of it the range covers. */
void cite_coverage(const struct filter_case *subject, struct finding *finding);

/* Evidence of why the sysroot did not help, if it did not. */
void cite_binary_problem(const struct filter_case *subject, struct finding *finding);

/*
 * Sets the advice to `introduction`, and adds the option that gives this recorder a filter on these
 * offsets of the file that is mapped as `path`. The offsets are trimmed until the kernel would put
 * the range on that code. Returns false, and changes nothing, if no such filter can work or be
 * written.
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

/* Whether `ptinspect record` could make this recording, but did not make it. */
bool record_would_help(const struct filter_case *subject);

/* Whether it could then also give the filter by address. */
bool record_can_use_addresses(const struct filter_case *subject);

/* Adds the command that records with this filter. */
void suggest_record(const struct filter_case *subject, struct finding *finding);

/* Adds the command that tries the filter on the machine. */
void suggest_probe(const struct filter_case *subject, struct finding *finding);

/*
 * For a filter that is known not to bind. `how` says how to move its file. Where ptinspect record
 * can filter by address instead, that is advised too.
 */
void advise_moving_the_file(const struct filter_case *subject, struct finding *finding,
			    const char *how);

/* Whether a probe tested on the running kernel if the filter binds, and got a clear result. */
bool filter_was_tried(const struct filter_case *subject);

/* The finding for a filter that did not bind in that test. `how` is as above. */
struct finding *add_failed_trial(const struct filter_case *subject, const char *how);

/* Whether the task is known to be in a container, while nothing says that the recorder was. */
bool may_attach_from_outside(const struct facts *facts);

/* How many paths or ranges one line of evidence names. */
#define MAX_LISTED 4
