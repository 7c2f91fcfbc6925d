/*
 * Bytes as a recording, by way of a file in memory.
 */
#pragma once

#include "reader/recording.h"

/* Returns a descriptor, for the caller to close. */
int memory_file_create(const void *bytes, size_t size);

/* NULL if nothing can be read. It opens the file anew, so each recording reads from the start. */
struct recording *memory_file_open(int fd);
