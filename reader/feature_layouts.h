/*
 * The layout of each feature section.
 */
#pragma once

#include "reader/features.h"

/*
 * Adds what a section holds to `contents`, under the keys that it has in a report's `host`.
 * Overruns the cursor if the section is malformed. False if it stopped at MAX_TABLE_BYTES.
 */
bool feature_decode(const struct features *features, unsigned int id, struct cursor *section,
		    struct value *contents);
