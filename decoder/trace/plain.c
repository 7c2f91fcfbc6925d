/*
 * The plain assembler: each buffer holds one stream, with nothing wrapped around its bytes. A
 * splicer joins the AUXTRACE payloads of one buffer into that stream.
 *
 * Payloads whose positions adjoin continue each other, even in the middle of a packet. perf pads
 * each with up to seven zeros that its size counts and positions do not, so trailing zeros are held
 * until the next payload's position tells which were padding.
 *
 * AUX records wait in a queue until the stream reaches their ends, where each becomes a mark. One
 * that reports a hole also becomes a gap.
 */
#include <unistd.h>

#include "decoder/trace/overlap.h"
#include "decoder/trace/trace.h"

#define MAX_PADDING 7
#define MAX_WAITING (128 * KIB)

/* The end of an AUX record's bytes. */
struct boundary {
	struct boundary *next;
	uint64_t position;
	bool hole;
	struct mark mark;
};

struct splicer {
	struct stream *stream;	/* NULL before the first payload */
	size_t *waiting_in_all; /* AUX records, in all splicers together */

	uint64_t position; /* of the first byte that has not been fed */
	uint64_t held_zeros;
	uint64_t held_offset;
	uint64_t last_hole; /* its position, or 0 */
	struct boundary *first;
	struct boundary *last;
	struct snapshot_tail tail;
};

static struct boundary take_boundary(struct splicer *splicer)
{
	struct boundary boundary = *splicer->first;

	free(splicer->first);
	splicer->first = boundary.next;
	--*splicer->waiting_in_all;
	return boundary;
}

/* For AUX records whose bytes, up to `position`, belong to another file. */
static void drop_boundaries(struct splicer *splicer, uint64_t position)
{
	while (splicer->first && splicer->first->position <= position)
		take_boundary(splicer);
}

/* A hole makes a gap only if the stream is exactly at its position. */
static void cross_boundary(struct splicer *splicer)
{
	struct boundary boundary = take_boundary(splicer);

	if (!splicer->stream)
		return;
	if (boundary.hole && boundary.position == splicer->position)
		stream_gap(splicer->stream);
	stream_mark(splicer->stream, boundary.mark);
}

static void cross_reached_boundaries(struct splicer *splicer)
{
	while (splicer->first && splicer->first->position <= splicer->position)
		cross_boundary(splicer);
}

static void splicer_add_aux(struct splicer *splicer, const struct aux_event *aux_event)
{
	struct boundary boundary = {
		.position = add_saturating(aux_event->position, aux_event->size),
		.hole = aux_event->flags & (AUX_TRUNCATED | AUX_PARTIAL),
		.mark = aux_event->mark,
	};

	if (boundary.hole)
		splicer->last_hole = boundary.position;
	/*
	 * Positions only grow, so a larger one in the queue is wrong. It must not block the later
	 * ones.
	 */
	while (splicer->first && splicer->last->position > boundary.position)
		cross_boundary(splicer);

	if (splicer->first && *splicer->waiting_in_all >= MAX_WAITING && !splicer->last->hole) {
		boundary.mark.start = splicer->last->mark.start;
		boundary.mark.empty &= splicer->last->mark.empty;
		boundary.mark.lost |= splicer->last->mark.lost;
		*splicer->last = boundary;
	} else if (!splicer->first || *splicer->waiting_in_all < 2 * MAX_WAITING) {
		struct boundary **end = splicer->first ? &splicer->last->next : &splicer->first;

		splicer->last = *end = alloc_copy(&boundary, sizeof(boundary));
		++*splicer->waiting_in_all;
	}
	if (splicer->stream)
		cross_reached_boundaries(splicer);
}

static void feed(struct splicer *splicer, struct span span)
{
	cross_reached_boundaries(splicer);
	while (span.size) {
		uint64_t room =
			splicer->first ? splicer->first->position - splicer->position : span.size;
		struct span piece = span_take(&span, room);

		stream_feed(splicer->stream, piece);
		splicer->position = add_saturating(splicer->position, piece.size);
		cross_reached_boundaries(splicer);
	}
}

/* The first `count` of the held zeros were trace, and the rest padding. */
static void release_zeros(struct splicer *splicer, uint64_t count)
{
	static const uint8_t zeros[MAX_PADDING];

	feed(splicer, span_of(zeros, count, splicer->held_offset));
	stream_set_aside(splicer->stream, UNDECODED_FRAMING, splicer->held_zeros - count,
			 splicer->held_offset + count);
	splicer->held_zeros = 0;
}

static bool among_held_zeros(const struct splicer *splicer, uint64_t position)
{
	return position >= splicer->position && position - splicer->position <= splicer->held_zeros;
}

