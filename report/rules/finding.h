/*
 * Findings: what the rules conclude.
 *
 * Private text in their sentences is always enclosed in marks (reader/base/private.h). Findings of
 * one rule that give the same advice are folded into one, so the advice must introduce its own
 * commands.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/base/vector.h"
#include "reader/error.h"
#include "report/facts/blind_spots.h"
#include "report/facts/chain.h"
#include "report/rules/advice.h"

enum severity {
	SEVERITY_NOTE,
	SEVERITY_WARNING,
	SEVERITY_ERROR,
};

enum certainty {
	POSSIBLE, /* it fits the file, but there is no evidence for it */
	LIKELY,	  /* there is evidence for it, but no proof */
	PROVEN,	  /* the file states it */
};

/* What a finding says about the symptom. cause.h decides. */
enum role {
	ROLE_NONE,
	ROLE_CANDIDATE, /* it would account for the symptom, but nothing shows that it happened */
	ROLE_CAUSE,
};

const char *severity_name(enum severity severity);
const char *certainty_name(enum certainty certainty);

struct evidence {
	const char *text;
	uint64_t offset; /* or NO_OFFSET */
};

struct finding {
	const struct rule *rule;
	enum severity severity; /* the rule's, unless the check changes it */
	enum certainty certainty;
	uint64_t count;	     /* how many findings were folded into this one */
	bool is_blamed;	     /* see finding_blame() */
	bool is_routine;     /* common, and harmless in this recording, so text hides it */
	bool explains_stops; /* it explains decode errors, so text shows even a note in full */
	const char *run;     /* in a diff, "a" or "b" */

	/* Only causes_choose() sets these. */
	enum role role;
	const struct rule *symptom;	 /* the symptom that it is blamed for, or NULL */
	const struct rule *explained_by; /* the cause that hides it in text, or NULL */

	const char *message; /* a clause in lower case, with no full stop */
	const char *advice;  /* whole sentences; the rule's, unless the check replaces it */
	VECTOR(struct evidence) evidence;
	VECTOR(const char *) commands;

	const struct recorder *recorder; /* only while its check runs */
	struct arena *arena;
};

/* All zeros is an empty list. */
struct findings {
	VECTOR(struct finding *) list;
	const struct rule *rule;  /* the one whose check is running */
	struct finding *draft;	  /* its latest finding, not yet in the list */
	struct recorder recorder; /* of the recording or probe that is being checked */
	struct chain chain;	  /* the facts' chain, updated with what the rules found */
	struct arena arena;
};

void finding_deinit(struct finding *finding);
void findings_deinit(struct findings *findings);

/* A finding of the running rule. It can be added to until the next one is made. */
PRINTF(3, 4)
struct finding *finding_add(struct findings *findings, enum certainty certainty,
			    const char *message, ...);

PRINTF(3, 4) void finding_evidence(struct finding *finding, uint64_t offset, const char *text, ...);
PRINTF(2, 3) void finding_advice(struct finding *finding, const char *advice, ...);
PRINTF(2, 3) void finding_command(struct finding *finding, const char *command, ...);

/* Replaces the advice with the remedies that fit the recorder, if any does. */
void finding_advise(struct finding *finding, const struct remedy *remedies);

/*
 * Marks the finding as a possible reason for an empty or unusable trace, or for missing samples.
 * Its certainty may be above POSSIBLE only if there is evidence that this particular fault
 * happened.
 */
void finding_blame(struct finding *finding);

/*
 * For a finding that depends on something being absent. If `spot` is not NULL, lowers the certainty
 * by one step, and cites the blind spot.
 */
void finding_lower_certainty(struct finding *finding, const struct blind_spot *spot);

/* For the engine: moves the draft into the list. */
void findings_flush(struct findings *findings);

/*
 * For the engine, once the list is sorted: leaves each command only in the first finding that
 * shows it. The advice of a later one then says where to find it.
 */
void findings_drop_repeated_commands(struct findings *findings);

/* For the engine: appends a copy that shares the original's sentences. */
struct finding *findings_copy(struct findings *findings, const struct finding *original);
