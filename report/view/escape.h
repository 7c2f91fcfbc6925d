/*
 * Escaping of untrusted text.
 *
 * What comes out is valid UTF-8 on one line. Control characters, characters that are invisible or
 * reorder their neighbours, and bytes that are not UTF-8 are spelt out as \x1b or \u202e.
 */
#pragma once

#include <stdio.h>

#include "reader/base/arena.h"
#include "reader/base/text.h"

/* The length of the printable ASCII at its start, which needs no escaping. */
size_t printable_prefix(const char *string);

void escape_append(struct text *text, const char *untrusted);
const char *escape_string(struct arena *arena, const char *untrusted);

/* The same, with entities as well: for the text and quoted attributes of HTML and XML. */
void escape_write_markup(FILE *out, const char *untrusted);
