/*
 * A branch profile, in the text formats that compilers' tools read.
 */
#pragma once

#include <stdio.h>

#include "report/analysis/branch_profile.h"

/* By file offset, as simpleperf's `inject` writes it for AutoFDO's create_llvm_prof. */
void autofdo_write(FILE *file, const struct branch_profile *profile);

/* By link address, for `llvm-profgen --unsymbolized-profile` with `--use-offset=0`. */
void profgen_write(FILE *file, const struct branch_profile *profile);

/* By link address, for `perf2bolt --pa`. */
void bolt_write(FILE *file, const struct branch_profile *profile);
