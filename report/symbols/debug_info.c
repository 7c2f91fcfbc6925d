/*
 * The source lines and the inlined functions of a binary. The libdw adapter.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "reader/base/search.h"
#include "report/symbols/binary_parts.h"
#include "report/symbols/line_program.h"

/* Bounds the recursion into DWARF that is damaged. */
#define MAX_DIE_DEPTH 256

struct unit_row {
	uint64_t address;
	Dwarf_Line *line; /* NULL at the end of a sequence */
};

struct unit {
	Dwarf_Die die;
	bool has_rows;
	VECTOR(struct unit_row) rows; /* by address, without those of discarded code */
};

struct debug_info {
	struct elf_file *file; /* the binary's own, or its debug file */
	Dwarf *dwarf;
	VECTOR(struct unit) units;
	extent_list code; /* items are units */
};

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->dwarf);
	vector_for_each(unit, &info->units)
		vector_deinit(&unit->rows);
	vector_deinit(&info->units);
	vector_deinit(&info->code);
	free(info);
}

/* ---- Compilation units */

static void add_range(struct binary *binary, uint64_t start, uint64_t end, size_t unit)
{
	uint64_t offset;

	/* The linker leaves what it discarded at or near 0. */
	if (start && binary_offset_of_code(binary, start, &offset))
		*vector_push(&binary->debug_info->code) =
			(struct extent){ start, end, .item = unit };
}

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
static void index_unit(struct binary *binary, Dwarf_Die *unit, struct map *without_ranges)
{
	Dwarf_Addr base, start, end;
	size_t known = binary->debug_info->code.count;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
		add_range(binary, start, end, binary->debug_info->units.count);
	if (binary->debug_info->code.count == known)
		map_set(without_ranges, dwarf_dieoffset(unit),
			arena_copy(&binary->arena, &binary->debug_info->units.count,
				   sizeof(size_t)));
	vector_push(&binary->debug_info->units)->die = *unit;
}

/* Some units give no ranges of their own. `without_ranges` has their indexes by offset. */
static void index_aranges(struct binary *binary, const struct map *without_ranges)
{
	Dwarf_Aranges *ranges;
	size_t count;

	if (!without_ranges->count ||
	    dwarf_getaranges(binary->debug_info->dwarf, &ranges, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &size, &offset) != 0)
			continue;

		const size_t *unit = map_get(without_ranges, offset);

		if (unit)
			add_range(binary, start, add_saturating(start, size), *unit);
	}
}

/* libdw reads and decompresses every section that it knows, and these are large. */
static Dwarf *open_dwarf(struct elf_file *file)
{
	static const char *const unused[] = { ".debug_loc", ".debug_loclists", ".debug_macro",
					      ".debug_frame", ".debug_pubnames" };

	array_for_each(name, unused)
		elf_file_hide_section(file, *name);
	return dwarf_begin_elf(file->library, DWARF_C_READ, NULL);
}

/* Replaces the DWARF of any earlier file. Returns false if this file describes no code. */
static bool index_dwarf(struct binary *binary, struct elf_file *file)
{
	CLEANUP(map_deinit) struct map without_ranges = { 0 };
	Dwarf_CU *position = NULL;
	Dwarf_Die unit;

	dwarf_end(binary->debug_info->dwarf);
	binary->debug_info->units.count = 0;
	binary->debug_info->file = file;
	binary->debug_info->dwarf = open_dwarf(file);
	while (binary->debug_info->dwarf &&
	       dwarf_get_units(binary->debug_info->dwarf, position, &position, NULL, NULL, &unit,
			       NULL) == 0)
		if (unit.addr)
			index_unit(binary, &unit, &without_ranges);
	index_aranges(binary, &without_ranges);
	extents_sort(&binary->debug_info->code);
	return binary->debug_info->code.count;
}

