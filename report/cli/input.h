/*
 * Opening a recording for a command, and showing progress through it.
 */
#pragma once

#include "reader/recording.h"
#include "report/cli/arguments.h"

#define AUTO_CLOSE CLEANUP(recording_close_indirect)

/* Honours --raw. Complains and returns NULL if nothing can be read. */
struct recording *input_open(const struct arguments *arguments, const char *path);

/* The same, for a command that will call recording_rewind(). */
struct recording *input_open_seekable(const struct arguments *arguments, const char *path);

/* While one exists, a run of over a second shows how far it is, on a terminal only. */
struct progress;

struct progress *progress_create(const char *path, const struct recording *recording);
void progress_update(struct progress *progress, const struct recording *recording);
void progress_destroy(struct progress *progress);
