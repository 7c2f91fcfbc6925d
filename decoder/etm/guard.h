/*
 * A guard for the range decoder. These sequences of packets can crash it (OpenCSD 1.3):
 *
 * - an exception that no address follows, or a Trace Info or Cancel with more speculation than
 *   the tracer can have, which only damage gives;
 * - a misprediction of an atom that an address has followed, which A64 code does not give unless
 *   every branch has an address;
 * - an exception after a return that finds the return stack empty, which cannot be ruled out for
 *   any atom with no address while the tracer speculates;
 * - in ETMv3, two exceptions in a row that each cancel the last instruction.
 *
 * It also refuses a Q packet, which stands for instructions that the trace does not describe, and
 * ETMv3 in Jazelle or ThumbEE state, for which the library gives ranges with no fields set.
 */
#pragma once

#include "decoder/etm/payload.h"

/* Set `unit`, and leave the rest zero, for a decoder that was just reset. */
struct feed_guard {
	const struct etm_unit *unit;
	bool awaits_address; /* the last packet was an exception */
	uint64_t bare_atoms; /* since the last address, and not cancelled */
	bool has_cancelled;  /* the last packet cancelled an instruction */
};

/* Give it each packet that is to be fed. After one that it refuses, start anew. */
bool feed_guard_admits(struct feed_guard *guard, const void *parsed,
		       const struct etm_fields *fields);
