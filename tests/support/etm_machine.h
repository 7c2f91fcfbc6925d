/*
 * A model of a CPU with an ETMv4 or ETE tracer. It makes up A64 code, runs it at random, and writes
 * the trace with a random choice among the packets that could say the same.
 *
 * The run has interrupts, system calls, context switches, stretches that are not traced, calls of
 * missing code, and sync points in the forms that real tracers write.
 */
#pragma once

#include "decoder/etm/metadata.h"
#include "tests/support/random.h"

#define ETM_MACHINE_START UINT64_C(0xaaaa0001f000) /* short addresses cannot reach all the code */
#define ETM_MACHINE_LENGTH 1500			   /* in instructions */

struct etm_machine {
	struct etm_unit unit;
	uint8_t code[ETM_MACHINE_LENGTH * sizeof(uint32_t)];
	uint64_t counts[ETM_MACHINE_LENGTH]; /* how often each instruction ran while traced */
	VECTOR(uint8_t) trace;
};

/*
 * `for_opencsd` leaves out what OpenCSD 1.3 gets wrong: the branches of Armv9.5 and later, and an
 * exception at a branch's target while the return stack is on.
 */
void etm_machine_run(struct etm_machine *machine, struct random *random, bool for_opencsd,
		     size_t trace_size);
void etm_machine_deinit(struct etm_machine *machine);
