#include "report/symbols/ifunc.h"

#include <elf.h>

#define MAX_RESOLVER_SIZE (4 * KIB)

/* lea REGISTER, [rip + DISPLACEMENT] is a REX.W prefix, the opcode, a ModRM byte and four more. */
#define X86_LEA_SIZE 7
#define X86_LEA_RIP_MASK 0xc7fff8
#define X86_LEA_RIP 0x058d48

static bool offset_of_code(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vector_for_each(segment, &file->segments)
		if (segment->executable && address - segment->address < segment->size)
			return elf_file_offset_of(file, address, offset);
	return false;
}

void ifunc_read_choices(const struct elf_file *file, uint64_t resolver_offset, uint64_t size,
			ifunc_choices *choices)
{
	uint8_t bytes[MAX_RESOLVER_SIZE];
	uint64_t address, offset;
	CLEANUP(map_deinit) struct map seen = { 0 };

	if (file->machine != EM_X86_64 || size > sizeof(bytes) ||
	    !elf_file_address_of(file, resolver_offset, &address))
		return;

	struct cursor code =
		cursor_over(bytes, elf_file_read(file, address, bytes, size), address, false);

	for (; code.left >= X86_LEA_SIZE; cursor_skip(&code, 1)) {
		struct cursor opcode = code, operand = code;

		cursor_skip(&operand, X86_LEA_SIZE - sizeof(int32_t));
		if ((cursor_u32(&opcode) & X86_LEA_RIP_MASK) != X86_LEA_RIP ||
		    !offset_of_code(file,
				    code.offset + X86_LEA_SIZE + (uint64_t)cursor_s32(&operand),
				    &offset) ||
		    map_get(&seen, offset))
			continue;
		map_set(&seen, offset, choices);
		*vector_push(choices) = offset;
	}
}
