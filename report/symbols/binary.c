#include "report/symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "reader/base/search.h"
#include "report/symbols/line_program.h"
#include "report/symbols/minidebuginfo.h"

/* Symbols with no size are labels in assembly, or crt's. They claim only so much. */
#define UNSIZED_REACH 256

/* Bounds the time of a look-up, where one huge extent spans all the others. */
#define MAX_STEPS_BACK 1024

/* Bounds the recursion into DWARF that is damaged. */
#define MAX_DIE_DEPTH 256

/* The addresses of a symbol or a compilation unit. They may nest, and the innermost is found. */
struct extent {
	uint64_t start;
	uint64_t end;
	uint64_t item;	/* the index of what it stands for */
	uint64_t rank;	/* of those with one start, the highest is found */
	uint64_t reach; /* the highest end so far, once sorted */
};

typedef VECTOR(struct extent) extent_list;

struct unit_row {
	uint64_t address;
	Dwarf_Line *line; /* NULL at the end of a sequence */
};

struct unit {
	Dwarf_Die die;
	bool has_rows;
	VECTOR(struct unit_row) rows; /* by address, without those of discarded code */
};

struct binary {
	struct elf_file *file;		/* NULL for a list of symbols */
	struct elf_file *debug;		/* or NULL */
	struct elf_file *minidebuginfo; /* or NULL */
	bool is_stripped;
	elf_symbols table;
	extent_list symbols; /* items are in the table */
	bool shifted;	     /* an offset plus `shift` is its address, whatever the segments say */
	uint64_t shift;
	struct arena arena;

	bool lines_sought;
	Dwarf *dwarf;
	struct elf_file *dwarf_file;
	VECTOR(struct unit) units;
	extent_list code; /* items are units */
};

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left;
	const struct extent *b = right;

	return compare_u64(a->start, b->start)
		       ?: compare_u64(a->rank, b->rank) ?: compare_u64(b->item, a->item);
}

static void extents_sort(extent_list *extents)
{
	uint64_t reach = 0;

	vector_sort(extents, compare_extents);
	vector_for_each(extent, extents) {
		reach = max_u64(reach, extent->end);
		extent->reach = reach;
	}
}

static const struct extent *extents_find(const extent_list *extents, uint64_t address)
{
	size_t begun = vector_count_until(extents, address);

	for (size_t step = 1; step <= begun && step <= MAX_STEPS_BACK; step++) {
		const struct extent *extent = &extents->items[begun - step];

		if (address < extent->end)
			return extent;
		if (address >= extent->reach)
			break;
	}
	return NULL;
}

static void index_symbols(struct binary *binary)
{
	elf_symbols_sort(&binary->table);

	const struct elf_symbol *symbols = binary->table.items;
	size_t count = binary->table.count;
	uint64_t sized_until = 0;
	size_t next = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t start = symbols[i].address;
		uint64_t end = add_saturating(start, symbols[i].size ?: UNSIZED_REACH);

		while (next < count && symbols[next].address <= start)
			next++;
		if (symbols[i].size)
			sized_until = max_u64(sized_until, end);
		else if (start < sized_until)
			continue;
		else if (next < count)
			end = min_u64(end, symbols[next].address);
		*vector_push(&binary->symbols) =
			(struct extent){ start, end, i, elf_symbol_rank(&symbols[i]), 0 };
	}
	extents_sort(&binary->symbols);
}

static void add_symbols_of(struct binary *binary, struct elf_file *file)
{
	elf_file_load_symbols(file);
	vector_for_each(symbol, &file->symbols)
		*vector_push(&binary->table) = *symbol;
}

struct binary *binary_create(struct elf_file *file, struct elf_file *debug)
{
	struct binary *binary = alloc_one(struct binary);

	*binary = (struct binary){ .file = file, .debug = debug };
	elf_file_load_symbols(file);
	if (debug)
		elf_file_load_symbols(debug);

	struct elf_file *fuller =
		debug && debug->symbols.count > file->symbols.count ? debug : file;

