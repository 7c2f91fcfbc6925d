/*
 * A draft's events and features. Those that rules read are written anew from what was parsed, which
 * leaves out padding and whatever else we do not know. Without --redact, small ones are copied too.
 */
#include "reader/base/schema.h"
#include "reader/record_pack.h"
#include "report/commands/shrink/draft.h"
#include "report/document/vocabulary.h"
#include "report/facts/shrunk.h"

/* These grow with the quota. */
#define IDS_OF_AN_EVENT 16 /* beside those that records use */
#define IDS_OF_ALL_CPUS 1024
#define BUILD_IDS 4 /* beside those of mapped files */
#define ARGUMENTS 8
#define MAX_COPIED_BYTES 512 /* of a feature, or of an argument */

typedef VECTOR(const char *) word_list;

static uint64_t scaled(const struct draft *draft, uint64_t amount)
{
	return amount * draft->subset->quota;
}

void draft_add_events(struct draft *draft)
{
	const struct events *events = &draft->reading->recording->events;
	const struct facts *facts = draft->subset->facts;
	/* Without the recorder's arguments, only the IDs tell -a from -C. */
	uint64_t ids =
		facts_are_cpu_wide(facts) && !facts->setup.line ? IDS_OF_ALL_CPUS : IDS_OF_AN_EVENT;

	vector_for_each(kept, &draft->selection->records) {
		struct record record = kept_record_parse(*kept, events);

		map_set(&draft->ids, record.id.id, draft);
		if (record.type == RECORD_LOST)
			map_set(&draft->ids, record.lost.id, draft);
	}
	vector_for_each(each, &events->list) {
		const struct event *event = *each;
		struct written_event *written =
			writer_add_event(&draft->writer, &event->attr,
					 redact_text(draft->redaction, PRIVATE_TERMS,
						     event->named ? event->name : NULL));
		uint64_t limit = scaled(draft, ids) / (1 + events->list.count / 8);

		redact_attr(draft->redaction, &written->attr);
		vector_for_each(id, &event->ids) {
			if (written->ids.count <= limit || id == vector_last(&event->ids))
				map_set(&draft->ids, *id, draft);
			if (map_get(&draft->ids, *id))
				*vector_push(&written->ids) = *id;
		}
	}
}

/* ---- The command line */

/* The values of these options are perf's own terms or numbers, which their stand-ins keep. */
static const char *redact_option_value(struct redaction *redaction,
				       const struct typed_option *option)
{
	static const char *const with_terms[] = { "event", "group", "filter", "addr-filter" };
	static const char *const with_numbers[] = { "pid",	  "tid",     "cpu",	   "count",
						    "freq",	  "delay",   "mmap-pages", "synth",
						    "aux-sample", "snapshot" };

	array_for_each(name, with_terms)
		if (string_equals(option->name, *name))
			return redact_text(redaction, PRIVATE_TERMS, option->value);
	array_for_each(name, with_numbers)
		if (string_equals(option->name, *name))
			return redact_text(redaction, PRIVATE_VERSION, option->value);
	return "value";
}

static const char *redact_option(struct redaction *redaction, const struct typed_option *option)
{
	CLEANUP(text_deinit) struct text word = { 0 };
	struct arena *arena = redaction->stand_ins.arena;

	text_format(&word, "--%s%s", redact_text(redaction, PRIVATE_TERMS, option->name),
		    option->value ? "=" : "");
	if (string_equals(option->name, "include-filter"))
		for (char *rest = arena_string(arena, option->value), *path;
		     (path = strsep(&rest, ","));)
			text_format(&word, "%s%s", redact_text(redaction, PRIVATE_PATH, path),
				    rest ? "," : "");
	else if (option->value)
		text_append(&word, redact_option_value(redaction, option));
	return arena_string(arena, text_string(&word));
}

/* Any argument may be a password, so not even its shape is kept. A public name stays. */
static const char *redact_argument(const char *word)
{
	const char *name = path_basename(word);

	return vocabulary_has_name(name, strlen(name)) ? name : "argument";
}

