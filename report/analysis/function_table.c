#include "report/analysis/function_table.h"

#include <inttypes.h>

#include "report/symbols/demangle.h"
#include "report/symbols/function_name.h"
#include "report/symbols/unwind.h"

struct known_symbol {
	const struct function *function;
	bool can_start; /* false for a cold part, and for the return from a signal handler */
};

struct dso_functions {
	struct map by_symbol;	     /* a known_symbol, by the address of the resolver's name */
	struct map by_range;	     /* by the address of an unwind range */
	struct map by_name;	     /* by the address of the interned name */
	struct map landing_pads;     /* a uint64_t, by the offset that an exception reaches */
	const struct function *rest; /* the code with no known bounds, or NULL */
	unwind_ranges ranges;
	bool ranges_sought;
};

static struct function *add_function(struct function_table *table, const char *name,
				     const struct dso *dso, enum function_kind kind)
{
	struct function *function = arena_one(&table->arena, struct function);

	*function = (struct function){ name, dso, kind, .number = table->count++ };
	return function;
}

void function_table_init(struct function_table *table, struct resolver *resolver)
{
	*table = (struct function_table){ .resolver = resolver };
	table->unknown = add_function(table, "[unknown]", NULL, FUNCTION_MARK);
	table->unknown_code = add_function(table, "[unknown code]", NULL, FUNCTION_UNBOUNDED);
	table->untraced = add_function(table, "[untraced]", NULL, FUNCTION_MARK);
	table->sigreturn = add_function(table, "[sigreturn]", NULL, FUNCTION_MARK);
	table->switched_out = add_function(table, "[switched out]", NULL, FUNCTION_MARK);
}

void function_table_deinit(struct function_table *table)
{
	map_for_each(entry, &table->dsos) {
		struct dso_functions *functions = entry->value;

		map_deinit(&functions->by_symbol);
		map_deinit(&functions->by_range);
		map_deinit(&functions->by_name);
		map_deinit(&functions->landing_pads);
		vector_deinit(&functions->ranges);
	}
	map_deinit(&table->dsos);
	arena_deinit(&table->arena);
}

static struct dso_functions *functions_of(struct function_table *table, const struct dso *dso)
{
	struct dso_functions *functions = map_get(&table->dsos, (uintptr_t)dso);

	if (!functions) {
		functions = arena_one(&table->arena, struct dso_functions);
		map_set(&table->dsos, (uintptr_t)dso, functions);
	}
	return functions;
}

static struct function *function_named(struct function_table *table, const struct dso *dso,
				       const char *name, size_t length, enum function_kind kind)
{
	struct map *by_name = &functions_of(table, dso)->by_name;
	const char *interned = arena_intern(&table->arena, name, length);
	struct function *function = map_get(by_name, (uintptr_t)interned);

	if (!function) {
		function = add_function(table, interned, dso, kind);
		map_set(by_name, (uintptr_t)interned, function);
	}
	return function;
}

/* ---- Functions with symbols */

static enum function_kind kind_of_symbol(const char *name)
{
	/* The thunks of GCC, of Clang, and of the kernel's mitigations. */
	static const char *const thunks[] = {
		"__x86_indirect_",	 "__x86_return_thunk",
		"__llvm_retpoline_",	 "srso_",
		"retbleed_return_thunk", "__llvm_external_retpoline_",
		"its_return_thunk",	 "call_depth_return_thunk",
		"__llvm_slsblr_thunk_",
	};
	static const char *const setjmps[] = { "setjmp", "sigsetjmp", "getcontext" };

	array_for_each(prefix, thunks)
		if (string_starts_with(name, *prefix))
			return FUNCTION_THUNK;
	name += strspn(name, "_");
	array_for_each(each, setjmps)
		if (string_equals(name, *each))
			return FUNCTION_SETJMP;
	if (string_equals(name, "swapcontext") || string_equals(name, "setcontext"))
		return FUNCTION_SWITCH;
	return FUNCTION_ORDINARY;
}

/* Leaves out the suffix of a cold part: f.cold, f.cold.1, or f() [clone .cold] once demangled. */
static size_t length_of_hot_name(const char *name)
{
	size_t length;

	if (function_piece(name, &length) != PIECE_COLD)
		return strlen(name);
	return (size_t)((strstr(name + length, " [clone .cold") ?: strstr(name + length, ".cold")) -
			name);
}

static struct known_symbol read_symbol(struct function_table *table, const struct dso *dso,
				       const char *symbol)
{
	static const char *const sigreturns[] = { "__restore_rt", "__restore", "__kernel_sigreturn",
						  "__kernel_rt_sigreturn" };

	array_for_each(name, sigreturns)
		if (string_equals(symbol, *name))
			return (struct known_symbol){ table->sigreturn, false };

	size_t length = length_of_hot_name(symbol);
	struct function *function =
		function_named(table, dso, symbol, length, kind_of_symbol(symbol));

	function->has_symbol = true;
	return (struct known_symbol){ function, !symbol[length] };
}

static struct code_place place_in_symbol(struct function_table *table, struct dso_offset location,
					 const char *symbol)
{
	struct map *by_symbol = &functions_of(table, location.dso)->by_symbol;
	struct known_symbol *known = map_get(by_symbol, (uintptr_t)symbol);

	if (!known) {
		known = arena_one(&table->arena, struct known_symbol);
		*known = read_symbol(table, location.dso, symbol);
		map_set(by_symbol, (uintptr_t)symbol, known);
	}
	return (struct code_place){
		known->function,
		.is_start = known->can_start &&
			    resolver_symbol_starts(table->resolver, location.offset),
	};
}