/* Goes on at `position` after a gap. The bytes of AUX records in between were not saved. */
static void jump(struct splicer *splicer, uint64_t position)
{
	bool ends_in_hole = splicer->last_hole && among_held_zeros(splicer, splicer->last_hole);

	release_zeros(splicer,
		      ends_in_hole ? splicer->last_hole - splicer->position : splicer->held_zeros);
	stream_gap(splicer->stream);
	while (splicer->first && splicer->first->position <= position) {
		splicer->first->mark.unsaved = true;
		cross_boundary(splicer);
	}
	splicer->position = position;
}

static void go_to(struct splicer *splicer, uint64_t position)
{
	if (among_held_zeros(splicer, position))
		release_zeros(splicer, position - splicer->position);
	else
		jump(splicer, position);
}

static uint64_t trailing_zeros(const struct span *span, uint64_t most)
{
	uint8_t bytes[MAX_PADDING];
	size_t size = min_u64(most, span->size);
	size_t count = 0;

	if (span_read(span, span->size - size, bytes, size) < size)
		return 0;
	while (count < size && bytes[size - 1 - count] == 0)
		count++;
	return count;
}

/* `following` bytes of the same payload come after this span. */
static void add_span(struct splicer *splicer, struct span span, uint64_t following)
{
	uint64_t zeros = trailing_zeros(&span, MAX_PADDING - min_u64(following, MAX_PADDING));

	if (zeros < span.size) {
		release_zeros(splicer, splicer->held_zeros);
		feed(splicer, span_take(&span, span.size - zeros));
	}
	if (!splicer->held_zeros)
		splicer->held_offset = span.offset;
	splicer->held_zeros += zeros;
}

static void splicer_add_payload(struct splicer *splicer, struct recording *recording,
				struct auxtrace_record auxtrace)
{
	uint64_t left = auxtrace.size;
	struct span span;

	/* It may turn out to be a snapshot only at the end of the file. */
	if (splicer->stream->tracer->info_omits_snapshot)
		stream_begin_snapshot(splicer->stream,
				      (struct snapshot){ .offset = recording->walker.source->offset,
							 .continues = among_held_zeros(
								 splicer, auxtrace.position) });
	go_to(splicer, auxtrace.position);
	while (recording_next_payload(recording, &span)) {
		left -= span.size;
		add_span(splicer, span, left);
		/* A payload that overlaps this one may yet show that it was a snapshot. */
		if (!left && splicer->stream->tracer->info_omits_snapshot) {
			span.size -= trailing_zeros(&span, MAX_PADDING);
			snapshot_tail_keep(&splicer->tail, span);
		}
	}
}

/*
 * Returns how many of the held zeros are repeated at the start of `rest`. Those were not padding.
 */
static uint64_t repeated_zeros(const struct splicer *splicer, const struct span *rest)
{
	uint8_t bytes[MAX_PADDING];
	size_t size = span_read(rest, 0, bytes, splicer->held_zeros);
	size_t count = 0;

	while (count < size && bytes[count] == 0)
		count++;
	return count;
}

static uint64_t find_overlap(const struct splicer *splicer, const struct span *snapshot,
			     const struct span *unpadded, uint64_t position)
{
	if (among_held_zeros(splicer, position))
		return 0;
	if (position > splicer->position)
		return snapshot_overlap_by_content(&splicer->tail, unpadded);
	return snapshot_overlap(&splicer->tail, snapshot, splicer->position - position);
}

static void add_snapshot(struct splicer *splicer, struct span snapshot, uint64_t position)
{
	struct span unpadded = snapshot;

	unpadded.size -= trailing_zeros(&snapshot, MAX_PADDING);

	uint64_t overlap = find_overlap(splicer, &snapshot, &unpadded, position);
	struct span fresh = unpadded;

	stream_begin_snapshot(
		splicer->stream,
		(struct snapshot){ .offset = snapshot.offset,
				   .continues = overlap || among_held_zeros(splicer, position) });
	span_take(&fresh, overlap);
	if (overlap) {
		uint64_t zeros = repeated_zeros(splicer, &fresh);

		/*
		 * If there are no new bytes, the held zeros may still be padding, so keep holding
		 * them.
		 */
		if (fresh.size)
			release_zeros(splicer, zeros);
		splicer->position = add_saturating(position, overlap + zeros);
		overlap = fresh.size ? overlap + zeros : snapshot.size;
	} else {
		go_to(splicer, position);
	}
	stream_set_aside(splicer->stream, UNDECODED_OVERLAP, overlap, snapshot.offset);
	span_take(&snapshot, overlap);
	add_span(splicer, snapshot, 0);
	if (fresh.size)
		snapshot_tail_keep(&splicer->tail, unpadded);
}

static void splicer_add_snapshot(struct splicer *splicer, struct recording *recording,
				 struct auxtrace_record auxtrace)
{
	struct span snapshot;
	bool temporary;

