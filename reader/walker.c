#include "reader/walker.h"

#include <inttypes.h>
#include <zstd.h>

#include "reader/limits.h"

/* What `perf record -o - 2>&1` mixes into the records. */
#define PERF_MESSAGE "[ perf record:"
#define MAX_MESSAGE_SIZE 256

/*
 * The zstd stream that runs through a file's COMPRESSED records. It is one stream for the whole
 * file and is never terminated, and the records inside it straddle the records that carry it.
 */
struct decompressor {
	ZSTD_DStream *stream;
	const char *error; /* after an error or the limit, there is no more output */
	bool drained;
	uint64_t bytes_in;
	uint64_t bytes_out;
	uint64_t records_out;

	ZSTD_inBuffer in;
	ZSTD_outBuffer out;
	size_t consumed;
	uint8_t input[UINT16_MAX];
	uint8_t output[256 * KIB];
};

static bool decompressor_over_limit(const struct decompressor *decompressor)
{
	uint64_t in = decompressor->bytes_in;

	return decompressor->bytes_out >
		       DECOMPRESSED_BYTES_FREE + in * DECOMPRESSED_BYTES_PER_BYTE ||
	       decompressor->records_out >
		       DECOMPRESSED_RECORDS_FREE + in * DECOMPRESSED_RECORDS_PER_BYTE;
}

static void decompress_more(struct decompressor *decompressor)
{
	ZSTD_outBuffer *out = &decompressor->out;

	out->pos -= decompressor->consumed;
	memmove(decompressor->output, decompressor->output + decompressor->consumed, out->pos);
	decompressor->consumed = 0;

	size_t result = ZSTD_decompressStream(decompressor->stream, out, &decompressor->in);

	if (ZSTD_isError(result))
		decompressor->error = ZSTD_getErrorName(result);
	/* With its output full, zstd may hold more although it has taken all the input. */
	decompressor->drained =
		decompressor->in.pos == decompressor->in.size && out->pos < out->size;
}

/* Decompresses until `size` bytes, at most one record, are buffered. Returns how many are. */
static size_t decompressor_peek(struct decompressor *decompressor, size_t size,
				const uint8_t **bytes)
{
	if (decompressor_over_limit(decompressor))
		return 0;
	while (decompressor->out.pos - decompressor->consumed < size && !decompressor->drained &&
	       !decompressor->error)
		decompress_more(decompressor);
	*bytes = decompressor->output + decompressor->consumed;
	return decompressor->out.pos - decompressor->consumed;
}

void walker_deinit(struct walker *walker)
{
	if (walker->decompressor)
		ZSTD_freeDStream(walker->decompressor->stream);
	free(walker->decompressor);
	walker->decompressor = NULL;
}

static bool note_truncation(struct walker *walker, uint64_t offset, const char *place)
{
	int read_errno = walker->source->read_errno;

	walker->ended = true;
	walker->payload_left = 0;
	if (read_errno)
		return damage_note(walker->damage, DAMAGE_TRUNCATED, offset,
				   "reading failed %s: %s", place, strerror(read_errno));
	if (walker->unfinished)
		return false;
	if (walker->end == UNTIL_END_OF_FILE)
		return damage_note(walker->damage, DAMAGE_TRUNCATED, offset, "the file ends %s",
				   place);
	return damage_note(walker->damage, DAMAGE_TRUNCATED, offset,
			   "the file ends %s, %" PRIu64 " bytes before the end of its data", place,
			   walker->end - offset);
}

static void init_record(const struct walker *walker, struct record *record,
			struct record_header header, const uint8_t *bytes, uint64_t offset)
{
	record->type = header.type;
	record->misc = header.misc;
	record->size = header.size;
	record->offset = offset;
	record->body = cursor_over(bytes + RECORD_HEADER_SIZE, header.size - RECORD_HEADER_SIZE,
				   offset + RECORD_HEADER_SIZE, walker->big_endian);
}

static struct record_header header_at(const struct walker *walker, const uint8_t *bytes)
{
	struct cursor cursor = cursor_over(bytes, RECORD_HEADER_SIZE, 0, walker->big_endian);

	return record_header_parse(&cursor);
}

static bool stop_decompressing(struct walker *walker, enum damage_kind kind, const char *reason)
{
	walker->decompressing_failed = true;
	return damage_note(walker->damage, kind, walker->compressed_offset,
			   "compressed records cannot be read from here on: %s", reason);
}

static bool decompressor_drained(struct walker *walker)
{
	if (walker->decompressor->error)
		return stop_decompressing(walker, DAMAGE_RECORD, walker->decompressor->error);
	if (decompressor_over_limit(walker->decompressor))
		return stop_decompressing(walker, DAMAGE_LIMIT, "they expand past the limit");
	return false;
}

void walker_discount_record(struct walker *walker)
{
	walker->decompressor->records_out--;
}

static bool next_compressed(struct walker *walker, struct record *record)
{
	const uint8_t *bytes;

	if (!walker->decompressor || walker->decompressing_failed)
		return false;
	if (decompressor_peek(walker->decompressor, RECORD_HEADER_SIZE, &bytes) <
	    RECORD_HEADER_SIZE)
		return decompressor_drained(walker);

	struct record_header header = header_at(walker, bytes);

	if (header.size < RECORD_HEADER_SIZE)
		return stop_decompressing(walker, DAMAGE_RECORD,
					  "a record in them is smaller than its own header");
	if (decompressor_peek(walker->decompressor, header.size, &bytes) < header.size)
		return decompressor_drained(walker);
	init_record(walker, record, header, bytes, walker->compressed_offset);
	walker->decompressor->consumed += header.size;
	walker->decompressor->bytes_out += header.size;
	walker->decompressor->records_out++;
	return true;
}

