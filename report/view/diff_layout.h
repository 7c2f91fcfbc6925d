/*
 * A diff's tree as a page: the answer and its cause, then the two runs side by side.
 */
#pragma once

#include "report/view/page.h"

void diff_layout(struct page *page, const struct value *diff);
