/*
 * Any bytes as CoreSight trace, over any bytes as the code at every address: following must end,
 * and chunking may change nothing.
 */
#include "decoder/etm/decoder.h"
#include "decoder/etm/follow.h"
#include "decoder/flow/ordered.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The code repeats up to here, and there is none above. */
#define CODE_END (16 * KIB)

struct totals {
	uint64_t instructions;
	uint64_t stops;
	uint64_t skipped;
	uint64_t followed;
};

struct run {
	struct flow_sink sink;
	const uint8_t *code;
	struct totals totals;
};

static struct time_range time_range_of(UNUSED const struct flow_sink *sink,
				       UNUSED const struct exec_context *moment)
{
	return ALL_TIME;
}

static struct flow_identity
identify(struct flow_sink *sink, UNUSED const struct exec_context *moment, struct time_range when)
{
	return (struct flow_identity){ .task = (const struct flow_task *)sink,
				       .certain = true,
				       .valid = when };
}

static void read_code(struct flow_sink *sink, UNUSED const struct flow_task *task, uint64_t address,
		      struct time_range when, struct flow_code *code)
{
	*code = (struct flow_code){
		.start = address - address % FLOW_CODE_SIZE,
		.size = FLOW_CODE_SIZE,
		.origin = (const struct code_origin *)sink,
		.valid = when,
		.present = address < CODE_END,
		.lack = STOP_NO_CODE,
	};
	memcpy(code->bytes, container_of(sink, struct run, sink)->code, FLOW_CODE_SIZE);
}

static void take_range(struct flow_sink *sink, const struct range_count *range)
{
	if (range->start.address >= CODE_END)
		abort();
	container_of(sink, struct run, sink)->totals.instructions += range->length * range->count;
}

static void take_errors(struct flow_sink *sink, const struct decode_errors *errors)
{
	struct totals *totals = &container_of(sink, struct run, sink)->totals;

	totals->stops += errors->occurrences.count;
	totals->skipped += errors->skipped;
}

static struct totals follow(const struct etm_unit *unit, const uint8_t *code, struct cursor trace,
			    uint64_t step)
{
	struct run run = {
		.sink = { .time_range_of = time_range_of,
			  .identify = identify,
			  .read = read_code,
			  .take_range = take_range,
			  .take_errors = take_errors,
			  .ordered = ordered_create() },
		.code = code,
	};
	const struct stream stream = { .tid = 1 };
	struct decoder *decoder = alloc_checked(etm_decoder_create(unit));

	flow_sink_init(&run.sink);
	etm_follow(decoder, &run.sink, &stream);
	while (trace.left) {
		size_t size = min_u64(step, trace.left);

		decoder->feed(decoder, &(struct chunk){ trace.next, size, trace.offset, NULL });
		cursor_skip(&trace, size);
	}
	decoder->gap(decoder);
	flow_sink_finish(&run.sink);
	ordered_destroy(run.sink.ordered);
	decoder->listener.release(decoder->listener.context);
	decoder->destroy(decoder);
	run.totals.followed = run.sink.followed;
	return run.totals;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct etm_protocol *const protocols[] = { &etmv3_protocol, &ptm_protocol,
								&etmv4_protocol, &ete_protocol };
	struct cursor input = cursor_over(data, min_u64(size, 4 * KIB), 0, false);
	struct etm_unit unit = { .protocol = protocols[cursor_u8(&input) % ARRAY_SIZE(protocols)] };
	struct etm_registers *registers = &unit.registers;

	registers->idr8 = (uint32_t)(int8_t)cursor_u8(&input);
	registers->config = cursor_u32(&input);
	registers->ccer = registers->idr0 = cursor_u32(&input);
	registers->idr2 = cursor_u32(&input);
	registers->idr = registers->idr1 = registers->devarch = cursor_u32(&input);

	const uint8_t *code = input.next;

	cursor_skip(&input, FLOW_CODE_SIZE);
	if (!cursor_ok(&input))
		return 0;

	struct totals whole = follow(&unit, code, input, UINT64_MAX);
	struct totals chunked = follow(&unit, code, input, 1 + size % 40);

	if (memcmp(&whole, &chunked, sizeof(whole)) != 0)
		abort();
	return 0;
}
