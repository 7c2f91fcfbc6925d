/*
 * Choosing the cause. This is the one place where findings are weighed against each other.
 *
 * A check blames a finding if it could explain an empty trace or missing samples. A blamed finding
 * that is likely or proven has evidence of its own. One that is only possible has none.
 *
 * 1. If a stage passed, no finding of that stage can be a cause or a candidate.
 * 2. The earliest stage with evidence has failed, and each finding with evidence there is a cause.
 *    A general finding is a cause only if no finding there names a reason.
 * 3. A finding with no evidence is a candidate, and never a cause.
 * 4. A cause explains the symptom and the other blamed findings, so text output leaves them out.
 *    It still shows a proven fault, and the candidates for the reason of a general cause.
 */
#pragma once

#include "report/rules/finding.h"

/*
 * Gives each blamed finding its role, and marks the failed stage in `findings->chain`. `severity`
 * is that of the symptom. Before a recording there is no symptom, and no finding hides another.
 */
void causes_choose(struct findings *findings, enum severity severity, bool is_recorded);

/* Sets the `symptom` of each blamed finding. */
void causes_note_symptom(struct findings *findings);

/*
 * Puts errors first and notes last. Within one severity, causes come first, and the rest follow in
 * the order of the chain.
 */
void findings_sort(struct findings *findings);

/* Whether any finding has this role. */
bool findings_have(const struct findings *findings, enum role role);
