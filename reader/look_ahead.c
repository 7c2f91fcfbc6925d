#include "reader/look_ahead.h"

#include "reader/base/alloc.h"

static bool walk_to(struct walker *walker, const struct events *events, enum record_type type,
		    struct record *record)
{
	while (walker_next(walker, record)) {
		struct cursor fields = record->body;

		if (record->type == type)
			return true;
		if (record->type != RECORD_AUXTRACE && record->type != RECORD_TRACING_DATA)
			continue;
		record->payload_size = 0;
		record_parse_sideband(record, events, &fields);
		if (cursor_ok(&fields))
			walker_expect_payload(walker, record);
	}
	return false;
}

void recording_look_ahead(struct recording *recording, enum record_type type,
			  void (*found)(void *context, const struct record *record), void *context)
{
	struct walker walker = recording->walker;

	if (!walker.source->seekable && !source_spool_rest(walker.source))
		return;

	AUTO_FREE uint8_t *window = alloc_resize(NULL, SOURCE_WINDOW, 1);
	struct source source = *walker.source;
	struct damage ignored = { 0 }; /* the iterator notes it when it gets there */
	struct record record = { .id = NO_SAMPLE_ID };

	source.window = window;
	source.start = source.end = 0;
	source.meter = NULL;
	walker.source = &source;
	walker.damage = &ignored;
	walker.decompressor = NULL;
	if (walk_to(&walker, &recording->events, type, &record))
		found(context, &record);
}
