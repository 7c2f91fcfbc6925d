/*
 * simpleperf's INIT_MAP feature: the MMAP, MMAP2 and COMM records of what was already running.
 *
 * To start a system-wide trace sooner, simpleperf lists the processes while it records, and saves
 * these records after the data. Their time is 0. With -z, COMPRESSED records hold them.
 */
#pragma once

#include "reader/walker.h"

/* All zeros has no records. */
struct init_map {
	struct source source;
	struct walker walker;
	struct damage damage; /* the walker's, which is passed on as damage to a feature */
};

/* Copies the section, which may be empty. */
void init_map_open(struct init_map *map, struct cursor section, struct damage *damage);
void init_map_deinit(struct init_map *map);

/* Returns only valid records of those three types. */
bool init_map_next(struct init_map *map, const struct events *events, struct record *record,
		   struct damage *damage);
