#include "reader/features.h"

#include <inttypes.h>

#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "reader/fields.h"
#include "reader/limits.h"
#include "reader/record.h"

#define MAX_PIPE_PADDING 7 /* zeros that may follow a feature in a pipe */
#define FIRST_SCHEDSTAT_WITH_NAMES 17
#define TRACING_MAGIC "\027\010Dtracing"
#define INDEX_ENTRY_SIZE 16

static void read_kibibytes(const struct field *field, struct cursor *bytes, struct value *parent)
{
	uint64_t amount = cursor_u64(bytes);

	if (cursor_ok(bytes))
		value_add_bytes(parent, field->key, min_u64(amount, UINT64_MAX / KIB) * KIB);
}

/* A bitmap, after its length in bits. */
static void count_bits(const struct field *field, struct cursor *bytes, struct value *parent)
{
	uint64_t length = cursor_u64(bytes);
	struct cursor words = cursor_take_array(bytes, add_saturating(length, 63) / 64, 8);
	uint64_t count = 0;

	while (words.left)
		count += (uint64_t)__builtin_popcountll(cursor_u64(&words));
	value_add_count(parent, field->key, count);
}

static void read_meta_info(const struct field *field, struct cursor *bytes, struct value *parent)
{
	struct value *info = value_add_object(parent, field->key);

	while (bytes->left && fields_expect_more(bytes, info, UINT64_MAX)) {
		struct slice key = cursor_c_string(bytes);
		struct slice text = bytes->left ? cursor_c_string(bytes) : (struct slice){ "", 0 };

		if (key.length)
			value_add_chars(info, arena_copy(info->arena, key.chars, key.length),
					text.chars, text.length);
	}
}

/* Only its head: the formats of tracepoints follow, in a byte order of their own. */
static void read_tracing_data(const struct field *field, struct cursor *bytes, struct value *parent)
{
	const uint8_t *magic = cursor_bytes(bytes, strlen(TRACING_MAGIC));

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return;

	struct value *tracing = value_add_object(parent, field->key);
	struct slice version = cursor_c_string(bytes);

	value_add_chars(tracing, KEY(version), version.chars, version.length);
	bytes->big_endian = cursor_u8(bytes);
	fields_read(FIELDS(FIELD_BYTES(KEY(long_size), 1), FIELD_BYTES(KEY(page_size), 4)), bytes,
		    tracing);
}

/* The list of CPUs has no count, and whether a domain has a name depends on the version. */
static void read_domains(const struct field *field, struct cursor *bytes, struct value *parent)
{
	const struct field *named = FIELDS(FIELD_INTEGER(KEY(id), 4), FIELD_STRING(KEY(name)),
					   FIELD_STRING(KEY(mask)), FIELD_STRING(KEY(cpus)));
	const struct field *unnamed =
		FIELDS(FIELD_INTEGER(KEY(id), 4), FIELD_STRING(KEY(mask)), FIELD_STRING(KEY(cpus)));
	bool has_names = value_number(parent, KEY(version)) >= FIRST_SCHEDSTAT_WITH_NAMES;
	struct value *cpus = value_add_list(parent, field->key);

	while (bytes->left > MAX_PIPE_PADDING && fields_expect_more(bytes, cpus, UINT64_MAX)) {
		struct value *cpu = value_add_object(cpus, NULL);

		value_add_integer(cpu, KEY(cpu), cursor_u32(bytes));
		fields_read_list(has_names ? named : unnamed, cursor_u32(bytes), bytes, cpu,
				 KEY(domains));
	}
}

#define STRINGS(key) FIELD_LIST(key, 4, FIELD_STRING(NULL))
#define CAPABILITIES(key) FIELD_LIST(key, 4, FIELD_STRING(KEY(name)), FIELD_STRING(KEY(value)))

/*
 * perf counts the words, and hiperf writes one string. A count as large as the bytes after it
 * cannot be perf's, since each word takes at least four.
 */
