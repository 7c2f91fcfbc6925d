/*
 * A filter's text in each dialect. What parses as numbers must survive being written and read
 * again.
 */
#include "reader/base/text.h"
#include "report/facts/filter_paths.h"
#include "report/facts/filter_resolve.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_round_trip(const struct filter_spec *spec, struct arena *arena)
{
	CLEANUP(filter_specs_deinit) struct filter_specs again = { 0 };
	struct error error;
	struct range range = filter_spec_range(spec);

	require(filter_parse(&again,
			     filter_format(arena, spec->action, range.start, range.size, NULL),
			     DIALECT_PERF, arena, &error));
	require(again.list.count == 1 && again.list.items[0].action == spec->action);
	require(again.list.items[0].from.number == range.start &&
		again.list.items[0].to.number == range.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_FREE char *text = alloc_zeroed(size + 1, 1);

	memcpy(text, data, size);
	for (enum filter_dialect dialect = 0; dialect <= DIALECT_SIMPLEPERF_FILES; dialect++) {
		CLEANUP(filter_specs_deinit) struct filter_specs specs = { 0 };
		struct error error;

		require(filter_parse(&specs, text, dialect, &arena, &error) ||
			error.offset <= size);
		vector_for_each(spec, &specs.list) {
			require(strstr(text, spec->text));
			if (filter_spec_is_numeric(spec))
				check_round_trip(spec, &arena);
			if (spec->path && specs.list.items[0].path)
				path_match(spec->path, PATH_TYPED, specs.list.items[0].path);
		}
	}
	return 0;
}
