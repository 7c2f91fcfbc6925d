/*
 * A first pass over a recording, for output that needs its features and event names first.
 */
#pragma once

#include "reader/recording.h"

/*
 * Reads all records once, so that the events and features are complete. Call recording_rewind()
 * afterwards. Returns false, and does nothing, if the input cannot seek or has the pipe layout.
 */
bool recording_preview(struct recording *recording);
