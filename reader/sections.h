/*
 * The sections around the data in the file layout: attrs and their IDs before it, features after.
 */
#pragma once

#include "reader/recording.h"

bool sections_read_events(struct recording *recording, struct error *error);
void sections_read_features(struct recording *recording);

/*
 * Whether a feature table starts at the source's position. In a finished file with no data, it
 * starts where the data would.
 */
bool sections_feature_table_follows(struct recording *recording);
