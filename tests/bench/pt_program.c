/*
 * pt_program SIZE FIRST_TSC SLICE FUNCTIONS CODE TRACE
 *
 * Writes a generated program to the file CODE, and about SIZE bytes of its synthetic Intel PT trace
 * to TRACE: user code only, with timing packets and compressed returns, as perf records by default.
 * Tracing pauses at each multiple of SLICE cycles. Prints what a recording of it needs, as JSON.
 */
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/pt_machine.h"

static bool write_file(const char *path, const uint8_t *bytes, size_t size)
{
	FILE *file = fopen(path, "wb");

	if (file && (fwrite(bytes, 1, size, file) == size) + (fclose(file) == 0) == 2)
		return true;
	perror(path);
	return false;
}

int main(int argc, char **argv)
{
	if (argc != 7) {
		fputs("usage: pt_program SIZE FIRST_TSC SLICE FUNCTIONS CODE TRACE\n", stderr);
		return 2;
	}

	struct pt_machine_options options = {
		.size = strtoull(argv[1], NULL, 0),
		.psb_period = 16 * KIB,
		.compresses_returns = true,
		.mtc_interval = 1000,
		.interrupt_interval = 100000,
		.first_tsc = strtoull(argv[2], NULL, 0),
		.slice = strtoull(argv[3], NULL, 0),
	};
	struct random random = { 1 };
	CLEANUP(x86_program_deinit) struct x86_program program;
	CLEANUP(pt_run_deinit) struct pt_run run;
	uint64_t instructions = 0;

	x86_program_init(&program, &random, 64, strtoull(argv[4], NULL, 0));
	pt_machine_run(&run, &program, &random, &options);
	for (size_t i = 0; i < program.code.count; i++)
		instructions += run.counts[i];
	printf("{\"start\": %d, \"instructions\": %" PRIu64 ", \"last_tsc\": %" PRIu64 "}\n",
	       X86_PROGRAM_START, instructions, run.last_tsc);
	return !write_file(argv[5], program.code.items, program.code.count) ||
	       !write_file(argv[6], run.trace.items, run.trace.count);
}
