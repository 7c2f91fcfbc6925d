#include "report/symbols/code_scan.h"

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

static int by_offset(const void *left, const void *right)
{
	return compare_u64(((const struct code_extent *)left)->offset,
			   ((const struct code_extent *)right)->offset);
}

/* Compilers give a function's start as 32 bits, relative to the field. Others miss the code. */
void elf_file_read_unwound(const struct elf_file *file, code_extents *functions)
{
	struct cursor frames = elf_file_section(file, ".eh_frame").bytes;

	while (cursor_ok(&frames) && frames.left) {
		struct cursor entry = cursor_take(&frames, cursor_u32(&frames));
		bool describes_function = cursor_u32(&entry);
		uint64_t field = entry.offset;
		uint64_t start = field + (uint64_t)cursor_s32(&entry);
		struct code_extent function = { .size = cursor_u32(&entry) };

		if (describes_function && cursor_ok(&entry) &&
		    offset_of_code(file, start, &function.offset))
			*vector_push(functions) = function;
	}
	vector_sort(functions, by_offset);
}

void elf_file_read_choices(const struct elf_file *file, struct code_extent resolver,
			   code_extents *choices)
{
	uint8_t bytes[MAX_RESOLVER_SIZE];
	uint64_t address, offset;
	CLEANUP(map_deinit) struct map seen = { 0 };

	if (file->machine != EM_X86_64 || resolver.size > sizeof(bytes) ||
	    !elf_file_address_of(file, resolver.offset, &address))
		return;

	struct cursor code = cursor_over(bytes, elf_file_read(file, address, bytes, resolver.size),
					 address, false);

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
		vector_push(choices)->offset = offset;
	}
}
