#include "decoder/trace/stream.h"

#include <string.h>

#include "decoder/trace/workers.h"
#include "reader/base/alloc.h"

/* A span in a file takes no memory, but has a weight to bound how far the reader runs ahead. */
#define FILE_SPAN_WEIGHT(size) (min_u64(size, 4 * MIB) / 16)

/* A chunk smaller than this is not worth searching for a part. */
#define MIN_PART_SIZE (32 * KIB)
/* Until a part is joined, a listener may use a few bytes of memory for each of its bytes. */
#define PART_WEIGHT(size, listened) ((listened) ? 4 * (size) : 0)

struct progress {
	uint64_t bytes;
	uint64_t decoded;
	uint64_t traced; /* flow and data packets */
	uint64_t overflows;
};

struct queued_stream {
	struct stream stream;
	const struct stream_config *config;
	struct job_queue queue;

	/* For the thread that reads the recording. */
	uint64_t set_aside[UNDECODED_COUNT];
	uint64_t fed;
	bool fed_since_gap;

	/* For the thread that decodes, as are the stream's results. */
	uint64_t bytes_done;
	struct progress at_last_mark;
	unsigned int last_flags;
	bool was_useful;
	struct occurrences short_reads;
};

struct request {
	enum {
		REQUEST_FEED,
		REQUEST_GAP,
		REQUEST_MARK,
		REQUEST_SNAPSHOT
	} kind;
	struct span span;
	const struct offset_map *offset_map;
	union {
		struct mark mark;
		struct snapshot snapshot;
	};
};

struct request_job {
	struct job job;
	struct queued_stream *queued;
	struct request request;
	struct part part; /* of the request's span */
	uint32_t copy[];  /* of the offset map, if there is one, and then of the bytes */
};

static struct queued_stream *queued_of(struct stream *stream)
{
	return container_of(stream, struct queued_stream, stream);
}

