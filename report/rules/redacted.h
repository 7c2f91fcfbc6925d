/*
 * Advice for a redacted recording. Its names and paths are placeholders that exist on no machine.
 */
#pragma once

#include "report/facts/facts.h"
#include "report/rules/finding.h"

/* Removes advice and commands that use a placeholder. Does nothing if the file is not redacted. */
void withdraw_advice_on_stand_ins(struct findings *findings, const struct facts *facts);
