/*
 * Trees as JSON. This is the adapter for jansson.
 *
 * Addresses become hex strings and times decimal strings, since many readers hold numbers as
 * doubles. The output is ASCII with no control characters, so it is safe on a terminal too.
 */
#pragma once

#include <stdio.h>

#include "reader/base/value.h"

/* One line. A byte that is not UTF-8 becomes U+FFFD, and a number above 2^63 is rounded. */
void json_write(FILE *out, const struct value *tree);

/* For writers of lists too long for a tree: an object without its braces, and a string or null. */
void json_write_members(FILE *out, const struct value *container);
const char *json_quote(struct arena *arena, const char *text_or_null);

struct json_problem {
	const char *message;
	unsigned line;
	size_t offset;
};

/* One UTF-8 document. Numbers become counts, or integers if negative. NULL on a problem. */
struct value *json_read(struct arena *arena, const char *text, size_t size,
			struct json_problem *problem);

/* Makes each leaf what it would be after being written and read again. */
void json_normalise(struct value *value);
