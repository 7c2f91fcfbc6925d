/*
 * x86 instructions, in each mode that MODE.Exec names. zydis.c implements it, and zydis_absent.c
 * replaces it in builds without Zydis.
 */
#pragma once

#include "decoder/flow/instruction.h"
#include "reader/base/text.h"

instruction_decoder x86_decode_16;
instruction_decoder x86_decode_32;
instruction_decoder x86_decode_64;

/*
 * Appends an instruction in AT&T syntax, as perf and gdb show it. False if `mode` is none of the
 * three decoders above, or if Zydis does not know the instruction.
 */
bool x86_disassemble(instruction_decoder *mode, const uint8_t *bytes, size_t size, uint64_t address,
		     struct text *text);
