/* Escaping, numbers in words, JSON, and pages as text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "reader/base/format.h"
#include "report/document/json.h"
#include "report/view/escape.h"
#include "report/view/page.h"

#define WITH_ARENA(name) CLEANUP(arena_deinit) struct arena name = { 0 }

static void assert_text(const struct page *page, struct text_style style, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	page_write_text(out, page, style);
	fclose(out);
	assert_string_equal(text, expected);
}

static void assert_json(const struct value *tree, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	json_write(out, tree);
	fclose(out);
	assert_string_equal(text, expected);
}

static void only_harmless_text_survives(UNUSED void **state)
{
	static const char *const pairs[][2] = {
		{ "caf\xc3\xa9 \xe6\x97\xa5", "caf\xc3\xa9 \xe6\x97\xa5" },
		{ "\x1b[2J\r\n\t\x7f", "\\x1b[2J\\x0d\\x0a\\x09\\x7f" },
		{ "\xc2\x9b", "\\u009b" },
		{ "\xe2\x80\xae\xe2\x80\xac", "\\u202e\\u202c" },
		{ "\xf3\xa0\x81\x81", "\\U000e0041" },
		{ "\x9b", "\\x9b" },
		{ "\xc0\x9b", "\\xc0\\x9b" },			/* too long for its character */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },		/* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past the last character */
		{ "a\xe2\x80", "a\\xe2\\x80" },
	};
	WITH_ARENA(arena);

	array_for_each(pair, pairs)
		assert_string_equal(escape_string(&arena, (*pair)[0]), (*pair)[1]);
}

static void numbers_read_well(UNUSED void **state)
{
	WITH_ARENA(arena);

	assert_string_equal(format_count(&arena, 999), "999");
	assert_string_equal(format_count(&arena, 1000005), "1,000,005");
	assert_string_equal(format_count(&arena, UINT64_MAX), "18,446,744,073,709,551,615");
	assert_string_equal(format_bytes(&arena, 1023), "1023 B");
	assert_string_equal(format_bytes(&arena, MIB - 1), "1.0 MiB");
	assert_string_equal(format_bytes(&arena, UINT64_MAX), "16.0 EiB");
	assert_string_equal(format_duration(&arena, 1500000), "1.5 ms");
}

static void json_takes_any_value(UNUSED void **state)
{
	WITH_ARENA(arena);
	struct value *tree = value_create(&arena, VALUE_OBJECT);

	value_add_hex(tree, "hex", 0);
	value_add_time(tree, "time", UINT64_MAX);
	value_add_integer(tree, "pid", -1);
	value_add_count(tree, "huge", UINT64_MAX);
	value_add_text(tree, "key\xff", "\x1b\x7f\xc2\x9b\xff");
	assert_json(tree, "{\"hex\":\"0x0\",\"time\":\"18446744073709551615\",\"pid\":-1,"
			  "\"huge\":1.8446744073709552e19,"
			  "\"key\\uFFFD\":\"\\u001B\\u007F\\u009B\\uFFFD\"}\n");
	json_normalise(tree);
	assert_true(value_number(tree, "huge") == UINT64_MAX);
}

static void json_problems_have_a_place(UNUSED void **state)
{
	static const char broken[] = "{\n\"a\": 1,\n\"b\": }";
	static const char huge[] = "{\"n\": 18446744073709552000}";
	WITH_ARENA(arena);
	struct json_problem problem;

	assert_null(json_read(&arena, broken, strlen(broken), &problem));
	assert_int_equal(problem.line, 3);
	assert_true(value_number(json_read(&arena, huge, strlen(huge), &problem), "n") ==
		    UINT64_MAX);
}

static void prose_wraps_and_commands_do_not(UNUSED void **state)
{
	WITH_ARENA(arena);
	struct page *page = page_create(&arena);
	struct value *findings = value_create(&arena, VALUE_LIST);
	struct value *cause = value_add_object(findings, NULL);
	struct value *hidden = value_add_object(findings, NULL);

	value_add_text(cause, "id", "cause");
	value_add_text(cause, "severity", "error");
	value_add_text(cause, "certainty", "likely");
	value_add_bool(cause, "cause", true);
	value_add_text(cause, "message",
		       "the filter 'a b c d e f g h i' met nothing at all in the file");
	value_add_text(value_add_list(cause, "commands"), NULL,
		       "perf record -e intel_pt//u --filter main -- ls");
	value_add_text(hidden, "id", "effect");
	value_add_text(hidden, "explained_by", "cause");
	page_findings(page, findings);
	assert_text(page, (struct text_style){ .width = 40 },
		    "likely cause  cause: the filter\n"
		    "  'a b c d e f g h i' met nothing at all\n"
		    "  in the file\n"
		    "      perf record -e intel_pt//u --filter main -- ls\n");
}

