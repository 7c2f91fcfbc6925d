#include "reader/init_map.h"

void init_map_open(struct init_map *map, struct cursor section, struct damage *damage)
{
	struct error error;

	if (!section.left)
		return;
	if (!source_open_bytes_at(&map->source, section.next, section.left, section.offset,
				  &error)) {
		damage_note(damage, DAMAGE_LIMIT, section.offset, "%s", error.message);
		return;
	}
	map->walker = (struct walker){
		.source = &map->source,
		.damage = &map->damage,
		.big_endian = section.big_endian,
		.end = section.offset + section.left,
	};
}

void init_map_deinit(struct init_map *map)
{
	walker_deinit(&map->walker);
	source_deinit(&map->source);
	*map = (struct init_map){ 0 };
}

static bool parse(struct init_map *map, const struct events *events, struct record *record)
{
	struct cursor fields = record->body;

	if (record->type == RECORD_COMPRESSED)
		walker_decompress(&map->walker, record, fields);
	if (record->type != RECORD_MMAP && record->type != RECORD_MMAP2 &&
	    record->type != RECORD_COMM)
		return false;
	record->id = NO_SAMPLE_ID;
	record->part = NULL;
	record->payload_size = 0;
	record->malformed = false;
	record_parse_sideband(record, events, &fields);
	return cursor_ok(&fields) ||
	       damage_note(&map->damage, DAMAGE_RECORD, record->offset,
			   "a record of type %s is too short", record_type_name(record->type));
}

bool init_map_next(struct init_map *map, const struct events *events, struct record *record,
		   struct damage *damage)
{
	if (!map->walker.source)
		return false;
	while (walker_next(&map->walker, record))
		if (parse(map, events, record))
			return true;
	array_for_each(list, map->damage.kinds)
		if (list->count)
			damage_note(damage, DAMAGE_FEATURE, list->first[0].offset,
				    "in feature SIMPLEPERF_INIT_MAP, %s", list->first[0].message);
	init_map_deinit(map);
	return false;
}