static bool end_of_section(struct walker *walker)
{
	const uint8_t *bytes;

	walker->ended = true;
	if (walker->decompressor && !walker->decompressing_failed && !walker->unfinished &&
	    decompressor_peek(walker->decompressor, 1, &bytes))
		stop_decompressing(walker, DAMAGE_TRUNCATED,
				   "the last record in them is incomplete");
	return false;
}

static void skip_perf_messages(struct source *source)
{
	size_t size;

	while (source_peek(source, 1) && *source_bytes(source) == PERF_MESSAGE[0] &&
	       (size = min_u64(source_peek(source, MAX_MESSAGE_SIZE), MAX_MESSAGE_SIZE)) >=
		       strlen(PERF_MESSAGE) &&
	       memcmp(source_bytes(source), PERF_MESSAGE, strlen(PERF_MESSAGE)) == 0) {
		const uint8_t *newline = memchr(source_bytes(source), '\n', size);

		source_consume(source,
			       newline ? (size_t)(newline + 1 - source_bytes(source)) : size);
	}
}

static bool next_plain(struct walker *walker, struct record *record)
{
	struct source *source = walker->source;

	if (source->offset == walker->end)
		return end_of_section(walker);
	if (walker->end == UNTIL_END_OF_FILE)
		skip_perf_messages(source);

	size_t at_hand = source_peek(source, RECORD_HEADER_SIZE);

	if (!at_hand && walker->end == UNTIL_END_OF_FILE && !source->read_errno)
		return end_of_section(walker);
	if (at_hand < RECORD_HEADER_SIZE)
		return note_truncation(walker, source->offset + at_hand,
				       at_hand ? "inside a record's header" : "between records");

	struct record_header header = header_at(walker, source_bytes(source));

	if (header.size < RECORD_HEADER_SIZE || header.size > walker->end - source->offset) {
		walker->ended = true;
		return damage_note(
			walker->damage, DAMAGE_RECORD, source->offset,
			"a record of type %s claims %u bytes, %s; no later record can be found",
			record_type_name(header.type) ?: "unknown", header.size,
			header.size < RECORD_HEADER_SIZE ? "less than its own header"
							 : "more than the data has left");
	}
	at_hand = source_peek(source, header.size);
	if (at_hand < header.size)
		return note_truncation(walker, source->offset + at_hand, "inside a record");
	init_record(walker, record, header, source_bytes(source), source->offset);
	source_consume(source, header.size);
	return true;
}

bool walker_next(struct walker *walker, struct record *record)
{
	struct span unread;

	while (unlikely(walker->payload_left) && walker_next_payload(walker, &unread))
		continue;
	if (walker->ended)
		return false;
	record->compressed = next_compressed(walker, record);
	return record->compressed || next_plain(walker, record);
}

bool walker_expect_payload(struct walker *walker, struct record *record)
{
	if (record->compressed)
		return stop_decompressing(walker, DAMAGE_RECORD,
					  "a record in them claims a payload");
	if (record->payload_size > walker->end - walker->source->offset) {
		walker->ended = true;
		return damage_note(walker->damage, DAMAGE_RECORD, record->offset,
				   "%s claims a payload of %" PRIu64
				   " bytes, more than the data has "
				   "left; no later record can be found",
				   record_type_name(record->type), record->payload_size);
	}
	walker->payload_left = record->payload_size;
	return true;
}

void walker_decompress(struct walker *walker, const struct record *record, struct cursor bytes)
{
	if (record->compressed)
		stop_decompressing(walker, DAMAGE_RECORD, "a record in them is compressed twice");
	if (walker->decompressing_failed || !bytes.left)
		return;

	struct decompressor *decompressor = walker->decompressor;
	size_t size = min_u64(bytes.left, sizeof(decompressor->input));

	if (!decompressor) {
		decompressor = walker->decompressor = alloc_one(struct decompressor);
		decompressor->stream = alloc_checked(ZSTD_createDStream());
		decompressor->out =
			(ZSTD_outBuffer){ decompressor->output, sizeof(decompressor->output), 0 };
	}
	/* The previous input is used up, or we would not have reached this record. */
	memcpy(decompressor->input, bytes.next, size);
	decompressor->in = (ZSTD_inBuffer){ decompressor->input, size, 0 };
	decompressor->bytes_in += size;
	decompressor->drained = false;
	walker->compressed_offset = record->offset;
}

bool walker_next_payload(struct walker *walker, struct span *span)
{
	struct source *source = walker->source;
	uint64_t offset = source->offset;
	uint64_t wanted = walker->payload_left;

	if (!wanted)
		return false;
	if (source->seekable && wanted > SOURCE_WINDOW / 4) {
		source_seek(source, add_saturating(offset, wanted));
		*span = (struct span){
			.size = max_u64(source->offset, offset) - offset,
			.offset = offset,
			.fd = source->fd,
			.position = source->base + offset,
			.meter = source->meter,
		};
	} else {
		size_t at_hand = source_peek(source, min_u64(wanted, SOURCE_WINDOW / 4));

		*span = span_of(source_bytes(source), min_u64(at_hand, wanted), offset);
		source_consume(source, span->size);
	}
	walker->payload_left -= span->size;
	return span->size || note_truncation(walker, offset, "inside a record's payload");
}
