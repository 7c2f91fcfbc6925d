/*
 * Opening a recording for a command.
 */
#pragma once

#include "reader/recording.h"
#include "report/cli/arguments.h"
#include "report/cli/progress.h"

#define AUTO_CLOSE CLEANUP(recording_close_indirect)

/* Honours --raw. Complains and returns NULL if nothing can be read. */
struct recording *input_open(const struct arguments *arguments, const char *path);

/* The same, for a command that will call recording_rewind(). */
struct recording *input_open_seekable(const struct arguments *arguments, const char *path);
