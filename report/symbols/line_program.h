/*
 * The sequences of a DWARF line program.
 *
 * libdw sorts a unit's rows by address, and does not say which sequence each one came from. The
 * linker leaves the sequence of a discarded function at address 0, where a long one reaches into
 * code that was kept. Only the program itself tells the two apart. The sequences also say which
 * addresses a table covers, at a small part of the cost of loading it with libdw.
 */
#pragma once

#include "reader/cursor.h"

struct line_row {
	uint64_t sequence_start;
	uint64_t address;
	uint64_t line;
	bool ends_sequence;
};

/*
 * Runs the program at `section`, of DWARF 2 to 5, and moves the cursor past it. A damaged one is
 * read as far as it goes. Returns its version, or 0 if its header cannot be read.
 */
typedef void line_row_visitor(void *context, const struct line_row *row);
unsigned int line_program_visit(struct cursor *section, line_row_visitor *visit, void *context);