	add_symbols_of(binary, fuller);
	binary->minidebuginfo = fuller->stripped ? minidebuginfo_open(file) : NULL;
	if (binary->minidebuginfo)
		add_symbols_of(binary, binary->minidebuginfo);
	binary->is_stripped = fuller->stripped && !binary->minidebuginfo;
	elf_file_add_plt_symbols(file, &binary->table, &binary->arena);
	index_symbols(binary);
	return binary;
}

struct binary *binary_create_listed(elf_symbols symbols, uint64_t shift)
{
	struct binary *binary = alloc_one(struct binary);

	*binary = (struct binary){
		.table = symbols, .shifted = true, .shift = shift, .lines_sought = true
	};
	for (size_t i = 0; i < symbols.count; i++) {
		uint64_t start = symbols.items[i].address;

		*vector_push(&binary->symbols) =
			(struct extent){ start, add_saturating(start, symbols.items[i].size), i, i,
					 0 };
	}
	extents_sort(&binary->symbols);
	return binary;
}

struct binary *binary_create_kernel(struct elf_file *file, uint64_t shift)
{
	struct binary *binary = binary_create(file, NULL);

	binary->shifted = true;
	binary->shift = shift;
	return binary;
}

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	dwarf_end(binary->dwarf);
	vector_for_each(unit, &binary->units)
		vector_deinit(&unit->rows);
	vector_deinit(&binary->units);
	vector_deinit(&binary->code);
	vector_deinit(&binary->symbols);
	vector_deinit(&binary->table);
	arena_deinit(&binary->arena);
	elf_file_close(binary->minidebuginfo);
	elf_file_close(binary->debug);
	elf_file_close(binary->file);
	free(binary);
}

static const struct extent *extent_at(const struct binary *binary, const extent_list *extents,
				      uint64_t offset, uint64_t *address)
{
	*address = offset + binary->shift;
	if (!binary->shifted && !elf_file_address_of(binary->file, offset, address))
		return NULL;
	return extents_find(extents, *address);
}

/* False unless an executable segment holds the address. */
static bool offset_of_code(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	if (!binary->file) {
		*offset = address - binary->shift;
		return true;
	}
	vector_for_each(segment, &binary->file->segments) {
		if (!segment->executable || address - segment->address >= segment->size)
			continue;
		*offset = binary->shifted ? address - binary->shift
					  : address - segment->address + segment->offset;
		return true;
	}
	return false;
}

const struct elf_file *binary_file(const struct binary *binary)
{
	return binary->shifted ? NULL : binary->file;
}

const char *binary_symbol(const struct binary *binary, uint64_t offset)
{
	uint64_t address;
	const struct extent *extent = extent_at(binary, &binary->symbols, offset, &address);

	return extent ? binary->table.items[extent->item].name : NULL;
}

bool binary_is_stripped(const struct binary *binary)
{
	return binary->is_stripped;
}

uint64_t binary_symbol_offset(const struct binary *binary, uint64_t offset)
{
	uint64_t address;
	const struct extent *extent = extent_at(binary, &binary->symbols, offset, &address);

	return extent ? address - extent->start : NO_OFFSET;
}

void binary_visit_functions(const struct binary *binary, function_visitor *visit, void *context)
{
	uint64_t offset;

	vector_for_each(symbol, &binary->table)
		if ((symbol->function || !symbol->size) &&
		    offset_of_code(binary, symbol->address, &offset))
			visit(context, &(struct function_symbol){ symbol->name, offset,
								  symbol->size, symbol->ifunc,
								  symbol->global || symbol->weak });
}

static void add_range(struct binary *binary, uint64_t start, uint64_t end, size_t unit)
{
	uint64_t offset;

	/* The linker leaves what it discarded at or near 0. */
	if (start && offset_of_code(binary, start, &offset))
		*vector_push(&binary->code) = (struct extent){ start, end, .item = unit };
}

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
static void index_unit(struct binary *binary, Dwarf_Die *unit, struct map *without_ranges)
{
	Dwarf_Addr base, start, end;
	size_t known = binary->code.count;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
		add_range(binary, start, end, binary->units.count);
	if (binary->code.count == known)
		map_set(without_ranges, dwarf_dieoffset(unit),
			arena_copy(&binary->arena, &binary->units.count, sizeof(size_t)));
	vector_push(&binary->units)->die = *unit;
}

