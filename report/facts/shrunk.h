/*
 * Recordings that `ptinspect shrink` wrote.
 *
 * Such a file lacks most records. So nothing follows from two records being neighbours, or from a
 * record being absent, unless shrink checked that it gives the same conclusions as the original.
 * Since format 2, shrink checks the whole chain.
 *
 * A mark after the header holds the format and some flags. The first release wrote format 1, with
 * no mark.
 */
#pragma once

#include "reader/recording.h"

#define SHRUNK_FORMAT 2
#define SHRUNK_FORMAT_WITHOUT_CHAIN 1

/* The flags. Their numbers are stored. */
#define SHRUNK_WITH_FOLLOW 1U /* the findings of following were checked too */
#define SHRUNK_REDACTED 2U    /* the names and paths are stand-ins */

/* These three need the recording to have been read to its end. */
bool is_shrunk(const struct recording *recording);
bool shrunk_without_chain(const struct recording *recording);
bool shrunk_without_follow(const struct recording *recording);

static inline bool is_redacted(const struct recording *recording)
{
	return recording->header.mark.flags & SHRUNK_REDACTED;
}