static void redact_record_command(struct draft *draft, word_list *words)
{
	const struct command_line *line = &draft->reading->command_line;

	*vector_push(words) = "record";
	vector_for_each(option, &line->options)
		*vector_push(words) = redact_option(draft->redaction, option);
	if (!line->workload.count)
		return;
	*vector_push(words) = "--";
	*vector_push(words) = redact_text(draft->redaction, PRIVATE_PATH, line->workload.items[0]);
	/* A stand-in for a mere option would read as a command. */
	if (!workload_has_inner_command(line))
		return;
	for (size_t i = 1; i < min_u64(line->workload.count, scaled(draft, ARGUMENTS)); i++)
		*vector_push(words) = redact_argument(line->workload.items[i]);
}

/*
 * For any other command, such as `perf inject --itrace=i`, only its name and the names of its long
 * options are kept.
 */
static void redact_other_command(struct draft *draft, const struct value *word, word_list *words)
{
	for (; word && !string_equals(word->text, "--"); word = word->next)
		if (words->count == 1 || string_starts_with(word->text, "--"))
			*vector_push(words) =
				redact_text(draft->redaction, PRIVATE_TERMS,
					    arena_copy(draft->redaction->stand_ins.arena,
						       word->text, strcspn(word->text, "=")));
}

static void add_observations(struct draft *draft, struct packer *section)
{
	const struct observations *original = &draft->reading->recording->features.observations;
	CLEANUP(observations_deinit) struct observations kept = { 0 };

	if (!original->present)
		return;
	redact_observations(draft->redaction, original, &kept);
	observations_pack(&kept, section);
}

static void add_command_line(struct draft *draft, const struct value *typed)
{
	const struct command_line *line = &draft->reading->command_line;
	size_t first_argument = typed->number - line->workload.count + 1;
	word_list words = { 0 };

	if (!draft->redaction) {
		value_for_each(word, typed)
			if (words.count < first_argument ||
			    (words.count < first_argument + scaled(draft, ARGUMENTS) &&
			     strlen(word->text) <= scaled(draft, MAX_COPIED_BYTES)))
				*vector_push(&words) = word->text;
	} else if (typed->first) {
		*vector_push(&words) = redact_argument(typed->first->text);
		if (line->is_record)
			redact_record_command(draft, &words);
		else
			redact_other_command(draft, typed->first->next, &words);
	}

	struct packer *section = writer_feature(&draft->writer, FEATURE_CMDLINE);

	pack_u32(section, (uint32_t)words.count);
	vector_for_each(word, &words)
		pack_string(section, *word);
	add_observations(draft, section);
	vector_deinit(&words);
}

/* ---- Other features */

static void add_pmus(struct draft *draft, const struct value *pmus)
{
	struct packer *section = writer_feature(&draft->writer, FEATURE_PMU_MAPPINGS);

	pack_u32(section, (uint32_t)pmus->number);
	value_for_each(pmu, pmus) {
		pack_u32(section, (uint32_t)value_number(pmu, KEY(type)));
		pack_string(section,
			    redact_text(draft->redaction, PRIVATE_TERMS, value_text(pmu, KEY(name)))
				    ?: "");
	}
}

/* simpleperf names its events here, but the writer does that in EVENT_DESC. */
static void add_simpleperf_info(struct draft *draft, const struct value *info)
{
	static const char *const keys[] = { "kernel_version", "simpleperf_version" };
	struct packer *section = writer_feature(&draft->writer, FEATURE_SIMPLEPERF_META_INFO);

	array_for_each(key, keys) {
		if (value_text(info, *key)) {
			pack_c_string(section, *key);
			pack_c_string(section, redact_text(draft->redaction, PRIVATE_VERSION,
							   value_text(info, *key)));
		}
	}
}

