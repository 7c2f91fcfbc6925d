/*
 * A report's tree as a page: the answer first, then the tables behind it.
 */
#pragma once

#include "report/view/page.h"

void report_layout(struct page *page, const struct value *report);

/* One line, for when several files are shown together. */
void report_layout_line(struct page *page, const struct value *report);

void section_expectations(struct page *page, const struct value *expectations);

/* Says so if the recording, here called `name`, is one that shrink wrote. */
void note_shrinking(struct page *page, const struct value *report, const char *name);
