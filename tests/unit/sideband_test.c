/* The model of tasks and mappings: address spaces, repeats and time order. */
#include "reader/base/text.h"
#include "reader/limits.h"
#include "report/sideband/sideband.h"
#include "report/sideband/space.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

#define ADDRESSES 300
#define SPACES_BUILT 5000

static void every_past_space_equals_a_painted_array(UNUSED void **state)
{
	static uint32_t painted[SPACES_BUILT][ADDRESSES];
	static const struct space *spaces[SPACES_BUILT];
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct random random = { 1 };

	for (uint32_t n = 1; n < SPACES_BUILT; n++) {
		/* Now and then a fork from an earlier space. */
		uint64_t parent = n > 4500 && n % 7 == 0 ? random_below(&random, n) : n - 1;
		uint64_t start = random_below(&random, ADDRESSES);
		uint64_t end = start + 1 + random_below(&random, n % 97 ? 4 : ADDRESSES);

		spaces[n] = space_with(&arena, spaces[parent], start, end, n);
		for (uint64_t address = 0; address < ADDRESSES; address++)
			painted[n][address] =
				start <= address && address < end ? n : painted[parent][address];
	}
	for (size_t n = 0; n < SPACES_BUILT; n++)
		for (uint64_t address = 0; address < ADDRESSES; address++)
			assert_int_equal(space_find(spaces[n], address), painted[n][address]);
}

static void add(struct sideband *sideband, uint64_t time, struct record record)
{
	static struct event event = { .attr = { .sample_type = BIT(SAMPLE_TIME),
						.flags = BIT(ATTR_SAMPLE_ID_ALL) } };

	record.id = (struct sample_id){ .event = &event, .time = time };
	sideband_add_record(sideband, &record);
}

static struct record mmap_of(const char *path, bool executable)
{
	return (struct record){ .type = RECORD_MMAP2,
				.misc = MODE_USER,
				.mmap = { .task = { 7, 7 },
					  .start = 0x1000,
					  .size = 0x1000,
					  .executable = executable,
					  .path = { path, strlen(path) } } };
}

/* In time order: /a synthesized, /data, an exec, /b, /a again. */
static void fill(struct sideband *sideband)
{
	add(sideband, 0, mmap_of("/a", true));
	add(sideband, 40, mmap_of("/a", true));
	add(sideband, 20,
	    (struct record){ .type = RECORD_COMM,
			     .misc = MISC_COMM_EXEC,
			     .comm = { { 7, 7 }, { "x", 1 } } });
	add(sideband, 20, mmap_of("/b", true));
	add(sideband, 10, mmap_of("/data", false));
	add(sideband, 11, mmap_of("//anon", false));
	sideband_finish(sideband);
}

static void describe(void *text, const struct task_event *event, const struct mapping *mapping)
{
	text_format(text, "%s%s ", event ? event->comm : mapping->segment->path,
		    mapping && mapping->synthesized ? "*" : "");
}

static void a_replay_has_everything_in_time_order(UNUSED void **state)
{
	CLEANUP(sideband_deinit) struct sideband sideband = { .needs = NEED_TASKS | NEED_MAPPINGS };
	CLEANUP(replay_deinit) struct replay replay = { 0 };
	CLEANUP(text_deinit) struct text text = { 0 };

	fill(&sideband);
	replay_until(&replay, &sideband, 19, describe, &text);
	assert_string_equal(text_string(&text), "/a* /data ");
	replay_until(&replay, &sideband, END_OF_TIME, describe, &text);
	assert_string_equal(text_string(&text), "/a* /data x /b /a ");
	assert_int_equal(sideband.history.by_tid.count, 0);
}

static void rules_see_each_executable_mapping_once(UNUSED void **state)
{
	CLEANUP(sideband_deinit) struct sideband sideband = { .needs = NEED_MAPPINGS };
	CLEANUP(text_deinit) struct text text = { 0 };

	fill(&sideband);
	code_mappings_for_each(mapping, &sideband)
		describe(&text, NULL, mapping);
	assert_string_equal(text_string(&text), "/a* /b ");
}

static void mappings_are_kept_only_on_request(UNUSED void **state)
{
	CLEANUP(sideband_deinit) struct sideband sideband = { .needs = NEED_TASKS | NEED_HISTORY };

	fill(&sideband);
	assert_int_equal(sideband.mappings.count, 0);
	assert_string_equal(history_task_state(&sideband, 7, 20)->comm, "x");
	assert_null(history_task_state(&sideband, 7, 19));
}

static void past_a_limit_names_are_unknown_and_not_stale(UNUSED void **state)
{
	CLEANUP(sideband_deinit) struct sideband sideband = { .needs = NEED_SIDEBAND };
	struct dso_offset location;

	add(&sideband, 10, mmap_of("/first", true));
	history_flush_until(&sideband, 10);
	sideband.history.spaces.size = MAX_SIDEBAND_BYTES;
	add(&sideband, 20, mmap_of("/second", true));
	sideband_finish(&sideband);
	assert_int_equal(
		history_locate(&sideband, 7, 0x1000, (struct time_range){ 19, 19 }, &location),
		MAPPED_ONCE);
	assert_int_equal(
		history_locate(&sideband, 7, 0x1000, (struct time_range){ 20, 20 }, &location),
		MAPPED_AMBIGUOUSLY);
}

static void past_the_limit_earlier_switches_are_still_known(UNUSED void **state)
{
	CLEANUP(schedule_deinit) struct schedule schedule = { .entries = 64 * MIB - 1 };
	struct damage damage = { 0 };
	struct candidate_pids running;

	for (int32_t pid = 1; pid <= 2; pid++)
		schedule_add(&schedule,
			     &(struct record){
				     .type = RECORD_SWITCH,
				     .id = { .pid = pid, .tid = pid, .time = 10 * (uint64_t)pid } },
			     &damage);
	schedule_finish(&schedule);
	assert_true(schedule_running(&schedule, 0, (struct time_range){ 10, 19 }, &running));
	assert_int_equal(running.pids[0], 1);
	assert_false(schedule_running(&schedule, 0, (struct time_range){ 20, 20 }, &running));
	assert_int_equal(damage.kinds[DAMAGE_LIMIT].count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_past_space_equals_a_painted_array),
		cmocka_unit_test(a_replay_has_everything_in_time_order),
		cmocka_unit_test(rules_see_each_executable_mapping_once),
		cmocka_unit_test(mappings_are_kept_only_on_request),
		cmocka_unit_test(past_a_limit_names_are_unknown_and_not_stale),
		cmocka_unit_test(past_the_limit_earlier_switches_are_still_known),
	};

	return cmocka_run_group_tests_name("sideband", tests, NULL, NULL);
}
