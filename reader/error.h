/*
 * Errors, each with its place in the file.
 */
#pragma once

#include "reader/base/compiler.h"

#define NO_OFFSET UINT64_MAX

struct error {
	uint64_t offset; /* or NO_OFFSET */
	char message[240];
};

/* Returns false, so that a function can `return error_set(...)`. */
PRINTF(3, 4) bool error_set(struct error *error, uint64_t offset, const char *format, ...);
