/* Which written bytes were not saved. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/trace/coverage.h"
#include "tests/support/random.h"

#define POSITIONS 400

static void add_aux(struct coverage *coverage, uint64_t position, uint64_t size, uint64_t offset)
{
	coverage_add_aux(coverage, &(struct aux_event){ position, size, .offset = offset });
}

static void it_agrees_with_a_flag_for_each_byte(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 2000; seed++) {
		CLEANUP(coverage_deinit) struct coverage coverage = { 0 };
		struct random random = { seed };
		bool written[POSITIONS] = { 0 };
		bool saved[POSITIONS] = { 0 };
		uint64_t missing = 0;

		for (int i = 0; i < 30; i++) {
			uint64_t size = 1 + random_below(&random, 40);
			uint64_t position = random_below(&random, POSITIONS - size);
			bool saves = random_one_in(&random, 2);

			memset((saves ? saved : written) + position, true, size);
			if (saves)
				coverage_add_auxtrace(&coverage, position, size);
			else
				add_aux(&coverage, position, size, 0);
		}
		for (size_t i = 0; i < POSITIONS; i++)
			missing += written[i] && !saved[i];
		assert_int_equal(coverage_unsaved(&coverage, 0).bytes, missing);
	}
}

static void it_names_the_first_record_that_was_not_saved(UNUSED void **state)
{
	CLEANUP(coverage_deinit) struct coverage coverage = { 0 };

	for (uint64_t i = 0; i < 10000; i++) {
		add_aux(&coverage, 100 * i, 100, i);
		if (i != 7000)
			coverage_add_auxtrace(&coverage, 100 * i, 100);
	}

	struct loss loss = coverage_unsaved(&coverage, 0);

	assert_int_equal(loss.count, 1);
	assert_int_equal(loss.bytes, 100);
	assert_int_equal(loss.offset, 7000);
}

static void past_its_bound_it_invents_no_loss(UNUSED void **state)
{
	CLEANUP(coverage_deinit) struct coverage coverage = { 0 };

	for (uint64_t i = 0; i < 10000; i++)
		add_aux(&coverage, 100 * i, 50, i);
	for (uint64_t i = 10000; i-- > 0;)
		coverage_add_auxtrace(&coverage, 100 * i, 50);
	assert_true(coverage.written.count + coverage.saved.count < 1000);
	assert_int_equal(coverage_unsaved(&coverage, 0).count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_a_flag_for_each_byte),
		cmocka_unit_test(it_names_the_first_record_that_was_not_saved),
		cmocka_unit_test(past_its_bound_it_invents_no_loss),
	};

	return cmocka_run_group_tests_name("coverage", tests, NULL, NULL);
}
