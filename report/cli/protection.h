/*
 * The files that -o must not replace: whatever the command reads, and whatever else could not be
 * made again, such as another recording.
 */
#pragma once

#include "report/cli/arguments.h"

/*
 * Whether it is a perf.data or an archive. perf record uses -o for the recording, so users often
 * name one by mistake.
 */
bool may_hold_a_recording(const char *path);

/* These two say what is at the path, as in "a recording", or give NULL if it may be written. */
const char *protection_from_results(const struct arguments *arguments, const char *path);
const char *protection_from_shrink(const struct arguments *arguments, const char *path);

/* The part of those two checks whose answer can change while the command runs. */
const char *protection_of_files_read(const char *path);
