/*
 * Amending a finished perf.data in place.
 */
#pragma once

#include "reader/header.h"

/* False if the file's header cannot be read, or if perf never completed it. */
bool amend_read_header(int fd, struct header *header, struct error *error);

/*
 * Gives a feature that the file has new contents. They go at its end, and then the table is made to
 * point at them, so the file is whole at each step and is as it was after a failure.
 */
bool amend_feature(int fd, const struct header *header, unsigned int id, struct cursor contents,
		   struct error *error);
