/*
 * The tree of `samples` or `targets` as a page.
 */
#pragma once

#include "report/view/page.h"

void breakdown_layout(struct page *page, const struct value *result);
