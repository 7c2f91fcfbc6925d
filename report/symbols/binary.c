#include "report/symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "reader/base/search.h"
#include "report/symbols/minidebuginfo.h"

/* Symbols with no size are labels in assembly, or crt's. They claim only so much. */
#define UNSIZED_REACH 256

/* Bounds the time of a look-up, where one huge extent spans all the others. */
#define MAX_STEPS_BACK 1024

/* The addresses of a symbol or a compilation unit. They may nest, and the innermost is found. */
struct extent {
	uint64_t start;
	uint64_t end;
	uint64_t item;	/* the index of what it stands for */
	uint64_t rank;	/* of those with one start, the highest is found */
	uint64_t reach; /* the highest end so far, once sorted */
};

typedef VECTOR(struct extent) extent_list;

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
	VECTOR(Dwarf_Die) units;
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
			visit(context, symbol->name, offset);
}

static void add_range(struct binary *binary, uint64_t start, uint64_t end, size_t unit)
{
	if (start) /* the linker leaves what it discarded at 0 */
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
	*vector_push(&binary->units) = *unit;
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

struct source_line binary_line(struct binary *binary, uint64_t offset)
{
	uint64_t address;

	seek_lines(binary);

	const struct extent *extent = extent_at(binary, &binary->code, offset, &address);
	Dwarf_Die *unit = extent ? &binary->units.items[extent->item] : NULL;

	return source_of(unit, unit ? dwarf_getsrc_die(unit, address) : NULL);
}

static void visit_unit(const struct binary *binary, Dwarf_Die *unit, line_visitor *visit,
		       void *context)
{
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count) != 0)
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		struct source_line source = source_of(unit, line);
		Dwarf_Addr start, end;
		uint64_t offset;
		bool ends_sequence;

		/* The rows of code that the linker discarded lie outside every unit's ranges. */
		if (source.path && dwarf_lineendsequence(line, &ends_sequence) == 0 &&
		    !ends_sequence && dwarf_lineaddr(line, &start) == 0 &&
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end) == 0 && end >= start &&
		    extents_find(&binary->code, start) && offset_of_code(binary, start, &offset))
			visit(context, source, offset, end - start);
	}
}

void binary_visit_lines(struct binary *binary, line_visitor *visit, void *context)
{
	seek_lines(binary);
	vector_for_each(unit, &binary->units)
		visit_unit(binary, unit, visit, context);
}