static void add_build_ids(struct draft *draft, const struct features *features)
{
	CLEANUP(map_deinit) struct map counts = { 0 };

	vector_for_each(known, &features->build_ids) {
		uint64_t path = hash_string(known->path);
		CLEANUP(packer_deinit)
		struct packer body = { .big_endian = draft->writer.big_endian };
		struct record record = {
			.type = RECORD_BUILD_ID,
			.misc = MISC_BUILD_ID_SIZE |
				(known->guest ? MODE_GUEST_KERNEL
				 : string_starts_with(known->path, KERNEL_DSO_NAME) ? MODE_KERNEL
										    : MODE_USER),
			.build_id = { known->id, NO_TASK, slice_of(known->path) },
		};

		if (!among_first(&counts, map_get(&draft->paths, path) ? path : 0,
				 scaled(draft, BUILD_IDS)) &&
		    !map_get(&draft->subset->cited, known->offset))
			continue;
		redact_record(draft->redaction, &record);
		record_pack(&record, &body);

		struct packer *section = writer_feature(&draft->writer, FEATURE_BUILD_ID);

		record_header_pack(0, record.misc, body.bytes.length, section);
		pack_rest(section, packer_cursor(&body));
	}
}

static void add_string(struct draft *draft, unsigned int id, enum private_kind kind,
		       const struct value *text)
{
	pack_string(writer_feature(&draft->writer, id),
		    redact_text(draft->redaction, kind, value_text(text, "")) ?: "");
}

static void add_feature(struct draft *draft, unsigned int id, const struct feature *feature)
{
	const struct value *first = value_first(feature->contents);

	switch (id) {
	case FEATURE_HOSTNAME:
		add_string(draft, id, PRIVATE_HOST, first);
		break;
	case FEATURE_OSRELEASE:
	case FEATURE_VERSION:
	case FEATURE_ARCH:
	case FEATURE_CPUDESC:
	case FEATURE_CPUID:
		add_string(draft, id, PRIVATE_VERSION, first);
		break;
	case FEATURE_NRCPUS:
		value_for_each(count, feature->contents)
			pack_u32(writer_feature(&draft->writer, id), (uint32_t)count->number);
		break;
	case FEATURE_CMDLINE:
		if (first)
			add_command_line(draft, first);
		break;
	case FEATURE_PMU_MAPPINGS:
		if (first)
			add_pmus(draft, first);
		break;
	case FEATURE_SIMPLEPERF_META_INFO:
		add_simpleperf_info(draft, first);
		break;
	/* Only their presence matters. */
	case FEATURE_STAT:
	case FEATURE_BRANCH_STACK:
	case FEATURE_SIMPLEPERF_FILE:
	case FEATURE_SIMPLEPERF_ETM_BRANCH_LIST:
		writer_feature(&draft->writer, id);
		break;
	/*
	 * These are about the old layout, or are written elsewhere, or need records that are gone.
	 */
	case FEATURE_DIR_FORMAT:
	case FEATURE_COMPRESSED:
	case FEATURE_TRACING_DATA:
	case FEATURE_EVENT_DESC:
	case FEATURE_AUXTRACE:
	case FEATURE_BUILD_ID:
	case FEATURE_BPF_PROG_INFO:
	case FEATURE_BPF_BTF:
		break;
	default:
		if (!draft->redaction && feature->bytes.left == feature->section.size &&
		    feature->bytes.left <= scaled(draft, MAX_COPIED_BYTES))
			pack_rest(writer_feature(&draft->writer, id), feature->bytes);
		break;
	}
}

void draft_add_features(struct draft *draft)
{
	const struct features *features = &draft->reading->recording->features;

	for (unsigned int id = 0; id < FEATURE_BITS; id++)
		if (features->by_id[id].present)
			add_feature(draft, id, &features->by_id[id]);
	add_build_ids(draft, features);
}

void draft_add_marks(struct draft *draft)
{
	const struct recording *original = draft->reading->recording;
	struct shrink_mark *mark = &draft->writer.mark;

	/* What an earlier shrink dropped is still missing, so the draft keeps that format. */
	mark->format = shrunk_without_chain(original) ? SHRUNK_FORMAT_WITHOUT_CHAIN : SHRUNK_FORMAT;
	if (draft->is_followed && !shrunk_without_follow(original))
		mark->flags |= SHRUNK_WITH_FOLLOW;
	if (draft->redaction || is_redacted(original))
		mark->flags |= SHRUNK_REDACTED;
}
