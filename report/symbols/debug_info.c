#include "report/symbols/debug_info.h"

#include <dwarf.h>

#include "reader/base/search.h"
#include "reader/base/text.h"
#include "report/symbols/line_program.h"

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->lines);
	dwarf_end(info->whole);
	vector_for_each(table, &info->tables)
		vector_deinit(&table->rows);
	vector_deinit(&info->tables);
	vector_deinit(&info->code);
	vector_deinit(&info->units);
	free(info);
}

/* ---- Starting libdw */

/* The names of sections start with .debug, or with .zdebug in the old form of compression. */
static bool lines_can_do_without(const char *name)
{
	return strstr(name, "debug_") && !strstr(name, "debug_line") &&
	       !string_ends_with(name, "debug_str");
}

static bool units_can_do_without(const char *name)
{
	static const char *const unused[] = { "debug_loc", "debug_loclists", "debug_macro",
					      "debug_frame", "debug_pubnames" };

	array_for_each(suffix, unused)
		if (string_ends_with(name, *suffix))
			return true;
	return false;
}

static Dwarf *open_dwarf(struct elf_file *file, section_filter *is_unused)
{
	elf_file_hide_sections(file, is_unused);

	Dwarf *dwarf = dwarf_begin_elf(file->library, DWARF_C_READ, NULL);

	elf_file_show_sections(file);
	return dwarf;
}

/* ---- Line tables */

static void index_sequence(void *context, const struct line_row *row)
{
	const struct binary *binary = context;
	struct debug_info *info = binary->debug_info;
	uint64_t offset;

	/* The linker leaves what it discarded at or near 0. */
	if (row->ends_sequence && row->sequence_start &&
	    binary_offset_of_code(binary, row->sequence_start, &offset))
		*vector_push(&info->code) = (struct extent){ row->sequence_start, row->address,
							     .item = info->tables.count };
}

/* Replaces any earlier file, which had no tables. Returns false if this one has none either. */
static bool index_tables(struct binary *binary, struct elf_file *file)
{
	struct debug_info *info = binary->debug_info;

	dwarf_end(info->lines);
	info->file = file;
	info->lines = open_dwarf(file, lines_can_do_without);
	if (!info->lines)
		return false;
	/* libdw has decompressed the section in place. */
	info->line_section = elf_file_section(file, ".debug_line").bytes;
	if (!info->line_section.left)
		info->line_section = elf_file_section(file, ".zdebug_line").bytes;
	info->line_section.big_endian = file->is_big_endian;
	for (struct cursor rest = info->line_section; rest.left;) {
		uint64_t offset = info->line_section.left - rest.left;
		size_t known = info->code.count;
		unsigned int version = line_program_visit(&rest, index_sequence, binary);

		if (info->code.count > known)
			*vector_push(&info->tables) =
				(struct line_table){ offset, .needs_unit = version < 5 };
	}
	extents_sort(&info->code);
	return info->tables.count;
}

struct debug_info *debug_info_of(struct binary *binary)
{
	if (!binary->debug_info) {
		binary->debug_info = alloc_one(struct debug_info);
		if (binary->file && !index_tables(binary, binary->file) && binary->debug)
			index_tables(binary, binary->debug);
	}
	return binary->debug_info;
}

/* ---- Compilation units */

/* Units of types and partial units can name the same table, but need not name its directory. */
static void give_unit_to_table(struct debug_info *info, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_tag(unit) == DW_TAG_type_unit || dwarf_tag(unit) == DW_TAG_partial_unit ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
		return;

	size_t count = vector_count_until(&info->tables, offset);

	if (count && info->tables.items[count - 1].offset == offset)
		info->tables.items[count - 1].unit = *unit;
}

void debug_info_read_units(struct debug_info *info)
{
	Dwarf_CU *position = NULL;
	Dwarf_Die unit;

	if (info->has_read_units || !info->tables.count)
		return;
	info->has_read_units = true;
	info->whole = open_dwarf(info->file, units_can_do_without);
	while (info->whole &&
	       dwarf_get_units(info->whole, position, &position, NULL, NULL, &unit, NULL) == 0) {
		if (!unit.addr)
			continue;
		*vector_push(&info->units) = unit;
		give_unit_to_table(info, &unit);
	}
}
