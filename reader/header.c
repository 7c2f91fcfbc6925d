#include "reader/header.h"

#include <ctype.h>
#include <inttypes.h>

#include "reader/features.h"

#define MAGIC_SIZE 8
#define HEADER_SIZE_WITHOUT_FEATURES 72
#define MAX_HEADER_SIZE 4096
#define MIN_ATTR_SIZE (64 + SECTION_ENTRY_SIZE)
#define MAX_ATTR_SIZE 4096

#define PT_SYNC "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

struct foreign_format {
	const char *magic;
	const char *description;
	size_t offset;
};

static const struct foreign_format archives[] = {
	{ "ustar", "it is a tar archive; unpack it first", 257 },
	{ "\x1f\x8b\x08", "it is compressed with gzip; pipe it in through zcat", 0 },
	{ "\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it in through zstdcat", 0 },
	{ "\3757zXZ", "it is compressed with xz; pipe it in through xzcat", 0 },
	{ "\x04\x22\x4d\x18", "it is compressed with lz4; pipe it in through lz4cat", 0 },
	{ "BZh", "it is compressed with bzip2; unpack it first", 0 },
	{ "PK\x03\x04", "it is a zip archive; unpack it first", 0 },
	{ "7z\xbc\xaf\x27\x1c", "it is a 7z archive; unpack it first", 0 },
	{ "Rar!\x1a\x07", "it is a RAR archive; unpack it first", 0 },
	{ "070701", "it is a cpio archive; unpack it first", 0 },
};

static const struct foreign_format other_formats[] = {
	{ "\177ELF", "it is an ELF file", 0 },
	{ "DTiJ", "it is a jitdump file", 0 },
	{ "\x17\x08\x44tracing", "it is a trace-cmd recording", 0 },
	{ "SIMPLEPERF", "it is simpleperf's protobuf report", 0 },
	{ "version https://git-lfs", "it is a Git LFS pointer; fetch the real file", 0 },
	{ "{", "it looks like JSON; only `report` and `diff` read saved reports", 0 },
};

static bool looks_like_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' && !isspace(bytes[i]))
			return false;
	return true;
}

static const char *describe_format(const struct foreign_format *formats, size_t count,
				   const uint8_t *bytes, size_t size)
{
	for (const struct foreign_format *format = formats; format < formats + count; format++) {
		size_t length = strlen(format->magic);

		if (size >= format->offset + length &&
		    memcmp(bytes + format->offset, format->magic, length) == 0)
			return format->description;
	}
	return NULL;
}

const char *header_describe_archive(const uint8_t *bytes, size_t size)
{
	return describe_format(archives, ARRAY_SIZE(archives), bytes, size);
}

static const char *describe_other_format(const uint8_t *bytes, size_t size)
{
	const char *description =
		header_describe_archive(bytes, size)
			?: describe_format(other_formats, ARRAY_SIZE(other_formats), bytes, size);

	if (description)
		return description;
	if (memmem(bytes, size, PT_SYNC, strlen(PT_SYNC)))
		return "it looks like a bare Intel PT buffer, which the commands that decode trace "
		       "can read with --raw pt";
	if (looks_like_text(bytes, size))
		return "it is text";
	return "it does not start with PERFILE2 (a bare Arm buffer needs --raw etm or --raw spe)";
}

static bool parse_magic(struct header *header, struct cursor *cursor)
{
	char magic[MAGIC_SIZE + 1] = { 0 };

	cursor_copy(cursor, magic, MAGIC_SIZE);
	if (strcmp(magic, "PERFFILE") == 0) {
		/* The old magic is the same in both byte orders; the size after it is not. */
		struct cursor size = *cursor;

		header->magic = "PERFFILE";
		header->big_endian = cursor_u64(&size) > UINT32_MAX;
	} else {
		header->magic = "PERFILE2";
		header->big_endian = strcmp(magic, "2ELIFREP") == 0;
	}
	cursor->big_endian = header->big_endian;
	return header->big_endian || strcmp(magic, header->magic) == 0;
}

bool header_has_magic(const uint8_t *bytes, size_t size)
{
	struct cursor cursor = cursor_over(bytes, size, 0, false);

	return parse_magic(&(struct header){ 0 }, &cursor);
}

static void parse_feature_bits(struct header *header, struct cursor *cursor)
{
	array_for_each(word, header->features)
		*word = cursor_u64(cursor);

	/* A 32-bit big-endian perf writes 32-bit words, so its hostname is in the high half. */
	if (header->big_endian && !header_has_feature(header, FEATURE_HOSTNAME) &&
	    !header_has_feature(header, FEATURE_ARCH) &&
	    header_has_feature(header, 32 + FEATURE_HOSTNAME))
		array_for_each(word, header->features)
			*word = *word << 32 | *word >> 32;
}

static void parse_shrink_mark(struct header *header, struct cursor rest)
{
	char magic[MAGIC_SIZE + 1] = { 0 };

	cursor_copy(&rest, magic, MAGIC_SIZE);
	if (strcmp(magic, SHRINK_MAGIC) != 0)
		return;
	header->mark.format = cursor_u32(&rest);
	header->mark.flags = cursor_u32(&rest);
}

bool header_parse(struct header *header, const uint8_t *bytes, size_t size, struct error *error)
{
	struct cursor cursor = cursor_over(bytes, size, 0, false);

	*header = (struct header){ 0 };
	if (!parse_magic(header, &cursor))
		return error_set(error, 0, "not a perf.data file: %s",
				 describe_other_format(bytes, size));

	header->size = cursor_u64(&cursor);
	if (header->size == PIPE_HEADER_SIZE)
		return true;
	if (cursor_ok(&cursor) &&
	    (header->size < HEADER_SIZE_WITHOUT_FEATURES || header->size > MAX_HEADER_SIZE))
		return error_set(error, 8, "the header claims a size of %" PRIu64, header->size);

	header->attr_size = cursor_u64(&cursor);
	header->attrs = section_parse(&cursor);
	header->data = section_parse(&cursor);
	header->event_types = section_parse(&cursor);
	if (header->size > HEADER_SIZE_WITHOUT_FEATURES)
		parse_feature_bits(header, &cursor);

	if (!cursor_ok(&cursor))
		return error_set(error, size, "the file ends inside its header");
	if (header->attr_size < MIN_ATTR_SIZE || header->attr_size > MAX_ATTR_SIZE)
		return error_set(error, 16, "the header claims attrs of %" PRIu64 " bytes each",
				 header->attr_size);
	if (header->data.offset < header->size)
		return error_set(error, 40, "the header claims that the data starts at %" PRIu64,
				 header->data.offset);
	parse_shrink_mark(header, cursor);
	return true;
}

unsigned int header_feature_count(const struct header *header)
{
	int count = 0;

	array_for_each(word, header->features)
		count += __builtin_popcountll(*word);
	return (unsigned int)count;
}
