/*
 * The pages of `calls`.
 */
#pragma once

#include "report/document/calls.h"
#include "report/view/page.h"

/* Draws the `tree`, the `flame_graph` or the `slowest` calls, whichever the result has. */
void calls_layout(struct page *page, const struct value *calls);

/* The same page around a list of calls, which can be too long to be held as a table. */
void ordered_calls_write_text(FILE *out, struct text_style style, const struct value *calls,
			      const struct ordered_calls *ordered, struct function_names *names);
