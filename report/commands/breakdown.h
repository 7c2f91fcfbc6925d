/*
 * What the commands with --by share: their options, their notes and their output.
 */
#pragma once

#include "report/analysis/breakdown.h"
#include "report/cli/input.h"
#include "report/rules/engine.h"

/* clang-format off */
#define OPTION_TOP { OPT_TOP, 0, "N", "show only the N largest rows", NULL }
/* clang-format on */

/* One run of such a command. Read `facts`, fill it with groups, and output it. */
struct query {
	const struct arguments *arguments;
	uint64_t top;
	struct facts facts;
	struct breakdown breakdown;
	struct value *ptwrites; /* a breakdown of its own, or NULL */
	struct value *notes;	/* whole sentences, on how to read the rows */
	struct findings findings;
	struct arena arena;
};

/* `unit` is "sample", "target" or "instruction". Both complain before they return false. */
bool query_init(struct query *query, const struct arguments *arguments, const char *unit,
		uint64_t allowed_keys, const char *default_keys);
bool query_fill(struct query *query, struct groups *groups);

/* Also closes `facts.recording`. */
void query_deinit(struct query *query);

PRINTF(2, 3) void query_note(struct query *query, const char *format, ...);

/* Says why some of what was counted has no DSO. */
void query_note_doubts(struct query *query, const uint64_t doubts[DOUBT_COUNT]);

/* For formats that have no place for findings: prints each important one on standard error. */
void query_complain_about_findings(const struct query *query);

/* Both also report damage. A refusal is used in place of query_fill(), and gives the cause. */
enum status query_output(struct query *query);
enum status query_refuse(struct query *query, const char *reason);
