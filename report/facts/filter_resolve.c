#include "report/facts/filter_resolve.h"

#include "reader/base/text.h"
#include "report/symbols/demangle.h"

struct names {
	const struct elf_file *file; /* NULL for the kernel, whose addresses stay as they are */
	const struct elf_symbol *symbols; /* sorted by address */
	size_t count;
	bool stripped;
};

/* A default version, as in memcpy@@GLIBC_2.14, and a C++ function's parameters may be left out. */
static bool is_named(const struct elf_symbol *symbol, const char *name)
{
	if (string_equals(symbol->name, name) ||
	    (string_starts_with(symbol->name, name) &&
	     string_starts_with(symbol->name + strlen(name), "@@")))
		return true;

	AUTO_FREE char *readable = demangle(symbol->name);

	return readable && string_starts_with(readable, name) &&
	       strchr("(", readable[strlen(name)]);
}

/* A label has no size of its own, and reaches to the next symbol. */
static uint64_t size_of(const struct names *names, const struct elf_symbol *symbol)
{
	if (symbol->size)
		return symbol->size;
	for (const struct elf_symbol *next = symbol; next < names->symbols + names->count; next++)
		if (next->address > symbol->address)
			return next->address - symbol->address;
	return 0;
}

static const struct elf_symbol *find_symbol(const struct filter_bound *bound,
					    const struct names *names, struct error *error)
{
	const struct elf_symbol *found = NULL, *previous = NULL;
	int named = 0, fitting = 0;

	for (size_t i = 0; i < names->count; i++) {
		const struct elf_symbol *symbol = &names->symbols[i];

		if (!is_named(symbol, bound->symbol) ||
		    (previous && previous->address == symbol->address))
			continue;
		previous = symbol;
		named++;
		if (bound->occurrence == SYMBOL_ONLY || bound->occurrence == named ||
		    (bound->occurrence == SYMBOL_GLOBAL && symbol->global)) {
			found = symbol;
			fitting++;
		}
	}
	if (fitting == 1)
		return found;
	if (named == 0)
		error_set(error, NO_OFFSET, "there is no symbol of that name%s",
			  names->stripped ? " (the file is stripped)" : "");
	else
		error_set(error, NO_OFFSET, "that name has %d symbol%s: follow it with #1%s", named,
			  named == 1 ? "" : "s", named == 1 ? "" : ", #2 and so on, by address");
	return NULL;
}

static bool to_offset(const struct names *names, uint64_t *place, struct error *error)
{
	return !names->file || elf_file_offset_of(names->file, *place, place) ||
	       error_set(error, NO_OFFSET, "the address lies in none of the file's segments");
}

static bool resolve_symbol(const struct filter_bound *bound, const struct names *names,
			   struct range *range, struct error *error)
{
	const struct elf_symbol *symbol = find_symbol(bound, names, error);

	if (!symbol)
		return false;
	*range = (struct range){ symbol->address, size_of(names, symbol) };
	return to_offset(names, &range->start, error);
}

struct range filter_spec_range(const struct filter_spec *spec)
{
	return (struct range){ spec->from.number, spec->to.number };
}

static bool resolve(const struct filter_spec *spec, const struct names *names, struct range *range,
		    struct error *error)
{
	struct range last;

	*range = filter_spec_range(spec);
	if (spec->from.symbol && !resolve_symbol(&spec->from, names, range, error))
		return false;
	if (spec->link_addresses && !to_offset(names, &range->start, error))
		return false;
	if (!spec->to.symbol) {
		range->size = spec->ranged ? spec->to.number ?: range->size : 0;
		return true;
	}
	if (!resolve_symbol(&spec->to, names, &last, error))
		return false;
	if (last.start < range->start)
		return error_set(error, NO_OFFSET, "its last symbol comes before its start");
	range->size = range_end(last) - range->start;
	return true;
}

bool filter_resolve_in_file(const struct filter_spec *spec, struct elf_file *binary,
			    const char *path, struct finder *finder, struct range *range,
			    struct error *error)
{
	if (spec->whole_file) {
		*range = (struct range){ 0, binary->size };
		return true;
	}
	elf_file_load_symbols(binary);

	AUTO_ELF_FILE struct elf_file *debug_file =
		binary->stripped ? finder_open_debug(finder, path, binary) : NULL;
	struct elf_file *source = debug_file ?: binary;

	elf_file_load_symbols(source);

	struct names names = { binary, source->symbols.items, source->symbols.count,
			       source->stripped };

	return resolve(spec, &names, range, error);
}

bool filter_resolve_in_kernel(const struct filter_spec *spec, const struct kallsyms *kallsyms,
			      struct range *range, struct error *error)
{
	AUTO_FREE struct elf_symbol *symbols =
		alloc_zeroed(kallsyms->symbols.count, sizeof(*symbols));
	struct names names = { .symbols = symbols };

	vector_for_each(symbol, &kallsyms->symbols)
		symbols[names.count++] = (struct elf_symbol){
			.name = symbol->name ?: "",
			.address = symbol->address,
			.global = symbol->rank > KIB, /* only globals rank so high */
		};
	return resolve(spec, &names, range, error);
}

static bool function_starts_at(struct elf_file *binary, uint64_t address)
{
	elf_file_load_symbols(binary);
	vector_for_each(symbol, &binary->symbols)
		if (symbol->function && symbol->address == address)
			return true;
	return false;
}

static bool is_code(const struct elf_file *binary, uint64_t offset)
{
	vector_for_each(segment, &binary->segments)
		if (segment->executable &&
		    range_holds((struct range){ segment->offset, segment->size }, offset))
			return true;
	return false;
}

bool filter_is_link_address(struct elf_file *binary, uint64_t number, uint64_t *offset)
{
	uint64_t address;

	if (!elf_file_offset_of(binary, number, offset) || *offset == number ||
	    !is_code(binary, *offset))
		return false;
	if (!is_code(binary, number) || !elf_file_address_of(binary, number, &address))
		return true;
	/* Both readings land in code, so the one that starts a function wins. */
	return function_starts_at(binary, number) && !function_starts_at(binary, address);
}
