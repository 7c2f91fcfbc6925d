/*
 * The chain: the stages that a trace passes on its way into the file, and how far this one got.
 *
 * A stage has passed or failed only on evidence that its text cites. Otherwise it is unknown, or
 * "open". The rules may find evidence that an open stage failed: see report/rules/cause.h.
 */
#pragma once

#include "reader/base/compiler.h"

struct facts;

enum stage_id {
	STAGE_NONE,	/* for a rule whose finding cannot keep trace out of the file */
	STAGE_FILE,	/* it is whole */
	STAGE_WORKLOAD, /* it ran */
	STAGE_EVENT,	/* it was opened, and scheduled wherever the workload ran */
	STAGE_TRACER,	/* it started, with branches on at this privilege level */
	STAGE_FILTER,	/* the kernel put each range on the code that was meant */
	STAGE_CODE,	/* that code ran */
	STAGE_SAVED,	/* the recorder kept the bytes */
	STAGE_DECODED,
	STAGE_COUNT,
};

enum stage_state {
	STAGE_ABSENT, /* it does not apply to this recording */
	STAGE_PASSED,
	STAGE_FAILED,
	STAGE_UNKNOWN,
};

struct stage {
	enum stage_state state;
	const char *text; /* a clause, with private text marked. NULL if the stage is absent */
};

/* All zeros has no stage. */
struct chain {
	struct stage stages[STAGE_COUNT];
};

#define stages_for_each(id) for (enum stage_id id = STAGE_FILE; (id) < STAGE_COUNT; (id)++)

const char *stage_name(enum stage_id id);
const char *stage_state_name(enum stage_state state);

/* Needs all other facts. The texts are in the facts' arena. */
struct chain chain_find(struct facts *facts);

/* The earliest stage in this state, or STAGE_NONE. */
enum stage_id chain_first(const struct chain *chain, enum stage_state state);
