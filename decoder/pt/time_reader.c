/*
 * The time reader: places a stream in time by its own timing packets, for its lane and for the
 * spans of its snapshots.
 */
#include "decoder/pt/clock.h"
#include "decoder/pt/codes.h"
#include "decoder/pt/counter.h"
#include "decoder/pt/tracer.h"

/* Converting each MTC to a time would take longer than all the counting. */
#define MTCS_PER_NOTE 16

struct time_reader {
	struct stream *stream;
	struct trace_setup setup;
	struct pt_clock clock;

	uint64_t since;	    /* the time of the last note, or 0 */
	unsigned int flags; /* of the packets after it */
	unsigned int mtcs;
};

static uint64_t now(const struct time_reader *reader)
{
	return reader->clock.known ? pt_clock_time(&reader->clock) : 0;
}

/* Packets that come while the clock is unknown go with the time before them, or else after. */
static void note(void *context)
{
	struct time_reader *reader = context;
	uint64_t end = now(reader) ?: reader->since;

	if (!end)
		return;
	if (reader->flags)
		stream_note_time(reader->stream,
				 (struct period){ min_u64(reader->since ?: end, end), end },
				 reader->flags);
	reader->since = end;
	reader->flags = reader->mtcs = 0;
}

/*
 * MTCs tick for as long as the tracer is on, so it was off from the last one up to a TSC. Without
 * them, all that we know is that the flow before a TSC came after the TSC before that.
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

static void take_run(void *context, const struct chunk *packets)
{
	for (size_t at = 0; at < packets->size;) {
		struct pt_shape shape = pt_measure_by_code(packets->bytes + at);

		take_packet(context, shape.kind, packets->bytes + at);
		at += shape.size;
	}
}

static void lose_sync(void *context, UNUSED uint64_t offset, UNUSED bool bad_packet)
{
	struct time_reader *reader = context;

	note(reader);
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
	reader->setup = (struct trace_setup){ .info = trace->info, .reference = reference };
	vector_for_each(event, &trace->recording->events.list)
		if ((*event)->attr.type == trace->info.pmu_type)
			reader->setup.config = (*event)->attr.config;
	pt_clock_init(&reader->clock, &reader->setup);
	decoder->listener = (struct packet_listener){
		.run = take_run,
		.lost_sync = lose_sync,
		.flush = note,
		.release = free,
		.context = reader,
	};
	return decoder;
}
