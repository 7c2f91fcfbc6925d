/*
 * Names for PLT stubs, which no symbol table has.
 *
 * Linkers differ in the stubs' size and order, so each is decoded as far as the GOT slot that it
 * jumps through, and named after that slot's relocation. x86, x86-64, Arm and arm64 are known.
 */
#include <elf.h>

#include "reader/base/search.h"
#include "report/symbols/elf_file.h"

#define X86_ENDBR 0xfa1e0ff3 /* with the next bit set, for 32-bit code */
#define X86_ENDBR_32_BIT 0x01000000
#define X86_MOV_R11D 0xbb41 /* mold passes the stub's number with this */
#define X86_BND 0xf2
#define X86_JMP_MEMORY 0x25ff /* absolute in 32-bit code, else relative to the next instruction */
#define X86_JMP_EBX 0xa3ff
#define X86_STUB_SIZE 16
#define X86_SHORT_STUB_SIZE 8

#define A64_BTI_C 0xd503245f
#define A64_BR_X17 0xd61f0220
#define A64_MAX_STUB_SIZE 24

#define A32_ADD_IP_PC 0xe28fc000
#define A32_ADD_IP_IP 0xe28cc000
#define A32_LDR_PC_IP 0xe5bcf000
#define A32_IMMEDIATE 0xfff
#define A32_MAX_STUB_SIZE 16

#define ARM_INSTRUCTION_SIZE 4

struct plt {
	const struct elf_file *file;
	uint64_t got; /* what %ebx holds in 32-bit x86 code */
	size_t entry_size;
};

/* `code.offset` is a link address. Each decoder leaves `slot` 0 unless a stub starts there. */
struct stub {
	uint64_t slot;
	uint64_t size; /* if no stub starts here, how far to step */
};

static struct stub decode_x86(const struct plt *plt, struct cursor code)
{
	struct stub stub = { .size = plt->entry_size };
	struct cursor ahead = code;

	if ((cursor_u32(&ahead) & ~(uint32_t)X86_ENDBR_32_BIT) == X86_ENDBR)
		code = ahead;
	ahead = code;
	if (cursor_u16(&ahead) == X86_MOV_R11D)
		cursor_skip(&code, sizeof(uint16_t) + sizeof(uint32_t));
	ahead = code;
	if (cursor_u8(&ahead) == X86_BND)
		code = ahead;

	uint16_t opcode = cursor_u16(&code);
	uint64_t operand = (uint64_t)cursor_s32(&code);

	if (plt->file->machine == EM_X86_64)
		stub.slot = opcode == X86_JMP_MEMORY ? code.offset + operand : 0;
	else if (opcode == X86_JMP_MEMORY || opcode == X86_JMP_EBX)
		stub.slot = (uint32_t)(operand + (opcode == X86_JMP_EBX ? plt->got : 0));
	return stub;
}

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...; br x17 */
static struct stub decode_a64(const struct plt *plt UNUSED, struct cursor code)
{
	uint64_t start = code.offset;
	uint32_t adrp = cursor_u32(&code);

	if (adrp == A64_BTI_C)
		adrp = cursor_u32(&code);

	uint64_t page = (code.offset - ARM_INSTRUCTION_SIZE) >> 12;
	uint32_t ldr = cursor_u32(&code);
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return (struct stub){ .size = ARM_INSTRUCTION_SIZE };
	while (code.offset - start < A64_MAX_STUB_SIZE && code.left &&
	       cursor_u32(&code) != A64_BR_X17)
		continue;
	page += (pages ^ BIT(20)) - BIT(20);
	return (struct stub){ (page << 12) + (uint64_t)(ldr >> 10 & 0xfff) * sizeof(uint64_t),
			      code.offset - start };
}

/* add ip, pc, A; add ip, ip, B; ...; ldr pc, [ip, C]! */
static struct stub decode_a32(const struct plt *plt UNUSED, struct cursor code)
{
	uint64_t start = code.offset;
	uint32_t slot = (uint32_t)start + 2 * ARM_INSTRUCTION_SIZE;

	for (uint32_t add = A32_ADD_IP_PC; code.offset - start < A32_MAX_STUB_SIZE;
	     add = A32_ADD_IP_IP) {
		uint32_t word = cursor_u32(&code);
		uint32_t opcode = word & ~(uint32_t)A32_IMMEDIATE;
		uint64_t twice = (word & 0xff) * (BIT(32) + 1); /* so that a shift rotates it */

		if (opcode == A32_LDR_PC_IP && add == A32_ADD_IP_IP)
			return (struct stub){ slot + (word & A32_IMMEDIATE), code.offset - start };
		if (opcode != add)
			break;
		slot += (uint32_t)(twice >> 2 * (word >> 8 & 0xf));
	}
	return (struct stub){ .size = ARM_INSTRUCTION_SIZE };
}

typedef struct stub stub_decoder(const struct plt *plt, struct cursor code);

static stub_decoder *decoder_for(uint16_t machine)
{
	if (machine == EM_X86_64 || machine == EM_386)
		return decode_x86;
	return machine == EM_AARCH64 ? decode_a64 : machine == EM_ARM ? decode_a32 : NULL;
}

static const char *name_of_ifunc(const struct elf_symbol *symbols, size_t count, uint64_t address)
{
	const struct elf_symbol *best = NULL;

	for (size_t i = count ? count_until(&symbols->address, count, sizeof(*symbols), address)
			      : 0;
	     i-- && symbols[i].address == address;)
		if (!best || elf_symbol_rank(&symbols[i]) >= elf_symbol_rank(best))
			best = &symbols[i];
	return best ? best->name : NULL;
}

static const struct elf_slot *slot_at(const elf_slots *slots, uint64_t address)
{
	size_t count = vector_count_until(slots, address);

	return address && count && slots->items[count - 1].address == address
		       ? &slots->items[count - 1]
		       : NULL;
}

void elf_file_add_plt_symbols(const struct elf_file *file, elf_symbols *symbols,
			      struct arena *arena)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	stub_decoder *decode = decoder_for(file->machine);
	struct plt plt = { file,
			   elf_file_section(file, ".got.plt").bytes.offset
				   ?: elf_file_section(file, ".got").bytes.offset,
			   0 };
	size_t sorted = symbols->count;
	elf_slots slots = { 0 };

	if (!decode)
		return;
	elf_file_read_slots(file, &slots);
	array_for_each(name, names) {
		struct elf_section section = elf_file_section(file, *name);

		plt.entry_size = section.alignment == X86_SHORT_STUB_SIZE ? section.alignment
									  : X86_STUB_SIZE;
		if (section.bytes.left)
			*vector_push(symbols) = (struct elf_symbol){ *name, section.bytes.offset,
								     .size = section.bytes.left };
		for (struct cursor code = section.bytes; code.left;) {
			struct stub stub = decode(&plt, code);
			const struct elf_slot *slot = slot_at(&slots, stub.slot);
			const char *target =
				slot ? slot->symbol
						?: name_of_ifunc(symbols->items, sorted,
								 slot->resolver)
				     : NULL;

			if (target)
				*vector_push(symbols) = (struct elf_symbol){
					arena_format(arena, "%s" PLT_SUFFIX, target), code.offset,
					stub.size, .function = true, .global = true
				};
			cursor_skip(&code, stub.size);
		}
	}
	vector_deinit(&slots);
}