static void tables_line_up(UNUSED void **state)
{
	static const struct {
		const char *name;
		uint64_t count;
	} rows[] = { { "\xe6\x97\xa5", 1000 }, { "\n", 500 }, { "few", 1 }, { "none", 0 } };
	WITH_ARENA(arena);
	struct page *page = page_create(&arena);
	struct table *table = page_table(page, NULL);

	table_column(table, "name", COLUMN_PLAIN);
	table_column(table, "n", COLUMN_BAR);
	array_for_each(each, rows) {
		struct value *row = table_row(table);

		value_add_text(row, NULL, each->name);
		value_add_count(row, NULL, each->count);
	}
	assert_text(page, (struct text_style){ 0 },
		    "name      n\n"
		    "\xe6\x97\xa5    1,000 ####################\n"
		    "\\x0a    500 ##########\n"
		    "few       1 .\n"
		    "none      0\n");
}

static void a_narrow_lane_keeps_its_loss(UNUSED void **state)
{
	WITH_ARENA(arena);
	struct page *page = page_create(&arena);
	struct table *table = page_table(page, NULL);
	char *cells = memset(arena_alloc(&arena, 401), '#', 400);

	cells[15] = '!';
	table_column(table, "", COLUMN_LANE);
	value_add_text(table_row(table), NULL, cells);
	assert_text(page, (struct text_style){ .width = 40 },
		    "#!######################################\n"
		    "# traced   - timing only   ! lost\n");
}

static void colour_ends_with_its_line(UNUSED void **state)
{
	WITH_ARENA(arena);
	struct page *page = page_create(&arena);

	page_headline(page, TONE_BAD, "%s", "\033[0m");
	assert_text(page, (struct text_style){ .colour = true }, "\033[0;1;31m\\x1b[0m\033[0m\n");
	assert_text(page, (struct text_style){ 0 }, "\\x1b[0m\n");
}

static void add_name_and_path(struct table *table, const char *name, const char *path)
{
	struct value *row = table_row(table);

	value_add_text(row, NULL, name);
	value_add_text(row, NULL, path);
}

static void names_and_paths_give_way_to_the_width(UNUSED void **state)
{
	WITH_ARENA(arena);
	struct page *page = page_create(&arena);
	struct table *table = page_table(page, NULL);

	table_column(table, "", COLUMN_NAME);
	table_column(table, "", COLUMN_PATH);
	add_name_and_path(table, "main", "/usr/lib/x86_64-linux-gnu/libc.so.6");
	add_name_and_path(table, "std::map<int, std::pair<int, long> >::at(int)", "/opt/a");
	add_name_and_path(table, "a_name_that_has_no_brackets_and_is_far_too_long", "/opt/a");
	assert_text(page, (struct text_style){ .width = 40 },
		    "main                           libc.so.6\n"
		    "std::map<...>::at(int)         a\n"
		    "a_name_that_...ts_and_is_far_too_long  a\n");

	/* Two files of one name keep their directories. */
	table = page_table(page = page_create(&arena), NULL);
	table_column(table, "", COLUMN_NAME);
	table_column(table, "", COLUMN_PATH);
	add_name_and_path(table, "main", "/a/directory/of/no/interest/at/all/old/ls");
	add_name_and_path(table, "main", "/a/directory/of/no/interest/at/all/new/ls");
	assert_text(page, (struct text_style){ .width = 40 },
		    "main  /a/director...terest/at/all/old/ls\n"
		    "main  /a/director...terest/at/all/new/ls\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_harmless_text_survives),
		cmocka_unit_test(numbers_read_well),
		cmocka_unit_test(names_and_paths_give_way_to_the_width),
		cmocka_unit_test(json_takes_any_value),
		cmocka_unit_test(json_problems_have_a_place),
		cmocka_unit_test(prose_wraps_and_commands_do_not),
		cmocka_unit_test(tables_line_up),
		cmocka_unit_test(a_narrow_lane_keeps_its_loss),
		cmocka_unit_test(colour_ends_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