static void read_command_line(const struct field *field, struct cursor *bytes, struct value *parent)
{
	struct cursor ahead = *bytes;
	uint32_t size = cursor_u32(&ahead);
	struct slice line = cursor_chars(&ahead, size);

	if (ahead.left || !line.length || line.length + 1 != size) {
		fields_read(FIELDS(STRINGS(field->key)), bytes, parent);
		return;
	}

	struct value *words = value_add_list(parent, field->key);

	for (const char *word = line.chars + strspn(line.chars, " ");
	     *word && fields_expect_more(bytes, words, UINT64_MAX); word += strspn(word, " ")) {
		value_add_chars(words, NULL, word, strcspn(word, " "));
		word += strcspn(word, " ");
	}
	*bytes = ahead;
}

/* clang-format off */
static const struct field *const layouts[] = {
	[FEATURE_TRACING_DATA] = FIELDS(FIELD_BY(read_tracing_data, KEY(tracing_data))),
	[FEATURE_HOSTNAME] = FIELDS(FIELD_STRING(KEY(hostname))),
	[FEATURE_OSRELEASE] = FIELDS(FIELD_STRING(KEY(kernel))),
	[FEATURE_VERSION] = FIELDS(FIELD_STRING(KEY(perf_version))),
	[FEATURE_ARCH] = FIELDS(FIELD_STRING(KEY(arch))),
	[FEATURE_NRCPUS] = FIELDS(FIELD_COUNT(KEY(cpus_available), 4),
		FIELD_COUNT(KEY(cpus_online), 4)),
	[FEATURE_CPUDESC] = FIELDS(FIELD_STRING(KEY(cpudesc))),
	[FEATURE_CPUID] = FIELDS(FIELD_STRING(KEY(cpuid))),
	[FEATURE_TOTAL_MEM] = FIELDS(FIELD_BY(read_kibibytes, KEY(memory))),
	[FEATURE_CMDLINE] = FIELDS(FIELD_BY(read_command_line, KEY(cmdline))),
	[FEATURE_CPU_TOPOLOGY] = FIELDS(FIELD_OBJECT(KEY(cpu_topology),
		STRINGS(KEY(sockets)), STRINGS(KEY(cores)))),
	[FEATURE_NUMA_TOPOLOGY] = FIELDS(FIELD_LIST(KEY(numa_nodes), 4,
		FIELD_INTEGER(KEY(node), 4), FIELD_BY(read_kibibytes, KEY(memory)),
		FIELD_BY(read_kibibytes, KEY(free)), FIELD_STRING(KEY(cpus)))),
	[FEATURE_PMU_MAPPINGS] = FIELDS(FIELD_LIST(KEY(pmus), 4,
		FIELD_INTEGER(KEY(type), 4), FIELD_STRING(KEY(name)))),
	[FEATURE_GROUP_DESC] = FIELDS(FIELD_LIST(KEY(groups), 4,
		FIELD_STRING(KEY(name)), FIELD_INTEGER(KEY(leader), 4),
		FIELD_COUNT(KEY(members), 4))),
	[FEATURE_CACHE] = FIELDS(FIELD_PADDING(4) /* a version */, FIELD_LIST(KEY(caches), 4,
		FIELD_INTEGER(KEY(level), 4), FIELD_BYTES(KEY(line_size), 4),
		FIELD_COUNT(KEY(sets), 4),
		FIELD_COUNT(KEY(ways), 4), FIELD_STRING(KEY(type)), FIELD_STRING(KEY(size)),
		FIELD_STRING(KEY(cpus)))),
	[FEATURE_SAMPLE_TIME] = FIELDS(FIELD_OBJECT(KEY(sample_time),
		FIELD_TIME(KEY(first)), FIELD_TIME(KEY(last)))),
	[FEATURE_MEM_TOPOLOGY] = FIELDS(FIELD_OBJECT(KEY(memory_topology),
		FIELD_INTEGER(KEY(version), 8), FIELD_BYTES(KEY(block_size), 8),
		FIELD_LIST(KEY(nodes), 8,
			FIELD_INTEGER(KEY(node), 8), FIELD_PADDING(8) /* the bitmap's length */,
			FIELD_BY(count_bits, KEY(blocks))))),
	[FEATURE_CLOCKID] = FIELDS(FIELD_TIME(KEY(clock_resolution))),
	[FEATURE_DIR_FORMAT] = FIELDS(FIELD_INTEGER(KEY(directory_version), 8)),
	[FEATURE_COMPRESSED] = FIELDS(FIELD_OBJECT(KEY(compression),
		FIELD_INTEGER(KEY(version), 4), FIELD_INTEGER(KEY(type), 4),
		FIELD_SIGNED(KEY(level), 4),
		FIELD_COUNT(KEY(ratio), 4), FIELD_BYTES(KEY(mmap_size), 4))),
	[FEATURE_CPU_PMU_CAPS] = FIELDS(CAPABILITIES(KEY(cpu_pmu_capabilities))),
	[FEATURE_CLOCK_DATA] = FIELDS(FIELD_OBJECT(KEY(clock),
		FIELD_INTEGER(KEY(version), 4), FIELD_SIGNED(KEY(id), 4),
		FIELD_TIME(KEY(wall_time)),
		FIELD_TIME(KEY(time)))),
	[FEATURE_HYBRID_TOPOLOGY] = FIELDS(FIELD_LIST(KEY(hybrid_pmus), 4,
		FIELD_STRING(KEY(name)), FIELD_STRING(KEY(cpus)))),
	[FEATURE_PMU_CAPS] = FIELDS(FIELD_LIST(KEY(pmu_capabilities), 4,
		CAPABILITIES(KEY(capabilities)), FIELD_STRING(KEY(pmu)))),
	[FEATURE_CPU_DOMAIN_INFO] = FIELDS(FIELD_OBJECT(KEY(scheduler_domains),
		FIELD_INTEGER(KEY(version), 4), FIELD_COUNT(KEY(most_domains), 4),
		FIELD_BY(read_domains, KEY(cpus)))),
	[FEATURE_E_MACHINE] = FIELDS(FIELD_INTEGER(KEY(elf_machine), 4),
		FIELD_HEX(KEY(elf_flags), 4)),
	[FEATURE_CLN_SIZE] = FIELDS(FIELD_BYTES(KEY(cache_line_size), 4)),
	[FEATURE_MEMORY_RANGES] = FIELDS(FIELD_LIST(KEY(memory_ranges), 4,
		FIELD_HEX(KEY(base), 8), FIELD_BYTES(KEY(size), 8), FIELD_SIGNED(KEY(node), 4),
		FIELD_INTEGER(KEY(local_region), 1), FIELD_INTEGER(KEY(remote_region), 1))),
	[FEATURE_BOOT_ID] = FIELDS(FIELD_STRING(KEY(boot_id))),
	[FEATURE_SIMPLEPERF_META_INFO] = FIELDS(FIELD_BY(read_meta_info, KEY(simpleperf))),
};
/* clang-format on */

