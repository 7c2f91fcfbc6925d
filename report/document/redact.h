/*
 * Makes a tree fit to post in public.
 *
 * What becomes of a value depends only on its `privacy` and its marks, never on its key. Text that
 * nobody declared public is replaced. Within one tree, what was equal stays equal.
 */
#pragma once

#include "reader/base/value.h"
#include "report/document/stand_ins.h"

/* Takes a list of a command's results, and changes it in place. Each gains `redacted`. */
void redact(struct value *results);

/* The same for one result, with stand-ins that the caller goes on to use for more of its output. */
void redact_one(struct stand_ins *stand_ins, struct value *result);
