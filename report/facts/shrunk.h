/*
 * Recordings that `ptinspect shrink` wrote.
 *
 * Such a file lacks most records, so that two records are neighbours in it, or that one is absent,
 * means something only if shrink checked the conclusions that follow from it. Since format 2 it
 * checks the whole chain, and says so in the feature PTINSPECT_SHRUNK. Format 1 has no such mark.
 */
#pragma once

#include "reader/recording.h"

#define SHRUNK_FORMAT 2

/* Whether this is a shrunk file of format 1. Needs the recording to have been read to its end. */
bool shrunk_without_chain(const struct recording *recording);
