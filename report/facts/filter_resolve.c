#include "report/facts/filter_resolve.h"

#include "reader/base/text.h"
#include "report/symbols/demangle.h"

struct names {
	const struct elf_file *file; /* NULL for the kernel, whose addresses stay as they are */
	elf_symbols symbols;	     /* sorted by address */
	bool stripped;
	struct lookup *lookup;
};

static void names_deinit(struct names *names)
{
	vector_deinit(&names->symbols);
}

typedef bool name_test(const struct elf_symbol *symbol, const char *name);

/* perf knows a function by its demangled name, with no return type and no parameters. */
static bool is_named_by_perf(const struct elf_symbol *symbol, const char *name)
{
	const char *suffix = string_ends_with(symbol->name, PLT_SUFFIX) ? PLT_SUFFIX : "";
	AUTO_FREE char *bare =
		alloc_checked(strndup(symbol->name, strlen(symbol->name) - strlen(suffix)));
	AUTO_FREE char *readable = demangle_name_only(bare);
	const char *known = readable ?: bare;

	/* perf demangles a name even where this build cannot. */
	if (!HAVE_DEMANGLE && string_starts_with(bare, "_Z"))
		return false;
	return string_starts_with(name, known) && string_equals(name + strlen(known), suffix);
}

/* Mangled, with its parameters, or without its default version, as in memcpy@@GLIBC_2.14. */
static bool is_named_otherwise(const struct elf_symbol *symbol, const char *name)
{
	AUTO_FREE char *readable = demangle(symbol->name);

	return string_equals(symbol->name, name) || string_equals(readable, name) ||
	       (string_starts_with(symbol->name, name) &&
		string_starts_with(symbol->name + strlen(name), "@@"));
}

/* A label has no size of its own, and reaches to the next symbol. */
static uint64_t size_of(const struct names *names, const struct elf_symbol *symbol)
{
	if (symbol->size)
		return symbol->size;
	for (const struct elf_symbol *next = symbol; next <= vector_last(&names->symbols); next++)
		if (next->address > symbol->address)
			return next->address - symbol->address;
	return 0;
}

static bool to_offset(const struct names *names, uint64_t *place, struct error *error)
{
	return !names->file || elf_file_offset_of(names->file, *place, place) ||
	       error_set(error, NO_OFFSET, "the address lies in none of the file's segments");
}

static void list_candidates(const struct names *names, const elf_symbols *named)
{
	struct lookup *lookup = names->lookup;
	struct error ignored;

	lookup->candidate_count = min_u64(named->count, MAX_CANDIDATES);
	lookup->candidates = arena_alloc(lookup->arena, MAX_CANDIDATES * sizeof(struct candidate));
	for (size_t i = 0; i < lookup->candidate_count; i++) {
		const struct elf_symbol *symbol = &named->items[i];
		AUTO_FREE char *readable = demangle(symbol->name);

		lookup->candidates[i] = (struct candidate){
			{ symbol->address, symbol->size },
			arena_string(lookup->arena, readable ?: symbol->name),
			symbol->global,
		};
		to_offset(names, &lookup->candidates[i].range.start, &ignored);
	}
}

static void collect(const struct names *names, const char *name, name_test *is_named,
		    elf_symbols *named)
{
	vector_for_each(symbol, &names->symbols) {
		if (is_named(symbol, name)) {
			struct elf_symbol *copy = vector_push(named);

			*copy = *symbol;
			copy->size = size_of(names, symbol);
		}
	}
}

/* The symbol in `named` that #N or #g selects, or the only one if neither is given. Or NULL. */
static const struct elf_symbol *choose(const elf_symbols *named, int occurrence,
				       struct lookup *lookup)
{
	const struct elf_symbol *found = NULL;

	if (occurrence > 0)
		return (size_t)occurrence <= named->count ? &named->items[occurrence - 1] : NULL;
	vector_for_each(symbol, named) {
		if (occurrence == SYMBOL_GLOBAL && !symbol->global)
			continue;
		if (found && found->address != symbol->address)
			return NULL;
		if (found)
			lookup->objection =
				"the symbol is in both symbol tables, so perf counts it "
				"twice and needs #1 after its name";
		found = symbol;
	}
	return found;
}

