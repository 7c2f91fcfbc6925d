/*
 * The inlined functions of a binary.
 */
#include <dwarf.h>

#include "report/symbols/debug_info.h"

/* Bounds the recursion into DWARF that is damaged. */
#define MAX_DIE_DEPTH 256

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

	debug_info_read_units(info);
	vector_for_each(unit, &info->units)
		if (has_wanted_range(binary, unit, visitor))
			visit_children(binary, unit, visitor, 0, false);
}
