/* Timelines, as their cells grow wider. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/trace/timeline.h"
#include "tests/support/random.h"

static void an_empty_timeline_has_no_flags(UNUSED void **state)
{
	assert_int_equal(timeline_flags(&(struct timeline){ 0 }, 0, UINT64_MAX), 0);
}

static void the_widest_span_fits(UNUSED void **state)
{
	struct timeline timeline = { 0 };

	timeline_mark(&timeline, UINT64_MAX, UINT64_MAX, TIMELINE_LOST);
	timeline_mark(&timeline, 1, 1, TIMELINE_TRACED);
	assert_int_equal(timeline_flags(&timeline, 0, 1), TIMELINE_TRACED);
	assert_int_equal(timeline_flags(&timeline, BIT(60), BIT(63)), 0);
	assert_int_equal(timeline_flags(&timeline, BIT(63), UINT64_MAX), TIMELINE_LOST);
}

static void a_mark_stays_within_a_cell_of_its_time(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 500; seed++) {
		struct random random = { seed };
		struct timeline timeline = { 0 };
		uint64_t lost = BIT(40) + random_below(&random, 1000);

		timeline_mark(&timeline, lost, lost, TIMELINE_LOST);
		for (unsigned int scale = 1; scale < 36; scale++) {
			uint64_t time = lost - BIT(scale) + random_below(&random, BIT(scale + 1));
			uint64_t width;

			timeline_mark(&timeline, time, time + scale, TIMELINE_TIMING);
			width = BIT(timeline.shift);
			assert_true(timeline_flags(&timeline, time, time) & TIMELINE_TIMING);
			assert_true(timeline_flags(&timeline, lost, lost) & TIMELINE_LOST);
			assert_false(timeline_flags(&timeline, 0, lost - width) & TIMELINE_LOST);
			assert_false(timeline_flags(&timeline, lost + width, UINT64_MAX) &
				     TIMELINE_LOST);
			assert_true(width == 1 ||
				    width * TIMELINE_CELLS / 4 <= timeline.end - timeline.start);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_timeline_has_no_flags),
		cmocka_unit_test(the_widest_span_fits),
		cmocka_unit_test(a_mark_stays_within_a_cell_of_its_time),
	};

	return cmocka_run_group_tests_name("timeline", tests, NULL, NULL);
}
