/*
 * A file that is written under a temporary name, and renamed once it is complete.
 *
 * Until then, whatever is at its path stays as it is. A signal that ends the process removes the
 * temporary files. Use these from one thread; those that fail set errno.
 */
#pragma once

#include <sys/types.h>

#include "reader/base/compiler.h"

struct replacement;

/* Creates the temporary file beside `path`. A link at `path` is replaced, not followed. */
struct replacement *replacement_begin(const char *path, mode_t mode, int *fd);

/* Opens it again for appending, for callers that cannot keep a descriptor open. */
int replacement_reopen(const struct replacement *replacement);

/* Either of these ends the replacement. Abandoning NULL, or one that has ended, does nothing. */
bool replacement_commit(struct replacement *replacement);
void replacement_abandon(struct replacement *replacement);

/* Makes a directory, which is removed again if it is abandoned while empty. */
struct replacement *replacement_make_directory(const char *path);

/* Safe in a signal handler. */
void replacement_abandon_all(void);
