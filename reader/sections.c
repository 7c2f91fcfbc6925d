#include "reader/sections.h"

#include <inttypes.h>

#include "reader/limits.h"

#define MAX_PREAMBLE (16 * MIB)
#define SKIMMED_BYTES 64

struct loaded {
	struct cursor cursor; /* shorter than the section if the file is cut short */
	uint8_t *owned;
};

static void loaded_deinit(struct loaded *loaded)
{
	free(loaded->owned);
}

static struct loaded load(struct recording *recording, struct section section)
{
	uint64_t size = source_seek(&recording->source, section.offset) ? section.size : 0;
	uint8_t *bytes = source_load(&recording->source, &size);

	return (struct loaded){
		cursor_over(bytes, size, section.offset, recording->header.big_endian), bytes
	};
}

/* Reads sections in any order: out of a copy of what precedes the data, or else by seeking. */
static struct loaded preamble_load(struct recording *recording, struct cursor preamble,
				   struct section section)
{
	section.size = min_u64(section.size, MAX_SECTION_BYTES);
	if (section_end(section) > preamble.left && recording->source.seekable)
		return load(recording, section);
	cursor_skip(&preamble, section.offset);
	return (struct loaded){ cursor_take(&preamble, min_u64(section.size, preamble.left)),
				NULL };
}

static void read_event(struct recording *recording, struct cursor preamble, struct cursor entry,
		       uint64_t *id_budget)
{
	struct cursor attr = cursor_take(&entry, entry.left - SECTION_ENTRY_SIZE);
	struct event *event = events_add(&recording->events, attr, &recording->damage);
	uint64_t entry_offset = entry.offset;
	struct section section = section_parse(&entry);

	if (!event || !section.size)
		return;

	/* Without a budget, every attr could point at the same huge list. */
	struct section affordable = { section.offset, min_u64(section.size, *id_budget) };
	CLEANUP(loaded_deinit) struct loaded ids = preamble_load(recording, preamble, affordable);

	*id_budget -= ids.cursor.left;
	if (ids.cursor.left == section.size)
		events_add_ids(&recording->events, event, ids.cursor, &recording->damage);
	else
		damage_note(&recording->damage, DAMAGE_RECORD, entry_offset,
			    "the IDs of event %zu (%" PRIu64 " bytes at %" PRIu64
			    ") cannot be read",
			    event->index, section.size, section.offset);
}

bool sections_read_events(struct recording *recording, struct error *error)
{
	const struct header *header = &recording->header;

	/*
	 * A pipe can be read only if the attrs come before the data, and are near enough to be
	 * buffered.
	 */
	if ((section_end(header->attrs) > header->data.offset ||
	     header->data.offset > MAX_PREAMBLE) &&
	    !source_make_seekable(&recording->source, error))
		return false;

	uint64_t size = min_u64(header->data.offset, MAX_PREAMBLE);
	AUTO_FREE uint8_t *bytes = source_load(&recording->source, &size);
	struct cursor preamble = cursor_over(bytes, size, 0, header->big_endian);
	uint64_t id_budget = MAX_EVENT_IDS * sizeof(uint64_t);
	CLEANUP(loaded_deinit)
	struct loaded attrs = preamble_load(recording, preamble, header->attrs);
	CLEANUP(loaded_deinit)
	struct loaded types = preamble_load(recording, preamble, header->event_types);

	if (attrs.cursor.left < header->attrs.size)
		return error_set(error, header->attrs.offset,
				 "the file ends inside its %" PRIu64 " bytes of event attrs",
				 header->attrs.size);
	while (attrs.cursor.left >= header->attr_size)
		read_event(recording, preamble, cursor_take(&attrs.cursor, header->attr_size),
			   &id_budget);
	for (size_t i = 0; i < recording->events.list.count && types.cursor.left; i++)
		events_read_type(&recording->events, &types.cursor);
	return true;
}

bool sections_feature_table_follows(struct recording *recording)
{
	const struct header *header = &recording->header;
	struct source *source = &recording->source;
	uint64_t table_size = (uint64_t)header_feature_count(header) * SECTION_ENTRY_SIZE;
	size_t at_hand = source_peek(source, SECTION_ENTRY_SIZE);
	struct cursor table = cursor_over(source_bytes(source), at_hand, 0, header->big_endian);
	uint64_t slack = section_parse(&table).offset - (header->data.offset + table_size);

	/* perf leaves room in the table for features that it then fails to write. */
	return table_size && slack < (uint64_t)FEATURE_BITS * SECTION_ENTRY_SIZE;
}

struct table_entry {
	unsigned int id;
	uint64_t offset;
	struct section section;
};

