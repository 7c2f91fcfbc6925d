/*
 * A copy of /proc/PID/maps, which replaces the mapping records that a raw buffer lacks.
 *
 * A copy of smaps works too, and so does a copy that was saved by an editor on another system.
 */
#pragma once

#include "reader/error.h"
#include "report/sideband/sideband.h"

/* Adds its mappings, under the pid NO_TASK. The error does not repeat the path. */
bool maps_file_read(struct sideband *sideband, const char *path, struct error *error);
