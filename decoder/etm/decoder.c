#include "decoder/etm/decoder.h"

#include "decoder/etm/cuts.h"
#include "decoder/etm/encodings.h"
#include "reader/record.h"

/*
 * A parser works through all that it is fed, and OpenCSD throws an exception for each bad byte.
 * Feeds start small after a sync point and double, so it never reads much more bad trace than good.
 */
#define FIRST_STEP 32

#define TARGETS_PER_BATCH 256

/* Reading timestamps is slow, and a counter that does not run shows in the first of them. */
#define TIMESTAMP_SEARCH_SIZE (64 * KIB)

struct targets {
	struct target_sink *sink;
	int32_t own_tid;
	struct target_batch batch;
	uint64_t addresses[TARGETS_PER_BATCH];
};

/* Positions count the stream's bytes. */
struct etm_decoder {
	struct decoder base;
	struct etm_unit unit;
	const uint8_t *traits;
	struct etm_parser *parser;
	struct etm_packet_sink sink;
	struct targets *targets; /* may be NULL */
	struct etm_contexts contexts;
	struct etm_first_timestamps timestamps;

	const struct chunk *chunk; /* during a feed */
	uint64_t chunk_start;
	/* The last bytes before the chunk and their offsets, by position. */
	uint8_t recent_bytes[ETM_MAX_PACKET_SIZE];
	uint64_t recent_offsets[ETM_MAX_PACKET_SIZE];
	uint64_t counted;   /* all before this position is in the tally */
	uint64_t run_start; /* while in sync, the listener's run() has had all before this */

	bool synced;
	size_t step;
	bool running; /* traced code has run since the last A-sync */
	enum etm_level level;
	/* A part does not know the level at its start, so it counts those flow packets apart. */
	bool inherits_level;
	uint64_t flow_at_inherited_level;
	int32_t tid; /* of targets, from the context ID; 0 if unknown */

	/* While looking for an A-sync. */
	enum undecoded_reason reason;
	uint64_t zeros;
	bool only_zeros; /* since sync was lost at `lost_offset`: so far, that may be padding */
	uint64_t lost_offset;
};

struct packet_run {
	struct chunk packets;
	const struct etm_decoder *decoder;
	uint64_t position;
};

static const struct etm_decoder *etm_decoder_of(const struct decoder *base)
{
	return container_of(base, struct etm_decoder, base);
}

static uint64_t offset_at(const struct etm_decoder *decoder, uint64_t position)
{
	if (position < decoder->chunk_start)
		return decoder->recent_offsets[position % ETM_MAX_PACKET_SIZE];
	return chunk_offset(decoder->chunk, position - decoder->chunk_start);
}

uint64_t etm_run_offset(const struct chunk *run, size_t index)
{
	const struct packet_run *whole = container_of(run, struct packet_run, packets);

	return offset_at(whole->decoder, whole->position + index);
}

/* Gives the listener the packets that were counted since the last run. */
static void pass_run(struct etm_decoder *decoder)
{
	const struct packet_listener *listener = &decoder->base.listener;
	uint64_t start = decoder->run_start;
	uint8_t joined[ETM_MAX_PACKET_SIZE];
	struct packet_run run = { { .bytes = joined, .size = decoder->counted - start },
				  decoder,
				  start };

	if (!listener->run || !decoder->synced || !run.packets.size)
		return;
	if (start >= decoder->chunk_start) {
		run.packets.bytes = decoder->chunk->bytes + (start - decoder->chunk_start);
	} else { /* a packet that began in an earlier chunk is a run of its own */
		for (uint64_t at = start; at < decoder->counted; at++)
			joined[at - start] =
				at < decoder->chunk_start
					? decoder->recent_bytes[at % ETM_MAX_PACKET_SIZE]
					: decoder->chunk->bytes[at - decoder->chunk_start];
	}
	run.packets.offset = offset_at(decoder, start);
	listener->run(listener->context, &run.packets);
	decoder->run_start = decoder->counted;
}

static void set_level(struct etm_decoder *decoder, enum etm_level level)
{
	if (decoder->inherits_level) {
		decoder->flow_at_inherited_level = decoder->contexts.flow[ETM_LEVEL_UNKNOWN];
		decoder->contexts.flow[ETM_LEVEL_UNKNOWN] = 0;
		decoder->inherits_level = false;
	}
	decoder->level = level;
}

