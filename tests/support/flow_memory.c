#include "tests/support/flow_memory.h"

#include "decoder/pt/counter.h"
#include "decoder/pt/tracer.h"
#include "tests/support/pt_feed.h"
#include "tests/support/pt_machine.h"

struct flow_task {
	char unused;
};

struct code_origin {
	char unused;
};

static const struct code_origin inside, outside;

static struct flow_memory *memory_of(struct flow_sink *sink)
{
	return container_of(sink, struct flow_memory, sink);
}

static struct period period_of(UNUSED const struct flow_sink *sink,
			       const struct exec_context *moment)
{
	return moment->timed ? moment->period : ALL_TIME;
}

static struct flow_identity identify(UNUSED struct flow_sink *sink,
				     UNUSED const struct exec_context *moment,
				     UNUSED struct period period)
{
	static const struct flow_task task;

	return (struct flow_identity){ &task, true, ALL_TIME };
}

static void read_code(struct flow_sink *sink, UNUSED const struct flow_task *task, uint64_t address,
		      struct period period, struct flow_code *code)
{
	const struct flow_memory *memory = memory_of(sink);
	uint64_t offset = address - memory->start;

	*code = (struct flow_code){ address, 1, &outside, ALL_TIME, .lack = STOP_NO_CODE };
	if (memory->random)
		code->valid.to = period.from | (BIT(16) - 1);
	if (offset >= memory->size)
		return;
	offset -= min_u64(offset, address % FLOW_CODE_SIZE);
	code->start = memory->start + offset;
	code->size = min_u64(FLOW_CODE_SIZE - code->start % FLOW_CODE_SIZE, memory->size - offset);
	code->origin = &inside;
	code->present = true;
	memcpy(code->bytes, memory->code + offset, code->size);
}

static void take_count(struct flow_sink *sink, UNUSED const struct code_origin *origin,
		       uint64_t address, uint64_t count)
{
	memory_of(sink)->counts[address - memory_of(sink)->start] += count;
}

static void take_errors(struct flow_sink *sink, const struct decode_errors *errors)
{
	memory_of(sink)->stops[errors->reason] += errors->occurrences.count;
	memory_of(sink)->skipped += errors->skipped;
}

static void take_tail(UNUSED struct flow_sink *sink, UNUSED const struct flow_tail *tail)
{
}

void flow_memory_follow(struct flow_memory *memory, const uint8_t *trace, size_t size)
{
	static const struct trace_setup setup = {
		.info.pt = { .time_mult = 1,
			     .tsc_usable = true,
			     .tsc_ctc_numerator = PT_MACHINE_TSC_PER_TICK,
			     .tsc_ctc_denominator = 1 },
		.config = PT_CONFIG_TSC | PT_CONFIG_MTC | PT_MACHINE_MTC_PERIOD << 14,
	};
	struct stream stream = { .decoder = pt_counter_create(SIMD_AVX2) };

	memory->counts = alloc_zeroed(memory->size + 1, sizeof(uint64_t));
	memory->sink = (struct flow_sink){
		period_of,
		identify,
		read_code,
		NULL,
		take_count,
		take_errors,
		take_tail,
		.keeps_tails = memory->keeps_tails,
		.kept_calls = memory->keeps_tails ? 3 : 0,
		.setup = &setup,
	};
	flow_sink_init(&memory->sink);
	pt_follow(&stream, &memory->sink);

	struct packet_listener listener = stream.decoder->listener;

	if (memory->random)
		pt_feed_in_parts(stream.decoder, trace, size, memory->random);
	else
		pt_feed(stream.decoder, trace, size, NULL, 0);
	listener.release(listener.context);
	flow_sink_finish(&memory->sink);
	memory->followed = memory->sink.followed;
}

void flow_memory_deinit(struct flow_memory *memory)
{
	free(memory->counts);
}

bool flow_memory_equals(const struct flow_memory *a, const struct flow_memory *b)
{
	return a->followed == b->followed && a->skipped == b->skipped &&
	       memcmp(a->stops, b->stops, sizeof(a->stops)) == 0 &&
	       memcmp(a->counts, b->counts, a->size * sizeof(uint64_t)) == 0;
}
