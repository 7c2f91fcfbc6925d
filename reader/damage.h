/*
 * Damage: what was wrong with a file that could still be read.
 *
 * Damage does not stop the reader; it is noted with its place, and reading goes on wherever it
 * can. The first few of each kind are kept and the rest are counted.
 */
#pragma once

#include "reader/error.h"

enum damage_kind {
	DAMAGE_UNFINISHED,   /* perf never wrote the final header */
	DAMAGE_TRUNCATED,    /* the file is shorter than its contents say */
	DAMAGE_FEATURES_CUT, /* the same, but after the last record */
	DAMAGE_RECORD,
	DAMAGE_FEATURE,
	DAMAGE_LIMIT, /* perhaps valid, but past one of our limits */
	DAMAGE_KIND_COUNT
};

struct damage_list {
	uint64_t count;
	struct error first[4];
};

struct damage {
	struct damage_list kinds[DAMAGE_KIND_COUNT];
	const char *part; /* the file being read in a --threads directory, unless that is `data` */
};

/* Returns false, as error_set() does. */
PRINTF(4, 5)
bool damage_note(struct damage *damage, enum damage_kind kind, uint64_t offset, const char *format,
		 ...);

/* Says once that there are more than `limit` of `things`. */
bool damage_note_limit(struct damage *damage, uint64_t offset, uint64_t limit, const char *things);

static inline size_t damage_kept(const struct damage_list *list)
{
	return min_u64(list->count, ARRAY_SIZE(list->first));
}

bool damage_any(const struct damage *damage);

/*
 * Whether records are missing from the file itself. Records that we skipped at a limit do not
 * count.
 */
bool damage_lost_records(const struct damage *damage);

/* Whether records may be missing, so that their absence proves nothing. */
bool damage_hides_records(const struct damage *damage);
