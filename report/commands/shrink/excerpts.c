#include "report/commands/shrink/excerpts.h"

#include "reader/base/search.h"
#include "reader/packer.h"

#define TAIL 256	  /* bytes that are kept from a place on, times the quota */
#define STRETCH (4 * KIB) /* the most bytes kept between a sync point and the place */
/* How far back to look for the sync point, times the square of the quota. */
#define REACH (40 * KIB)

#define SYNC_SEQUENCE 64 /* holds a sync point and the packets that go with it */
#define SLICE 512
#define FILLER 0xff /* a byte that is in no sync sequence */
#define MAX_FILLER 128
#define LEAST_BAD_SIZE 16
#define OPCODE_SIZE 2
#define NO_KIND UINT32_MAX

struct excerpt {
	struct excerpts *all;
	const struct stream *stream; /* of the first reading, so its tally is whole */
	struct decoder *decoder;     /* NULL if nothing in the stream can be decoded */
	struct packer kept;
	struct packer stretch; /* the packets since the sync point that are not in `kept` */
	struct packer opening; /* the stream's first packets */

	uint64_t tail; /* this many more bytes of packets are kept */
	bool lacks_useful;
	bool synced;

	/* The kind of packet at which decoding starts. NO_KIND if any will do. */
	unsigned int sync_kind;
	uint64_t sync_points;
	size_t lone_sync; /* 1 + the start in `kept` of a sync sequence that is incomplete, or 0 */
};

struct excerpts {
	struct stream_observer observer;
	const struct subset *subset;
	bool blanks;
	VECTOR(struct excerpt) list;
	VECTOR(uint64_t) places; /* file offsets, sorted */
};

static uint64_t scaled(const struct excerpts *excerpts, uint64_t size)
{
	return size * excerpts->subset->quota;
}

static uint64_t reach_of(const struct excerpts *excerpts)
{
	return scaled(excerpts, scaled(excerpts, REACH));
}

/* ---- Packets */

static void keep_stretch(struct excerpt *excerpt)
{
	pack_rest(&excerpt->kept, packer_cursor(&excerpt->stretch));
	text_clear(&excerpt->stretch.bytes);
	excerpt->tail = scaled(excerpt->all, TAIL);
}

static void begin_stretch(struct excerpt *excerpt)
{
	/* A gap cut the last sequence short, and next to this one it would look damaged. */
	if (excerpt->lone_sync && !excerpt->synced)
		excerpt->kept.bytes.length = excerpt->lone_sync - 1;
	if (excerpt->tail / 2 < SYNC_SEQUENCE)
		excerpt->tail = 0;
	text_clear(&excerpt->stretch.bytes);
	excerpt->lone_sync = excerpt->tail ? excerpt->kept.bytes.length + 1 : 0;
	excerpt->sync_points++;
}

static void add_packet(struct excerpt *excerpt, enum packet_class class, const uint8_t *bytes,
		       size_t size)
{
	bool may_be_useful = excerpt->lacks_useful && class != CLASS_TIMING && class != CLASS_PAD;

	if (excerpt->sync_points <= 1 && excerpt->opening.bytes.length < SYNC_SEQUENCE)
		pack_bytes(&excerpt->opening, bytes, size);
	if (excerpt->tail)
		pack_bytes(&excerpt->kept, bytes, size);
	else if (excerpt->stretch.bytes.length < STRETCH << may_be_useful)
		pack_bytes(&excerpt->stretch, bytes, size);
	excerpt->tail -= min_u64(excerpt->tail, size);
}

/* The decoder may count a packet only after it has called our listener. */
static void check_useful(struct excerpt *excerpt)
{
	if (!excerpt->lacks_useful ||
	    !tally_is_useful(&excerpt->decoder->tally, excerpt->stream->protocol))
		return;
	excerpt->lacks_useful = false;
	keep_stretch(excerpt);
}

static void on_packet(void *context, const struct packet *packet)
{
	struct excerpt *excerpt = context;
	const struct stream *stream = excerpt->stream;
	enum packet_class class = stream->protocol->kinds[packet->kind].class;
	uint8_t copy[MAX_BLANKED_SIZE];

	if (!excerpt->opening.bytes.length)
		excerpt->sync_kind = class == CLASS_SYNC ? packet->kind : NO_KIND;
	if (packet->kind == excerpt->sync_kind) {
		check_useful(excerpt);
		begin_stretch(excerpt);
	} else if (class == CLASS_SYNC) {
		excerpt->lone_sync = 0;
	}
	excerpt->synced = true;
	if (!excerpt->all->blanks)
		add_packet(excerpt, class, packet->bytes, packet->size);
	else if (stream->tracer->writers.blank_packet && packet->size <= sizeof(copy) &&
		 stream->tracer->writers.blank_packet(excerpt->all->subset->facts->trace, stream,
						      packet,
						      memcpy(copy, packet->bytes, packet->size)))
		add_packet(excerpt, class, copy, packet->size);
}

