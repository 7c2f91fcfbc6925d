/*
 * Whether what became of the workload could account for what the recording lacks.
 */
#pragma once

#include "report/facts/workload.h"

/* The workload's fate if it could, or else WORKLOAD_NORMAL. Needs the facts' filters. */
enum workload_outcome workload_fault(const struct facts *facts);

/* Whether the program that has that fate is one that the user wanted to record. */
bool workload_is_wanted(const struct facts *facts);

/* Whether there are filters, and none names a file that was mapped. */
bool filters_name_other_files(const struct facts *facts);
