/*
 * Any code, and any Intel PT trace of it: the walker must end, and must give one result however the
 * trace is cut. The first two bytes are the size of the code, and the trace follows it.
 */
#include "decoder/pt/packets.h"
#include "tests/support/flow_memory.h"
#include "tests/support/x86_program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	size_t code_size = min_u64((size_t)data[1] << 8 | data[0], size - 2);
	size_t trace_size = PT_PSB_SIZE + size - 2 - code_size;
	AUTO_FREE uint8_t *code = alloc_copy(data + 2, code_size);
	AUTO_FREE uint8_t *trace = alloc_zeroed(trace_size, 1);
	struct random random = { size };

	memcpy(trace, pt_psb, PT_PSB_SIZE);
	memcpy(trace + PT_PSB_SIZE, data + 2 + code_size, trace_size - PT_PSB_SIZE);

	CLEANUP(flow_memory_deinit)
	struct flow_memory plain = { code, code_size, .start = X86_PROGRAM_START,
				     .keeps_order = true };
	CLEANUP(flow_memory_deinit)
	struct flow_memory other = { code,
				     code_size,
				     X86_PROGRAM_START,
				     .keeps_order = size & 1,
				     .shares_code = size & 2,
				     .random = &random };

	flow_memory_follow(&plain, trace, trace_size);
	flow_memory_follow(&other, trace, trace_size);
	if (!flow_memory_equals(&plain, &other))
		abort();
	return 0;
}
