/*
 * Findings: what the rules conclude.
 *
 * Their sentences hold private text only between marks (reader/base/private.h). Findings of one
 * rule that give the same advice fold into one, so advice always introduces its own commands.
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
	POSSIBLE, /* the file cannot tell the candidates apart */
	LIKELY,	  /* one cause fits best */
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
	uint64_t count;	 /* of the repeats that it stands for */
	bool is_blamed;	 /* see finding_blame() */
	bool is_routine; /* true of most recordings and of no account in this one, so not in text */
	bool explains_stops; /* of following, so text shows it in full even as a note */
	const char *run;     /* in a diff, "a" or "b" */

	/* Only causes_choose() sets these. */
	enum role role;
	const struct rule *symptom;	 /* that it is blamed for, or NULL */
	const struct rule *explained_by; /* the cause that hides it in text, or NULL */

	const char *message; /* a clause in lower case, with no full stop */
	const char *advice;  /* whole sentences; the rule's, unless the check knows better */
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
	struct recorder recorder; /* of what is being checked */
	struct chain chain;	  /* that of the facts, and then also with what the rules found */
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
 * Says that it could account for an empty or unusable trace, or for missing samples. It must be
 * more than possible only if there is evidence that this very fault happened.
 */
void finding_blame(struct finding *finding);

/* For a claim that rests on absence: where `spot` is not NULL, it is one step less certain. */
void finding_lower_certainty(struct finding *finding, const struct blind_spot *spot);

/* For the engine: moves the draft into the list. */
void findings_flush(struct findings *findings);

/* For the engine: appends a copy that shares the original's sentences. */
struct finding *findings_copy(struct findings *findings, const struct finding *original);
