/*
 * Progress through a recording.
 */
#pragma once

#include "reader/recording.h"

/* While one exists, a run of over a second shows how far it is, on a terminal only. */
struct progress;

struct progress *progress_create(const struct recording *recording);
void progress_destroy(struct progress *progress);
