/*
 * The time reader: places a stream in time by its own timing packets, for its lane and for the
 * spans of its snapshots.
 *
 * Stepping through packets is slow, so they wait until the next PSB. If its time is still in the
 * same cell of the timeline, and that cell already shows flow, they can add nothing and are
 * dropped.
 */
#include "decoder/pt/clock.h"
#include "decoder/pt/codes.h"
#include "decoder/pt/counter.h"
#include "decoder/pt/split_points.h"
#include "decoder/pt/tracer.h"

/* Converting each MTC to a time would take longer than all the counting. */
#define MTCS_PER_NOTE 16

#define MAX_WAITING (64 * KIB)

struct time_reader {
	struct stream *stream;
	struct trace_setup setup;
	struct pt_clock clock;
	const struct tally *tally; /* of the counter that it listens to */
	uint64_t overflows;

	uint64_t since;	    /* the time of the last note, or 0 */
	unsigned int flags; /* of the packets after it */
	unsigned int mtcs;
	bool has_noted; /* since the last flush, so the start of this snapshot's span is known */

	size_t waiting_size;
	uint8_t waiting[MAX_WAITING + PT_MAX_PACKET_SIZE + RUN_MARGIN];
};

static uint64_t now(const struct time_reader *reader)
{
	return reader->clock.known ? pt_clock_time(&reader->clock) : 0;
}

/*
 * Packets that come while the clock is unknown get the last time before them, or the next time if
 * there is none.
 */
static void note(struct time_reader *reader)
{
	uint64_t end = now(reader) ?: reader->since;

	if (!end)
		return;
	if (reader->flags)
		stream_note_time(reader->stream,
				 (struct time_range){ min_u64(reader->since ?: end, end), end },
				 reader->flags);
	reader->has_noted |= reader->flags != 0;
	reader->since = end;
	reader->flags = reader->mtcs = 0;
}

/*
 * MTCs come for as long as the tracer is on, so it was off between the last MTC and this TSC.
 * Without MTCs, we know only that the flow before this TSC came after the previous TSC.
 */
static void take_tsc(struct time_reader *reader, const struct pt_payload *payload)
{
	bool spreads = !reader->clock.has_mtc && reader->flags & TIMELINE_TRACED;

	if (!spreads) {
		note(reader);
		reader->since = 0;
	}
	pt_clock_advance(&reader->clock, payload);
	reader->flags |= TIMELINE_TIMING;
	note(reader);
}

static void take_packet(struct time_reader *reader, enum pt_kind kind, const uint8_t *bytes)
{
	enum packet_class class = pt_protocol.kinds[kind].class;
	uint64_t last_ip = 0;

	if (class == CLASS_FLOW || class == CLASS_DATA) {
		reader->flags |= TIMELINE_TRACED;
	} else if (kind == PT_MTC) {
		pt_clock_tick(&reader->clock, bytes[1]);
		reader->flags |= TIMELINE_TIMING;
		if (++reader->mtcs == MTCS_PER_NOTE)
			note(reader);
	} else if (kind == PT_TSC || kind == PT_TMA) {
		struct pt_payload payload = pt_payload_of(kind, bytes, &last_ip);

		if (kind == PT_TSC)
			take_tsc(reader, &payload);
		else
			pt_clock_advance(&reader->clock, &payload);
	} else if (kind == PT_OVF) {
		note(reader);
		reader->flags |= TIMELINE_LOST;
		note(reader);
		pt_clock_reset(&reader->clock);
	}
}

static void take_packets(struct time_reader *reader, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size;) {
		struct pt_shape shape = pt_measure_by_code(bytes + at);

		take_packet(reader, shape.kind, bytes + at);
		at += shape.size;
	}
}

static void take_waiting(struct time_reader *reader)
{
	take_packets(reader, reader->waiting, reader->waiting_size);
	reader->waiting_size = 0;
}

static void add_waiting(struct time_reader *reader, const uint8_t *bytes, size_t size)
{
	if (reader->waiting_size + size > MAX_WAITING) {
		take_waiting(reader);
		take_packets(reader, bytes, size);
		return;
	}
	memcpy(reader->waiting + reader->waiting_size, bytes, size);
	reader->waiting_size += size;
}

/* The time in the header that begins at `psb`, or 0 if it has none before `end`. */
static uint64_t time_of_header(const struct time_reader *reader, const uint8_t *psb,
			       const uint8_t *end)
{
	for (const uint8_t *at = psb; at < end;) {
		struct pt_shape shape = pt_measure_by_code(at);

		if (shape.kind == PT_PSBEND || shape.kind == PT_OVF)
			break;
		if (shape.kind == PT_TSC) {
			uint64_t last_ip = 0;
			struct pt_payload payload = pt_payload_of(PT_TSC, at, &last_ip);
			struct pt_clock clock = reader->clock;

			pt_clock_advance(&clock, &payload);
			return clock.known ? pt_clock_time(&clock) : 0;
		}
		at += shape.size;
	}
	return 0;
}

static bool waiting_adds_nothing(const struct time_reader *reader, uint64_t until)
{
	const struct timeline *timeline = &reader->stream->timeline;
	uint64_t since = reader->since;

	return reader->has_noted && since && since <= until &&
	       timeline_share_a_cell(timeline, since, until) &&
	       timeline_flags(timeline, since, until) & TIMELINE_TRACED;
}

static void take_run(void *context, const struct chunk *packets)
{
	struct time_reader *reader = context;
	const uint8_t *at = packets->bytes, *end = at + packets->size;

	/* The tally already includes this run. One with an overflow must not be dropped. */
	if (reader->tally->packets[PT_OVF] != reader->overflows) {
		reader->overflows = reader->tally->packets[PT_OVF];
		take_waiting(reader);
		take_packets(reader, at, packets->size);
		return;
	}
	for (const uint8_t *psb; (psb = pt_find_psb(at, (size_t)(end - at)));
	     at = psb + PT_PSB_SIZE) {
		add_waiting(reader, at, (size_t)(psb - at));
		if (waiting_adds_nothing(reader, time_of_header(reader, psb, end)))
			reader->waiting_size = 0;
		take_waiting(reader);
	}
	add_waiting(reader, at, (size_t)(end - at));
}

static void flush(void *context)
{
	struct time_reader *reader = context;

	take_waiting(reader);
	note(reader);
	reader->has_noted = false;
}

static void lose_sync(void *context, UNUSED uint64_t offset, UNUSED bool bad_packet)
{
	struct time_reader *reader = context;

	flush(reader);
	pt_clock_reset(&reader->clock);
	reader->since = 0;
	reader->flags = 0;
}

struct decoder *pt_time_reader_create(const struct trace *trace, struct stream *stream,
				      uint64_t reference)
{
	if (!trace->info.pt.tsc_usable)
		return NULL;

	struct time_reader *reader = alloc_one(struct time_reader);
	struct decoder *decoder = pt_counter_create(trace->options.simd);

	reader->stream = stream;
	reader->tally = &decoder->tally;
	reader->setup = (struct trace_setup){ .info = trace->info, .reference = reference };
	vector_for_each(event, &trace->recording->events.list)
		if ((*event)->attr.type == trace->info.pmu_type)
			reader->setup.config = (*event)->attr.config;
	pt_clock_init(&reader->clock, &reader->setup);
	decoder->listener = (struct packet_listener){
		.run = take_run,
		.lost_sync = lose_sync,
		.flush = flush,
		.release = free,
		.context = reader,
	};
	return decoder;
}
