/*
 * The sampled PCs. Each waits for the end of its record, whose CONTEXT and TS say who and when.
 */
#include "decoder/spe/packets.h"
#include "decoder/spe/tracer.h"
#include "reader/base/alloc.h"

struct target_reader {
	struct target_sink *sink;
	const struct stream *stream;
	uint64_t pc;
	struct target_batch record; /* as far as it has been read */
};

static void begin_record(struct target_reader *reader)
{
	reader->record = (struct target_batch){ .addresses = &reader->pc,
						.cpu = reader->stream->cpu,
						.tid = reader->stream->tid };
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

static void on_packet(void *context, const struct packet *packet)
{
	struct target_reader *reader = context;
	struct target_batch *record = &reader->record;
	const struct time_conv *clock = &reader->sink->setup->time_conv;

	switch (packet->kind) {
	case SPE_PC:
		if (record->count)
			end_record(reader);
		reader->pc = spe_code_address(spe_payload(packet));
		record->count = 1;
		break;
	case SPE_CONTEXT:
		/* A thread's own buffer knows better: this ID is that of the root PID namespace. */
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
