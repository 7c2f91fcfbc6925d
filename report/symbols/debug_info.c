#include "report/symbols/debug_info.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

#include "report/symbols/extents.h"

struct debug_info {
	Dwarf *dwarf;
	VECTOR(Dwarf_Die) units;
	struct extents code; /* items are units */
};

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
static void index_unit(struct debug_info *info, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
		if (start) /* the linker leaves what it discarded at 0 */
			extents_add(&info->code, (struct extent){ .start = start,
								  .end = end,
								  .item = info->units.count });
	*vector_push(&info->units) = *unit;
}

struct debug_info *debug_info_open(struct elf_file *file)
{
	Dwarf *dwarf = dwarf_begin_elf(file->library, DWARF_C_READ, NULL);

	if (!dwarf)
		return NULL;

	struct debug_info *info = alloc_one(struct debug_info);
	Dwarf_CU *position = NULL;
	Dwarf_Die unit;

	info->dwarf = dwarf;
	while (dwarf_get_units(dwarf, position, &position, NULL, NULL, &unit, NULL) == 0)
		if (unit.addr)
			index_unit(info, &unit);
	extents_sort(&info->code);
	if (info->code.list.count)
		return info;
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->dwarf);
	vector_deinit(&info->units);
	extents_deinit(&info->code);
	free(info);
}

struct source_line debug_info_line(struct debug_info *info, uint64_t address)
{
	const struct extent *extent = extents_find(&info->code, address);
	Dwarf_Line *line =
		extent ? dwarf_getsrc_die(&info->units.items[extent->item], address) : NULL;
	int number;

	if (!line || dwarf_lineno(line, &number) != 0 || number <= 0)
		return (struct source_line){ 0 };
	return (struct source_line){ dwarf_linesrc(line, NULL, NULL), (unsigned int)number };
}

const char *debug_link_of(struct elf_file *file, uint32_t *checksum)
{
	return dwelf_elf_gnu_debuglink(file->library, checksum);
}