	if (!recording_whole_payload(recording, &snapshot, &temporary))
		return;
	add_snapshot(splicer, snapshot, auxtrace.position);
	if (temporary)
		close(snapshot.fd);
}

/* ---- The assembler */

struct plain_assembler {
	struct assembler assembler;
	struct trace *trace;
	size_t waiting; /* AUX records, in all splicers */
};

static struct plain_assembler *plain_of(struct assembler *assembler)
{
	return container_of(assembler, struct plain_assembler, assembler);
}

static struct splicer *splicer_of(struct plain_assembler *plain, struct buffer *buffer)
{
	if (!buffer->state) {
		struct splicer *splicer = alloc_one(struct splicer);

		splicer->waiting_in_all = &plain->waiting;
		buffer->state = splicer;
	}
	return buffer->state;
}

/* Returns NULL once the limit on streams is reached. */
static struct stream *stream_of(struct plain_assembler *plain, struct buffer *buffer)
{
	struct splicer *splicer = splicer_of(plain, buffer);
	struct trace *trace = plain->trace;
	const struct tracer_ops *tracer = trace->tracer;

	if (!splicer->stream)
		splicer->stream = trace_add_stream(
			trace, trace->protocol,
			tracer->create_decoder ? tracer->create_decoder(trace->options.simd) : NULL,
			(struct stream_id){ buffer->cpu, buffer->tid, NO_TRACE_ID });
	return splicer->stream;
}

static void add_aux(struct assembler *assembler, struct buffer *buffer,
		    const struct aux_event *aux_event)
{
	struct plain_assembler *plain = plain_of(assembler);

	/* In a buffer that overwrites itself, these say nothing about the bytes that were saved. */
	if (!plain->trace->info.snapshot && !plain->trace->sampled &&
	    !(aux_event->flags & AUX_OVERWRITE))
		splicer_add_aux(splicer_of(plain, buffer), aux_event);
}

/* The AUX records of a buffer that overwrites itself cannot place its bytes in time. */
static void add_time_reader(const struct trace *trace, struct stream *stream, uint64_t reference)
{
	if (trace->info.snapshot && trace->tracer->create_time_reader)
		stream->time_reader = trace->tracer->create_time_reader(trace, stream, reference);
}

static void add_payload(struct assembler *assembler, struct buffer *buffer,
			const struct record *record)
{
	struct plain_assembler *plain = plain_of(assembler);
	struct splicer *splicer = splicer_of(plain, buffer);

	if (!splicer->stream) {
		if (!stream_of(plain, buffer))
			return;
		add_time_reader(plain->trace, splicer->stream, record->auxtrace.reference);
		if (buffer->began_earlier)
			drop_boundaries(splicer, record->auxtrace.position);
	}
	if (record->auxtrace.position < splicer->position)
		trace_infer_snapshots(plain->trace);
	if (plain->trace->info.snapshot)
		splicer_add_snapshot(splicer, plain->trace->recording, record->auxtrace);
	else
		splicer_add_payload(splicer, plain->trace->recording, record->auxtrace);
}

static void add_sample(struct assembler *assembler, struct buffer *buffer,
		       const struct record *record)
{
	struct plain_assembler *plain = plain_of(assembler);
	struct stream *stream = stream_of(plain, buffer);
	const struct cursor *aux = &record->sample.aux;

	if (!stream)
		return;
	if (stream->tracer->find_sync && !stream->tracer->find_sync(aux->next, aux->left))
		occurrences_note(&plain->trace->unsynced_samples, record->offset);
	stream_gap(stream);
	stream_feed(stream, span_of(aux->next, aux->left, aux->offset));
	stream_gap(stream);
	stream_mark(stream, (struct mark){ .start = record->id.time, .end = record->id.time });
}

static void finish(struct assembler *assembler)
{
	vector_for_each(buffer, &plain_of(assembler)->trace->buffers) {
		struct splicer *splicer = (*buffer)->state;

		if (splicer && splicer->stream)
			jump(splicer, UINT64_MAX);
	}
}

static void destroy(struct assembler *assembler)
{
	struct plain_assembler *plain = plain_of(assembler);

	vector_for_each(buffer, &plain->trace->buffers) {
		struct splicer *splicer = (*buffer)->state;

		if (!splicer)
			continue;
		drop_boundaries(splicer, UINT64_MAX);
		free(splicer->tail.bytes);
		free(splicer);
	}
	free(plain);
}

struct assembler *plain_assembler_create(struct trace *trace)
{
	struct plain_assembler *plain = alloc_one(struct plain_assembler);

	trace->protocol = trace->tracer->protocols[0];
	plain->trace = trace;
	plain->assembler = (struct assembler){
		.aux = add_aux,
		.payload = add_payload,
		.sample = add_sample,
		.finish = finish,
		.destroy = destroy,
	};
	return &plain->assembler;
}
