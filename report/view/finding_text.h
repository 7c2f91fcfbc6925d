/* The parts of a finding that are worded the same in text, HTML and JUnit. */
#pragma once

#include "reader/base/value.h"

/* With its file offset, except under a cause. */
const char *format_evidence(struct arena *arena, const struct value *finding,
			    const struct value *evidence);

/* What leads a finding: "likely cause", "warning" or "warning (likely)". */
const char *format_finding_label(struct arena *arena, const struct value *finding);

/* " in A" or " in B" for a finding of a diff, else "". */
const char *format_run(const struct value *finding);

/* The value that an expectation was checked against: "it is 3". */
const char *format_actual(struct arena *arena, const struct value *expectation);
