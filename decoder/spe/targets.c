/*
 * Reads the sampled operations. Each is passed on at the end of its record, because the record's
 * CONTEXT and TS packets give its thread and time.
 */
#include "decoder/spe/packets.h"
#include "decoder/spe/tracer.h"
#include "reader/base/alloc.h"

#define TOTAL_LATENCY 0 /* the index of that counter */

/* Bits of an EV packet. */
enum {
	EVENT_L1D_REFILL = 3,
	EVENT_TLB_WALK = 5,
	EVENT_MISPREDICTED = 7,
	EVENT_LLC_MISS = 9,
};

struct target_reader {
	struct target_sink *sink;
	const struct stream *stream;
	uint64_t pc;
	struct operation operation;
	struct target_batch record; /* as far as it has been read */
};

static void begin_record(struct target_reader *reader)
{
	reader->record = (struct target_batch){ .addresses = &reader->pc,
						.cpu = reader->stream->cpu,
						.tid = reader->stream->tid,
						.operation = &reader->operation };
	reader->operation = (struct operation){ 0 };
}

static void pass_on(void *context)
{
	struct target_reader *reader = context;

	if (reader->record.count || reader->sink->takes_empty)
		reader->sink->take(reader->sink, &reader->record);
}

static void end_record(struct target_reader *reader)
{
	pass_on(reader);
	begin_record(reader);
}

static void measure(struct operation *operation, const struct packet *packet)
{
	uint64_t *costs = operation->costs.of;

	switch (packet->kind) {
	case SPE_LAT:
		if (spe_index(packet) == TOTAL_LATENCY)
			costs[COST_LATENCY] = spe_payload(packet);
		break;
	case SPE_EV:
		costs[COST_L1D_MISS] = spe_payload(packet) >> EVENT_L1D_REFILL & 1;
		costs[COST_LLC_MISS] = spe_payload(packet) >> EVENT_LLC_MISS & 1;
		costs[COST_TLB_MISS] = spe_payload(packet) >> EVENT_TLB_WALK & 1;
		costs[COST_BRANCH_MISS] = spe_payload(packet) >> EVENT_MISPREDICTED & 1;
		break;
	case SPE_VA:
		operation->has_data_address = true;
		operation->data_address = spe_address(spe_payload(packet));
		break;
	case SPE_DATA_SOURCE:
		/* The architecture defines only payloads of one and two bytes. */
		operation->has_data_source = spe_payload(packet) <= UINT16_MAX;
		operation->data_source = (uint16_t)spe_payload(packet);
		break;
	default:
		break;
	}
}

static void on_packet(void *context, const struct packet *packet)
{
	struct target_reader *reader = context;
	struct target_batch *record = &reader->record;
	const struct time_conv *clock = &reader->sink->setup->time_conv;

	switch (packet->kind) {
	case SPE_PC:
		if (record->count)
			end_record(reader);
		reader->pc = spe_address(spe_payload(packet));
		record->count = 1;
		break;
	case SPE_CONTEXT:
		/*
		 * Prefer the thread that owns the buffer, since this ID is from the root PID
		 * namespace.
		 */
		if (reader->stream->tid <= 0)
			record->tid = context_id_thread(reader->sink->setup,
							(int32_t)spe_payload(packet), NO_TASK);
		break;
	case SPE_TS:
		record->timed = clock->usable;
		if (record->timed)
			record->from = record->to = time_conv_apply(clock, spe_payload(packet));
		end_record(reader);
		break;
	case SPE_END:
		end_record(reader);
		break;
	default:
		measure(&reader->operation, packet);
		break;
	}
}

static void on_lost_sync(void *context, uint64_t offset UNUSED, bool bad_packet UNUSED)
{
	end_record(context);
}

void spe_read_targets(struct stream *stream, struct target_sink *sink)
{
	struct target_reader *reader = alloc_one(struct target_reader);

	*reader = (struct target_reader){ .sink = sink, .stream = stream };
	begin_record(reader);
	stream->decoder->listener = (struct packet_listener){ .packet = on_packet,
							      .lost_sync = on_lost_sync,
							      .flush = pass_on,
							      .release = free,
							      .context = reader };
}