/*
 * Later versions of perf append each CPU's core and socket, and then the dies. Only the section's
 * size shows whether they are there, and the number of CPUs listed has varied between versions. So
 * a size that does not fit is not reported as damage.
 */
static void read_topology_tail(struct cursor bytes, uint64_t cpu_count, struct value *topology)
{
	if (!cpu_count || !cursor_holds(&bytes, cpu_count, 2 * sizeof(uint32_t)))
		return;
	fields_read_list(FIELDS(FIELD_SIGNED(KEY(core), 4), FIELD_SIGNED(KEY(socket), 4)),
			 cpu_count, &bytes, topology, KEY(cpus));

	struct value *cpus = topology->last;

	if (bytes.left <= MAX_PIPE_PADDING)
		return;
	fields_read(FIELDS(STRINGS(KEY(dies))), &bytes, topology);
	value_for_each(cpu, cpus)
		fields_read(FIELDS(FIELD_SIGNED(KEY(die), 4)), &bytes, cpu);
}

/*
 * Adds what a section holds to `contents`, under the keys that it has in a report's `host`.
 * Overruns the cursor if the section is malformed. False if it stopped at MAX_TABLE_BYTES.
 */
static bool feature_decode(const struct features *features, unsigned int id, struct cursor *section,
			   struct value *contents)
{
	if (id < ARRAY_SIZE(layouts) && layouts[id])
		fields_read(layouts[id], section, contents);
	if (id == FEATURE_CPU_TOPOLOGY)
		read_topology_tail(
			*section,
			value_number(features->by_id[FEATURE_NRCPUS].contents, KEY(cpus_available)),
			contents->first);
	/* perf's index begins with a count and simpleperf's does not, so go by the size. */
	if (id == FEATURE_AUXTRACE)
		value_add_count(contents, KEY(auxtrace_index_entries),
				features->by_id[id].section.size / INDEX_ENTRY_SIZE);
	return contents->arena->size < MAX_TABLE_BYTES;
}