static void set_aside_to(struct etm_decoder *decoder, enum undecoded_reason reason,
			 uint64_t position)
{
	decoder->base.tally.undecoded[reason] += position - decoder->counted;
	decoder->counted = position;
}

void etm_contexts_add(struct etm_contexts *sum, const struct etm_contexts *other)
{
	occurrences_add(&sum->packets, &other->packets);
	sum->packets_with_id += other->packets_with_id;
	sum->has_aarch32 |= other->has_aarch32;
	context_ids_add(&sum->ids, &other->ids);
	for (size_t level = 0; level < ETM_LEVEL_COUNT; level++)
		sum->flow[level] += other->flow[level];
}

static void note_anomaly(struct etm_decoder *decoder, enum anomaly anomaly)
{
	occurrences_note(&decoder->base.tally.anomalies[anomaly],
			 offset_at(decoder, decoder->counted));
}

static void follow_context(struct etm_decoder *decoder, const struct etm_fields *fields)
{
	struct occurrences *packets = &decoder->contexts.packets;

	if (fields->level != ETM_LEVEL_UNKNOWN)
		set_level(decoder, fields->level);
	if (fields->after_overflow)
		note_anomaly(decoder, ANOMALY_OVERFLOW);
	if (fields->is_context && packets->count++ == 0)
		packets->offset = offset_at(decoder, decoder->counted);
	decoder->contexts.packets_with_id += fields->has_any_id;
	decoder->contexts.has_aarch32 |= fields->is_aarch32;
	if (!fields->has_context_id)
		return;
	context_ids_keep(&decoder->contexts.ids, fields->context_id);
	if (decoder->targets)
		decoder->tid =
			context_id_thread(decoder->targets->sink->setup,
					  etm_unit_thread(&decoder->unit, fields->context_id), 0);
}

static void flush_targets(void *context)
{
	struct targets *targets = context;

	if (targets && (targets->batch.count || targets->sink->takes_empty)) {
		targets->sink->take(targets->sink, &targets->batch);
		targets->batch.count = 0;
	}
}

static void add_target(struct targets *targets, uint64_t address, int32_t tid)
{
	if (tid != targets->batch.tid || targets->batch.count == TARGETS_PER_BATCH)
		flush_targets(targets);
	targets->batch.tid = tid;
	targets->addresses[targets->batch.count++] = address;
}

static void lose_sync(struct etm_decoder *decoder, enum anomaly anomaly, bool only_zeros)
{
	const struct packet_listener *listener = &decoder->base.listener;

	pass_run(decoder);
	set_level(decoder, ETM_LEVEL_UNKNOWN);
	decoder->synced = false;
	decoder->reason = UNDECODED_SKIPPED;
	decoder->zeros = 0;
	decoder->only_zeros = only_zeros;
	decoder->lost_offset = offset_at(decoder, decoder->counted);
	if (!only_zeros)
		note_anomaly(decoder, anomaly);
	if (listener->lost_sync)
		listener->lost_sync(listener->context, decoder->lost_offset, !only_zeros);
}

static void reject_overlong(struct etm_decoder *decoder)
{
	lose_sync(decoder, ANOMALY_BAD_PACKET, false);
	set_aside_to(decoder, UNDECODED_SKIPPED, decoder->counted + ETM_MAX_PACKET_SIZE);
}

/* Its last zeros may be the first of an A-sync. */
static void reject(struct etm_decoder *decoder, const uint8_t *bytes, size_t size)
{
	bool too_new = decoder->unit.protocol == &ete_protocol &&
		       etm_unit_version(&decoder->unit) > ETE_NEWEST_VERSION;
	size_t zeros = 0;

	while (zeros < size && bytes[size - 1 - zeros] == 0)
		zeros++;
	lose_sync(decoder, too_new ? ANOMALY_UNSUPPORTED : ANOMALY_BAD_PACKET, zeros == size);
	set_aside_to(decoder, UNDECODED_SKIPPED, decoder->counted + size);
	decoder->zeros = zeros;
}

static void count_bytes(struct etm_packet_sink *sink, size_t size, size_t flow)
{
	struct etm_decoder *decoder = container_of(sink, struct etm_decoder, sink);

	decoder->base.tally.decoded += size;
	decoder->counted += size;
	if (likely(decoder->running))
		decoder->contexts.flow[decoder->level] += flow;
	else
		decoder->base.tally.sync_addresses += flow;
}