static int by_section_offset(const void *left, const void *right)
{
	const struct table_entry *a = left;
	const struct table_entry *b = right;

	return compare_u64(a->section.offset, b->section.offset)
		       ?: compare_u64(a->section.size, b->section.size) ?: compare_u64(a->id, b->id);
}

/* Returns false for features that can be huge, and of which we need only the size. */
static bool feature_is_kept_whole(unsigned int id, uint64_t size)
{
	if (id == FEATURE_SIMPLEPERF_FILE || id == FEATURE_SIMPLEPERF_FILE2 ||
	    id == FEATURE_HIPERF_FILES_SYMBOL)
		return size <= MAX_EMBEDDED_BYTES;
	return feature_name(id) && id != FEATURE_AUXTRACE &&
	       (id < FEATURE_SIMPLEPERF_FILE || id == FEATURE_SIMPLEPERF_META_INFO ||
		id == FEATURE_SIMPLEPERF_INIT_MAP);
}

/* `reached` is the end of the last valid section. Returns false if the file ended first. */
static bool read_feature(struct recording *recording, const struct table_entry *entry,
			 uint64_t *reached)
{
	struct section section = entry->section;
	struct section kept = section;

	if (!feature_is_kept_whole(entry->id, section.size))
		kept.size = min_u64(kept.size, SKIMMED_BYTES);
	if (!section.size)
		section.offset = kept.offset = *reached;
	if (section.offset < *reached ||
	    kept.size > MAX_SECTION_BYTES - recording->features.bytes_kept) {
		damage_note(&recording->damage, DAMAGE_FEATURE, entry->offset,
			    "feature %s claims %" PRIu64 " bytes at %" PRIu64 ", which %s",
			    feature_name(entry->id) ?: "of unknown type", section.size,
			    section.offset,
			    section.offset < *reached ? "overlap what comes before"
						      : "is past the limit");
		return true;
	}

	CLEANUP(loaded_deinit) struct loaded loaded = load(recording, kept);

	if (loaded.cursor.left < kept.size ||
	    !source_seek(&recording->source, section_end(section)))
		return false;
	features_add(&recording->features, entry->id, section.size, loaded.cursor,
		     &recording->damage);
	*reached = section_end(section);
	return true;
}

/* An entry that overlaps the next is skipped, so that the later ones are still read. */
static bool overruns_next(const struct table_entry *entry, const struct table_entry *end)
{
	const struct table_entry *next = entry + 1;

	return next < end && next->section.size && next->id > entry->id &&
	       section_end(entry->section) > next->section.offset &&
	       (next + 1 == end || section_end(next->section) <= next[1].section.offset);
}

static void read_table_entries(struct recording *recording, struct table_entry *entries,
			       size_t count, uint64_t reached)
{
	qsort(entries, count, sizeof(*entries), by_section_offset);
	for (const struct table_entry *entry = entries; entry < entries + count; entry++) {
		const char *name = feature_name(entry->id) ?: "of unknown type";

		if (overruns_next(entry, entries + count)) {
			damage_note(&recording->damage, DAMAGE_FEATURE, entry->offset,
				    "feature %s claims %" PRIu64
				    " bytes, which run into the next one",
				    name, entry->section.size);
		} else if (!read_feature(recording, entry, &reached)) {
			damage_note(
				&recording->damage, DAMAGE_FEATURES_CUT, recording->source.offset,
				"the file is cut short before the end of feature %s, at %" PRIu64,
				name, section_end(entry->section));
			return;
		}
	}
}

void sections_read_features(struct recording *recording)
{
	const struct header *header = &recording->header;
	struct section place = { section_end(header->data),
				 (uint64_t)header_feature_count(header) * SECTION_ENTRY_SIZE };
	CLEANUP(loaded_deinit) struct loaded table = load(recording, place);
	struct table_entry entries[FEATURE_BITS];
	size_t count = 0;

	if (table.cursor.left < place.size) {
		/* Truncation inside the data section has been reported already. */
		if (!recording->damage.kinds[DAMAGE_TRUNCATED].count)
			damage_note(&recording->damage, DAMAGE_FEATURES_CUT,
				    recording->source.offset,
				    "the file is cut short before the end of its feature table");
		return;
	}
	for (unsigned int id = 0; id < FEATURE_BITS; id++) {
		if (!header_has_feature(header, id))
			continue;
		entries[count] = (struct table_entry){ .id = id, .offset = table.cursor.offset };
		entries[count++].section = section_parse(&table.cursor);
	}
	read_table_entries(recording, entries, count, section_end(place));
}
