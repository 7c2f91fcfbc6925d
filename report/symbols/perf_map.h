/*
 * /tmp/perf-PID.map, in which a JIT compiler lists the code that it has generated.
 */
#pragma once

#include "reader/base/arena.h"
#include "report/symbols/elf_file.h"

/*
 * Looks under the sysroot, which may be NULL, and then on this machine if it made the recording: a
 * pid means nothing on another. Returns the file's path, or NULL if there is none that names
 * anything. The path and the names are put in `arena`.
 */
const char *perf_map_load(const char *sysroot, bool is_this_host, int32_t pid, elf_symbols *symbols,
			  struct arena *arena);
