/* Facts that are read out of text: command lines, kernel releases and cgroup paths. */
#include "report/facts/command_line.h"
#include "report/facts/container.h"
#include "report/facts/kernel_version.h"
#include "tests/support/unit.h"

#define ID "3f2a9c1d7b5e4a6088c1d2e3f4a5b6c7d8e9f00112233445566778899aabbccd"

/* `expected` gives the options as name=value, then "|" and the workload. */
static void assert_parsed(const char *typed, const char *expected)
{
	AUTO_FREE struct features *features = alloc_one(struct features);
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(text_deinit) struct text text = { 0 };
	struct value *contents = value_create(&arena, VALUE_OBJECT);
	struct value *words = value_add_list(contents, "cmdline");
	struct command_line line;

	for (char *rest = arena_string(&arena, typed); rest;)
		value_add_text(words, NULL, strsep(&rest, " "));
	features->by_id[FEATURE_CMDLINE].contents = contents;
	command_line_init(&line, features, &arena);
	vector_for_each(option, &line.options)
		text_format(&text, "%s=%s ", option->name, option->value ?: "");
	text_append(&text, "|");
	vector_for_each(word, &line.workload)
		text_format(&text, " %s", *word);
	command_line_deinit(&line);
	assert_string_equal(text_string(&text), expected);
}

static void options_end_where_the_workload_starts(UNUSED void **state)
{
	assert_parsed("perf record -e cycles ls -e -a", "event=cycles | ls -e -a");
	assert_parsed("perf record -o ls -- -a", "output=ls | -a");
	assert_parsed("perf record -D -1 --kcore ls", "delay=-1 kcore= | ls");
}

static void options_have_many_spellings(UNUSED void **state)
{
	assert_parsed("perf record -aRecycles", "all-cpus= event=cycles |");
	assert_parsed("perf record --event=cycles --filt x", "event=cycles filter=x |");
	assert_parsed("perf record -Se -S ls", "snapshot=e snapshot= | ls");
	assert_parsed("perf --debug verbose=1 record -e", "event= |");
}

static void only_a_record_command_has_options(UNUSED void **state)
{
	assert_parsed("perf inject -i record -o out", "|");
	assert_parsed("perf", "|");
}

static void releases_give_versions(UNUSED void **state)
{
	assert_true(kernel_at_least(kernel_version_parse("6.12.55+deb13-amd64"), 6, 12, 55));
	assert_false(kernel_at_least(kernel_version_parse("6.12.54"), 6, 12, 55));
	assert_true(kernel_at_least(kernel_version_parse("7.0-rc1"), 6, 18, 0));
	assert_true(kernel_version_parse("6.8.0-45-generic").hides_patch);
	assert_false(kernel_version_parse("6.8.3-45").hides_patch);
	assert_int_equal(kernel_version_parse("linux").major, 0);
	assert_int_equal(kernel_version_parse(NULL).major, 0);
}

static void container_ids_are_found_for_each_runtime(UNUSED void **state)
{
	static const char *const paths[] = {
		"/docker/" ID,
		"/system.slice/docker-" ID ".scope",
		"/machine.slice/libpod-" ID ".scope/container",
		"/kubepods.slice/kubepods-pod12ab_34cd.slice/cri-containerd-" ID ".scope",
		"/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
	};

	array_for_each(path, paths)
		assert_ptr_equal(container_id_in_cgroup(*path).chars, strstr(*path, ID));
	assert_int_equal(container_id_in_cgroup("/machine.slice/libpod-conmon-" ID ".scope").length,
			 0);
	assert_int_equal(container_id_in_cgroup("/docker/" ID "0").length, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_end_where_the_workload_starts),
		cmocka_unit_test(options_have_many_spellings),
		cmocka_unit_test(only_a_record_command_has_options),
		cmocka_unit_test(releases_give_versions),
		cmocka_unit_test(container_ids_are_found_for_each_runtime),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