static void seek_lines(struct binary *binary)
{
	if (binary->debug_info)
		return;
	binary->debug_info = alloc_one(struct debug_info);
	if (binary->file && !index_dwarf(binary, binary->file) && binary->debug)
		index_dwarf(binary, binary->debug);
}

static struct source_line source_of(Dwarf_Die *unit, Dwarf_Line *line)
{
	Dwarf_Attribute directory;
	int number;

	if (!line || dwarf_lineno(line, &number) != 0 || number <= 0)
		return (struct source_line){ 0 };
	return (struct source_line){ dwarf_linesrc(line, NULL, NULL), (unsigned int)number,
				     dwarf_formstring(
					     dwarf_attr(unit, DW_AT_comp_dir, &directory)) };
}

/* ---- Lines */

struct discarded_rows {
	const struct binary *binary;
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

	if (extents_find(&discarded->binary->debug_info->code, row->sequence_start))
		return;

	uint64_t key = row_key(row->address, row->line, row->ends_sequence);
	size_t *count = map_get(&discarded->counts, key) ?: arena_one(&discarded->arena, size_t);

	map_set(&discarded->counts, key, count);
	++*count;
}

static void find_discarded_rows(struct discarded_rows *discarded, Dwarf_Die *unit)
{
	const struct elf_file *file = discarded->binary->debug_info->file;
	/* libdw has decompressed the section in place. */
	struct cursor section = elf_file_section(file, ".debug_line").bytes;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
		return;
	cursor_skip(&section, offset);
	line_program_visit(section, count_if_discarded, discarded);
}

static void load_rows(const struct binary *binary, struct unit *unit)
{
	struct discarded_rows discarded = { .binary = binary };
	Dwarf_Lines *lines;
	size_t count;

	if (unit->has_rows || dwarf_getsrclines(&unit->die, &lines, &count) != 0)
		return;
	unit->has_rows = true;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		Dwarf_Addr address = 0;
		bool ends_sequence = false;
		int number = 0;

		dwarf_lineaddr(line, &address);
		dwarf_lineno(line, &number);
		dwarf_lineendsequence(line, &ends_sequence);
		/* A discarded sequence that overlaps code starts below it, so it sorts first. */
		if (i == 0 && !extents_find(&binary->debug_info->code, address))
			find_discarded_rows(&discarded, &unit->die);

		size_t *left = map_get(&discarded.counts,
				       row_key(address, (uint64_t)number, ends_sequence));

		if (left && *left)
			--*left;
		else
			*vector_push(&unit->rows) =
				(struct unit_row){ address, ends_sequence ? NULL : line };
	}
	map_deinit(&discarded.counts);
	arena_deinit(&discarded.arena);
}

struct source_line binary_line(struct binary *binary, uint64_t offset)
{
	uint64_t address;

	seek_lines(binary);

	const struct extent *extent =
		binary_extent_at(binary, &binary->debug_info->code, offset, &address);

	if (!extent)
		return (struct source_line){ 0 };

	struct unit *unit = &binary->debug_info->units.items[extent->item];

	load_rows(binary, unit);

	size_t count = vector_count_until(&unit->rows, address);

	return source_of(&unit->die, count ? unit->rows.items[count - 1].line : NULL);
}

void binary_visit_lines(struct binary *binary, line_visitor *visit, void *context)
{
	seek_lines(binary);
	vector_for_each(unit, &binary->debug_info->units) {
		load_rows(binary, unit);
		for (size_t i = 0; i + 1 < unit->rows.count; i++) {
			const struct unit_row *row = &unit->rows.items[i];
			struct source_line source = source_of(&unit->die, row->line);
			uint64_t offset;

			if (source.path && row[1].address >= row->address &&
			    extents_find(&binary->debug_info->code, row->address) &&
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
	seek_lines(binary);
	vector_for_each(unit, &binary->debug_info->units)
		if (has_wanted_range(binary, &unit->die, visitor))
			visit_children(binary, &unit->die, visitor, 0, false);
}
