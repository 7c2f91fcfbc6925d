/*
 * The result of `bpf`, laid out as a page.
 */
#pragma once

#include "report/view/page.h"

void bpf_layout(struct page *page, const struct value *result);

/* Only the source lines and the C that were asked for. */
void bpf_source_layout(struct page *page, const struct value *result);
