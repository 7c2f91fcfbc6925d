/*
 * A rule: the checks that make one kind of finding, and the texts that describe that finding.
 *
 * A check is a pure function of facts. It makes findings of its own rule only and sees no others,
 * so the order in which checks run changes nothing. A rule never names another: it declares its
 * stage, and cause.h weighs the findings. Ids are never reused.
 */
#pragma once

#include "report/rules/wording.h"

struct code_uses;
struct facts;
struct filter_case;
struct run;
struct tracer_ops;

/* When a rule's `check` is called. */
enum rule_time {
	AFTER_RECORDING,  /* it reads the records */
	BEFORE_RECORDING, /* it needs the machine, and is skipped if there is a recording */
	AT_ANY_TIME,	  /* it works with a recording, with the machine, or with both */
};

struct rule {
	const char *id;
	enum severity severity; /* used unless the finding is blamed for an empty trace */
	enum stage_id stage;	/* the stage that its fault makes fail; needed for blaming */
	bool is_symptom;	/* it says what is missing; text hides it if there is a cause */
	bool is_general;	/* it says that its stage failed, but not why */

	enum rule_time time;

	/* Any of these may be NULL. */
	void (*check)(const struct facts *facts, struct findings *findings);
	/* Called for each filter, of a recording and of a probe alike. */
	void (*check_filter)(const struct filter_case *subject);
	/* Called once it is known which code the samples or the trace landed in. */
	void (*check_code)(const struct facts *facts, const struct code_uses *code,
			   struct findings *findings);
	/* Called by `bpf`, which asks about every program, entered or not. */
	void (*check_bpf)(const struct facts *facts, struct findings *findings);

	/* Advice for particular setups. If none of it fits the recorder, `fix` is used. */
	const struct remedy *advice;

	/* For `diff`. */
	bool explains_counts; /* even as a note, it can explain a different count or verdict */
	bool loses_data;      /* a run with this finding has lost some of its data */
	/* Adds what the other run says to a finding that only `run` has. May be NULL. */
	void (*compare)(const struct run *run, const struct run *other, struct findings *findings,
			struct finding *finding);

	/* For `explain` and the manual. */
	const char *title; /* a phrase, in lower case */
	const char *cause; /* these four are whole sentences */
	const char *recognised;
	const char *look_alikes;
	const char *fix;
	/* Parts of what perf prints in this case, with * for what varies. May be NULL. */
	const char *const *perf_messages;
};

/* One file's rules. */
struct rule_group {
	const char *title;
	const struct tracer_ops *tracer; /* if set, the rules run only on its traces and probes */
	const struct rule *const *rules; /* ends with NULL */
};

#define MESSAGES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define RULES(...) ((const struct rule *const[]){ __VA_ARGS__, NULL })
