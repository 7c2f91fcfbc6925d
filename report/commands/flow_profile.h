/*
 * ptinspect flow --format autofdo, profgen and bolt: one binary's profile, over all the recordings.
 */
#pragma once

#include "report/cli/arguments.h"

bool format_is_a_profile(const struct arguments *arguments);

enum status output_profile(const struct arguments *arguments);
