/*
 * Describes and cites the stops: the places where following the instructions of a trace failed.
 */
#pragma once

#include "report/analysis/profile.h"
#include "report/rules/finding.h"

/* The DSO's stops of this reason; NULL if there were none, or the trace was not followed. */
const struct profile_stop *find_stop(const struct code_uses *code, enum stop_reason reason,
				     const struct dso *dso);

/* Cites their DSO, their first address and what they cost. `stop` may be NULL. */
void finding_cite_stop(struct finding *finding, struct findings *findings,
		       const struct code_uses *code, const struct profile_stop *stop);

/* A clause that holds nothing private: "the file was not found". */
const char *stop_words(const struct profile_stop *stop);

/* Why an address has no DSO, with the fix if there is one. */
const char *doubt_words(enum doubt doubt);
