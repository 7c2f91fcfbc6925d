/*
 * The A64 walker on seeded random programs: against what the model CPU ran, against OpenCSD, and
 * against itself when the trace is cut in other ways.
 */
#include "decoder/etm/decoder.h"
#include "decoder/etm/ranges.h"
#include "tests/support/etm_machine.h"
#include "tests/support/flow_memory.h"
#include "tests/support/unit.h"

#define SEEDS UINT64_C(100)
#define TRACE_SIZE (16 * KIB)

static struct flow_memory follow(const struct etm_machine *machine, struct random *random)
{
	struct flow_memory memory = { .code = machine->code,
				      .size = sizeof(machine->code),
				      .start = ETM_MACHINE_START,
				      .etm_unit = &machine->unit,
				      .keeps_order = true,
				      .shares_code = random,
				      .random = random };

	flow_memory_follow(&memory, machine->trace.items, machine->trace.count);
	return memory;
}

static void expect_counts(const struct flow_memory *memory, const uint64_t *counts, uint64_t seed)
{
	for (size_t i = 0; i < ETM_MACHINE_LENGTH; i++)
		if (memory->counts[i * OPCODE_SIZE] != counts[i])
			fail_msg("seed %d: instruction %zu is counted %d times, not %d", (int)seed,
				 i, (int)memory->counts[i * OPCODE_SIZE], (int)counts[i]);
}

static void counts_are_those_that_ran(UNUSED void **state)
{
	static struct etm_machine machine;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = { seed };

		etm_machine_run(&machine, &random, false, TRACE_SIZE);

		struct flow_memory memory = follow(&machine, seed % 2 ? &random : NULL);

		expect_counts(&memory, machine.counts, seed);
		assert_int_equal(memory.stops[STOP_MISMATCH] + memory.stops[STOP_LOST], 0);
		flow_memory_deinit(&memory);
		etm_machine_deinit(&machine);
	}
}

struct oracle {
	struct range_sink sink;
	const struct etm_machine *machine;
	uint64_t counts[ETM_MACHINE_LENGTH];
};

static size_t read_code(struct range_sink *sink, uint64_t address, uint8_t *bytes, size_t size)
{
	const struct etm_machine *machine = container_of(sink, struct oracle, sink)->machine;
	uint64_t offset = address - ETM_MACHINE_START;

	if (offset >= sizeof(machine->code))
		return 0;
	size = min_u64(size, sizeof(machine->code) - offset);
	memcpy(bytes, machine->code + offset, size);
	return size;
}

static void count_range(struct range_sink *sink, const struct etm_range *range)
{
	struct oracle *oracle = container_of(sink, struct oracle, sink);

	for (uint64_t address = range->start; address < range->end; address += OPCODE_SIZE)
		oracle->counts[(address - ETM_MACHINE_START) / OPCODE_SIZE]++;
}

static void ignore_missing_code(UNUSED struct range_sink *sink, UNUSED uint64_t address)
{
}

static void counts_are_opencsds(UNUSED void **state)
{
	static struct etm_machine machine;
	static struct oracle oracle;

	for (uint64_t seed = SEEDS; seed < 2 * SEEDS; seed++) {
		struct random random = { seed };

		etm_machine_run(&machine, &random, true, TRACE_SIZE);
		oracle = (struct oracle){ { .read = read_code,
					    .range = count_range,
					    .unreadable = ignore_missing_code },
					  .machine = &machine };

		struct range_decoder *decoder = range_decoder_create(&machine.unit, &oracle.sink);
		struct flow_memory memory = follow(&machine, NULL);

		assert_true(range_decoder_feed(decoder, machine.trace.items, machine.trace.count));
		range_decoder_destroy(decoder);
		expect_counts(&memory, oracle.counts, seed);
		flow_memory_deinit(&memory);
		etm_machine_deinit(&machine);
	}
}

static void damage(struct etm_machine *machine, struct random *random)
{
	for (size_t at = 0; at < machine->trace.count; at += 1 + random_below(random, 600))
		machine->trace.items[at] = random_one_in(random, 4) ? 0 : random_byte(random);
	for (size_t at = 0; at < sizeof(machine->code); at += 1 + random_below(random, 1000))
		machine->code[at] = random_byte(random);
}

static void cuts_change_nothing_in_damaged_trace(UNUSED void **state)
{
	static struct etm_machine machine;
	uint64_t stops[STOP_REASON_COUNT] = { 0 };

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = { seed };

		etm_machine_run(&machine, &random, false, TRACE_SIZE);
		damage(&machine, &random);

		struct flow_memory whole = follow(&machine, NULL);
		struct flow_memory cut = follow(&machine, &random);

		if (!flow_memory_equals(&whole, &cut))
			fail_msg("seed %d: the results differ", (int)seed);
		for (size_t reason = 0; reason < STOP_REASON_COUNT; reason++)
			stops[reason] += whole.stops[reason];
		flow_memory_deinit(&whole);
		flow_memory_deinit(&cut);
		etm_machine_deinit(&machine);
	}
	assert_true(stops[STOP_MISMATCH] > SEEDS && stops[STOP_LOST] > SEEDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_are_those_that_ran),
		cmocka_unit_test(counts_are_opencsds),
		cmocka_unit_test(cuts_change_nothing_in_damaged_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
