/*
 * The source lines of a binary.
 */
#include <dwarf.h>

#include "reader/base/search.h"
#include "report/symbols/debug_info.h"
#include "report/symbols/line_program.h"

struct discarded_rows {
	const struct debug_info *info;
	struct map counts; /* by row_key() */
	struct arena arena;
};

static uint64_t row_key(uint64_t address, uint64_t line, bool ends_sequence)
{
	return hash_bytes(line << 1 | ends_sequence, &address, sizeof(address));
}

static void count_if_discarded(void *context, const struct line_row *row)
{
	struct discarded_rows *discarded = context;

	if (extents_find(&discarded->info->code, row->sequence_start))
		return;

	uint64_t key = row_key(row->address, row->line, row->ends_sequence);
	size_t *count = map_get(&discarded->counts, key) ?: arena_one(&discarded->arena, size_t);

	map_set(&discarded->counts, key, count);
	++*count;
}

static void find_discarded_rows(struct discarded_rows *discarded, const struct line_table *table)
{
	struct cursor section = discarded->info->line_section;

	cursor_skip(&section, table->offset);
	line_program_visit(&section, count_if_discarded, discarded);
}

/* Has libdw read the table, and sets its directory. False if it cannot be read. */
static bool read_table(struct debug_info *info, struct line_table *table, Dwarf_Lines **lines,
		       size_t *count)
{
	Dwarf_Attribute attribute;

	if (table->needs_unit)
		debug_info_read_units(info);
	if (table->unit.addr) {
		table->directory =
			dwarf_formstring(dwarf_attr(&table->unit, DW_AT_comp_dir, &attribute));
		return dwarf_getsrclines(&table->unit, lines, count) == 0;
	}

	Dwarf_Files *files;
	const char *const *directories;
	size_t directory_count;

	if (dwarf_next_lines(info->lines, table->offset, &(Dwarf_Off){ 0 }, &(Dwarf_CU *){ NULL },
			     &files, NULL, lines, count) != 0)
		return false;
	if (dwarf_getsrcdirs(files, &directories, &directory_count) == 0 && directory_count)
		table->directory = directories[0];
	return true;
}

static void load_rows(struct debug_info *info, struct line_table *table)
{
	struct discarded_rows discarded = { .info = info };
	Dwarf_Lines *lines;
	size_t count;

	if (table->is_loaded)
		return;
	table->is_loaded = true;
	if (!read_table(info, table, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		Dwarf_Addr address = 0;
		bool ends_sequence = false;
		int number = 0;

		dwarf_lineaddr(line, &address);
		dwarf_lineno(line, &number);
		dwarf_lineendsequence(line, &ends_sequence);
		/* A discarded sequence that overlaps code starts below it, so it sorts first. */
		if (i == 0 && !extents_find(&info->code, address))
			find_discarded_rows(&discarded, table);

		size_t *left = map_get(&discarded.counts,
				       row_key(address, (uint64_t)number, ends_sequence));

		if (left && *left)
			--*left;
		else
			*vector_push(&table->rows) =
				(struct table_row){ address, ends_sequence ? NULL : line };
	}
	map_deinit(&discarded.counts);
	arena_deinit(&discarded.arena);
}

static struct source_line source_of(const struct line_table *table, Dwarf_Line *line)
{
	int number;

	if (!line || dwarf_lineno(line, &number) != 0 || number <= 0)
		return (struct source_line){ 0 };
	return (struct source_line){ dwarf_linesrc(line, NULL, NULL), (unsigned int)number,
				     table->directory };
}

struct source_line binary_line(struct binary *binary, uint64_t offset)
{
	struct debug_info *info = debug_info_of(binary);
	uint64_t address;
	const struct extent *extent = binary_extent_at(binary, &info->code, offset, &address);

	if (!extent)
		return (struct source_line){ 0 };

	struct line_table *table = &info->tables.items[extent->item];

	load_rows(info, table);

	size_t count = vector_count_until(&table->rows, address);

	return source_of(table, count ? table->rows.items[count - 1].line : NULL);
}

void binary_visit_lines(struct binary *binary, line_visitor *visit, void *context)
{
	struct debug_info *info = debug_info_of(binary);

	/* The inlined functions are wanted next, and libdw would load each table for them again. */
	debug_info_read_units(info);
	vector_for_each(table, &info->tables) {
		load_rows(info, table);
		for (size_t i = 0; i + 1 < table->rows.count; i++) {
			const struct table_row *row = &table->rows.items[i];
			struct source_line source = source_of(table, row->line);
			uint64_t offset;

			if (source.path && row[1].address >= row->address &&
			    extents_find(&info->code, row->address) &&
			    binary_offset_of_code(binary, row->address, &offset))
				visit(context, source, offset, row[1].address - row->address);
		}
	}
}
