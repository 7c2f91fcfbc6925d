/*
 * The DWARF of a binary, as source_lines.c and inlined.c share it. These three are the libdw
 * adapter.
 *
 * libdw reads and decompresses all the sections that it knows as soon as it is started. The
 * compilation units are by far the largest, and since DWARF 5 the line tables can be read without
 * them. So addresses are looked up in the line tables, and the units are read only on demand.
 */
#pragma once

#include <elfutils/libdw.h>

#include "report/symbols/binary_parts.h"

struct table_row {
	uint64_t address;
	Dwarf_Line *line; /* NULL at the end of a sequence */
};

/* The line table of one compilation unit. */
struct line_table {
	uint64_t offset; /* in its section */
	bool needs_unit; /* only the unit names its directory, as before DWARF 5 */
	Dwarf_Die unit;	 /* set by debug_info_read_units(), if there is one */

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

/* Never NULL. It has no tables if neither the binary nor its debug file describes any code. */
struct debug_info *debug_info_of(struct binary *binary);

/* Fills in `units`, and the unit of each table. */
void debug_info_read_units(struct debug_info *info);