static bool all_zeros(const uint8_t *bytes, size_t size)
{
	return !size || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Call it before the decoder gets the bytes at `offset`. */
static void note_if_still_idle(struct queued_stream *queued, uint64_t offset)
{
	const struct decoder *decoder = queued->stream.decoder;

	queued->was_useful =
		queued->was_useful || tally_is_useful(&decoder->tally, decoder->protocol);
	if (!queued->was_useful)
		queued->stream.useful_offset = offset;
}

static void decode(struct queued_stream *queued, const struct chunk *chunk)
{
	const struct stream_observer *observer = &queued->config->observer;
	struct stream *stream = &queued->stream;

	if (observer->bytes)
		observer->bytes(observer->context, stream, chunk);
	stream->nonzero = stream->nonzero || !all_zeros(chunk->bytes, chunk->size);
	queued->bytes_done += chunk->size;
	if (!stream->decoder)
		return;
	note_if_still_idle(queued, chunk->offset);
	stream->decoder->feed(stream->decoder, chunk);
	if (stream->time_reader)
		stream->time_reader->feed(stream->time_reader, chunk);
}

static bool needs_bytes(const struct queued_stream *queued)
{
	return queued->stream.decoder || !queued->stream.nonzero || queued->config->observer.bytes;
}

static void read_and_decode(struct queued_stream *queued, struct span span, uint8_t *scratch)
{
	while (span.size && needs_bytes(queued)) {
		struct span piece = span_take(&span, WORKER_SCRATCH_SIZE);
		size_t size = span_read(&piece, 0, scratch, piece.size);

		if (size)
			decode(queued, &(struct chunk){ scratch, size, piece.offset, NULL });
		if (size < piece.size) {
			occurrences_note(&queued->short_reads, piece.offset + size);
			return;
		}
	}
	queued->bytes_done += span.size;
}

static void decode_gap(struct queued_stream *queued)
{
	const struct stream_observer *observer = &queued->config->observer;
	struct stream *stream = &queued->stream;

	if (stream->decoder)
		stream->decoder->gap(stream->decoder);
	if (stream->time_reader)
		stream->time_reader->gap(stream->time_reader);
	if (observer->gap)
		observer->gap(observer->context, stream);
}

static struct progress progress_of(const struct queued_stream *queued)
{
	const struct decoder *decoder = queued->stream.decoder;

	if (!decoder)
		return (struct progress){ queued->bytes_done, .traced = queued->bytes_done };
	return (struct progress){
		.bytes = queued->bytes_done,
		.decoded = decoder->tally.decoded,
		.traced = tally_class(&decoder->tally, decoder->protocol, CLASS_FLOW) +
			  tally_class(&decoder->tally, decoder->protocol, CLASS_DATA),
		.overflows = decoder->tally.anomalies[ANOMALY_OVERFLOW].count,
	};
}

/*
 * When several marks follow the same bytes, only the first sees new packets. The others reuse its
 * flags.
 */
static unsigned int flags_since_last_mark(const struct queued_stream *queued, struct progress now)
{
	if (now.bytes == queued->at_last_mark.bytes)
		return queued->last_flags;
	if (now.traced > queued->at_last_mark.traced)
		return TIMELINE_TRACED;
	return now.decoded > queued->at_last_mark.decoded ? TIMELINE_TIMING : 0;
}

void stream_note_time(struct stream *stream, struct time_range when, unsigned int timeline_flags)
{
	timeline_mark(&stream->timeline, when.from, when.to, timeline_flags);
	snapshots_extend(&stream->snapshots, when);
}

static void place_mark(struct queued_stream *queued, const struct mark *mark)
{
	const struct stream_observer *observer = &queued->config->observer;
	struct stream *stream = &queued->stream;
	struct progress now = progress_of(queued);
	bool overflowed = now.overflows > queued->at_last_mark.overflows;
	uint64_t start = mark->start && mark->start < mark->end ? mark->start : mark->end;

	if (overflowed && !queued->at_last_mark.overflows)
		stream->first_overflow_time = mark->end;
	queued->last_flags = flags_since_last_mark(queued, now);
	queued->at_last_mark = now;
	if (mark->end && !mark->empty)
		stream_note_time(stream, (struct time_range){ start, mark->end },
				 mark->unsaved ? TIMELINE_LOST : queued->last_flags);
	if (mark->end && (mark->lost || overflowed))
		timeline_mark(&stream->timeline, mark->end, mark->end, TIMELINE_LOST);
	if (mark->lost && stream->decoder && stream->decoder->listener.lost_trace)
		stream->decoder->listener.lost_trace(stream->decoder->listener.context, mark);
	if (observer->mark)
		observer->mark(observer->context, stream, mark);
}

static void begin_snapshot(struct stream *stream, struct snapshot snapshot)
{
	if (stream->time_reader)
		stream->time_reader->listener.flush(stream->time_reader->listener.context);
	snapshots_add(&stream->snapshots, snapshot);
}

static void run_request(struct queued_stream *queued, const struct request *request,
			uint8_t *scratch)
{
	const struct span *span = &request->span;

	if (request->kind == REQUEST_GAP)
		decode_gap(queued);
	else if (request->kind == REQUEST_MARK)
		place_mark(queued, &request->mark);
	else if (request->kind == REQUEST_SNAPSHOT)
		begin_snapshot(&queued->stream, request->snapshot);
	else if (span->bytes)
		decode(queued, &(struct chunk){ span->bytes, span->size, span->offset,
						request->offset_map });
	else
		read_and_decode(queued, *span, scratch);
}

/* The span must fit the scratch memory. */
static struct chunk chunk_of(const struct span *span, uint8_t *scratch)
{
	if (span->bytes)
		return (struct chunk){ span->bytes, span->size, span->offset, NULL };
	return (struct chunk){ scratch, span_read(span, 0, scratch, span->size), span->offset,
			       NULL };
}

static void decode_part(struct job *job, uint8_t *scratch)
{
	struct request_job *request_job = container_of(job, struct request_job, job);
	const struct decoder *decoder = request_job->queued->stream.decoder;
	struct span *span = &request_job->request.span;
	struct chunk chunk = chunk_of(span, scratch);

	chunk.offset_map = request_job->request.offset_map;
	span->meter = NULL; /* its ends are read again */
	request_job->part = decoder->decode_part(decoder, &chunk);
}

/*
 * The clock's state carries over from one part to the next, so the time reader gets the parts in
 * order.
 */
static void read_time_of_part(struct decoder *time_reader, struct span part, uint8_t *scratch)
{
	struct chunk chunk = chunk_of(&part, scratch);

	time_reader->feed(time_reader, &chunk);
}

/* Feeds the bytes before the part and then the part, and leaves the rest in the request. */
static void join_part(struct request_job *job, uint8_t *scratch)
{
	struct decoder *decoder = job->queued->stream.decoder;
	struct span *span = &job->request.span;
	struct chunk whole = { .offset = span->offset, .offset_map = job->request.offset_map };
	struct span head = span_take(span, job->part.offset - span->offset);

	run_request(job->queued,
		    &(struct request){ REQUEST_FEED, .span = head, .offset_map = whole.offset_map },
		    scratch);
	note_if_still_idle(job->queued, chunk_offset(&whole, head.size));
	decoder->join_part(decoder, &job->part);

	struct span part = span_take(span, job->part.size);

	job->queued->bytes_done += part.size;
	if (job->queued->stream.time_reader)
		read_time_of_part(job->queued->stream.time_reader, part, scratch);
	if (whole.offset_map) {
		offset_map_drop((struct offset_map *)job->copy, head.size + part.size);
		span->offset = whole.offset;
	}
}

static void run_request_job(struct job *job, uint8_t *scratch)
{
	struct request_job *request_job = container_of(job, struct request_job, job);

	if (request_job->part.decoder)
		join_part(request_job, scratch);
	run_request(request_job->queued, &request_job->request, scratch);
	free(request_job);
}

static struct job *request_job_create(struct queued_stream *queued, const struct request *request)
{
	size_t byte_count = request->span.bytes ? request->span.size : 0;
	size_t offset_map_bytes =
		request->offset_map ? offset_map_size(request->offset_map->count) : 0;
	size_t size = sizeof(struct request_job) + offset_map_bytes + byte_count;
	struct request_job *job = alloc_resize(NULL, size, 1);

	*job = (struct request_job){
		.job = { .weight = size, .run = run_request_job },
		.queued = queued,
		.request = *request,
	};
	if (request->offset_map)
		job->request.offset_map = memcpy(job->copy, request->offset_map, offset_map_bytes);
	if (request->span.bytes)
		job->request.span.bytes = memcpy((uint8_t *)job->copy + offset_map_bytes,
						 request->span.bytes, byte_count);
	else
		job->job.weight += FILE_SPAN_WEIGHT(request->span.size);
	return &job->job;
}

static void submit(struct queued_stream *queued, const struct request *request)
{
	struct workers *workers = queued->config->workers;

	if (workers_bypass(workers, &queued->queue, request->span.size))
		run_request(queued, request, workers_scratch(workers));
	else
		workers_submit(workers, &queued->queue, request_job_create(queued, request));
}

static bool can_split(const struct queued_stream *queued)
{
	const struct decoder *decoder = queued->stream.decoder;

	return workers_are_several(queued->config->workers) && decoder && decoder->decode_part &&
	       !queued->config->observer.bytes &&
	       (decoder->listener.fork || !decoder->listener.context);
}

/*
 * Submits the span in pieces that fit a thread's scratch memory. Any thread may start on any piece.
 * A chunk with an offset map is always small enough to be one piece.
 */
static void submit_with_parts(struct queued_stream *queued, struct span span,
			      const struct offset_map *offset_map)
{
	const struct decoder *decoder = queued->stream.decoder;

	for (uint64_t position = queued->fed; span.size;) {
		bool is_early = position < decoder->parts_from;
		struct span piece =
			span_take(&span, is_early && !offset_map ? decoder->parts_from - position
								 : WORKER_SCRATCH_SIZE);
		struct job *job =
			request_job_create(queued, &(struct request){ REQUEST_FEED, .span = piece,
								      .offset_map = offset_map });

		position += piece.size;
		job->prepare = is_early ? NULL : decode_part;
		job->weight += PART_WEIGHT(piece.size, decoder->listener.fork);
		workers_submit(queued->config->workers, &queued->queue, job);
	}
}

static void count_bytes(struct stream *stream, uint64_t size, uint64_t offset)
{
	if (!stream->bytes)
		stream->offset = offset;
	stream->bytes += size;
}

static void feed(struct stream *stream, struct span span, const struct offset_map *offset_map)
{
	struct queued_stream *queued = queued_of(stream);

	if (!span.size)
		return;
	count_bytes(stream, span.size,
		    chunk_offset(&(struct chunk){ .offset = span.offset, .offset_map = offset_map },
				 0));
	queued->fed_since_gap = true;
	if (span.size >= MIN_PART_SIZE && can_split(queued))
		submit_with_parts(queued, span, offset_map);
	else
		submit(queued,
		       &(struct request){ REQUEST_FEED, .span = span, .offset_map = offset_map });
	queued->fed += span.size;
	if (!span.bytes && span.fd != queued->config->lasting_fd)
		workers_wait(queued->config->workers);
}

void stream_feed(struct stream *stream, struct span span)
{
	feed(stream, span, NULL);
}

void stream_feed_chunk(struct stream *stream, const struct chunk *chunk)
{
	feed(stream, span_of(chunk->bytes, chunk->size, chunk->offset), chunk->offset_map);
}

void stream_gap(struct stream *stream)
{
	struct queued_stream *queued = queued_of(stream);

	if (queued->fed_since_gap)
		submit(queued, &(struct request){ .kind = REQUEST_GAP });
	queued->fed_since_gap = false;
}

void stream_mark(struct stream *stream, struct mark mark)
{
	submit(queued_of(stream), &(struct request){ REQUEST_MARK, .mark = mark });
}

void stream_begin_snapshot(struct stream *stream, struct snapshot snapshot)
{
	submit(queued_of(stream), &(struct request){ REQUEST_SNAPSHOT, .snapshot = snapshot });
}

void stream_set_aside(struct stream *stream, enum undecoded_reason reason, uint64_t size,
		      uint64_t offset)
{
	count_bytes(stream, size, offset);
	queued_of(stream)->set_aside[reason] += size;
}

struct stream *stream_create(const struct stream_config *config, const struct tracer_ops *tracer,
			     const struct protocol *protocol, struct decoder *decoder,
			     struct stream_id id)
{
	struct queued_stream *queued = alloc_one(struct queued_stream);
	struct stream *stream = &queued->stream;

	queued->config = config;
	stream->tracer = tracer;
	stream->protocol = protocol;
	stream->decoder = decoder;
	stream->cpu = id.cpu;
	stream->tid = id.tid;
	stream->trace_id = id.trace_id;
	if (config->observer.created)
		config->observer.created(config->observer.context, stream);
	return stream;
}

void stream_finish(struct stream *stream, struct damage *damage)
{
	struct queued_stream *queued = queued_of(stream);

	if (stream->decoder)
		stream->tally = stream->decoder->tally;
	else
		stream->tally.undecoded[UNDECODED_SKIPPED] = queued->bytes_done;
	for (enum undecoded_reason reason = 0; reason < UNDECODED_COUNT; reason++)
		stream->tally.undecoded[reason] += queued->set_aside[reason];
	stream->bytes = tally_bytes(&stream->tally);
	if (queued->short_reads.count)
		damage_note(damage, DAMAGE_TRUNCATED, queued->short_reads.offset,
			    "the file shrank or could not be read inside a record's payload");
}

static void destroy_decoder(struct decoder *decoder)
{
	if (decoder && decoder->listener.release)
		decoder->listener.release(decoder->listener.context);
	if (decoder)
		decoder->destroy(decoder);
}

void stream_destroy(struct stream *stream)
{
	destroy_decoder(stream->decoder);
	destroy_decoder(stream->time_reader);
	vector_deinit(&stream->snapshots.listed);
	free(queued_of(stream));
}
