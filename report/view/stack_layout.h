/*
 * Places in the code and stacks, on the pages of `flow --last` and `diff --follow`.
 */
#pragma once

#include "report/view/page.h"

/* Its function's name, or words that say that this is not known. */
const char *place_function(const struct value *place);

/* Its source line, or else its file. "" if neither is known. */
const char *place_source(const struct value *place);

/* "main at demo.c:96", or with no source line "main at 0x401196". */
const char *describe_place(struct arena *arena, const struct value *place);

/* A table of the frames, the innermost first and numbered from 0, as a debugger shows them. */
void add_stack(struct page *page, const struct value *stack);
