/*
 * Limits on the sizes and counts in a recording. ptinspect-limits(7) lists them for users.
 */
#pragma once

#include "reader/base/compiler.h"

#define MAX_EVENTS 65536
#define MAX_EVENT_IDS (4 * MIB)
#define MAX_RECORD_TYPES 1024
#define MAX_DIRECTORY_FILES 16384
#define MAX_STREAMS 32768
#define MAX_TASKS (4 * MIB)
#define MAX_MAPPINGS (8 * MIB)
#define MAX_SIDEBAND_BYTES (512 * MIB) /* tasks, files and names; and as much for their index */
#define MAX_PATH_BYTES (256 * MIB)     /* of the build-id section */
#define MAX_FILTERS 64
#define MAX_EMBEDDED_FILES MIB
#define MAX_EMBEDDED_BYTES (64 * MIB) /* a larger section of symbols is not used */

#define MAX_SECTION_BYTES (256 * MIB) /* one section, and all feature sections together */
#define MAX_TABLE_BYTES (128 * MIB)   /* what is decoded from the feature sections */

/*
 * Decompression is limited in proportion to the compressed size, so that time grows only with the
 * file's size. zstd needs about 11 bytes for each 128 KiB that repeats, so perf cannot exceed
 * 12,000 to 1. A real record also costs at least a byte for its timestamp. Samples with no
 * timestamp are not counted.
 */
#define DECOMPRESSED_BYTES_FREE (64 * MIB)
#define DECOMPRESSED_BYTES_PER_BYTE 16384
#define DECOMPRESSED_RECORDS_FREE MIB
#define DECOMPRESSED_RECORDS_PER_BYTE 8