/* ---- Functions without symbols */

/* Selects the DSO in the resolver. NULL if it has no ELF file. */
static const struct elf_file *select_file(struct function_table *table, const struct dso *dso)
{
	resolver_select_and_keep(table->resolver, dso);
	return table->resolver->binary ? binary_file(table->resolver->binary) : NULL;
}

/* Also gives the link address of the location. */
static const struct unwind_range *range_at(struct function_table *table,
					   const struct elf_file *file, struct dso_offset location,
					   uint64_t *address)
{
	struct dso_functions *functions = functions_of(table, location.dso);

	if (!file || !elf_file_address_of(file, location.offset, address))
		return NULL;
	if (!functions->ranges_sought)
		unwind_ranges_read(file, &functions->ranges);
	functions->ranges_sought = true;
	return unwind_range_at(&functions->ranges, *address);
}

static const struct function *function_starting_at(struct function_table *table,
						   struct dso_offset start, enum function_kind kind)
{
	CLEANUP(text_deinit) struct text name = { 0 };

	text_format(&name, "%s+0x%" PRIx64, path_basename(start.dso->name), start.offset);
	return function_named(table, start.dso, name.bytes, name.length, kind);
}

static const struct function *rest_of_dso(struct function_table *table, const struct dso *dso)
{
	const char *base = path_basename(dso->name);
	CLEANUP(text_deinit) struct text name = { 0 };

	text_format(&name, *base == '[' ? "%s" : "[%s]", base);
	return function_named(table, dso, name.bytes, name.length, FUNCTION_UNBOUNDED);
}

/* A retpoline starts with a call, which is followed by a trap for speculation: pause; lfence. */
static bool is_retpoline(const struct elf_file *file, uint64_t address)
{
	static const uint8_t after_call[] = { 0, 0, 0, 0xf3, 0x90, 0x0f, 0xae, 0xe8 };
	uint8_t code[2 + sizeof(after_call)];

	return elf_file_read(file, address, code, sizeof(code)) == sizeof(code) &&
	       code[0] == 0xe8 && memcmp(code + 2, after_call, sizeof(after_call)) == 0;
}

static enum function_kind kind_of_range(const struct elf_file *file,
					const struct unwind_range *range)
{
	if (range->is_fragment)
		return FUNCTION_FRAGMENT;
	return is_retpoline(file, range->start) ? FUNCTION_THUNK : FUNCTION_ORDINARY;
}

static struct code_place place_without_symbol(struct function_table *table,
					      const struct elf_file *file,
					      struct dso_offset location)
{
	struct dso_functions *functions = functions_of(table, location.dso);
	uint64_t address;
	const struct unwind_range *range = range_at(table, file, location, &address);

	if (!range) {
		functions->rest = functions->rest ?: rest_of_dso(table, location.dso);
		return (struct code_place){ .function = functions->rest };
	}
	if (range->is_signal_return)
		return (struct code_place){ .function = table->sigreturn };

	const struct function *function = map_get(&functions->by_range, (uintptr_t)range);

	if (!function) {
		location.offset -= address - range->start;
		function = function_starting_at(table, location, kind_of_range(file, range));
		map_set(&functions->by_range, (uintptr_t)range, (void *)function);
	}
	return (struct code_place){ function,
				    .is_start = address == range->start && !range->is_fragment };
}

/* ---- Look-ups */

struct code_place function_table_find(struct function_table *table, struct dso_offset location)
{
	if (!location.dso)
		return (struct code_place){ .function = table->unknown_code };

	const struct elf_file *file = select_file(table, location.dso);
	const char *symbol = resolver_symbol(table->resolver, location.offset);
	struct code_place place = symbol ? place_in_symbol(table, location, symbol)
					 : place_without_symbol(table, file, location);
	uint64_t address;

	place.is_entry_point = file && elf_file_address_of(file, location.offset, &address) &&
			       address == file->entry;
	place.is_in_stripped_file = file && binary_is_stripped(table->resolver->binary);
	return place;
}

const struct function *function_table_starting_at(struct function_table *table,
						  struct dso_offset location)
{
	return location.dso ? function_starting_at(table, location, FUNCTION_UNBOUNDED)
			    : table->unknown_code;
}

/* An offset in the same DSO, or NO_OFFSET. */
static uint64_t find_landing_pad(struct function_table *table, struct dso_offset from)
{
	const struct elf_file *file = select_file(table, from.dso);
	uint64_t address, offset;
	const struct unwind_range *range = range_at(table, file, from, &address);
	uint64_t pad = range ? unwind_landing_pad(file, range, address) : 0;

	return pad && elf_file_offset_of(file, pad, &offset) ? offset : NO_OFFSET;
}

bool function_table_is_landing_pad(struct function_table *table, struct dso_offset from,
				   struct dso_offset to)
{
	if (!from.dso || from.dso != to.dso)
		return false;

	struct map *landing_pads = &functions_of(table, from.dso)->landing_pads;
	uint64_t *pad = map_get(landing_pads, from.offset);

	if (!pad) {
		pad = arena_one(&table->arena, uint64_t);
		*pad = find_landing_pad(table, from);
		map_set(landing_pads, from.offset, pad);
	}
	return *pad == to.offset;
}

const char *function_table_line(struct function_table *table, struct dso_offset location)
{
	if (!location.dso)
		return NULL;
	resolver_select_and_keep(table->resolver, location.dso);
	return resolver_line(table->resolver, location.offset);
}

bool function_is_named(const struct function *function, const char *name)
{
	AUTO_FREE char *readable = demangle(name);

	return symbol_is_named(function->name, readable ?: name);
}
