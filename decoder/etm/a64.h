/*
 * The A64 classifier: tells which instructions get an atom in ETMv4 and ETE, and where they go.
 *
 * The architecture calls them P0 instructions. They are the branches, ISB and TSTART, and on some
 * tracers WFI and WFE. Those that do not branch are given as conditional branches to the next
 * instruction, so that either atom fits. SVC gets no atom, but always an exception. It is given as
 * a far branch, as a system call is in other instruction sets.
 */
#pragma once

#include "decoder/etm/metadata.h"
#include "decoder/flow/instruction.h"

#define A64_INSTRUCTION_SIZE 4

/* A field of an opcode, with its sign extended. */
static inline uint64_t signed_field(uint32_t opcode, unsigned int shift, unsigned int width)
{
	uint64_t sign = BIT(width - 1);

	return (((opcode >> shift) & (2 * sign - 1)) ^ sign) - sign;
}

/* For a tracer that gives WFI and WFE no atom. */
instruction_decoder a64_decode;

instruction_decoder *a64_decoder_for(const struct etm_unit *unit);