void features_deinit(struct features *features)
{
	vector_deinit(&features->build_ids);
	observations_deinit(&features->observations);
	arena_deinit(&features->arena);
}

const char *feature_name(uint64_t id)
{
#define X(symbol, number) [number] = #symbol,
	static const char *const names[] = { FEATURES(X) };
#undef X

	return id < ARRAY_SIZE(names) ? names[id] : NULL;
}

void features_add_build_id(struct features *features, const struct build_id_entry *entry,
			   uint16_t misc, uint64_t offset)
{
	if (features->build_ids.count >= MAX_MAPPINGS || features->arena.size > MAX_PATH_BYTES)
		return;
	*vector_push(&features->build_ids) = (struct known_build_id){
		.path = arena_intern(&features->arena, entry->path.chars, entry->path.length),
		.id = entry->id,
		.offset = offset,
		.guest = misc_is_guest(misc),
	};
}

static void read_build_ids(struct features *features, struct cursor *section)
{
	while (section->left) {
		uint64_t offset = section->offset;
		struct record_header header = record_header_parse(section);
		struct cursor body =
			cursor_take(section, (uint64_t)header.size - RECORD_HEADER_SIZE);
		struct build_id_entry entry;

		build_id_entry_parse(&entry, header.misc, &body);
		if (cursor_ok(&body))
			features_add_build_id(features, &entry, header.misc, offset);
		else
			cursor_fail(section);
	}
}

static void note_overrun(struct feature *feature, unsigned int id, const struct cursor *cursor,
			 struct damage *damage)
{
	if (cursor_ok(cursor) || feature->damaged)
		return;
	feature->damaged = true;
	damage_note(damage, DAMAGE_FEATURE, cursor->offset,
		    "the contents of feature %s overrun its %" PRIu64 " bytes",
		    feature_name(id) ?: "of unknown type", feature->section.size);
}

/* Damage here does not affect the command line before it. */
static void read_observations(struct features *features, struct cursor bytes, struct damage *damage)
{
	observations_parse(&features->observations, &bytes, &features->arena);
	if (!cursor_ok(&bytes))
		damage_note(
			damage, DAMAGE_FEATURE, bytes.offset,
			"the data that `ptinspect record` added to feature CMDLINE is malformed");
}

void features_add(struct features *features, unsigned int id, uint64_t size, struct cursor bytes,
		  struct damage *damage)
{
	struct feature *feature = &features->by_id[id];

	if (feature->present)
		return;
	features->bytes_kept += bytes.left;
	bytes.next = (const uint8_t *)arena_copy(&features->arena, bytes.next, bytes.left);
	*feature = (struct feature){
		.present = true,
		.section = { bytes.offset, size },
		.bytes = bytes,
		.contents = value_create(&features->arena, VALUE_OBJECT),
	};
	/* perf writes an empty section for a feature that has no data. */
	if (!size)
		return;

	if (id == FEATURE_BUILD_ID)
		read_build_ids(features, &bytes);
	else if (!feature_decode(features, id, &bytes, feature->contents))
		damage_note_limit(damage, bytes.offset, MAX_TABLE_BYTES, "bytes of feature tables");
	note_overrun(feature, id, &bytes, damage);
	if (id == FEATURE_CMDLINE && !feature->damaged)
		read_observations(features, bytes, damage);
}

void features_name_events(struct features *features, struct events *events, struct damage *damage)
{
	struct feature *descriptions = &features->by_id[FEATURE_EVENT_DESC];
	struct cursor bytes = descriptions->bytes;

	if (bytes.left) {
		events_read_descriptions(events, &bytes);
		note_overrun(descriptions, FEATURE_EVENT_DESC, &bytes, damage);
	}
	events_read_type_lines(events, features_text(features, FEATURE_SIMPLEPERF_META_INFO,
						     KEY(simpleperf, event_type_info))
					       ?: "");
}

const char *features_text(const struct features *features, enum feature_id id, const char *path)
{
	const char *text = value_text(features->by_id[id].contents, path);

	return text && *text ? text : NULL;
}

bool arch_is_arm(const char *arch)
{
	return arch && (string_starts_with(arch, "arm") || string_starts_with(arch, "aarch64"));
}
