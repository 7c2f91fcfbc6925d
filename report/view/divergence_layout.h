/*
 * What `diff --follow` shows of the order in which things ran.
 */
#pragma once

#include "report/view/page.h"

/* Where the runs part, with the stack there, or why that is open. */
void section_divergence(struct page *page, const struct value *diff);

/* One flame graph of both runs, if the tree has it. */
void section_flame_graph(struct page *page, const struct value *diff);

/* The headline, if where the runs part is the best answer to how they differ; or else NULL. */
const char *divergence_headline(struct arena *arena, const struct value *diff);
