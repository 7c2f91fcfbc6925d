/*
 * "Did you mean": offer it names one by one, and it keeps the nearest to what was typed.
 */
#pragma once

#include "reader/base/compiler.h"

struct suggestion {
	const char *typed;
	const char *nearest; /* NULL until a name has been offered */
	size_t distance;     /* in edits, whatever the letter case */
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
