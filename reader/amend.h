/*
 * Amending a finished perf.data in place.
 */
#pragma once

#include "reader/header.h"

/* False if the file's header cannot be read, or if perf never completed it. */
bool amend_read_header(int fd, struct header *header, struct error *error);

/*
 * Replaces the contents of a feature that the file already has. The new contents are appended
 * first, and then the feature table is pointed at them. So the file is valid at each step, and a
 * failure leaves it as it was.
 */
bool amend_feature(int fd, const struct header *header, unsigned int id, struct cursor contents,
		   struct error *error);
