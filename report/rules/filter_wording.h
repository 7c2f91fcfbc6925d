/*
 * What the rules about address filters say in common.
 */
#pragma once

#include "report/facts/facts.h"
#include "report/facts/filter_state.h"
#include "report/rules/rule.h"

/* One filter under judgement. */
struct filter_case {
	const struct facts *facts;
	const struct filter *filter;
	struct findings *findings;
	enum filter_state state;
	bool suspect;
	const char *text; /* these two are quoted; `path` is NULL if it names no file */
	const char *path;
};

void judge_each_filter(const struct facts *facts, struct findings *findings,
		       void (*judge)(const struct filter_case *subject));

/* "0x4000 to 0x1a000" */
const char *range_words(struct findings *findings, struct range range);

/* A kernel's release, in quotes only if it is not plainly one. */
const char *release_words(struct findings *findings, const char *release);

/* Evidence that the file was mapped, under what name, and how much of it the range covers. */
void tell_coverage(const struct filter_case *subject, struct finding *finding);

/* Evidence that this kernel has that fault, or may have. `release` may be NULL. */
void tell_overlayfs_bug(struct findings *findings, struct finding *finding, const char *release,
			uint64_t offset);

/* Evidence of why the sysroot did not help, if it did not. */
void tell_binary_problem(const struct filter_case *subject, struct finding *finding);

/* Adds the option that gives the recorder this range instead. */
void suggest_filter(struct findings *findings, struct finding *finding, enum filter_action action,
		    struct range range, const char *path);

/* Adds the command that checks the filter on the recorded machine. */
void suggest_probe(const struct filter_case *subject, struct finding *finding);

/* For a claim that something was not mapped: records may be missing, or the trace deny it. */
enum certainty weigh_absence(const struct filter_case *subject, enum certainty certainty);

/* Adds the evidence for that, and blames the finding if the filter is a suspect. */
void conclude_absence(const struct filter_case *subject, struct finding *finding);

bool maps_user_file(const struct mapping *mapping);

/* How many paths or ranges one line of evidence names. */
#define MAX_LISTED 4
