/*
 * What `flow --last` shows of each thread: its stack, its last calls and its last instructions.
 */
#pragma once

#include "report/view/page.h"

/* Adds nothing unless the flow has `last`. */
void section_thread_ends(struct page *page, const struct value *flow);