static void lose_sync(void *context, uint64_t offset UNUSED, bool bad_packet UNUSED)
{
	struct excerpt *excerpt = context;

	check_useful(excerpt);
	text_clear(&excerpt->stretch.bytes);
	excerpt->synced = false;
}

/* ---- Bytes */

static void feed(struct excerpt *excerpt, const uint8_t *bytes, size_t size)
{
	excerpt->decoder->feed(excerpt->decoder, &(struct chunk){ .bytes = bytes, .size = size });
	check_useful(excerpt);
}

static void cut(struct excerpt *excerpt)
{
	excerpt->decoder->gap(excerpt->decoder);
	lose_sync(excerpt, 0, false);
}

static bool is_anomaly_at(const struct excerpt *excerpt, enum anomaly anomaly, uint64_t offset)
{
	const struct occurrences *seen = &excerpt->stream->tally.anomalies[anomaly];

	return seen->count && seen->offset == offset;
}

/* Its first bytes make it bad. The filler stands for what was skipped after it. */
static void keep_bad_packet(struct excerpt *excerpt, const uint8_t *bytes, size_t size)
{
	uint64_t skipped = min_u64(excerpt->stream->tally.undecoded[UNDECODED_SKIPPED], MAX_FILLER);
	size_t zeros = 0;

	while (zeros < min_u64(size, MAX_FILLER) && !bytes[zeros])
		zeros++;
	size = min_u64(size, zeros + OPCODE_SIZE);
	pack_bytes(&excerpt->kept, bytes, size);
	pack_repeated(&excerpt->kept, FILLER, max_u64(skipped, size + LEAST_BAD_SIZE) - size);
	excerpt->lone_sync = 0;
	excerpt->tail = 0;
}

/*
 * A packet starts at `bytes`. If its sync point is too far back, the stream's first one is used
 * instead.
 */
static void reach_place(struct excerpt *excerpt, uint64_t offset, const uint8_t *bytes, size_t size)
{
	if (!excerpt->synced && excerpt->opening.bytes.length) {
		AUTO_FREE uint8_t *opening =
			alloc_copy(excerpt->opening.bytes.bytes, excerpt->opening.bytes.length);

		cut(excerpt);
		feed(excerpt, opening, excerpt->opening.bytes.length);
	}
	keep_stretch(excerpt);
	if (is_anomaly_at(excerpt, ANOMALY_BAD_PACKET, offset) ||
	    is_anomaly_at(excerpt, ANOMALY_UNSUPPORTED, offset))
		keep_bad_packet(excerpt, bytes, size);
}

/* The index of the chunk's first byte at or after a file offset, or else its size. */
static size_t index_at(const struct chunk *chunk, uint64_t offset)
{
	return partition_point(i, chunk->size, chunk_offset(chunk, i) < offset);
}

/* The first place at or after `offset`, or NO_OFFSET. */
static uint64_t next_place(const struct excerpts *excerpts, uint64_t offset)
{
	size_t n = offset ? vector_count_until(&excerpts->places, offset - 1) : 0;

	return n < excerpts->places.count ? excerpts->places.items[n] : NO_OFFSET;
}

/* The file offset from which the stream is decoded, on the way to a place. */
static uint64_t listen_from(const struct excerpt *excerpt, uint64_t place)
{
	uint64_t reach = excerpt->sync_kind == NO_KIND ? 0 : reach_of(excerpt->all);

	if (excerpt->tail)
		return 0;
	if (excerpt->lacks_useful)
		place = min_u64(place, reach ? excerpt->stream->useful_offset : 0);
	return place - min_u64(place, reach);
}

static void take_chunk(struct excerpt *excerpt, const struct chunk *chunk)
{
	for (size_t at = 0; at < chunk->size;) {
		uint64_t offset = chunk_offset(chunk, at);
		uint64_t place = next_place(excerpt->all, offset);

		if (place == offset) {
			reach_place(excerpt, place, chunk->bytes + at, chunk->size - at);
			place = next_place(excerpt->all, offset + 1);
		}

		size_t start = index_at(chunk, listen_from(excerpt, place));
		size_t end = min_u64(index_at(chunk, place), at + SLICE);

		if (start > at)
			cut(excerpt);
		else
			feed(excerpt, chunk->bytes + at, max_u64(end, at + 1) - at);
		at = start > at ? start : max_u64(end, at + 1);
	}
}

static bool wants_undecoded(const struct excerpt *excerpt)
{
	return !excerpt->stream->tally.decoded && !excerpt->all->blanks &&
	       excerpt->kept.bytes.length < MAX_FILLER;
}

/* ---- The observer */

static void on_created(void *context, struct stream *stream)
{
	struct excerpts *excerpts = context;
	struct decoder *decoder = stream->decoder;

	stream->decoder = NULL;
	vector_for_each(excerpt, &excerpts->list)
		if (excerpt->stream->cpu == stream->cpu && excerpt->stream->tid == stream->tid &&
		    excerpt->stream->trace_id == stream->trace_id && !excerpt->decoder)
			stream->user = excerpt;

	struct excerpt *excerpt = stream->user;

	if (decoder && excerpt && excerpt->stream->tally.decoded) {
		excerpt->decoder = decoder;
		decoder->listener = (struct packet_listener){ .packet = on_packet,
							      .lost_sync = lose_sync,
							      .context = excerpt };
	} else if (decoder) {
		decoder->destroy(decoder);
	}
}

