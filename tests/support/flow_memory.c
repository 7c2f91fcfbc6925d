#include "tests/support/flow_memory.h"

#include "decoder/etm/decoder.h"
#include "decoder/etm/follow.h"
#include "decoder/pt/counter.h"
#include "decoder/pt/tracer.h"
#include "tests/support/pt_feed.h"
#include "tests/support/pt_machine.h"

struct flow_task {
	char unused;
};

static const struct flow_task process, file;

/* Nothing looks inside a DSO, so any address can stand for one. */
#define THE_DSO ((const struct dso *)&file)

static const struct code_origin inside_file = { .dso = THE_DSO };
static const struct code_origin outside;

static struct flow_memory *memory_of(struct flow_sink *sink)
{
	return container_of(sink, struct flow_memory, sink);
}

static struct time_range time_range_of(UNUSED const struct flow_sink *sink,
				       const struct exec_context *exec)
{
	return exec->timed ? exec->when : ALL_TIME;
}

static struct flow_identity identify(UNUSED struct flow_sink *sink,
				     UNUSED const struct exec_context *exec,
				     UNUSED struct time_range when)
{
	return (struct flow_identity){ &process, true, ALL_TIME, 1, 1, NULL, ALL_TIME };
}

static void read_code(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
		      struct time_range when, struct flow_code *code)
{
	const struct flow_memory *memory = memory_of(sink);
	uint64_t start = task == &file ? 0 : memory->start;
	uint64_t offset = address - start;

	*code = (struct flow_code){ address, 1, &outside, ALL_TIME, .lack = STOP_NO_CODE };
	if (memory->random)
		code->valid.to = when.from | (BIT(16) - 1);
	if (offset >= memory->size)
		return;
	offset -= min_u64(offset, address % FLOW_CODE_SIZE);
	code->start = start + offset;
	code->size = min_u64(FLOW_CODE_SIZE - code->start % FLOW_CODE_SIZE, memory->size - offset);
	code->origin = task == &file ? &inside_file : &memory->origin;
	code->present = true;
	memcpy(code->bytes, memory->code + offset, code->size);
}

/* The mapping ends early, so that some code leads out of it. */
static bool find_shared(struct flow_sink *sink, UNUSED const struct flow_task *task,
			uint64_t address, UNUSED struct time_range when,
			struct shared_mapping *mapping)
{
	const struct flow_memory *memory = memory_of(sink);

	*mapping = (struct shared_mapping){ &file,	   THE_DSO,
					    memory->start, memory->start + memory->size * 3 / 4,
					    memory->start, ALL_TIME };
	return address >= mapping->first && address <= mapping->last;
}

static uint64_t offset_of(struct code_address place)
{
	return place.address - place.origin->bias;
}

static void take_range(struct flow_sink *sink, const struct range_count *range)
{
	uint64_t offset = offset_of(range->start);

	for (unsigned int i = 0; i < range->length; offset += range->sizes[i++])
		memory_of(sink)->counts[offset] += range->count;
}

static uint64_t hash_pair(uint64_t seed, uint64_t a, uint64_t b)
{
	return hash_bytes(seed, (uint64_t[]){ a, b }, 2 * sizeof(uint64_t));
}

static void take_edge(struct flow_sink *sink, const struct edge_count *edge)
{
	memory_of(sink)->edges +=
		edge->count * hash_pair(edge->taken, offset_of(edge->from), offset_of(edge->to));
}

static void take_thread_count(struct flow_sink *sink, UNUSED const struct flow_identity *identity,
			      UNUSED const struct code_origin *origin, uint64_t count)
{
	memory_of(sink)->of_thread += count;
}

static void take_errors(struct flow_sink *sink, const struct decode_errors *errors)
{
	memory_of(sink)->stops[errors->reason] += errors->occurrences.count;
	memory_of(sink)->skipped += errors->skipped;
}

static uint64_t offset_or_none(const struct flow_place *place)
{
	return place ? place->offset : UINT64_MAX;
}