static void take_notable(struct etm_decoder *decoder, unsigned int traits, const void *parsed)
{
	struct etm_fields fields;

	if (traits & ETM_ASYNC)
		decoder->running = false;
	if (traits & ETM_OVERFLOW)
		note_anomaly(decoder, ANOMALY_OVERFLOW);
	decoder->parser->read_fields(&decoder->unit, parsed, &fields);
	if (traits & ETM_CONTEXT)
		follow_context(decoder, &fields);
	if (decoder->targets && (traits & ETM_TARGET) && fields.has_address)
		add_target(decoder->targets, fields.address,
			   decoder->tid ?: decoder->targets->own_tid);
}

static bool seeks_timestamps(const struct etm_decoder *decoder)
{
	return !decoder->timestamps.nonzero && decoder->counted < TIMESTAMP_SEARCH_SIZE;
}

static void take_timestamp(struct etm_decoder *decoder, const uint8_t *bytes, size_t size)
{
	uint8_t padded[ETM_MAX_PACKET_SIZE] = { 0 };
	uint64_t timestamp = 0;

	memcpy(padded, bytes, size);
	read_timestamp(padded + 1, &timestamp);
	if (timestamp)
		decoder->timestamps.nonzero = true;
	else
		occurrences_note(&decoder->timestamps.zeros, offset_at(decoder, decoder->counted));
}

static enum etm_packet_filter take_packet(struct etm_packet_sink *sink, unsigned int kind,
					  const uint8_t *bytes, size_t size, const void *parsed)
{
	struct etm_decoder *decoder = container_of(sink, struct etm_decoder, sink);
	const struct packet_listener *listener = &decoder->base.listener;

	if (unlikely(decoder->synced && size > ETM_MAX_PACKET_SIZE))
		reject_overlong(decoder);
	if (unlikely(decoder->synced && kind == ETM_BAD_PACKET))
		reject(decoder, bytes, size);
	if (unlikely(!decoder->synced))
		return ETM_NO_PACKETS;

	unsigned int traits = decoder->traits[kind];

	if (traits & sink->notable)
		take_notable(decoder, traits, parsed);
	if (traits & ETM_TIMESTAMP && seeks_timestamps(decoder))
		take_timestamp(decoder, bytes, size);
	if (listener->packet)
		listener->packet(listener->context,
				 &(struct packet){ kind, offset_at(decoder, decoder->counted),
						   bytes, size, parsed });
	decoder->base.tally.packets[kind]++;
	decoder->running |= (traits & ETM_RUNS) != 0;
	count_bytes(sink, size, (traits & ETM_FLOW) != 0);
	return decoder->running && !listener->packet && !seeks_timestamps(decoder)
		       ? ETM_NOTABLE_PACKETS
		       : ETM_ALL_PACKETS;
}

/* The A-sync that ends before `end` may have begun in an earlier chunk, so feed one of our own. */
static void synchronise(struct etm_decoder *decoder, uint64_t end)
{
	static const uint8_t async[] = { [ETM_MAX_ASYNC_ZEROS] = ETM_ASYNC_END };
	size_t size = decoder->unit.protocol->async_zeros + 1;

	decoder->parser->reset(decoder->parser);
	decoder->base.tally.undecoded[decoder->reason] += end - size - decoder->counted;
	decoder->counted = end - size; /* which takes back zeros that were set aside */
	decoder->run_start = decoder->counted;
	decoder->synced = true;
	decoder->step = FIRST_STEP;
	decoder->tid = 0;
	decoder->parser->feed(decoder->parser, async + sizeof(async) - size, size);
	pass_run(decoder);
}

/* These two start at `at` in the chunk, and return how far they came. */
static size_t search(struct etm_decoder *decoder, size_t at)
{
	const struct chunk *chunk = decoder->chunk;

	while (at < chunk->size) {
		uint8_t byte = chunk->bytes[at++];

		if (byte == 0) {
			decoder->zeros++;
			continue;
		}
		if (byte == ETM_ASYNC_END &&
		    decoder->zeros >= decoder->unit.protocol->async_zeros) {
			synchronise(decoder, decoder->chunk_start + at);
			break;
		}
		if (decoder->only_zeros)
			occurrences_note(&decoder->base.tally.anomalies[ANOMALY_BAD_PACKET],
					 decoder->lost_offset);
		decoder->only_zeros = false;
		decoder->zeros = 0;
	}
	return at;
}

