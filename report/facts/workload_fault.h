/*
 * Whether the workload's outcome could explain why trace or samples are missing.
 */
#pragma once

#include "report/facts/workload.h"

/* The outcome if it could, or else WORKLOAD_NORMAL. Needs the facts' filters. */
enum workload_outcome workload_fault(const struct facts *facts);

/* Whether the program that the outcome is about is one that the user wanted to record. */
bool workload_is_wanted(const struct facts *facts);

/* Whether there are filters, and none names a file that was mapped. */
bool filters_name_other_files(const struct facts *facts);