static void read_step(struct flow_memory *memory, const struct flow_step *step,
		      const struct flow_place *to, uint64_t *counts)
{
	uint64_t offset = step->block->first->offset;

	for (uint32_t i = 0; i < step->block->instructions; offset += step->block->sizes[i++]) {
		memory->order = hash_pair(memory->order, offset, 0);
		counts[offset]++;
	}
	if (step->taken)
		memory->order = hash_pair(memory->order, step->block->branch, offset_or_none(to));
}

static void read_order(struct flow_memory *memory)
{
	AUTO_FREE uint64_t *counts = alloc_zeroed(memory->size + 1, sizeof(uint64_t));
	struct ordered_cursor *cursor = ordered_open(memory->sink.ordered, NULL);

	for (const struct flow_event *event; (event = ordered_next(cursor));) {
		for (size_t i = 0; i < event->path_count; i++)
			for (uint32_t j = 0; j < event->paths[i]->step_count; j++)
				read_step(memory, &event->paths[i]->steps[j],
					  event->paths[i]->steps[j].to
						  ?: flow_event_target(event, i),
					  counts);
		if (event->kind != FLOW_PATHS)
			memory->order =
				hash_pair(hash_pair(memory->order, event->kind, event->time),
					  offset_or_none(event->from), offset_or_none(event->to));
	}
	ordered_close(cursor);
	if (memcmp(counts, memory->counts, memory->size * sizeof(*counts)) != 0)
		abort();
}

void flow_memory_follow(struct flow_memory *memory, const uint8_t *trace, size_t size)
{
	static const struct trace_setup setup = {
		.info.pt = { .time_mult = 1,
			     .tsc_usable = true,
			     .tsc_ctc_numerator = PT_MACHINE_TSC_PER_TICK,
			     .tsc_ctc_denominator = 1 },
		.time_conv = { .mult = 1, .usable = true },
		.config = PT_CONFIG_TSC | PT_CONFIG_MTC | PT_MACHINE_MTC_PERIOD << 14,
	};
	struct stream stream = { .decoder = memory->etm_unit ? etm_decoder_create(memory->etm_unit)
							     : pt_counter_create(SIMD_AVX2) };

	memory->counts = alloc_zeroed(memory->size + 1, sizeof(uint64_t));
	memory->origin = (struct code_origin){ THE_DSO, .bias = memory->start };
	memory->sink = (struct flow_sink){
		time_range_of,
		identify,
		read_code,
		.find_shared = memory->shares_code ? find_shared : NULL,
		.take_range = take_range,
		.take_errors = take_errors,
		.take_edge = memory->keeps_order ? take_edge : NULL,
		.take_thread_count = memory->shares_code ? take_thread_count : NULL,
		.wants_all_edges = memory->keeps_order,
		.ordered = memory->keeps_order ? ordered_create() : NULL,
		.setup = &setup,
	};
	flow_sink_init(&memory->sink);
	if (memory->etm_unit)
		etm_follow(stream.decoder, &memory->sink, &stream);
	else
		pt_follow(&stream, &memory->sink);

	struct packet_listener listener = stream.decoder->listener;

	if (memory->random)
		memory->tally = pt_feed_in_parts(stream.decoder, trace, size, memory->random);
	else
		memory->tally = pt_feed(stream.decoder, trace, size, NULL, 0);
	listener.release(listener.context);
	flow_sink_finish(&memory->sink);
	memory->followed = memory->sink.followed;
	if (memory->keeps_order)
		read_order(memory);
	ordered_destroy(memory->sink.ordered);
}

void flow_memory_deinit(struct flow_memory *memory)
{
	free(memory->counts);
}

bool flow_memory_equals(const struct flow_memory *a, const struct flow_memory *b)
{
	if (a->keeps_order && b->keeps_order && (a->order != b->order || a->edges != b->edges))
		return false;
	return a->followed == b->followed && a->skipped == b->skipped &&
	       memcmp(&a->tally, &b->tally, sizeof(a->tally)) == 0 &&
	       memcmp(a->stops, b->stops, sizeof(a->stops)) == 0 &&
	       memcmp(a->counts, b->counts, a->size * sizeof(uint64_t)) == 0;
}
