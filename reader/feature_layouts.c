#include "reader/feature_layouts.h"

#include "reader/limits.h"

/* Whether to read item `index` of a list that claims `count`. */
static bool more(const struct cursor *section, const struct value *list, uint64_t count)
{
	return list->number < count && cursor_ok(section) && list->arena->size < MAX_TABLE_BYTES;
}

static void add_string(struct value *parent, const char *key, struct cursor *section)
{
	struct slice string = cursor_string(section);

	if (cursor_ok(section))
		value_add_chars(parent, key, string.chars, string.length);
}

static void add_strings(struct value *parent, const char *key, struct cursor *section)
{
	uint32_t count = cursor_u32(section);
	struct value *list = value_add_list(parent, key);

	while (more(section, list, count))
		add_string(list, NULL, section);
}

static void decode_pmu_mappings(struct cursor *section, struct value *contents)
{
	uint32_t count = cursor_u32(section);
	struct value *pmus = value_add_list(contents, "pmus");

	while (more(section, pmus, count)) {
		struct value *pmu = value_add_object(pmus, NULL);

		value_add_integer(pmu, "type", cursor_u32(section));
		add_string(pmu, "name", section);
	}
}

static struct slice take_c_string(struct cursor *section)
{
	struct cursor ahead = *section;
	struct slice string = cursor_chars(&ahead, ahead.left);

	cursor_skip(section, string.length + 1);
	return string;
}

static void decode_meta_info(struct cursor *section, struct value *contents)
{
	struct value *info = value_add_object(contents, "simpleperf");

	while (section->left && more(section, info, UINT64_MAX)) {
		struct slice key = take_c_string(section);
		struct slice text =
			section->left ? take_c_string(section) : (struct slice){ "", 0 };

		if (key.length)
			value_add_chars(info, arena_copy(info->arena, key.chars, key.length),
					text.chars, text.length);
	}
}

bool feature_decode(UNUSED const struct features *features, unsigned int id, struct cursor *section,
		    struct value *contents)
{
	static const char *const string_keys[] = {
		[FEATURE_HOSTNAME] = "hostname",    [FEATURE_OSRELEASE] = "kernel",
		[FEATURE_VERSION] = "perf_version", [FEATURE_ARCH] = "arch",
		[FEATURE_CPUDESC] = "cpudesc",	    [FEATURE_CPUID] = "cpuid",
		[FEATURE_BOOT_ID] = "boot_id",
	};

	if (id < ARRAY_SIZE(string_keys) && string_keys[id])
		add_string(contents, string_keys[id], section);
	else if (id == FEATURE_CMDLINE)
		add_strings(contents, "cmdline", section);
	else if (id == FEATURE_PMU_MAPPINGS)
		decode_pmu_mappings(section, contents);
	else if (id == FEATURE_SIMPLEPERF_META_INFO)
		decode_meta_info(section, contents);
	return contents->arena->size < MAX_TABLE_BYTES;
}