/* Some units give no ranges of their own. `without_ranges` has their indexes by offset. */
static void index_aranges(struct binary *binary, const struct map *without_ranges)
{
	Dwarf_Aranges *ranges;
	size_t count;

	if (!without_ranges->count || dwarf_getaranges(binary->dwarf, &ranges, &count) != 0)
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

/* Takes the place of any file before it. False if it describes no code. */
static bool index_dwarf(struct binary *binary, struct elf_file *file)
{
	CLEANUP(map_deinit) struct map without_ranges = { 0 };
	Dwarf_CU *position = NULL;
	Dwarf_Die unit;

	dwarf_end(binary->dwarf);
	binary->units.count = 0;
	binary->dwarf_file = file;
	binary->dwarf = dwarf_begin_elf(file->library, DWARF_C_READ, NULL);
	while (binary->dwarf &&
	       dwarf_get_units(binary->dwarf, position, &position, NULL, NULL, &unit, NULL) == 0)
		if (unit.addr)
			index_unit(binary, &unit, &without_ranges);
	index_aranges(binary, &without_ranges);
	extents_sort(&binary->code);
	return binary->code.count;
}

static void seek_lines(struct binary *binary)
{
	if (!binary->lines_sought && !index_dwarf(binary, binary->file) && binary->debug)
		index_dwarf(binary, binary->debug);
	binary->lines_sought = true;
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

	if (extents_find(&discarded->binary->code, row->sequence_start))
		return;

	uint64_t key = row_key(row->address, row->line, row->ends_sequence);
	size_t *count = map_get(&discarded->counts, key) ?: arena_one(&discarded->arena, size_t);

	map_set(&discarded->counts, key, count);
	++*count;
}

static void find_discarded_rows(struct discarded_rows *discarded, Dwarf_Die *unit)
{
	const struct elf_file *file = discarded->binary->dwarf_file;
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
		if (i == 0 && !extents_find(&binary->code, address))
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

	const struct extent *extent = extent_at(binary, &binary->code, offset, &address);

	if (!extent)
		return (struct source_line){ 0 };

	struct unit *unit = &binary->units.items[extent->item];

	load_rows(binary, unit);

	size_t count = vector_count_until(&unit->rows, address);

	return source_of(&unit->die, count ? unit->rows.items[count - 1].line : NULL);
}

void binary_visit_lines(struct binary *binary, line_visitor *visit, void *context)
{
	seek_lines(binary);
	vector_for_each(unit, &binary->units) {
		load_rows(binary, unit);
		for (size_t i = 0; i + 1 < unit->rows.count; i++) {
			const struct unit_row *row = &unit->rows.items[i];
			struct source_line source = source_of(&unit->die, row->line);
			uint64_t offset;

			if (source.path && row[1].address >= row->address &&
			    extents_find(&binary->code, row->address) &&
			    offset_of_code(binary, row->address, &offset))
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
		if (start && start < end && offset_of_code(binary, start, &code->offset) &&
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

	if (dwarf_entrypc(die, &entry) != 0 || !offset_of_code(binary, entry, &code.entry))
		code.entry = NO_OFFSET;
	for (ptrdiff_t next = 0; next_wanted_range(binary, die, visitor, &next, &base, &code);)
		visitor->visit(visitor->context, &code);
}

/*
 * `is_wanted` is of the function around them. That leaves out a discarded function, whose inner
 * ranges may overlap code. A lambda lies within a function, but has code of its own.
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
	vector_for_each(unit, &binary->units)
		if (has_wanted_range(binary, &unit->die, visitor))
			visit_children(binary, &unit->die, visitor, 0, false);
}
