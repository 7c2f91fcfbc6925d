#include <Zydis/Zydis.h>
#include <endian.h>
#include <stdatomic.h>
#include <string.h>

#include "decoder/pt/x86.h"

enum {
	ESCAPE = 0x0f,
	NO_EFFECT = 0x3e, /* a segment prefix */
	REX = 0x40,
	EVEX = 0x62,
	OPERAND_SIZE = 0x66,
	VEX = 0xc4,
	REX2 = 0xd5,

	/* Opcodes that have a ModRM byte, by the immediate that follows it. */
	WITH_IMM32 = 0x69,
	WITH_IMM8 = 0x6b,
	WITH_NONE = 0x8b,
};

#define IS_ONE_OF(byte, string) (memchr(string, byte, sizeof(string) - 1) != NULL)

/*
 * This follows the Intel SDM's table of COFI types, where XBEGIN, XEND and XABORT are not branches.
 */
static enum branch_kind branch_of(const ZydisDecodedInstruction *decoded)
{
	bool far = decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	bool direct = decoded->raw.imm[0].is_relative;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return far ? BRANCH_FAR : direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		/* A call to the next instruction only reads its address, and is not pushed. */
		if (direct)
			return decoded->raw.imm[0].value.s ? BRANCH_CALL : BRANCH_JUMP;
		return far ? BRANCH_FAR : BRANCH_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return far ? BRANCH_FAR : BRANCH_RETURN;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	/* A VM entry that turns tracing off may be traced like an interrupt (SKD022). */
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return BRANCH_TRAP;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_RSM:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_SYSEXIT:
	case ZYDIS_MNEMONIC_VMCALL:
		return BRANCH_FAR;
	case ZYDIS_MNEMONIC_MOV:
		return decoded->opcode == 0x22 && decoded->raw.modrm.reg == 3 ? BRANCH_PAGING
									      : BRANCH_NONE;
	case ZYDIS_MNEMONIC_XBEGIN:
		return BRANCH_NONE;
	default:
		return direct ? BRANCH_CONDITIONAL : BRANCH_NONE;
	}
}

/* ---- Instructions that are newer than the library */

/* A one-byte opcode whose operands take as many bytes as those of `opcode` in an opcode map. */
static uint8_t opcode_like(unsigned int map, uint8_t opcode)
{
	switch (map) {
	case 1:
		return IS_ONE_OF(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6") ? WITH_IMM8
									     : WITH_NONE;
	case 3:
		return WITH_IMM8;
	case 4: /* APX's forms of the one-byte opcodes */
		if (IS_ONE_OF(opcode, "\x69\x81\xf6\xf7"))
			return opcode;
		return IS_ONE_OF(opcode, "\x24\x2c\x6b\x80\x83\xc0\xc1") ? WITH_IMM8 : WITH_NONE;
	case 7:
		return WITH_IMM32;
	default:
		return WITH_NONE;
	}
}

/*
 * In the opcode maps that still grow, the encoding alone gives an instruction's size. This rewrites
 * a new instruction as an old one of the same size, or returns false. `bytes` is padded with zeros.
 */
static bool rewrite_as_old_instruction(uint8_t *bytes, bool is_64_bit)
{
	unsigned int map, opcode_at;
	bool is_16_bit = false;

	while (IS_ONE_OF(*bytes, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3") ||
	       (is_64_bit && (*bytes & 0xf0) == REX))
		bytes++;
	if (is_64_bit && bytes[0] == REX2) {
		uint8_t rex = REX | (bytes[1] & 0x0f);
		bool escapes = bytes[1] & 0x80;

		bytes[0] = escapes ? rex : NO_EFFECT;
		bytes[1] = escapes ? ESCAPE : rex;
		return true;
	}
	if (bytes[0] == VEX) {
		map = bytes[1] & 0x1f;
		opcode_at = 3;
	} else if (bytes[0] == EVEX) {
		map = bytes[1] & 7;
		opcode_at = 4;
		is_16_bit = map == 4 && (bytes[2] & 0x83) == 1;
	} else if (bytes[0] == ESCAPE && IS_ONE_OF(bytes[1], "\x00\x01\x38\x3a")) {
		map = bytes[1] == 0x3a ? 3 : bytes[1] == 0x38 ? 2 : 1;
		opcode_at = map == 1 ? 1 : 2;
	} else {
		return false;
	}
	bytes[opcode_at] = opcode_like(map, bytes[opcode_at]);
	memset(bytes, is_16_bit ? OPERAND_SIZE : NO_EFFECT, opcode_at);
	return map >= 1 && map <= 7;
}

static ZyanStatus decode_as_old_instruction(const ZydisDecoder *decoder, const uint8_t *bytes,
					    size_t size, ZydisDecodedInstruction *decoded)
{
	uint8_t copy[2 * MAX_INSTRUCTION_SIZE] = { 0 };

	size = min_u64(size, MAX_INSTRUCTION_SIZE);
	memcpy(copy, bytes, size);
	if (!rewrite_as_old_instruction(copy, decoder->stack_width == ZYDIS_STACK_WIDTH_64))
		return ZYDIS_STATUS_DECODING_ERROR;
	return ZydisDecoderDecodeInstruction(decoder, NULL, copy, size, decoded);
}

/* ---- Sizes that are known */

/*
 * Zydis would take a seventh of the time for a large program. But most instructions are no branch,
 * and have a short head: the bytes before the displacement and the immediate. Other code that
 * starts with that head then has the same size. All threads share this cache of such 64-bit code.
 * Programs use few heads, so it can be small enough to stay in the processor's cache.
 */
#define KNOWN_SIZE_BITS 13
#define MAX_HEAD_SIZE 4

/* Each has a head's key in its low bits, and the instruction's size above them. */
#define KEY_BITS (8 * MAX_HEAD_SIZE + 1)
static _Atomic uint64_t known_sizes[BIT(KNOWN_SIZE_BITS)];

/* The head's bytes, below a leading 1. `bytes` must have MAX_HEAD_SIZE of them. */
static uint64_t key_of_head(const uint8_t *bytes, size_t head_size)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return BIT(8 * head_size) | (le32toh(word) & (BIT(8 * head_size) - 1));
}

static _Atomic uint64_t *slot_of(uint64_t key)
{
	return &known_sizes[key * GOLDEN_RATIO >> (64 - KNOWN_SIZE_BITS)];
}

/* 0 if it is not known. No head is the start of another, so at most one is found. */
static unsigned int known_size(const uint8_t *bytes)
{
	uint64_t found = 0;

#pragma GCC unroll 4
	for (size_t head_size = 1; head_size <= MAX_HEAD_SIZE; head_size++) {
		uint64_t key = key_of_head(bytes, head_size);
		uint64_t known = atomic_load_explicit(slot_of(key), memory_order_relaxed);

		found |= known & -(uint64_t)(known % BIT(KEY_BITS) == key);
	}
	return (unsigned int)(found >> KEY_BITS);
}

/* The opcode of a 3DNow! instruction comes after its displacement. */
static void remember_size(const uint8_t *bytes, const ZydisDecodedInstruction *decoded)
{
	size_t operand_bits = (size_t)decoded->raw.disp.size + decoded->raw.imm[0].size +
			      decoded->raw.imm[1].size;
	size_t head_size = decoded->length - operand_bits / 8;

	if (head_size > MAX_HEAD_SIZE || decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return;

	uint64_t key = key_of_head(bytes, head_size);

	atomic_store_explicit(slot_of(key), (uint64_t)decoded->length << KEY_BITS | key,
			      memory_order_relaxed);
}

/* ---- Decoding */

static struct instruction decode(ZydisMachineMode mode, ZydisStackWidth width, const uint8_t *bytes,
				 size_t size, uint64_t address)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	bool has_head = width == ZYDIS_STACK_WIDTH_64 && size >= MAX_HEAD_SIZE;
	unsigned int known = has_head ? known_size(bytes) : 0;

	if (known)
		return (struct instruction){ known <= size ? known : 0, BRANCH_NONE, 0 };
	ZydisDecoderInit(&decoder, mode, width);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);

	ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded);

	if (!ZYAN_SUCCESS(status) && status != ZYDIS_STATUS_NO_MORE_DATA)
		status = decode_as_old_instruction(&decoder, bytes, size, &decoded);
	if (status == ZYDIS_STATUS_NO_MORE_DATA)
		return (struct instruction){ 0 };
	if (!ZYAN_SUCCESS(status))
		return (struct instruction){ .branch = BRANCH_INVALID };

	enum branch_kind branch = branch_of(&decoded);
	uint64_t target = address + decoded.length + decoded.raw.imm[0].value.u;

	if (has_head && branch == BRANCH_NONE)
		remember_size(bytes, &decoded);
	return (struct instruction){ decoded.length, branch,
				     width == ZYDIS_STACK_WIDTH_64 ? target : (uint32_t)target };
}

