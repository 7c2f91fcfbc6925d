/*
 * The events of a recording, and the IDs by which records point at them.
 *
 * An event's address is stable. Its name may come at the very end of a pipe, so use names last.
 */
#pragma once

#include "reader/attr.h"
#include "reader/base/vector.h"
#include "reader/damage.h"

struct event {
	struct attr attr;
	uint64_t offset; /* of the attr */
	size_t index;
	const char *name; /* never NULL */
	bool named;	  /* false if `name` is a default made from the attr */
	VECTOR(uint64_t) ids;
	uint64_t samples; /* read so far */
};

/* One perf_event_open() of an event. ID_INDEX records give its CPU and thread. */
struct event_id {
	struct event *event;
	bool indexed;
	int32_t cpu;
	int32_t tid;
};

struct events {
	VECTOR(struct event *) list;
	struct map by_id;
	struct arena arena;
};

void events_deinit(struct events *events);

/* Returns NULL once the limit on events is reached. */
struct event *events_add(struct events *events, struct cursor attr, struct damage *damage);
void events_add_ids(struct events *events, struct event *event, struct cursor ids,
		    struct damage *damage);

static inline struct event_id *events_find_id(const struct events *events, uint64_t id)
{
	return map_get(&events->by_id, id);
}

static inline struct event *events_first(const struct events *events)
{
	return events->list.count ? events->list.items[0] : NULL;
}

/*
 * Parsers of the records and features about events. Each marks the cursor as overrun if the bytes
 * are malformed.
 */
void events_read_attr_record(struct events *events, struct cursor *body, struct damage *damage);
void events_read_update(struct events *events, struct cursor *body);
void events_read_id_index(struct events *events, struct cursor *body);
void events_read_descriptions(struct events *events, struct cursor *body);
void events_read_type(struct events *events, struct cursor *body);

/* simpleperf's names: a line of "name,type,config" for each event, in order. */
void events_read_type_lines(struct events *events, const char *lines);

bool events_any_flag(const struct events *events, enum attr_flag flag);
bool events_any_samples(const struct events *events, enum sample_field field);
