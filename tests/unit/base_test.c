/* The containers and the cursor. */
#include "reader/base/sort.h"
#include "reader/base/text.h"
#include "reader/base/value.h"
#include "reader/base/vector.h"
#include "reader/cursor.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

static void map_agrees_with_an_array(UNUSED void **state)
{
	CLEANUP(map_deinit) struct map map = { 0 };
	struct random random = { 1 };
	char *expected[500] = { 0 };
	char values[500];
	size_t count = 0;

	for (int step = 0; step < 100000; step++) {
		uint64_t key = random_below(&random, ARRAY_SIZE(expected));

		assert_ptr_equal(map_get(&map, key << 32), expected[key]);
		expected[key] = random_below(&random, 2) ? &values[key] : NULL;
		map_set(&map, key << 32, expected[key]);
	}
	map_for_each(entry, &map) {
		assert_ptr_equal(entry->value, expected[entry->key >> 32]);
		count++;
	}
	assert_int_equal(count, map.count);
}

struct sorted_item {
	uint64_t rank;
	uint64_t key;
};

static int by_key_and_rank(const void *left, const void *right)
{
	const struct sorted_item *a = left, *b = right;

	return compare_u64(a->key, b->key) ?: compare_u64(a->rank, b->rank);
}

static void sorting_by_key_agrees_with_qsort(UNUSED void **state)
{
	struct random random = { 1 };

	for (unsigned int round = 0; round < 200; round++) {
		VECTOR(struct sorted_item) fast = { 0 }, slow = { 0 };

		for (uint64_t i = 0; i <= round; i++) {
			/* In some rounds all keys are in order already, and in some most of them.
			 */
			bool is_in_order = round % 5 == 0 || (round % 5 == 1 && i < round * 3 / 4);
			uint64_t key =
				is_in_order ? i / 3 : random_below(&random, 300) << round % 57;

			*vector_push(&fast) = (struct sorted_item){ random_below(&random, 9), key };
		}
		vector_append(&slow, fast.items, fast.count);
		vector_sort_by_key(&fast, key, by_key_and_rank);
		vector_sort(&slow, by_key_and_rank);
		assert_memory_equal(fast.items, slow.items, slow.count * sizeof(*slow.items));
		vector_deinit(&fast);
		vector_deinit(&slow);
	}
}

static void equal_strings_are_interned_once(UNUSED void **state)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const char *ls = arena_intern(&arena, "/bin/ls and more", 7);

	assert_string_equal(ls, "/bin/ls");
	assert_ptr_equal(arena_intern(&arena, "/bin/ls", 7), ls);
	assert_ptr_not_equal(arena_intern(&arena, "/bin/l", 6), ls);
}

static void text_grows_to_fit(UNUSED void **state)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	text_separate(&text, ", ");
	text_format(&text, "%999s", "x");
	text_separate(&text, ", ");
	text_append_hex(&text, (const uint8_t[]){ 0x0a, 0xf0 }, 2);
	assert_int_equal(text.length, 1005);
	assert_true(string_ends_with(text_string(&text), " x, 0af0"));
}

static void paths_into_a_tree_may_lead_nowhere(UNUSED void **state)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct value *root = value_create(&arena, VALUE_OBJECT);
	struct value *host = value_add_object(root, "host");

	value_add_text(host, "kernel", "6.1");
	value_add_text(host, "mask", "0x30");
	assert_string_equal(value_text(root, "host.kernel"), "6.1");
	assert_int_equal(value_number(root, "host.mask"), 0x30);
	assert_null(value_at(root, "host.kern"));
	assert_null(value_text(root, "host.kernel.major"));
	assert_int_equal(value_length(value_add_copy(root, "again", host), ""), 2);
}

static void the_cursor_reads_either_byte_order(UNUSED void **state)
{
	static const uint8_t bytes[] = { 1, 2, 3, 4, 5, 6 };
	struct cursor little = cursor_over(bytes, sizeof(bytes), 0, false);
	struct cursor big = cursor_over(bytes, sizeof(bytes), 0, true);

	assert_int_equal(cursor_u32(&little), 0x04030201);
	assert_int_equal(cursor_u32(&big), 0x01020304);
	assert_int_equal(cursor_u16(&big), 0x0506);
	assert_true(cursor_ok(&big));
}

static void an_overrun_sticks_and_keeps_its_place(UNUSED void **state)
{
	static const uint8_t bytes[] = { 1, 2, 3, 4, 5, 6 };
	struct cursor cursor = cursor_over(bytes, sizeof(bytes), 100, false);

	cursor_u32(&cursor);
	assert_int_equal(cursor_u32(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_false(cursor_ok(&cursor));
	assert_int_equal(cursor.offset, 104);
}

static void a_count_cannot_wrap_round(UNUSED void **state)
{
	static const uint8_t bytes[16];
	struct cursor cursor = cursor_over(bytes, sizeof(bytes), 0, false);
	struct cursor items = cursor_take_array(&cursor, BIT(61) + 1, 8);

	assert_false(cursor_ok(&cursor));
	assert_false(cursor_ok(&items));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(sorting_by_key_agrees_with_qsort),
		cmocka_unit_test(equal_strings_are_interned_once),
		cmocka_unit_test(text_grows_to_fit),
		cmocka_unit_test(paths_into_a_tree_may_lead_nowhere),
		cmocka_unit_test(the_cursor_reads_either_byte_order),
		cmocka_unit_test(an_overrun_sticks_and_keeps_its_place),
		cmocka_unit_test(a_count_cannot_wrap_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
