/*
 * The sequences of a DWARF line program.
 *
 * libdw sorts a unit's rows by address, and does not say which sequence each one came from. The
 * linker leaves the sequence of a discarded function at address 0, where a long one reaches into
 * code that was kept. Only the program itself tells the two apart.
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
 * `section` is at the program's header, of DWARF 2 to 5. A damaged one is read as far as it goes.
 */
typedef void line_row_visitor(void *context, const struct line_row *row);
void line_program_visit(struct cursor section, line_row_visitor *visit, void *context);
