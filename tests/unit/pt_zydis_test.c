/* The Intel PT walker on generated programs, against what the simulated CPU ran. */
#include "tests/support/pt_trial.h"
#include "tests/support/unit.h"

#define TRIALS 150

#define AUTO_MEMORY CLEANUP(flow_memory_deinit) struct flow_memory

static void follow(struct flow_memory *memory, const struct pt_trial *trial)
{
	flow_memory_follow(memory, trial->run.trace.items, trial->run.trace.count);
}

/* In parts, with code that expires, shared or not, logged or not: all must give the plain result.
 */
static void assert_same_in_any_way(struct pt_trial *trial, const struct flow_memory *plain,
				   uint64_t seed)
{
	AUTO_MEMORY other = { plain->code,
			      plain->size,
			      plain->start,
			      .keeps_order = seed % 3 != 0,
			      .shares_code = seed % 2,
			      .random = &trial->random };

	follow(&other, trial);
	if (!flow_memory_equals(plain, &other))
		fail_msg("seed %d: the result depends on how the trace is cut", (int)seed);

	uint64_t total = 0;

	for (size_t i = 0; i < other.size; i++)
		total += other.counts[i];
	assert_int_equal(other.of_thread, other.shares_code ? total : 0);
}

static void counts_are_what_ran(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= TRIALS; seed++) {
		CLEANUP(pt_trial_deinit) struct pt_trial trial;

		pt_trial_init(&trial, seed);

		AUTO_MEMORY memory = pt_trial_memory(&trial);

		follow(&memory, &trial);
		for (size_t i = 0; i < memory.size; i++)
			if (memory.counts[i] != trial.run.counts[i])
				fail_msg("seed %d: the instruction at +%#zx ran %d times, not %d",
					 (int)seed, i, (int)trial.run.counts[i],
					 (int)memory.counts[i]);
		assert_int_equal(memory.stops[STOP_LOST], trial.run.overflows);
		assert_int_equal(memory.stops[STOP_MISMATCH] + memory.stops[STOP_NO_CODE], 0);
		assert_int_equal(memory.skipped, 0);
		assert_same_in_any_way(&trial, &memory, seed);
	}
}

static void missing_code_is_no_mismatch_and_adds_no_count(UNUSED void **state)
{
	uint64_t stops = 0;

	for (uint64_t seed = 1; seed <= TRIALS; seed++) {
		CLEANUP(pt_trial_deinit) struct pt_trial trial;

		pt_trial_init(&trial, seed);

		AUTO_MEMORY whole = pt_trial_memory(&trial);
		AUTO_MEMORY memory = whole;

		memory.size = memory.size * 7 / 8;
		follow(&whole, &trial);
		follow(&memory, &trial);
		assert_true(memory.followed + memory.skipped >= whole.followed * 9 / 10);
		assert_true(memory.followed + memory.skipped <= whole.followed);
		assert_same_in_any_way(&trial, &memory, seed);
		stops += memory.stops[STOP_NO_CODE];
		if (memory.stops[STOP_MISMATCH])
			fail_msg("seed %d: a mismatch", (int)seed);
		for (size_t i = 0; i < memory.size; i++)
			if (memory.counts[i] > trial.run.counts[i])
				fail_msg("seed %d: +%#zx is counted too often", (int)seed, i);
	}
	assert_true(stops > TRIALS);
}

static void another_program_is_a_mismatch(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= TRIALS / 3; seed++) {
		CLEANUP(pt_trial_deinit) struct pt_trial trial;
		CLEANUP(x86_program_deinit) struct x86_program other;

		pt_trial_init(&trial, seed);
		x86_program_init(&other, &trial.random, trial.program.bits, 80);

		AUTO_MEMORY memory = { other.code.items, other.code.count,
				       .start = X86_PROGRAM_START, .keeps_order = true };

		follow(&memory, &trial);
		assert_true(memory.stops[STOP_MISMATCH]);
		assert_same_in_any_way(&trial, &memory, seed);
	}
}

static void damage_gives_one_result(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= TRIALS / 3; seed++) {
		CLEANUP(pt_trial_deinit) struct pt_trial trial;

		pt_trial_init(&trial, seed);
		for (unsigned int i = 0; i < 30; i++) {
			size_t at = random_below(&trial.random, trial.run.trace.count);

			trial.run.trace.items[at] = random_byte(&trial.random);
		}

		AUTO_MEMORY memory = pt_trial_memory(&trial);

		follow(&memory, &trial);
		assert_same_in_any_way(&trial, &memory, seed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_are_what_ran),
		cmocka_unit_test(missing_code_is_no_mismatch_and_adds_no_count),
		cmocka_unit_test(another_program_is_a_mismatch),
		cmocka_unit_test(damage_gives_one_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