static bool find_symbol(const struct filter_bound *bound, const struct names *names,
			struct range *range, struct error *error)
{
	elf_symbols named = { 0 };

	collect(names, bound->symbol, is_named_by_perf, &named);

	bool is_known = named.count;

	if (!is_known)
		collect(names, bound->symbol, is_named_otherwise, &named);

	const struct elf_symbol *found = choose(&named, bound->occurrence, names->lookup);

	if (found) {
		*range = (struct range){ found->address, found->size };
		if (!is_known)
			names->lookup->objection =
				"perf does not know the symbol by that spelling: it takes a C++ "
				"or Rust name demangled and without parameters, and a version in "
				"full";
	} else if (!named.count) {
		error_set(error, NO_OFFSET, "there is no symbol of that name%s",
			  names->stripped ? " (the file is stripped)" : "");
	} else {
		list_candidates(names, &named);
		error_set(error, NO_OFFSET, "that name has %zu symbol%s: follow it with #1%s",
			  named.count, named.count == 1 ? "" : "s",
			  named.count == 1 ? "" : ", #2 and so on, by address");
	}
	vector_deinit(&named);
	return found;
}

static bool resolve_symbol(const struct filter_bound *bound, const struct names *names,
			   struct range *range, struct error *error)
{
	return find_symbol(bound, names, range, error) && to_offset(names, &range->start, error);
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
		return error_set(
			error, NO_OFFSET,
			"the symbol that ends the range comes before the start of the range");
	range->size = range_end(last) - range->start;
	return true;
}

bool filter_resolve_in_file(const struct filter_spec *spec, struct elf_file *binary,
			    const char *path, struct finder *finder, struct range *range,
			    struct lookup *lookup, struct error *error)
{
	if (spec->whole_file) {
		*range = (struct range){ 0, binary->size };
		return true;
	}
	elf_file_load_symbols(binary);

	AUTO_ELF_FILE struct elf_file *debug_file =
		binary->stripped ? finder_open_debug(finder, path, binary) : NULL;
	struct elf_file *source = debug_file ?: binary;
	CLEANUP(names_deinit) struct names names = { binary, .lookup = lookup };

	elf_file_load_symbols(source);
	names.stripped = source->stripped;
	vector_for_each(symbol, &source->symbols)
		*vector_push(&names.symbols) = *symbol;
	if (!source->stripped)
		elf_file_add_dynamic_symbols(source, &names.symbols);
	elf_file_add_plt_symbols(binary, &names.symbols, lookup->arena);
	elf_symbols_sort(&names.symbols);
	return resolve(spec, &names, range, error);
}

/* From the first symbol to a page past the last, modules included. */
static struct range whole_kernel(const elf_symbols *symbols)
{
	uint64_t last_page =
		add_saturating(vector_last(symbols)->address, 4 * KIB - 1) & -(4 * KIB);

	return range_between(symbols->items[0].address, add_saturating(last_page, 4 * KIB));
}

bool filter_resolve_in_kernel(const struct filter_spec *spec, const struct kallsyms *kallsyms,
			      struct range *range, struct lookup *lookup, struct error *error)
{
	CLEANUP(names_deinit) struct names names = { .lookup = lookup };

	vector_for_each(symbol, &kallsyms->symbols)
		*vector_push(&names.symbols) = (struct elf_symbol){
			.name = symbol->name ?: "",
			.address = symbol->address,
			.global = symbol->rank > KIB, /* only globals rank so high */
		};
	if (!spec->whole_file || !names.symbols.count)
		return resolve(spec, &names, range, error);
	*range = whole_kernel(&names.symbols);
	return true;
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
	/*
	 * The number is in code both as an address and as an offset. Choose the one that starts a
	 * function.
	 */
	return function_starts_at(binary, number) && !function_starts_at(binary, address);
}

const struct elf_symbol *filter_find_ifunc(struct elf_file *binary, struct range offsets)
{
	uint64_t address;

	if (!elf_file_address_of(binary, offsets.start, &address))
		return NULL;
	elf_file_load_symbols(binary);
	vector_for_each(symbol, &binary->symbols)
		if (symbol->ifunc && symbol->address == address && offsets.size <= symbol->size)
			return symbol;
	return NULL;
}
