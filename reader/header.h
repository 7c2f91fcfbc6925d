/*
 * The header: a file's first bytes, which say what kind of file it is and where its parts lie.
 */
#pragma once

#include "reader/cursor.h"
#include "reader/error.h"

#define PIPE_HEADER_SIZE 16
#define FEATURE_BITS 256

struct section {
	uint64_t offset;
	uint64_t size;
};

#define SECTION_ENTRY_SIZE 16

static inline struct section section_parse(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct section){ offset, cursor_u64(cursor) };
}

static inline uint64_t section_end(struct section section)
{
	return add_saturating(section.offset, section.size);
}

/*
 * What `ptinspect shrink` says of its file. It follows the header, after SHRINK_MAGIC, in bytes
 * that no section covers. A feature would not do: `perf inject` crashes on one that it does not
 * know.
 */
struct shrink_mark {
	uint32_t format; /* 0 if there is no mark */
	uint32_t flags;
};

#define SHRINK_MAGIC "PTSHRUNK"
#define SHRINK_MARK_SIZE 16

struct header {
	const char *magic;
	bool big_endian;
	uint64_t size; /* PIPE_HEADER_SIZE for the pipe layout, which has none of the rest */

	uint64_t attr_size; /* of one attr and the section entry for its IDs */
	struct section attrs;
	struct section data;
	struct section event_types;
	uint64_t features[FEATURE_BITS / 64];
	struct shrink_mark mark;
};

#define HEADER_DATA_SIZE_OFFSET 48

/*
 * Parses the first bytes of a file, however many there are. If it is not perf.data, the error names
 * its format.
 */
bool header_parse(struct header *header, const uint8_t *bytes, size_t size, struct error *error);

static inline bool header_has_feature(const struct header *header, unsigned int id)
{
	return header->features[id / 64] & BIT(id % 64);
}

unsigned int header_feature_count(const struct header *header);

/* Whether these are the first bytes of a perf.data, even of a damaged one. */
bool header_has_magic(const uint8_t *bytes, size_t size);

/*
 * If these bytes start an archive or a compressed file, returns what it is and how to open it.
 * Otherwise returns NULL.
 */
const char *header_describe_archive(const uint8_t *bytes, size_t size);
