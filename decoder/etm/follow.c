/*
 * A part of a stream begins at an A-sync, but its packets up to the end of that sync point still
 * belong to the walk before it. So the part keeps them as its head, and follows the rest. When it
 * is joined, the head ends the earlier walk, which then takes over the part's.
 */
#include "decoder/etm/follow.h"

#include "decoder/etm/a64_walker.h"
#include "decoder/etm/decoder.h"
#include "decoder/etm/range_walker.h"
#include "reader/base/search.h"

/* From this byte on, those of a head lie together in the file. */
struct piece {
	uint64_t position;
	uint64_t offset;
};

struct head {
	struct etmv4_packets packets;
	VECTOR(uint8_t) bytes;
	VECTOR(struct piece) pieces;
	enum {
		HEAD_NONE, /* the walk is not a part's */
		HEAD_GROWING,
		HEAD_ENDS_AT_SYNC_POINT,
		HEAD_ENDS_AT_LOST_SYNC,
	} state;
};

struct stream_walk {
	struct etm_source source;
	uint64_t end_offset; /* of the last packet */
	uint64_t gap_offset; /* of a gap between snapshots that no packet has followed yet, or 0 */

	/* Either these two are used, */
	struct a64_walker walker;
	struct head head;
	/* or these three. */
	struct range_walker *ranges;
	struct etm_walk range_walk;
	const struct decoder *decoder;
};

/* ---- Gaps */

/* Only more trace tells a gap from the end of the stream. */
static void note_gap(struct stream_walk *walk)
{
	if (walk->gap_offset)
		flow_sink_note_gap(walk->source.sink, walk->source.stream, walk->gap_offset);
	walk->gap_offset = 0;
}

/* The trace of each AUX record begins anew, so losing sync there is no loss. */
static void on_lost_sync(void *context, uint64_t offset, bool bad_packet)
{
	struct stream_walk *walk = context;

	if (walk->head.state == HEAD_GROWING)
		walk->head.state = HEAD_ENDS_AT_LOST_SYNC;
	if (walk->ranges)
		range_walker_lose_sync(walk->ranges, &walk->range_walk);
	else
		a64_walker_lose_sync(&walk->walker);
	if (bad_packet || walk->source.sink->has_excerpts)
		walk->gap_offset = offset;
	if (bad_packet) {
		flow_sink_note_loss(walk->source.sink, offset);
		note_gap(walk);
	}
}

static void on_lost_trace(void *context, const struct mark *mark)
{
	const struct stream_walk *walk = context;
	const struct etm_source *source = &walk->source;

	if (source->sink->has_excerpts)
		return;
	flow_sink_note_loss(source->sink, mark->offset);
	flow_sink_note_gap(source->sink, source->stream,
			   mark->is_hole ? mark->offset : walk->end_offset);
}

/* ---- Packets */

static void on_packet(void *context, const struct packet *packet)
{
	struct stream_walk *walk = context;
	struct etm_fields fields;

	note_gap(walk);
	walk->end_offset = packet->offset + 1;
	etm_packet_fields(walk->decoder, packet, &fields);
	range_walker_take_any(walk->ranges, &walk->range_walk, packet, &fields);
}

struct run_packets {
	struct etmv4_packets packets;
	const struct chunk *run;
};

static uint64_t offset_in_run(const struct etmv4_packets *packets, size_t index)
{
	return etm_run_offset(container_of(packets, struct run_packets, packets)->run, index);
}

static uint64_t offset_in_head(const struct etmv4_packets *packets, size_t index)
{
	const struct head *head = container_of(packets, struct head, packets);
	const struct piece *piece =
		&head->pieces.items[vector_count_until(&head->pieces, index) - 1];

	return piece->offset + (index - piece->position);
}

static void add_to_head(struct head *head, const struct chunk *run, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const struct piece *last = vector_last(&head->pieces);
		struct piece piece = { head->bytes.count, etm_run_offset(run, i) };

		if (!last || piece.offset - last->offset != piece.position - last->position)
			*vector_push(&head->pieces) = piece;
		*vector_push(&head->bytes) = run->bytes[i];
	}
	head->packets =
		(struct etmv4_packets){ head->bytes.items, head->bytes.count, offset_in_head };
}

static void on_run(void *context, const struct chunk *run)
{
	struct stream_walk *walk = context;
	struct run_packets given = { { run->bytes, run->size, offset_in_run }, run };
	size_t start = 0;

	note_gap(walk);
	walk->end_offset = etm_run_offset(run, run->size - 1) + 1;
	if (walk->head.state == HEAD_GROWING) {
		bool found;

		start = a64_walker_seek_sync(&walk->walker, &given.packets, &found);
		add_to_head(&walk->head, run, start);
		if (found)
			walk->head.state = HEAD_ENDS_AT_SYNC_POINT;
	}
	if (start < run->size)
		a64_walker_run(&walk->walker, &given.packets, start);
}

/* ---- Walks and their parts */

static struct stream_walk *create(const struct etm_source *source)
{
	struct stream_walk *walk = alloc_one(struct stream_walk);

	walk->source = *source;
	if (a64_walker_fits(source->unit)) {
		a64_walker_init(&walk->walker, source);
	} else {
		walk->ranges = range_walker_create(source->unit);
		walk->range_walk = etm_walk_start(source);
	}
	return walk;
}

static void release(void *context)
{
	struct stream_walk *walk = context;

	if (walk->ranges)
		range_walker_destroy(walk->ranges);
	a64_walker_deinit(&walk->walker);
	vector_deinit(&walk->head.bytes);
	vector_deinit(&walk->head.pieces);
	free(walk);
}

static void *fork_part(const void *context)
{
	struct stream_walk *part = create(&((const struct stream_walk *)context)->source);

	part->head.state = HEAD_GROWING;
	return part;
}

static void join_part(void *context, void *forked)
{
	struct stream_walk *walk = context;
	struct stream_walk *part = forked;

	note_gap(walk);
	a64_walker_run(&walk->walker, &part->head.packets, 0);
	walk->end_offset = part->end_offset;
	walk->gap_offset = part->gap_offset;
	if (part->head.state == HEAD_ENDS_AT_LOST_SYNC)
		a64_walker_lose_sync(&walk->walker);
	if (part->head.state != HEAD_GROWING) {
		struct a64_walker earlier = walk->walker;

		walk->walker = part->walker;
		part->walker = earlier;
	}
	release(part);
}

void etm_follow(struct decoder *decoder, struct flow_sink *sink, const struct stream *stream)
{
	struct etm_source source = { sink, stream, etm_decoder_unit(decoder) };
	struct stream_walk *walk = create(&source);
	struct packet_listener *listener = &decoder->listener;

	if (sink->ordered && !etm_source_has_perf_time(&source))
		ordered_hide_times(sink->ordered);
	*listener = (struct packet_listener){ .context = walk,
					      .lost_sync = on_lost_sync,
					      .lost_trace = on_lost_trace,
					      .release = release };
	if (walk->ranges) {
		walk->decoder = decoder;
		listener->packet = on_packet;
	} else {
		etm_decoder_offer_runs(decoder);
		listener->run = on_run;
		listener->fork = fork_part;
		listener->join = join_part;
	}
}
