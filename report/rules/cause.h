/*
 * Choosing the cause. This is the one place where findings are weighed against each other.
 *
 * A check blames a finding if it could account for an empty trace or for missing samples. If that
 * finding is likely or proven, it has evidence of its own. If it is only possible, it has none.
 *
 * 1. A stage that passed rules out all that is blamed on it.
 * 2. The earliest stage with evidence has failed, and each finding with evidence there is a cause.
 *    A general finding gives way to one that names a reason.
 * 3. A finding with no evidence is a candidate, and never a cause.
 * 4. A cause explains the symptom and whatever else was blamed, which text then leaves out. A fault
 *    that is proven stays, and so do the candidates for the reason of a general cause.
 */
#pragma once

#include "report/rules/finding.h"

/*
 * Gives each blamed finding its role, and marks the failed stage in `findings->chain`. `severity`
 * is that of the symptom. Before a recording there is no symptom, and no finding hides another.
 */
void causes_choose(struct findings *findings, enum severity severity, bool is_recorded);

/* Tells each blamed finding which symptom it is blamed for. */
void causes_note_symptom(struct findings *findings);

/* Puts errors first and notes last. Among equals, causes lead, and then the chain's order holds. */
void findings_sort(struct findings *findings);

/* Whether any finding has this role. */
bool findings_have(const struct findings *findings, enum role role);
