#include "report/commands/dump/contents.h"

#include <inttypes.h>

#include "reader/base/schema.h"
#include "reader/record_fields.h"

#define UNKNOWN_NAME_SIZE sizeof("UNKNOWN_4294967295")

/*
 * Sections lie outside the sequence of records, so an offset selects only the section that contains
 * it.
 */
static bool selects_section(const struct line_selection *selection, uint64_t offset, uint64_t size)
{
	return selection->everything &&
	       (!selection->start ||
		(offset <= selection->start && selects_place(selection, offset, size)));
}

static const char *name_or_number(const char *name, uint32_t number, char room[UNKNOWN_NAME_SIZE])
{
	if (!name)
		snprintf(room, UNKNOWN_NAME_SIZE, "UNKNOWN_%" PRIu32, number);
	return name ?: room;
}

static void add_section(struct value *fields, const char *key, struct section section)
{
	struct value *object = value_add_object(fields, key);

	value_add_count(object, KEY(offset), section.offset);
	value_add_bytes(object, KEY(size), section.size);
}

void list_header(struct listing *listing, const struct recording *recording)
{
	const struct header *header = &recording->header;

	if (recording->layout == LAYOUT_RAW ||
	    !selects_section(listing->selection, 0, header->size))
		return;

	struct line line = line_begin(listing, LINE_HEADER, header->magic, 0, header->size);

	value_add_text(line.fields, KEY(layout), layout_name(recording->layout));
	value_add_text(line.fields, KEY(byte_order), header->big_endian ? "big" : "little");
	if (recording->layout != LAYOUT_PIPE) {
		value_add_bytes(line.fields, KEY(attr_size), header->attr_size);
		add_section(line.fields, KEY(attrs), header->attrs);
		add_section(line.fields, KEY(data), header->data);
		add_section(line.fields, KEY(event_types), header->event_types);
		value_add_count(line.fields, KEY(features), header_feature_count(header));
	}
	line_write(listing, &line);
}

static void list_event(struct listing *listing, const struct event *event)
{
	struct line line =
		line_begin(listing, LINE_EVENT, event->name, event->offset, event->attr.size);

	value_add_integer(line.fields, KEY(index), event->index);
	attr_describe(&event->attr, value_add_object(line.fields, KEY(attr)));

	struct value *ids = value_add_list(line.fields, KEY(ids));

	vector_for_each(id, &event->ids)
		value_add_count(ids, NULL, *id);
	line_write(listing, &line);
}

static void describe_build_ids(const struct features *features, struct value *list)
{
	vector_for_each(known, &features->build_ids) {
		struct value *item = value_add_object(list, NULL);

		value_add_text(item, KEY(build_id), build_id_text(&known->id).chars);
		value_add_text(item, KEY(path), known->path);
		value_add_bool(item, KEY(guest), known->guest);
	}
}

static void list_feature(struct listing *listing, const struct features *features, unsigned int id)
{
	const struct feature *feature = &features->by_id[id];
	char room[UNKNOWN_NAME_SIZE];
	struct line line =
		line_begin(listing, LINE_FEATURE, name_or_number(feature_name(id), id, room),
			   feature->section.offset, feature->section.size);

	if (feature->damaged)
		value_add_bool(line.fields, KEY(damaged), true);
	value_for_each(member, feature->contents)
		value_add_copy(line.fields, member->key, member);
	if (id == FEATURE_BUILD_ID)
		describe_build_ids(features, value_add_list(line.fields, KEY(build_ids)));
	if (!line.fields->first)
		value_add_bytes(line.fields, KEY(size), feature->section.size);
	line_write(listing, &line);
}

void list_events_and_features(struct listing *listing, const struct recording *recording)
{
	vector_for_each(event, &recording->events.list)
		if (selects_section(listing->selection, (*event)->offset, (*event)->attr.size))
			list_event(listing, *event);
	for (unsigned int id = 0; id < FEATURE_BITS; id++) {
		const struct feature *feature = &recording->features.by_id[id];

		if (feature->present && selects_section(listing->selection, feature->section.offset,
							feature->section.size))
			list_feature(listing, &recording->features, id);
	}
}

bool record_is_selected(const struct line_selection *selection, const struct record *record)
{
	bool is_auxtrace = record->type == RECORD_AUXTRACE && !record->malformed;

	return selects_record(selection, record->type) &&
	       selects_place(selection, record->offset, record->compressed ? 1 : record->size) &&
	       selects_owner(selection, is_auxtrace ? record->auxtrace.cpu : record->id.cpu,
			     is_auxtrace ? record->auxtrace.tid : record->id.tid);
}

void list_record(struct listing *listing, const struct record *record)
{
	char room[UNKNOWN_NAME_SIZE];
	const char *name = name_or_number(record_type_name(record->type), record->type, room);
	struct line line = line_begin(listing, LINE_RECORD, name, record->offset, record->size);

	if (record->part)
		value_add_text(line.origin, KEY(part), record->part);
	if (record->compressed)
		value_add_bool(line.origin, KEY(compressed), true);
	record_describe_origin(record, line.origin);
	if (record->malformed)
		value_add_bool(line.fields, KEY(damaged), true);
	record_describe(record, line.fields);
	if (record->misc)
		value_add_hex(line.fields, KEY(misc), record->misc);
	line_write(listing, &line);
}

void describe_stream_origin(const struct stream *stream, struct value *origin)
{
	if (stream->cpu != NO_CPU)
		value_add_integer(origin, KEY(cpu), stream->cpu);
	if (stream->tid != NO_TASK)
		value_add_integer(origin, KEY(tid), stream->tid);
	if (stream->trace_id != NO_TRACE_ID)
		value_add_integer(origin, KEY(trace_id), stream->trace_id);
}

void list_streams(struct listing *listing, const struct trace *trace)
{
	if (!listing->selection->everything || listing->selection->start)
		return;
	vector_for_each(each, &trace->streams) {
		const struct stream *stream = *each;
		struct line line = line_begin(listing, LINE_STREAM, stream->protocol->name,
					      stream->offset, stream->bytes);

		describe_stream_origin(stream, line.origin);
		value_add_bytes(line.fields, KEY(decoded), stream->tally.decoded);
		for (enum undecoded_reason reason = 0; reason < UNDECODED_COUNT; reason++)
			value_add_bytes(line.fields, undecoded_reason_name(reason),
					stream->tally.undecoded[reason]);
		line_write(listing, &line);
	}
}
