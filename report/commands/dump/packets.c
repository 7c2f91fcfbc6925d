#include "report/commands/dump/packets.h"

#include "decoder/trace/tracer.h"
#include "reader/base/schema.h"
#include "reader/fields.h"
#include "report/commands/dump/contents.h"

struct listened_stream {
	struct packet_lister *lister;
	struct stream *stream;
	struct annotated_stream annotated; /* if the lister has an annotator */
	bool selected[MAX_PACKET_KINDS];

	/* A gap is shown only when more bytes follow, because the end of a stream is not a gap. */
	bool after_gap;
};

static struct line begin(const struct listened_stream *listened, const char *name, uint64_t offset,
			 uint64_t size)
{
	struct line line = line_begin(listened->lister->listing, LINE_PACKET, name, offset, size);

	describe_stream_origin(listened->stream, line.origin);
	return line;
}

static void write_line(struct listened_stream *listened, const struct line *line)
{
	if (listened->lister->annotator)
		annotated_stream_write(&listened->annotated, line);
	else
		line_write(listened->lister->listing, line);
}

static void end_padding(struct packet_lister *lister)
{
	if (!lister->padded)
		return;

	struct line line =
		begin(lister->padded, lister->pad_name, lister->pad_offset, lister->pad_count);

	value_add_count(line.fields, KEY(count), lister->pad_count);
	write_line(lister->padded, &line);
	lister->padded = NULL;
}

void packet_lister_flush(struct packet_lister *lister)
{
	end_padding(lister);
	if (lister->annotator)
		annotator_flush(lister->annotator);
}

static void add_pad(struct listened_stream *listened, const char *name, uint64_t offset)
{
	struct packet_lister *lister = listened->lister;

	if (lister->padded != listened || offset != lister->pad_offset + lister->pad_count) {
		end_padding(lister);
		lister->padded = listened;
		lister->pad_name = name;
		lister->pad_offset = offset;
		lister->pad_count = 0;
	}
	lister->pad_count++;
}

static void list_packet(struct listened_stream *listened, const struct packet *packet)
{
	const struct stream *stream = listened->stream;

	end_padding(listened->lister);

	struct line line = begin(listened, stream->protocol->kinds[packet->kind].name,
				 packet->offset, packet->size);

	stream->tracer->describe_packet(stream->decoder, packet, line.fields);
	value_add_hex_digits(line.fields, KEY(bytes),
			     cursor_over(packet->bytes, packet->size, 0, false));
	write_line(listened, &line);
}

static void on_packet(void *context, const struct packet *packet)
{
	struct listened_stream *listened = context;
	const struct listing *listing = listened->lister->listing;
	const struct stream *stream = listened->stream;
	const struct packet_kind *kind = &stream->protocol->kinds[packet->kind];

	if (listing_is_over(listing))
		return;
	if (listened->lister->annotator)
		annotated_stream_add_packet(&listened->annotated, packet);
	/* The next address may build on a packet that is not shown. */
	if (!listened->selected[packet->kind] ||
	    !selects_place(listing->selection, packet->offset, packet->size))
		stream->tracer->describe_packet(stream->decoder, packet, NULL);
	else if (kind->class == CLASS_PAD && stream->tracer->pads_bytewise)
		add_pad(listened, kind->name, packet->offset);
	else
		list_packet(listened, packet);
}

static void list_break(struct listened_stream *listened, const char *name, uint64_t offset)
{
	struct listing *listing = listened->lister->listing;

	if (!selects_packet(listing->selection, name, NULL) ||
	    !selects_place(listing->selection, offset, 1))
		return;
	end_padding(listened->lister);

	struct line line = begin(listened, name, offset, 0);

	write_line(listened, &line);
}

static void on_lost_sync(void *context, uint64_t offset, bool bad_packet)
{
	struct listened_stream *listened = context;

	if (bad_packet)
		list_break(listened, BAD_PACKET_NAME, offset);
	annotated_stream_lose_sync(&listened->annotated, offset, bad_packet);
}

static void release(void *context)
{
	struct listened_stream *listened = context;

	annotated_stream_deinit(&listened->annotated);
	free(listened);
}

static void observe_stream(void *context, struct stream *stream)
{
	struct packet_lister *lister = context;
	const struct line_selection *selection = lister->listing->selection;
	/* The annotator picks a thread's packets out of a CPU's stream. */
	int32_t tid = lister->annotator && stream->tid == NO_TASK
			      ? (int32_t)(selection->tid & INT32_MAX)
			      : stream->tid;

	if (!stream->decoder || !selection->any_packets ||
	    !selects_owner(selection, stream->cpu, tid))
		return;

	struct listened_stream *listened = alloc_one(struct listened_stream);

	listened->lister = lister;
	listened->stream = stream;
	for (size_t i = 0; i < stream->protocol->kind_count; i++) {
		const struct packet_kind *kind = &stream->protocol->kinds[i];

		listened->selected[i] =
			selects_packet(selection, kind->name, packet_class_name(kind->class));
	}
	if (lister->annotator)
		annotated_stream_init(&listened->annotated, lister->annotator, stream);
	stream->user = listened;
	stream->decoder->listener = (struct packet_listener){ .packet = on_packet,
							      .lost_sync = on_lost_sync,
							      .context = listened,
							      .release = release };
}

static void observe_bytes(void *context, struct stream *stream, const struct chunk *chunk)
{
	const struct packet_lister *lister = context;
	struct listened_stream *listened = stream->user;

	if (!listened)
		return;
	if (listened->after_gap)
		list_break(listened, GAP_NAME, chunk_offset(chunk, 0));
	listened->after_gap = false;
	/* What is left of a long payload passes much faster with no listener. */
	if (listing_is_over(lister->listing))
		stream->decoder->listener =
			(struct packet_listener){ .context = listened, .release = release };
}

static void observe_gap(UNUSED void *context, struct stream *stream)
{
	struct listened_stream *listened = stream->user;

	if (listened)
		listened->after_gap = true;
}

struct stream_observer packet_lister_observer(struct packet_lister *lister)
{
	return (struct stream_observer){ .created = observe_stream,
					 .bytes = observe_bytes,
					 .gap = observe_gap,
					 .context = lister };
}
