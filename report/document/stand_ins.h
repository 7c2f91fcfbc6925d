/*
 * Stand-ins for private text, in a report and in a shrunk recording alike.
 *
 * The same text always gets the same stand-in, and the parts of a name that rules read are kept. A
 * path is replaced part by part, and a part keeps its version and its public prefix and suffix, so
 * /usr/bin/foo3.11 and /bin/foo become /usr/bin/nameA3.11 and /bin/nameA. A container's ID becomes
 * another ID of the same form.
 */
#pragma once

#include "reader/base/private.h"

/* Addresses become this plus a small number. */
#define REDACTED_ADDRESS UINT64_C(0xadd00000)

/* Set `arena`; the rest starts as zeros. */
struct stand_ins {
	struct arena *arena;

	/* If set, it replaces the numbers in events and filters, in place of the above. */
	uint64_t (*address)(const void *context, uint64_t address);
	const void *context;

	struct map by_text;    /* interned text -> its stand-in, for each series */
	struct map counts;     /* series -> how many stand-ins it has */
	struct map by_address; /* address -> its stand-in */
};

void stand_ins_deinit(struct stand_ins *stand_ins);

/* A small PRIVATE_ADDRESS stays, as an offset, unless it came earlier as a PRIVATE_POINTER. */
const char *stand_in_for(struct stand_ins *stand_ins, enum private_kind kind, const char *text);

/* A sentence, with a stand-in for each span that is marked as private. */
const char *stand_ins_render(struct stand_ins *stand_ins, const char *marked);
