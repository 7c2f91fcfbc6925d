/*
 * Looking ahead, for a record that is needed now but that perf wrote later.
 */
#pragma once

#include "reader/recording.h"

/*
 * Calls `found` with the next record of a type that perf does not compress, if there is one. The
 * iterator stays where it is. The rest of a pipe is first copied to a temporary file.
 */
void recording_look_ahead(struct recording *recording, enum record_type type,
			  void (*found)(void *context, const struct record *record), void *context);
