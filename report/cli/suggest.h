/* "Did you mean": it is given names one by one, and keeps the nearest to what was typed. */
#pragma once

#include "reader/base/compiler.h"

struct suggestion {
	const char *typed;
	const char *nearest; /* NULL until a name has been offered */
	size_t distance;     /* in edits, whatever the letter case */
	unsigned int kind;   /* what the nearest was offered as */
	const char *longer;  /* the first name that starts with what was typed, or NULL */
};

/*
 * Returns the nearest name if it is only a typo away, or else a name that starts with what was
 * typed. Returns NULL if there is neither.
 */
const char *suggestion_near(const struct suggestion *suggestion);

/* The end of a complaint: "; did you mean --top?", or nothing if no name is near. */
struct hint {
	char chars[128];
};

struct hint suggestion_hint(const struct suggestion *suggestion, const char *before,
			    const char *after);

void suggestion_offer_as(struct suggestion *suggestion, unsigned int kind, const char *name);
#define suggestion_offer(suggestion, name) suggestion_offer_as(suggestion, 0, name)