static size_t decode(struct etm_decoder *decoder, size_t at)
{
	/* For pass_run(), a packet from an earlier chunk is finished before the next one begins. */
	bool finishes_packet =
		decoder->base.listener.run && decoder->counted < decoder->chunk_start;
	size_t size = finishes_packet ? 1 : min_u64(decoder->step, decoder->chunk->size - at);
	uint64_t start = decoder->chunk_start + at;
	bool taken = decoder->parser->feed(decoder->parser, decoder->chunk->bytes + at, size);

	decoder->step = min_u64(2 * decoder->step, ETM_MAX_FEED);
	if (decoder->synced && start + size - decoder->counted > ETM_MAX_PACKET_SIZE)
		reject_overlong(decoder);
	if (decoder->synced && !taken && decoder->counted < start + size)
		lose_sync(decoder, ANOMALY_BAD_PACKET, false);
	pass_run(decoder);
	if (decoder->synced)
		return at + size;
	if (decoder->counted >= start)
		return decoder->counted - decoder->chunk_start;

	/* ETMv3 rejects only the first of too many zeros, and holds on to the others. */
	if (decoder->only_zeros)
		decoder->zeros += start - decoder->counted;
	return at;
}

/* Passes over the bytes of the chunk before `from`, which only a part has. */
static void feed_from(struct etm_decoder *decoder, const struct chunk *chunk, size_t from)
{
	uint64_t end = decoder->chunk_start + chunk->size;

	decoder->chunk = chunk;
	for (size_t at = from; at < chunk->size;)
		at = decoder->synced ? decode(decoder, at) : search(decoder, at);

	/* In sync, only a packet that is not whole and the last byte may still be asked about. */
	uint64_t recent = decoder->synced ? end - decoder->counted + 1 : ETM_MAX_PACKET_SIZE;

	for (uint64_t at = end - min_u64(chunk->size, min_u64(recent, ETM_MAX_PACKET_SIZE));
	     at < end; at++) {
		decoder->recent_bytes[at % ETM_MAX_PACKET_SIZE] =
			chunk->bytes[at - decoder->chunk_start];
		decoder->recent_offsets[at % ETM_MAX_PACKET_SIZE] = offset_at(decoder, at);
	}
	decoder->chunk_start = end;
	flush_targets(decoder->targets);
}

static void feed(struct decoder *base, const struct chunk *chunk)
{
	feed_from(container_of(base, struct etm_decoder, base), chunk, 0);
}

static void gap(struct decoder *base)
{
	struct etm_decoder *decoder = container_of(base, struct etm_decoder, base);
	uint64_t end = decoder->chunk_start;

	if (decoder->synced && base->listener.lost_sync)
		base->listener.lost_sync(base->listener.context, offset_at(decoder, end - 1) + 1,
					 false);
	set_aside_to(decoder, decoder->synced ? UNDECODED_CUT_OFF : decoder->reason, end);
	set_level(decoder, ETM_LEVEL_UNKNOWN);
	decoder->synced = false;
	decoder->reason = UNDECODED_BEFORE_SYNC;
	decoder->zeros = 0;
	decoder->only_zeros = false;
}

static void destroy(struct decoder *base)
{
	struct etm_decoder *decoder = container_of(base, struct etm_decoder, base);

	decoder->parser->destroy(decoder->parser);
	free(decoder->targets);
	free(decoder);
}

/* ---- Parts, each of which runs from one cut to another */

static struct part decode_part(const struct decoder *base, const struct chunk *chunk)
{
	const struct etm_unit *unit = etm_decoder_unit(base);
	const struct etmv4_grammar *grammar =
		etmv4_grammar(etmv4_dialect_of(unit), etm_decoder_of(base)->sink.notable);
	const uint8_t *first = etmv4_first_cut(grammar, chunk->bytes, chunk->size);
	const uint8_t *last = first ? etmv4_last_cut(grammar, chunk->bytes, chunk->size) : NULL;

	if (last == first)
		return (struct part){ 0 };

	struct etm_decoder *part = container_of(etm_decoder_create(unit), struct etm_decoder, base);
	struct chunk until_last = *chunk;
	size_t from = (size_t)(first - chunk->bytes);

	part->base.listener = base->listener;
	part->base.listener.context = base->listener.fork(base->listener.context);
	part->counted = from;
	part->inherits_level = true;
	part->timestamps.nonzero = true; /* the search for them ends before the first part */
	until_last.size = (size_t)(last - chunk->bytes);
	feed_from(part, &until_last, from);
	return (struct part){ &part->base, chunk->offset + from, until_last.size - from };
}

