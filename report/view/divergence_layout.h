/*
 * What `diff --follow` shows of the order in which things ran.
 */
#pragma once

#include "report/view/page.h"

/* Shows where the runs diverge and the stack there, or why that is not known. */
void section_divergence(struct page *page, const struct value *diff);

/* One flame graph of both runs, if the tree has it. */
void section_flame_graph(struct page *page, const struct value *diff);

/* Returns a headline if the divergence is the best explanation of the difference, or else NULL. */
const char *divergence_headline(struct arena *arena, const struct value *diff);
