#include "report/symbols/binary.h"

#include "reader/base/search.h"
#include "reader/base/sort.h"
#include "report/symbols/binary_parts.h"
#include "report/symbols/minidebuginfo.h"

/*
 * Symbols with no size are labels in assembly or in the C startup code. They cover at most this
 * many bytes.
 */
#define UNSIZED_REACH 256

/* Bounds the time of a look-up, where one huge extent spans all the others. */
#define MAX_STEPS_BACK 1024

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left;
	const struct extent *b = right;

	return compare_u64(a->start, b->start)
		       ?: compare_u64(a->rank, b->rank) ?: compare_u64(b->item, a->item);
}

void extents_sort(extent_list *extents)
{
	uint64_t reach = 0;

	vector_sort_by_key(extents, start, compare_extents);
	vector_for_each(extent, extents) {
		reach = max_u64(reach, extent->end);
		extent->reach = reach;
	}
}

const struct extent *extents_find(const extent_list *extents, uint64_t address)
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
	vector_sort_by_key(&binary->table, address, NULL);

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

		/* A rank has to read the name, and most symbols need none. */
		bool has_alias = i + 1 < next || (i && symbols[i - 1].address == start);

		*vector_push(&binary->symbols) =
			(struct extent){ start, end, i,
					 has_alias ? elf_symbol_rank(&symbols[i]) : 0, 0 };
	}
	extents_sort(&binary->symbols);
}

static void add_minidebuginfo(struct binary *binary)
{
	binary->minidebuginfo = minidebuginfo_open(binary->file);
	if (!binary->minidebuginfo)
		return;
	elf_file_load_symbols(binary->minidebuginfo);
	vector_for_each(symbol, &binary->minidebuginfo->symbols)
		*vector_push(&binary->table) = *symbol;
	elf_symbols_sort(&binary->table);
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

	binary->table = elf_file_take_symbols(fuller);
	if (fuller->stripped)
		add_minidebuginfo(binary);
	binary->is_stripped = fuller->stripped && !binary->minidebuginfo;
	elf_file_add_plt_symbols(file, &binary->table, &binary->arena);
	index_symbols(binary);
	return binary;
}

struct binary *binary_create_listed(elf_symbols symbols, uint64_t shift)
{
	struct binary *binary = alloc_one(struct binary);

	*binary = (struct binary){ .table = symbols, .shifted = true, .shift = shift };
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
	debug_info_destroy(binary->debug_info);
	vector_deinit(&binary->symbols);
	vector_deinit(&binary->table);
	arena_deinit(&binary->arena);
	elf_file_close(binary->minidebuginfo);
	elf_file_close(binary->debug);
	elf_file_close(binary->file);
	free(binary);
}

const struct extent *binary_extent_at(const struct binary *binary, const extent_list *extents,
				      uint64_t offset, uint64_t *address)
{
	*address = offset + binary->shift;
	if (!binary->shifted && !elf_file_address_of(binary->file, offset, address))
		return NULL;
	return extents_find(extents, *address);
}

bool binary_offset_of_code(const struct binary *binary, uint64_t address, uint64_t *offset)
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
	const struct extent *extent = binary_extent_at(binary, &binary->symbols, offset, &address);

	return extent ? binary->table.items[extent->item].name : NULL;
}

bool binary_is_stripped(const struct binary *binary)
{
	return binary->is_stripped;
}

uint64_t binary_symbol_offset(const struct binary *binary, uint64_t offset)
{
	uint64_t address;
	const struct extent *extent = binary_extent_at(binary, &binary->symbols, offset, &address);

	return extent ? address - extent->start : NO_OFFSET;
}

uint64_t binary_rest_of_symbol(const struct binary *binary, uint64_t offset)
{
	const extent_list *symbols = &binary->symbols;
	uint64_t address;
	const struct extent *extent = binary_extent_at(binary, symbols, offset, &address);

	if (!extent)
		return 0;

	size_t next = vector_count_until(symbols, address);

	return min_u64(extent->end,
		       next < symbols->count ? symbols->items[next].start : UINT64_MAX) -
	       address;
}

void binary_visit_functions(const struct binary *binary, function_visitor *visit, void *context)
{
	uint64_t offset;

	vector_for_each(symbol, &binary->table)
		if ((symbol->function || !symbol->size) &&
		    binary_offset_of_code(binary, symbol->address, &offset))
			visit(context, &(struct function_symbol){ symbol->name, offset,
								  symbol->size, symbol->ifunc,
								  symbol->global || symbol->weak });
}