struct instruction x86_decode_16(const uint8_t *bytes, size_t size, uint64_t address)
{
	return decode(ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16, bytes, size,
		      address);
}

struct instruction x86_decode_32(const uint8_t *bytes, size_t size, uint64_t address)
{
	return decode(ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32, bytes, size,
		      address);
}

struct instruction x86_decode_64(const uint8_t *bytes, size_t size, uint64_t address)
{
	/* Branches that are newer than Zydis 4.0: FRED's ERETS and ERETU, and APX's JMPABS. */
	if (size >= 4 && (bytes[0] | 1) == 0xf3 && memcmp(bytes + 1, "\x0f\x01\xca", 3) == 0)
		return (struct instruction){ 4, BRANCH_FAR, 0 };
	if (size && bytes[0] == REX2 && (size < 3 || (!(bytes[1] & 0x88) && bytes[2] == 0xa1)))
		return (struct instruction){ size < 11 ? 0 : 11, BRANCH_INDIRECT_JUMP, 0 };
	return decode(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64, bytes, size, address);
}

/* ---- Disassembling */

static void init_formatter(ZydisFormatter *formatter)
{
	static const ZydisFormatterProperty paddings[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
	array_for_each(padding, paddings)
		ZydisFormatterSetProperty(formatter, *padding, ZYDIS_PADDING_DISABLED);
}

bool x86_disassemble(instruction_decoder *mode, const uint8_t *bytes, size_t size, uint64_t address,
		     struct text *text)
{
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	char line[256];

	if (mode == x86_decode_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (mode == x86_decode_32)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else if (mode == x86_decode_16)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16);
	else
		return false;
	init_formatter(&formatter);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
							decoded.operand_count_visible, line,
							sizeof(line), address, NULL)))
		return false;

	/* Zydis 4.0 leaves out the star that marks the operand of an indirect branch. */
	enum branch_kind branch = branch_of(&decoded);
	const char *space = strrchr(line, ' ');

	if ((branch == BRANCH_INDIRECT_CALL || branch == BRANCH_INDIRECT_JUMP) && space &&
	    space[1] != '*')
		text_format(text, "%.*s *%s", (int)(space - line), line, space + 1);
	else
		text_append(text, line);
	return true;
}