static void on_bytes(void *context UNUSED, struct stream *stream, const struct chunk *chunk)
{
	struct excerpt *excerpt = stream->user;

	if (excerpt && excerpt->decoder)
		take_chunk(excerpt, chunk);
	else if (excerpt && wants_undecoded(excerpt))
		pack_bytes(&excerpt->kept, chunk->bytes,
			   min_u64(chunk->size, MAX_FILLER - excerpt->kept.bytes.length));
}

static void on_gap(void *context UNUSED, struct stream *stream)
{
	struct excerpt *excerpt = stream->user;

	if (excerpt && excerpt->decoder)
		cut(excerpt);
}

const struct stream_observer *excerpts_observer(struct excerpts *excerpts)
{
	excerpts->observer = (struct stream_observer){
		.created = on_created, .bytes = on_bytes, .gap = on_gap, .context = excerpts
	};
	return &excerpts->observer;
}

static bool needs_more_bytes(const struct excerpt *excerpt, uint64_t end)
{
	const struct tally *tally = &excerpt->stream->tally;

	if (excerpt->stream->offset >= end)
		return false;
	if (!tally->decoded)
		return wants_undecoded(excerpt) &&
		       excerpt->kept.bytes.length < tally->undecoded[UNDECODED_BEFORE_SYNC] +
							    tally->undecoded[UNDECODED_SKIPPED];
	return !excerpt->decoder || (excerpt->decoder->tally.decoded < tally->decoded &&
				     listen_from(excerpt, NO_OFFSET) < end);
}

bool excerpts_need(const struct excerpts *excerpts, const struct record *record)
{
	uint64_t start = record->offset + record->size;
	uint64_t end = add_saturating(start, record->payload_size);

	vector_for_each(excerpt, &excerpts->list)
		if (needs_more_bytes(excerpt, end))
			return true;
	return next_place(excerpts, start) < add_saturating(end, reach_of(excerpts));
}

/* ---- Before and after */

static void add_excerpt(struct excerpts *excerpts, const struct stream *stream)
{
	const struct tally *tally = &stream->tally;
	struct excerpt *excerpt = vector_push(&excerpts->list);

	*excerpt = (struct excerpt){
		.all = excerpts,
		.stream = stream,
		.tail = scaled(excerpts, TAIL),
		.lacks_useful = tally_is_useful(tally, stream->protocol),
	};
	/* With no sync point to end it, filler would be taken for bad packets. */
	if (tally_class(tally, stream->protocol, CLASS_SYNC))
		pack_repeated(&excerpt->kept, FILLER,
			      min_u64(tally->undecoded[UNDECODED_BEFORE_SYNC], MAX_FILLER));
	array_for_each(anomaly, tally->anomalies)
		if (anomaly->count)
			*vector_push(&excerpts->places) = anomaly->offset;
}

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct excerpts *excerpts_create(const struct subset *subset, bool blanks)
{
	struct excerpts *excerpts = alloc_one(struct excerpts);

	excerpts->subset = subset;
	excerpts->blanks = blanks;
	map_for_each(entry, &subset->cited)
		*vector_push(&excerpts->places) = entry->key;
	vector_for_each(stream, &subset->streams)
		add_excerpt(excerpts, *stream);
	vector_sort(&excerpts->places, by_value);
	return excerpts;
}

void excerpts_destroy(struct excerpts *excerpts)
{
	vector_for_each(excerpt, &excerpts->list) {
		if (excerpt->decoder)
			excerpt->decoder->destroy(excerpt->decoder);
		packer_deinit(&excerpt->kept);
		packer_deinit(&excerpt->stretch);
		packer_deinit(&excerpt->opening);
	}
	vector_deinit(&excerpts->list);
	vector_deinit(&excerpts->places);
	free(excerpts);
}

struct cursor excerpts_bytes(struct excerpts *excerpts, size_t n)
{
	struct excerpt *excerpt = &excerpts->list.items[n];
	const struct stream *stream = excerpt->stream;
	const uint64_t *undecoded = stream->tally.undecoded;
	struct text *kept = &excerpt->kept.bytes;

	if (stream->tally.decoded)
		return packer_cursor(&excerpt->kept);
	if (!kept->length)
		pack_repeated(
			&excerpt->kept, stream->nonzero ? FILLER : 0,
			min_u64(undecoded[UNDECODED_BEFORE_SYNC] + undecoded[UNDECODED_SKIPPED],
				MAX_FILLER));
	/*
	 * Undecoded bytes that are not all zeros may hide branches, so the excerpt must not be all
	 * zeros either.
	 */
	if (stream->nonzero && kept->length && !kept->bytes[0])
		kept->bytes[0] = (char)FILLER;
	return packer_cursor(&excerpt->kept);
}