/* Both decoders are about to read an A-sync, so neither holds any of a packet. */
static void join_part(struct decoder *base, const struct part *joined)
{
	struct etm_decoder *decoder = container_of(base, struct etm_decoder, base);
	struct etm_decoder *part = container_of(joined->decoder, struct etm_decoder, base);
	enum etm_level level = part->inherits_level ? decoder->level : part->level;

	set_aside_to(decoder, decoder->reason, decoder->chunk_start);
	set_aside_to(part, part->reason, part->chunk_start);
	set_level(part, level);
	decoder->contexts.flow[decoder->level] += part->flow_at_inherited_level;
	decoder->level = level;
	etm_contexts_add(&decoder->contexts, &part->contexts);
	tally_add(&base->tally, &part->base.tally);
	base->listener.join(base->listener.context, part->base.listener.context);

	decoder->chunk_start += joined->size;
	decoder->counted = decoder->run_start = decoder->chunk_start;
	decoder->synced = part->synced;
	decoder->reason = part->reason;
	decoder->step = part->step;
	decoder->zeros = 0;
	decoder->only_zeros = false;
	decoder->parser->reset(decoder->parser);
	destroy(&part->base);
}

void etm_decoder_offer_runs(struct decoder *base)
{
	base->decode_part = decode_part;
	base->join_part = join_part;
	base->parts_from = TIMESTAMP_SEARCH_SIZE;
}

/* ---- Creating one, and asking it */

struct decoder *etm_decoder_create_with(etm_parser_factory *factory, const struct etm_unit *unit)
{
	struct etm_decoder *decoder = alloc_one(struct etm_decoder);

	decoder->unit = *unit;
	decoder->sink =
		(struct etm_packet_sink){ take_packet, count_bytes, &decoder->base.tally.branches,
					  decoder->base.tally.packets,
					  ETM_ASYNC | ETM_OVERFLOW | ETM_CONTEXT };
	decoder->parser = factory(&decoder->unit, &decoder->sink);
	if (!decoder->parser) {
		free(decoder);
		return NULL;
	}
	decoder->base.protocol = &unit->protocol->base;
	decoder->base.feed = feed;
	decoder->base.gap = gap;
	decoder->base.destroy = destroy;
	decoder->traits = unit->protocol->traits;
	decoder->reason = UNDECODED_BEFORE_SYNC;
	return &decoder->base;
}

struct decoder *etm_decoder_create(const struct etm_unit *unit)
{
	return etm_decoder_create_with(etm_is_v4_or_later(unit->protocol) ? etmv4_parser_create
									  : opencsd_parser_create,
				       unit);
}

const struct etm_unit *etm_decoder_unit(const struct decoder *decoder)
{
	return &etm_decoder_of(decoder)->unit;
}

const struct etm_contexts *etm_decoder_contexts(const struct decoder *decoder)
{
	return &etm_decoder_of(decoder)->contexts;
}

const struct etm_first_timestamps *etm_decoder_first_timestamps(const struct decoder *decoder)
{
	return &etm_decoder_of(decoder)->timestamps;
}

/* CoreSight's timestamps are not on perf's clock, so a target has no time. */
void etm_decoder_read_targets(struct decoder *base, struct target_sink *sink, int32_t cpu,
			      int32_t tid)
{
	struct etm_decoder *decoder = container_of(base, struct etm_decoder, base);
	struct targets *targets = alloc_one(struct targets);

	targets->sink = sink;
	targets->own_tid = tid;
	targets->batch = (struct target_batch){ .addresses = targets->addresses, .cpu = cpu };
	decoder->targets = targets;
	base->listener = (struct packet_listener){ .flush = flush_targets, .context = targets };
	decoder->sink.notable |= ETM_TARGET | ETM_ADDRESS;
}

void etm_packet_fields(const struct decoder *base, const struct packet *packet,
		       struct etm_fields *fields)
{
	const struct etm_decoder *decoder = etm_decoder_of(base);

	decoder->parser->read_fields(&decoder->unit, packet->parsed, fields);
	fields->has_address &= (decoder->traits[packet->kind] & ETM_TARGET) != 0;
}

void etm_packet_text(const struct decoder *base, const struct packet *packet, struct text *text)
{
	const struct etm_decoder *decoder = etm_decoder_of(base);

	decoder->parser->write_text(&decoder->unit, packet->parsed, text);
}
