/*
 * Recordings that `ptinspect shrink` wrote.
 *
 * Such a file lacks most records, so that two records are neighbours in it, or that one is absent,
 * means something only if shrink checked the conclusions that follow from it. Since format 2 it
 * checks the whole chain.
 *
 * The feature PTINSPECT_SHRUNK marks such a file. It holds the format as a u32, and then perhaps a
 * u32 of flags. The first release wrote format 1 with no mark. The empty feature PTINSPECT_REDACTED
 * says that the names and paths are stand-ins. Both features are told by the header's bits, since
 * an unfinished file has no sections.
 */
#pragma once

#include "reader/recording.h"

#define SHRUNK_FORMAT 2
#define SHRUNK_FORMAT_WITHOUT_CHAIN 1
#define SHRUNK_WITH_FOLLOW 1 /* a flag: the findings of following were checked too */

/* These three need the recording to have been read to its end. */
bool is_shrunk(const struct recording *recording);
bool shrunk_without_chain(const struct recording *recording);
bool shrunk_without_follow(const struct recording *recording);

static inline bool is_redacted(const struct recording *recording)
{
	return header_has_feature(&recording->header, FEATURE_PTINSPECT_REDACTED);
}
