/*
 * The names of functions as they are shown, for output that is too long to go through a value tree.
 * Each one is redacted and quoted only once.
 */
#pragma once

#include "report/analysis/function_table.h"
#include "report/document/stand_ins.h"

struct function_name {
	const char *text; /* still untrusted */
	const char *dso;  /* or NULL */
	const char *json; /* these two are JSON values */
	const char *json_dso;
};

/* Set the first two, and leave the rest zero. */
struct function_names {
	struct arena *arena;
	struct stand_ins *stand_ins; /* NULL unless names are redacted */
	VECTOR(struct function_name) by_number;
};

void function_names_deinit(struct function_names *names);

struct function_name function_name(struct function_names *names, const struct function *function);

/* Any other name from the recording, such as a thread's. NULL stays NULL. */
const char *function_names_show(struct function_names *names, const char *name);
