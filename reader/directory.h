/*
 * The directory layout. `data` is a file like any other; with --threads, the files `data.N` hold
 * nothing but more records, and with --kcore, `kcore_dir` holds the kernel's code.
 */
#pragma once

#include "reader/recording.h"

/* Notes what lies beside `data` in `recording->directory`. */
void directory_scan(struct recording *recording);

/* Points the walker at the next `data.N`. False when there is none left. */
bool directory_open_next(struct recording *recording);
