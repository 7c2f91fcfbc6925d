#include "report/symbols/line_program.h"

/* From section 7.22 of the DWARF 5 standard. The others change no address and no line. */
enum {
	OP_EXTENDED = 0,
	OP_COPY = 1,
	OP_ADVANCE_PC = 2,
	OP_ADVANCE_LINE = 3,
	OP_CONST_ADD_PC = 8,
	OP_FIXED_ADVANCE_PC = 9,

	EXTENDED_END_SEQUENCE = 1,
	EXTENDED_SET_ADDRESS = 2,
};

struct line_header {
	uint16_t version;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts; /* of each standard opcode, from 1 on */
};

/* Takes one program from the section, and leaves `cursor` over its opcodes. */
static bool read_header(struct cursor *section, struct cursor *cursor, struct line_header *header)
{
	uint32_t length = cursor_u32(section);
	bool is_64_bit = length == UINT32_MAX;

	*cursor = cursor_take(section, is_64_bit ? cursor_u64(section) : length);

	uint16_t version = header->version = cursor_u16(cursor);

	cursor_skip(cursor, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */

	struct cursor fields =
		cursor_take(cursor, is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor));

	header->instruction_size = cursor_u8(&fields);
	cursor_skip(&fields, version >= 4 ? 2 : 1); /* operations per instruction, and is_stmt */
	header->line_base = (int8_t)cursor_u8(&fields);
	header->line_range = cursor_u8(&fields);
	header->opcode_base = cursor_u8(&fields);
	header->operand_counts = cursor_bytes(&fields, header->opcode_base - UINT64_C(1));
	return cursor_ok(&fields) && version >= 2 && version <= 5 && header->line_range;
}

static uint64_t special_advance(const struct line_header *header, uint8_t opcode)
{
	return (uint64_t)(opcode - header->opcode_base) / header->line_range *
	       header->instruction_size;
}

static bool run_extended(struct cursor *program, struct line_row *row)
{
	struct cursor operands = cursor_take(program, cursor_uleb128(program));
	uint8_t opcode = cursor_u8(&operands);

	if (opcode == EXTENDED_SET_ADDRESS)
		row->address = operands.left == sizeof(uint32_t) ? cursor_u32(&operands)
								 : cursor_u64(&operands);
	row->ends_sequence = opcode == EXTENDED_END_SEQUENCE;
	return row->ends_sequence;
}

/* Runs one opcode. True if it emits the row. */
static bool run_opcode(const struct line_header *header, struct cursor *program,
		       struct line_row *row)
{
	uint8_t opcode = cursor_u8(program);

	if (opcode >= header->opcode_base) {
		row->address += special_advance(header, opcode);
		row->line += (uint64_t)(header->line_base +
					(opcode - header->opcode_base) % header->line_range);
		return true;
	}
	switch (opcode) {
	case OP_EXTENDED:
		return run_extended(program, row);
	case OP_COPY:
		return true;
	case OP_ADVANCE_PC:
		row->address += cursor_uleb128(program) * header->instruction_size;
		break;
	case OP_ADVANCE_LINE:
		row->line += (uint64_t)cursor_sleb128(program);
		break;
	case OP_CONST_ADD_PC:
		row->address += special_advance(header, UINT8_MAX);
		break;
	case OP_FIXED_ADVANCE_PC:
		row->address += cursor_u16(program);
		break;
	default:
		for (uint8_t i = 0; i < header->operand_counts[opcode - 1]; i++)
			cursor_uleb128(program);
	}
	return false;
}

unsigned int line_program_visit(struct cursor *section, line_row_visitor *visit, void *context)
{
	struct line_header header;
	struct line_row row = { .line = 1 };
	struct cursor program;
	bool is_first = true;

	if (!read_header(section, &program, &header))
		return 0;
	while (cursor_ok(&program) && program.left) {
		if (!run_opcode(&header, &program, &row))
			continue;
		if (is_first)
			row.sequence_start = row.address;
		visit(context, &row);
		is_first = row.ends_sequence;
		if (row.ends_sequence)
			row = (struct line_row){ .line = 1 };
	}
	return header.version;
}
