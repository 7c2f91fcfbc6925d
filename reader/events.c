#include "reader/events.h"

#include "reader/limits.h"

#define EVENT_TYPE_NAME_SIZE 64
#define EVENT_UPDATE_NAME 2
#define ID_INDEX_ENTRY_SIZE 32

void events_deinit(struct events *events)
{
	vector_for_each(event, &events->list)
		vector_deinit(&(*event)->ids);
	vector_deinit(&events->list);
	map_deinit(&events->by_id);
	arena_deinit(&events->arena);
}

struct event *events_add(struct events *events, struct cursor attr, struct damage *damage)
{
	if (events->list.count == MAX_EVENTS) {
		damage_note_limit(damage, attr.offset, MAX_EVENTS, "events");
		return NULL;
	}

	CLEANUP(text_deinit) struct text name = { 0 };
	struct event *event = arena_one(&events->arena, struct event);

	attr_parse(&event->attr, attr);
	attr_default_name(&event->attr, &name);
	event->name = arena_string(&events->arena, text_string(&name));
	event->offset = attr.offset;
	event->index = events->list.count;
	*vector_push(&events->list) = event;
	return event;
}

void events_add_ids(struct events *events, struct event *event, struct cursor ids,
		    struct damage *damage)
{
	while (ids.left >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(&ids);

		if (events_find_id(events, id))
			continue;
		if (events->by_id.count == MAX_EVENT_IDS) {
			damage_note_limit(damage, ids.offset, MAX_EVENT_IDS, "event IDs");
			return;
		}

		struct event_id *entry = arena_one(&events->arena, struct event_id);

		entry->event = event;
		map_set(&events->by_id, id, entry);
		*vector_push(&event->ids) = id;
	}
}

static void set_name(struct events *events, struct event *event, struct slice name)
{
	if (!name.length)
		return;
	event->name = arena_intern(&events->arena, name.chars, name.length);
	event->named = true;
}

void events_read_attr_record(struct events *events, struct cursor *body, struct damage *damage)
{
	struct cursor ahead = *body;

	cursor_skip(&ahead, sizeof(uint32_t));

	uint32_t size = cursor_u32(&ahead);
	struct cursor attr = cursor_take(body, max_u64(size, FIRST_ATTR_SIZE));
	struct event *event = cursor_ok(body) ? events_add(events, attr, damage) : NULL;

	if (event)
		events_add_ids(events, event, *body, damage);
}

void events_read_update(struct events *events, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	const struct event_id *id = events_find_id(events, cursor_u64(body));

	if (kind == EVENT_UPDATE_NAME && id)
		set_name(events, id->event, cursor_chars(body, body->left));
}

void events_read_id_index(struct events *events, struct cursor *body)
{
	uint64_t count = cursor_u64(body);
	struct cursor entries = cursor_take_array(body, count, ID_INDEX_ENTRY_SIZE);

	while (entries.left) {
		struct event_id *id = events_find_id(events, cursor_u64(&entries));

		cursor_skip(&entries, sizeof(uint64_t));

		int32_t cpu = (int32_t)cursor_u64(&entries);
		int32_t tid = (int32_t)cursor_u64(&entries);

		if (id)
			*id = (struct event_id){ id->event, true, cpu, tid };
	}
}

void events_read_descriptions(struct events *events, struct cursor *body)
{
	uint32_t count = cursor_u32(body);
	uint32_t attr_size = cursor_u32(body);

	for (uint32_t i = 0; i < count && cursor_ok(body); i++) {
		cursor_skip(body, attr_size);

		uint32_t id_count = cursor_u32(body);
		struct slice name = cursor_string(body);
		struct cursor ids = cursor_take_array(body, id_count, sizeof(uint64_t));
		const struct event_id *id =
			ids.left ? events_find_id(events, cursor_u64(&ids)) : NULL;

		if (id)
			set_name(events, id->event, name);
		else if (count == events->list.count)
			set_name(events, events->list.items[i], name);
	}
}

void events_read_type(struct events *events, struct cursor *body)
{
	uint64_t config = cursor_u64(body);
	struct slice name = cursor_chars(body, min_u64(body->left, EVENT_TYPE_NAME_SIZE));

	vector_for_each(each, &events->list) {
		struct event *event = *each;

		if (!event->named && event->attr.type == PMU_TRACEPOINT &&
		    event->attr.config == config)
			set_name(events, event, name);
	}
}

void events_read_type_lines(struct events *events, const char *lines)
{
	vector_for_each(event, &events->list) {
		struct slice name = { lines, strcspn(lines, ",\n") };

		/* Do not match by config: a trace event gets its config only after it is named. */
		if (lines[name.length] == ',' &&
		    strtoull(lines + name.length + 1, NULL, 10) == (*event)->attr.type)
			set_name(events, *event, name);
		lines = strchrnul(lines, '\n');
		lines += *lines == '\n';
	}
}

bool events_any_flag(const struct events *events, enum attr_flag flag)
{
	vector_for_each(event, &events->list)
		if (attr_flag(&(*event)->attr, flag))
			return true;
	return false;
}

bool events_any_samples(const struct events *events, enum sample_field field)
{
	vector_for_each(event, &events->list)
		if (attr_samples(&(*event)->attr, field))
			return true;
	return false;
}
