/*
 * The source lines and the inlined functions of a binary. The libdw adapter.
 *
 * libdw reads and decompresses all the sections that it knows as soon as it is started. The
 * compilation units are by far the largest, and since DWARF 5 the line tables can be read without
 * them. So addresses are looked up in the line tables, and the units are read only on demand.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "reader/base/search.h"
#include "reader/base/text.h"
#include "report/symbols/binary_parts.h"
#include "report/symbols/line_program.h"

/* Bounds the recursion into DWARF that is damaged. */
#define MAX_DIE_DEPTH 256

struct table_row {
	uint64_t address;
	Dwarf_Line *line; /* NULL at the end of a sequence */
};

/* The line table of one compilation unit. */
struct line_table {
	uint64_t offset; /* in its section */
	bool needs_unit; /* only the unit names its directory, as before DWARF 5 */
	Dwarf_Die unit;	 /* set by read_units(), if there is one */

	/* These are set when a line is first asked for. */
	bool is_loaded;
	const char *directory;
	VECTOR(struct table_row) rows; /* by address, without those of discarded code */
};

struct debug_info {
	struct elf_file *file; /* the binary's own, or its debug file */
	Dwarf *lines;	       /* sees only the line tables and their strings */
	struct cursor line_section;
	VECTOR(struct line_table) tables; /* those that describe code, by offset */
	extent_list code;		  /* their sequences; items are tables */

	Dwarf *whole;
	bool has_read_units;
	VECTOR(Dwarf_Die) units;
};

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

/* It has no tables if neither the binary nor its debug file describes any code. */
static struct debug_info *debug_info_of(struct binary *binary)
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

/* Fills in `units`, and the unit of each table. */
static void read_units(struct debug_info *info)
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

/* ---- Lines */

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
		read_units(info);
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
	read_units(info);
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

/* ---- Inlined functions */

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

/* GCC may split a function and then inline the part again. The call is then at its declaration. */
static bool is_rejoined_part(Dwarf_Die *die)
{
	return number_of(die, DW_AT_call_column) &&
	       number_of(die, DW_AT_call_column) == number_of(die, DW_AT_decl_column) &&
	       number_of(die, DW_AT_call_line) == number_of(die, DW_AT_decl_line) &&
	       number_of(die, DW_AT_call_file) == number_of(die, DW_AT_decl_file);
}

/* The next range of the DIE that the visitor wants. Start with `*next` at 0. */
static bool next_wanted_range(const struct binary *binary, Dwarf_Die *die,
			      const struct inlined_visitor *visitor, ptrdiff_t *next,
			      Dwarf_Addr *base, struct inlined_code *code)
{
	Dwarf_Addr start, end;

	while ((*next = dwarf_ranges(die, *next, base, &start, &end)) > 0) {
		code->size = end - start;
		if (start && start < end && binary_offset_of_code(binary, start, &code->offset) &&
		    visitor->wants(visitor->context, code->offset, code->size))
			return true;
	}
	return false;
}

static bool has_wanted_range(const struct binary *binary, Dwarf_Die *die,
			     const struct inlined_visitor *visitor)
{
	return next_wanted_range(binary, die, visitor, &(ptrdiff_t){ 0 }, &(Dwarf_Addr){ 0 },
				 &(struct inlined_code){ 0 });
}

static void visit_inlined_ranges(const struct binary *binary, Dwarf_Die *die,
				 const struct inlined_visitor *visitor)
{
	Dwarf_Die unit;
	Dwarf_Addr entry, base = 0;
	struct inlined_code code = {
		text_of(die, DW_AT_name),
		text_of(die, DW_AT_linkage_name),
		.declared = { dwarf_decl_file(die), (unsigned int)number_of(die, DW_AT_decl_line),
			      text_of(dwarf_diecu(die, &unit, NULL, NULL), DW_AT_comp_dir) },
	};

	if (dwarf_entrypc(die, &entry) != 0 || !binary_offset_of_code(binary, entry, &code.entry))
		code.entry = NO_OFFSET;
	for (ptrdiff_t next = 0; next_wanted_range(binary, die, visitor, &next, &base, &code);)
		visitor->visit(visitor->context, &code);
}

/*
 * `is_wanted` says whether the enclosing function is wanted. This leaves out a discarded function,
 * whose inner ranges may overlap real code. A lambda is nested in a function, but has its own code.
 */
static void visit_children(const struct binary *binary, Dwarf_Die *parent,
			   const struct inlined_visitor *visitor, unsigned int depth,
			   bool is_wanted)
{
	Dwarf_Die die;

	if (depth == MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (is_wanted && tag == DW_TAG_inlined_subroutine && !is_rejoined_part(&die))
			visit_inlined_ranges(binary, &die, visitor);
		if (dwarf_haschildren(&die) > 0)
			visit_children(binary, &die, visitor, depth + 1,
				       tag == DW_TAG_subprogram
					       ? has_wanted_range(binary, &die, visitor)
					       : is_wanted);
	} while (dwarf_siblingof(&die, &die) == 0);
}

void binary_visit_inlined(struct binary *binary, const struct inlined_visitor *visitor)
{
	struct debug_info *info = debug_info_of(binary);

	read_units(info);
	vector_for_each(unit, &info->units)
		if (has_wanted_range(binary, unit, visitor))
			visit_children(binary, unit, visitor, 0, false);
}
