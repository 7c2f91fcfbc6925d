/*
 * Following a stream: joins its runs of packets, so that the walker can look ahead across them.
 *
 * A part of the stream is walked on its own from its first PSB. When it is joined, its first bytes
 * end the walk before it, and that walk then takes over the part's.
 */
#include "decoder/pt/tracer.h"
#include "decoder/pt/walker.h"
#include "reader/base/search.h"

#define MIN_WALK (8 * KIB)

/* From this byte on, the packets lie together in the file. */
struct piece {
	uint64_t position;
	uint64_t offset;
};

struct packet_queue {
	struct pt_packets packets;
	uint8_t *bytes;
	size_t capacity;
	uint64_t position; /* of its first byte, in all that it has held */
	VECTOR(struct piece) pieces;
};

struct stream_walk {
	struct flow_sink *sink;
	const struct stream *stream;
	struct pt_walker walker;
	struct packet_queue queue;
	uint64_t gap_offset; /* of a gap that no packet has followed yet, or 0 */

	/* A part keeps its first packets. */
	bool wants_head;
	struct packet_queue head;
};

static uint64_t offset_of(const struct pt_packets *packets, size_t index)
{
	const struct packet_queue *queue = container_of(packets, struct packet_queue, packets);
	uint64_t position = queue->position + index;
	const struct piece *piece =
		&queue->pieces.items[vector_count_until(&queue->pieces, position) - 1];

	return piece->offset + (position - piece->position);
}

static void queue_add(struct packet_queue *queue, const uint8_t *bytes, size_t size,
		      uint64_t offset)
{
	size_t held = queue->packets.size;

	if (held + size + RUN_MARGIN > queue->capacity) {
		queue->capacity = 2 * held + size + RUN_MARGIN;
		queue->bytes = alloc_resize(queue->bytes, queue->capacity, 1);
	}
	memcpy(queue->bytes + held, bytes, size);
	memset(queue->bytes + held + size, 0, RUN_MARGIN);
	queue->packets = (struct pt_packets){ queue->bytes, held + size, offset_of };
	if (!queue->pieces.count || offset_of(&queue->packets, held) != offset)
		*vector_push(&queue->pieces) = (struct piece){ queue->position + held, offset };
}

static void queue_drop(struct packet_queue *queue, size_t size)
{
	queue->position += size;
	queue->packets.size -= size;
	memmove(queue->bytes, queue->bytes + size, queue->packets.size + RUN_MARGIN);

	size_t past = vector_count_until(&queue->pieces, queue->position) - 1;

	queue->pieces.count -= past;
	memmove(queue->pieces.items, queue->pieces.items + past,
		queue->pieces.count * sizeof(struct piece));
}

static void queue_deinit(struct packet_queue *queue)
{
	free(queue->bytes);
	vector_deinit(&queue->pieces);
	*queue = (struct packet_queue){ 0 };
}

static void walk_until(struct stream_walk *walk, size_t limit)
{
	if (limit)
		queue_drop(&walk->queue, pt_walker_run(&walk->walker, &walk->queue.packets, limit));
}

/* Only more trace tells a gap from the end of the stream. */
static void note_gap(struct stream_walk *walk)
{
	if (!walk->gap_offset)
		return;
	if (!walk->sink->has_excerpts)
		flow_sink_note_loss(walk->sink, walk->gap_offset);
	flow_sink_note_gap(walk->sink, walk->stream, walk->gap_offset);
	walk->gap_offset = 0;
}

static void on_run(void *context, const struct chunk *run)
{
	struct stream_walk *walk = context;
	size_t lookahead = walk->walker.context.lookahead;

	note_gap(walk);
	if (walk->wants_head && walk->head.packets.size < PT_PSB_LOOKAHEAD)
		queue_add(&walk->head, run->bytes, min_u64(run->size, PT_PSB_LOOKAHEAD),
			  run->offset);
	queue_add(&walk->queue, run->bytes, run->size, run->offset);
	if (walk->queue.packets.size >= lookahead + MIN_WALK)
		walk_until(walk, walk->queue.packets.size - lookahead);
}

static void restart(struct stream_walk *walk)
{
	pt_walker_init(&walk->walker, walk->sink, walk->stream);
}

static void on_lost_sync(void *context, uint64_t offset, bool bad_packet)
{
	struct stream_walk *walk = context;

	walk_until(walk, walk->queue.packets.size);
	pt_walker_end(&walk->walker);
	queue_deinit(&walk->queue);
	restart(walk);
	walk->wants_head = false;
	if (!bad_packet) {
		walk->gap_offset = walk->gap_offset ?: offset;
		return;
	}
	flow_sink_note_loss(walk->sink, offset);
	flow_sink_note_gap(walk->sink, walk->stream, offset);
}

static struct stream_walk *create(struct flow_sink *sink, const struct stream *stream)
{
	struct stream_walk *walk = alloc_one(struct stream_walk);

	walk->sink = sink;
	walk->stream = stream;
	restart(walk);
	return walk;
}

static void release(void *context)
{
	struct stream_walk *walk = context;

	queue_deinit(&walk->queue);
	queue_deinit(&walk->head);
	free(walk);
}

static void *fork_part(const void *context)
{
	const struct stream_walk *walk = context;
	struct stream_walk *part = create(walk->sink, walk->stream);

	part->wants_head = true;
	return part;
}

static void join_part(void *context, void *forked)
{
	struct stream_walk *walk = context;
	struct stream_walk *part = forked;
	struct packet_queue own = walk->queue;

	note_gap(walk);
	if (part->head.packets.size) {
		queue_add(&walk->queue, part->head.bytes, part->head.packets.size,
			  offset_of(&part->head.packets, 0));
		walk_until(walk, own.packets.size + 1);
		own = walk->queue;
	}
	walk->walker = part->walker;
	walk->queue = part->queue;
	walk->gap_offset = part->gap_offset;
	part->queue = own;
	release(part);
}

void pt_follow(struct stream *stream, struct flow_sink *sink)
{
	stream->decoder->listener = (struct packet_listener){
		.context = create(sink, stream),
		.run = on_run,
		.lost_sync = on_lost_sync,
		.fork = fork_part,
		.join = join_part,
		.release = release,
	};
}
