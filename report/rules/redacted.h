/*
 * Advice on a redacted recording, whose names and paths are stand-ins that exist on no machine.
 */
#pragma once

#include "report/facts/facts.h"
#include "report/rules/finding.h"

/* Withdraws the advice and the commands that rest on a stand-in. Other recordings keep theirs. */
void withdraw_advice_on_stand_ins(struct findings *findings, const struct facts *facts);
