/*
 * What the range walker needs to know of instructions, and OpenCSD's ranges do not say.
 */
#pragma once

#include "decoder/etm/ranges.h"
#include "decoder/flow/instruction.h"

instruction_sizer fixed_size; /* for A32 and A64 */
instruction_sizer thumb_size;

/* The target of a direct branch. The high half of a short T32 opcode does not matter. */
uint64_t arm_branch_target(enum arm_isa isa, uint64_t address, uint32_t opcode);
