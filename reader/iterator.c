/*
 * The record iterator: parses what the walker finds, and updates the events and features.
 */
#include <errno.h>
#include <inttypes.h>

#include "reader/limits.h"
#include "reader/sections.h"

const struct record_count *recording_find_count(const struct recording *recording, uint32_t type)
{
	return map_get(&recording->counts, type);
}

uint64_t recording_count(const struct recording *recording, uint32_t type)
{
	const struct record_count *count = recording_find_count(recording, type);

	return count ? count->count : 0;
}

static void count_record(struct recording *recording, const struct record *record)
{
	struct record_count *count = recording->last_count;

	if (!count || count->type != record->type)
		count = map_get(&recording->counts, record->type);
	if (!count) {
		if (recording->counts.count >= MAX_RECORD_TYPES &&
		    !record_type_name(record->type)) {
			damage_note_limit(&recording->damage, record->offset, MAX_RECORD_TYPES,
					  "record types");
			return;
		}
		count = arena_one(&recording->arena, struct record_count);
		*count = (struct record_count){ .type = record->type, .offset = record->offset };
		map_set(&recording->counts, record->type, count);
	}
	count->count++;
	recording->last_count = count;
}

static bool parse_sample(struct recording *recording, struct record *record, struct cursor *fields)
{
	struct sample_id *id = &record->id;

	id->event = sample_find_event(&recording->events, *fields, &id->id);
	if (!id->event)
		return damage_note(&recording->damage, DAMAGE_RECORD, record->offset,
				   "a SAMPLE has the ID %" PRIu64 ", which no event has", id->id);
	id->event->samples++;
	if (record->compressed && !attr_samples(&id->event->attr, SAMPLE_TIME))
		walker_discount_record(&recording->walker);
	sample_parse(&record->sample, id, fields);
	return true;
}

static void read_feature_record(struct recording *recording, struct cursor *fields)
{
	uint64_t id = cursor_u64(fields);

	/*
	 * An empty record marks the end of the features. Its id is the first one that its perf did
	 * not know.
	 */
	if (id < FEATURE_BITS && fields->left)
		features_add(&recording->features, (unsigned int)id, fields->left, *fields,
			     &recording->damage);
}

static void update_recording(struct recording *recording, const struct record *record,
			     struct cursor *fields)
{
	/*
	 * perf compresses only the kernel's records. Refuse these two types here, because a huge
	 * number of them would be slow to read.
	 */
	if (record->compressed &&
	    (record->type == RECORD_ATTR || record->type == RECORD_EVENT_TYPE)) {
		damage_note(&recording->damage, DAMAGE_RECORD, record->offset,
			    "an event is described inside a compressed record");
		return;
	}
	switch (record->type) {
	case RECORD_ATTR:
		events_read_attr_record(&recording->events, fields, &recording->damage);
		break;
	case RECORD_EVENT_TYPE:
		events_read_type(&recording->events, fields);
		break;
	case RECORD_EVENT_UPDATE:
		events_read_update(&recording->events, fields);
		break;
	case RECORD_ID_INDEX:
		events_read_id_index(&recording->events, fields);
		break;
	case RECORD_FEATURE:
		read_feature_record(recording, fields);
		break;
	case RECORD_BUILD_ID:
		features_add_build_id(&recording->features, &record->build_id, record->misc,
				      record->offset);
		break;
	case RECORD_COMPRESSED:
		walker_decompress(&recording->walker, record, *fields);
		break;
	case RECORD_COMPRESSED2: {
		uint64_t size = cursor_u64(fields);

		walker_decompress(&recording->walker, record, cursor_take(fields, size));
		break;
	}
	default:
		break;
	}
}

static bool parse(struct recording *recording, struct record *record)
{
	struct cursor fields = record->body;

	record->id = NO_SAMPLE_ID;
	record->payload_size = 0;
	if (record->type == RECORD_SAMPLE) {
		if (!parse_sample(recording, record, &fields))
			return false;
	} else {
		record_parse_sideband(record, &recording->events, &fields);
		if (cursor_ok(&fields))
			update_recording(recording, record, &fields);
	}
	if (!cursor_ok(&fields))
		return damage_note(&recording->damage, DAMAGE_RECORD, record->offset,
				   "a record of type %s is too short for its fields, at %u bytes",
				   record_type_name(record->type), record->size);
	return !record->payload_size || walker_expect_payload(&recording->walker, record);
}

static bool ends_early(const struct damage *damage)
{
	return damage->kinds[DAMAGE_UNFINISHED].count || damage->kinds[DAMAGE_TRUNCATED].count ||
	       damage->kinds[DAMAGE_FEATURES_CUT].count;
}

static void finish(struct recording *recording)
{
	recording->ended = true;
	if (recording->header.size > PIPE_HEADER_SIZE && !recording->walker.unfinished)
		sections_read_features(recording);
	if (ends_early(&recording->damage))
		recording->growth = growth_find(&recording->source, recording->size);
	features_name_events(&recording->features, &recording->events, &recording->damage);
	init_map_open(&recording->init_map,
		      recording->features.by_id[FEATURE_SIMPLEPERF_INIT_MAP].bytes,
		      &recording->damage);
}

/* Points the walker at the next `data.N`. False when there is none left. */
static bool open_next_part(struct recording *recording)
{
	struct walker *walker = &recording->walker;

	while (recording->parts_opened < recording->parts.count) {
		struct error error;

		recording->damage.part = recording->parts.items[recording->parts_opened++];
		source_deinit(&recording->part_source);
		if (!source_open(&recording->part_source, recording->directory,
				 recording->damage.part, &error)) {
			damage_note(&recording->damage, DAMAGE_TRUNCATED, 0, "%s", error.message);
			continue;
		}
		recording->part_source.meter = &recording->meter;
		walker_deinit(walker);
		*walker = (struct walker){
			.source = &recording->part_source,
			.damage = &recording->damage,
			.big_endian = walker->big_endian,
			.end = UNTIL_END_OF_FILE,
			.unfinished = walker->unfinished,
		};
		return true;
	}
	recording->damage.part = NULL;
	return false;
}

bool recording_next(struct recording *recording, struct record *record)
{
	if (recording->ended)
		return init_map_next(&recording->init_map, &recording->events, record,
				     &recording->damage);
	while (!walker_next(&recording->walker, record)) {
		if (!open_next_part(recording)) {
			finish(recording);
			return recording_next(recording, record);
		}
	}
	record->part = recording->damage.part;
	count_record(recording, record);
	record->malformed = !parse(recording, record);
	return true;
}

bool recording_next_payload(struct recording *recording, struct span *span)
{
	return walker_next_payload(&recording->walker, span);
}

bool recording_whole_payload(struct recording *recording, struct span *span, bool *temporary)
{
	struct walker *walker = &recording->walker;

	*temporary = !walker->source->seekable && walker->payload_left > SOURCE_WINDOW / 4;
	if (!*temporary)
		return walker_next_payload(walker, span);

	uint64_t offset = walker->source->offset;
	bool spooled = source_spool(walker->source, walker->payload_left, span);

	walker->payload_left -= walker->source->offset - offset;
	return spooled ||
	       damage_note(&recording->damage, DAMAGE_LIMIT, offset,
			   "a payload cannot be copied to a temporary file: %s", strerror(errno));
}
