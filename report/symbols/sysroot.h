/*
 * Finding a recorded path in a copy of the recorded machine's root.
 *
 * A container's root is full of absolute symbolic links, which must not lead to this machine's
 * files. Paths are therefore walked as if the sysroot were `/`: no link and no `..` leaves it.
 */
#pragma once

#include <sys/stat.h>

#include "reader/error.h"

/*
 * The canonical name of `path` as seen from inside, which is what realpath() would yield there.
 * A NULL sysroot is `/`. The caller frees the name. NULL, with errno set, if there is no such file.
 */
char *sysroot_canonical(const char *sysroot, const char *path);

/* The same file as seen from outside, ready to be opened. */
char *sysroot_locate(const char *sysroot, const char *path);

/* Opens a regular file for reading, and nothing else: a FIFO would block. -1 on failure. */
int open_regular_file(const char *path, struct error *error);

/*
 * Whether open_regular_file() has opened this file, on any thread. An output must not replace such
 * a file.
 */
bool was_opened_for_reading(const struct stat *file);
