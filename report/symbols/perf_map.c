#include "report/symbols/perf_map.h"

#include <stdio.h>
#include <unistd.h>

#include "reader/base/text.h"
#include "report/symbols/sysroot.h"

#define MAX_LINE (16 * KIB) /* a longer name is cut */
#define MAX_SYMBOLS (8 * MIB)

/* START SIZE NAME, in hex. Other lines are passed over, since the JIT may still be writing. */
static void add_line(elf_symbols *symbols, const char *line, struct arena *arena)
{
	char *size_text, *name;
	uint64_t address = strtoull(line, &size_text, 16);
	uint64_t size = strtoull(size_text, &name, 16);
	size_t gap = strspn(name, " \t");
	size_t length = strcspn(name + gap, "\r\n");

	if (address && size && gap && length)
		*vector_push(symbols) =
			(struct elf_symbol){ arena_intern(arena, name + gap, length), address, size,
					     .function = true };
}

static bool load(const char *path, elf_symbols *symbols, struct arena *arena)
{
	struct error ignored;
	int descriptor = path ? open_regular_file(path, &ignored) : -1;
	FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
	char line[MAX_LINE];

	if (!file) {
		if (descriptor >= 0)
			close(descriptor);
		return false;
	}
	for (bool starts = true; symbols->count < MAX_SYMBOLS && fgets(line, sizeof(line), file);
	     starts = strchr(line, '\n'))
		if (starts)
			add_line(symbols, line, arena);
	fclose(file);
	return symbols->count;
}

const char *perf_map_load(const char *sysroot, bool is_this_host, int32_t pid, elf_symbols *symbols,
			  struct arena *arena)
{
	const char *path = arena_format(arena, "/tmp/perf-%d.map", pid);
	AUTO_FREE char *inside = sysroot ? sysroot_locate(sysroot, path) : NULL;

	if (load(inside, symbols, arena))
		return arena_string(arena, inside);
	return is_this_host && load(path, symbols, arena) ? path : NULL;
}
