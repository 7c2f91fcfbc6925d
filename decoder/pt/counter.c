#include "decoder/pt/counter.h"

#include <string.h>

#include "decoder/pt/loops.h"
#include "reader/base/alloc.h"

/* This many bytes are enough for any call of step(). */
#define LOOKAHEAD PT_SYNC_SIZE

struct counter {
	struct decoder decoder;
	struct pt_loops loops;
	struct pt_payload_reader reader;

	bool synced;
	enum undecoded_reason unsynced_reason;
	bool awaits_psbend;
	unsigned int item_size;
	struct pt_frequency frequency;
	struct pt_interrupts interrupts;

	/*
	 * The last bytes of earlier chunks, which are too few to decode. Each has its own file
	 * offset, because they may come from different records.
	 */
	uint8_t held[LOOKAHEAD];
	uint64_t held_offsets[LOOKAHEAD];
	size_t held_size;
	uint64_t end_offset;
};

static void notify_lost_sync(struct counter *counter, uint64_t offset, bool bad_packet)
{
	const struct packet_listener *listener = &counter->decoder.listener;

	pt_payload_reader_reset(&counter->reader);
	if (listener->lost_sync)
		listener->lost_sync(listener->context, offset, bad_packet);
}

static void note_bad_packet(struct counter *counter, uint64_t offset)
{
	occurrences_note(&counter->decoder.tally.anomalies[ANOMALY_BAD_PACKET], offset);
	notify_lost_sync(counter, offset, true);
}

static void lose_sync(struct counter *counter, enum undecoded_reason reason)
{
	counter->synced = false;
	counter->unsynced_reason = reason;
	counter->awaits_psbend = false;
	counter->item_size = 0;
}

static void notify_run(struct counter *counter, const uint8_t *bytes, size_t size, uint64_t offset)
{
	const struct packet_listener *listener = &counter->decoder.listener;

	if (listener->run)
		listener->run(listener->context,
			      &(struct chunk){ .bytes = bytes, .size = size, .offset = offset });
}

static void notify_packet(struct counter *counter, const struct packet *packet)
{
	const struct packet_listener *listener = &counter->decoder.listener;

	if (listener->packet) {
		listener->packet(listener->context, packet);
	} else if (listener->run && packet->kind != PT_BIP) {
		uint8_t padded[PT_MAX_PACKET_SIZE + RUN_MARGIN] = { 0 };

		notify_run(counter, memcpy(padded, packet->bytes, packet->size), packet->size,
			   packet->offset);
	}
}

static void count_packet(struct counter *counter, const struct packet *packet)
{
	struct tally *tally = &counter->decoder.tally;
	enum anomaly anomaly = pt_anomaly_of(packet->kind, packet->bytes);

	if (packet->kind == PT_PSB && counter->awaits_psbend)
		note_bad_packet(counter, packet->offset);
	if (packet->kind == PT_PSB || packet->kind == PT_PSBEND || packet->kind == PT_OVF)
		counter->awaits_psbend = packet->kind == PT_PSB;
	if (anomaly != ANOMALY_COUNT)
		occurrences_note(&tally->anomalies[anomaly], packet->offset);
	counter->item_size = pt_item_size_after(packet->kind, packet->bytes, counter->item_size);
	pt_frequency_add(&counter->frequency, packet->kind, packet->bytes);
	pt_interrupts_add(&counter->interrupts, packet->kind, packet->bytes);
	tally->interrupts = counter->interrupts.count;
	tally->branches += pt_branches_of(packet->kind, packet->bytes);
	tally->packets[packet->kind]++;
	tally->decoded += packet->size;
	notify_packet(counter, packet);
}

/* Passes over bytes that cannot start a PSB, and returns how many. */
static size_t seek(struct counter *counter, const uint8_t *bytes, size_t size, bool last)
{
	const uint8_t *psb = pt_find_psb(bytes, size);
	size_t passed = size;

	if (psb) {
		passed = (size_t)(psb - bytes);
		counter->synced = last || size - passed >= LOOKAHEAD;
	} else if (!last) {
		passed -= min_u64(size, PT_PSB_SIZE - 1);
	}
	counter->decoder.tally.undecoded[counter->unsynced_reason] += passed;
	return passed;
}

/*
 * Consumes some bytes and returns how many. Returns 0 if it needs more bytes first. `last` says
 * that no more will come.
 */
static size_t step(struct counter *counter, const uint8_t *bytes, size_t size, uint64_t offset,
		   bool last)
{
	struct tally *tally = &counter->decoder.tally;

	if (!counter->synced) {
		size_t passed = seek(counter, bytes, size, last);

		if (passed || !counter->synced)
			return passed;
	}

	struct pt_shape shape = pt_measure(bytes, size, counter->item_size);

	if (shape.kind == PT_INCOMPLETE) {
		if (!last)
			return 0;
		tally->undecoded[UNDECODED_CUT_OFF] += size;
		return size;
	}
	if (shape.kind == PT_BAD) {
		note_bad_packet(counter, offset);
		lose_sync(counter, UNDECODED_SKIPPED);
		tally->undecoded[UNDECODED_SKIPPED]++;
		return 1;
	}
	count_packet(counter, &(struct packet){ shape.kind, offset, bytes, shape.size, NULL });
	return shape.size;
}

/* Holds as much of the chunk, from `start` on, as there is room for. Returns how much. */
static size_t hold(struct counter *counter, const struct chunk *chunk, size_t start)
{
	size_t count = min_u64(chunk->size - start, LOOKAHEAD - counter->held_size);

	for (size_t i = start; i < start + count; i++) {
		counter->held[counter->held_size] = chunk->bytes[i];
		counter->held_offsets[counter->held_size++] = chunk->offset + i;
	}
	return count;
}

static bool step_held(struct counter *counter, bool last)
{
	size_t used =
		step(counter, counter->held, counter->held_size, counter->held_offsets[0], last);

	counter->held_size -= used;
	memmove(counter->held, counter->held + used, counter->held_size);
	memmove(counter->held_offsets, counter->held_offsets + used,
		counter->held_size * sizeof(counter->held_offsets[0]));
	return used > 0;
}

/*
 * Decodes the bytes left from earlier chunks, together with the first bytes of this one. Returns
 * where to continue in this chunk.
 */
static size_t straddle(struct counter *counter, const struct chunk *chunk)
{
	size_t taken = 0;

	while (counter->held_size > taken) {
		taken += hold(counter, chunk, taken);
		if (!step_held(counter, false))
			return chunk->size;
	}
	taken -= counter->held_size;
	counter->held_size = 0;
	return taken;
}

/* Adds a stretch to the tally, unless it holds something that only the stepper can record. */
static bool add_stretch(struct counter *counter, const struct chunk *chunk,
			const struct pt_stretch *stretch)
{
	struct tally *tally = &counter->decoder.tally;

	if (stretch->failed || (counter->awaits_psbend && stretch->first_edge == PT_EDGE_OPEN))
		return false;
	for (size_t anomaly = 0; anomaly < ANOMALY_COUNT; anomaly++) {
		const struct pt_anomalies *found = &stretch->anomalies[anomaly];
		struct occurrences *sum = &tally->anomalies[anomaly];

		if (found->count && !sum->count)
			sum->offset = chunk->offset + (size_t)(found->first - chunk->bytes);
		sum->count += found->count;
	}
	for (size_t kind = 0; kind < PT_KIND_COUNT; kind++)
		tally->packets[kind] += stretch->packets[kind];
	tally->decoded += stretch->size;
	pt_frequency_append(&counter->frequency, &stretch->frequency);
	pt_interrupts_append(&counter->interrupts, &stretch->interrupts);
	tally->interrupts = counter->interrupts.count;
	tally->branches += (int64_t)stretch->branches;
	if (stretch->last_edge)
		counter->awaits_psbend = stretch->last_edge == PT_EDGE_OPEN;
	return true;
}

/* How many of the `left` bytes a fast loop may take now. */
static size_t stretch_size(const struct counter *counter, size_t left)
{
	const struct packet_listener *listener = &counter->decoder.listener;
	size_t margin = PT_STRETCH_MARGIN + (listener->run ? RUN_MARGIN : 0);

	if (listener->packet || !counter->synced || counter->item_size || left < margin)
		return 0;
	return min_u64(left - margin, PT_MAX_STRETCH) / PT_STRETCH_UNIT * PT_STRETCH_UNIT;
}

/* Steps from `at` to `end` or just beyond, and returns where it stopped. */
static size_t step_to(struct counter *counter, const struct chunk *chunk, size_t at, size_t end)
{
	while (at < end) {
		size_t used = step(counter, chunk->bytes + at, chunk->size - at, chunk->offset + at,
				   false);

		at += used ? used : hold(counter, chunk, at);
	}
	return at;
}

static void feed(struct decoder *decoder, const struct chunk *chunk)
{
	struct counter *counter = container_of(decoder, struct counter, decoder);
	size_t at = straddle(counter, chunk);

	while (at < chunk->size) {
		size_t size = stretch_size(counter, chunk->size - at);

		if (size) {
			struct pt_stretch stretch =
				pt_loops_count(&counter->loops, chunk->bytes + at, size);

			if (add_stretch(counter, chunk, &stretch)) {
				notify_run(counter, chunk->bytes + at, stretch.size,
					   chunk->offset + at);
				at += stretch.size;
				continue;
			}
		}
		/* The stepper takes all of a failed stretch, so that no byte is tried twice. */
		at = step_to(counter, chunk, at, at + max_u64(size, 1));
	}
	if (chunk->size)
		counter->end_offset = chunk->offset + chunk->size;
}

static void finish_held(struct counter *counter)
{
	while (counter->held_size)
		step_held(counter, true);
}

static void gap(struct decoder *decoder)
{
	struct counter *counter = container_of(decoder, struct counter, decoder);

	finish_held(counter);
	if (counter->synced)
		notify_lost_sync(counter, counter->end_offset, false);
	lose_sync(counter, UNDECODED_BEFORE_SYNC);
}

static void destroy(struct decoder *decoder)
{
	struct counter *counter = container_of(decoder, struct counter, decoder);

	pt_payload_reader_deinit(&counter->reader);
	free(counter);
}

static struct part decode_part(const struct decoder *decoder, const struct chunk *chunk)
{
	const struct packet_listener *listener = &decoder->listener;
	const uint8_t *first = pt_first_split_point(chunk->bytes, chunk->size);
	const uint8_t *last = first ? pt_last_split_point(chunk->bytes, chunk->size) : NULL;

	if (!last || last <= first)
		return (struct part){ 0 };

	struct part part = {
		.decoder = pt_counter_create_with(
			container_of(decoder, struct counter, decoder)->loops.vector),
		.offset = chunk->offset + (size_t)(first - chunk->bytes),
		.size = (size_t)(last - first),
	};

	if (listener->fork) {
		part.decoder->listener = *listener;
		part.decoder->listener.context = listener->fork(listener->context);
	}
	feed(part.decoder,
	     &(struct chunk){ .bytes = first, .size = part.size, .offset = part.offset });
	finish_held(container_of(part.decoder, struct counter, decoder));
	return part;
}

/* The only state that survives a PSB is whether the previous PSB still lacks its PSBEND. */
static void join_part(struct decoder *decoder, const struct part *part)
{
	struct counter *counter = container_of(decoder, struct counter, decoder);
	const struct counter *joined = container_of(part->decoder, struct counter, decoder);
	const struct packet_listener *listener = &decoder->listener;

	finish_held(counter);
	if (counter->awaits_psbend)
		note_bad_packet(counter, part->offset);
	tally_add(&decoder->tally, &part->decoder->tally);
	if (listener->join)
		listener->join(listener->context, part->decoder->listener.context);
	counter->synced = true;
	counter->item_size = 0;
	counter->awaits_psbend = joined->awaits_psbend;
	pt_frequency_append(&counter->frequency, &joined->frequency);
	pt_interrupts_append(&counter->interrupts, &joined->interrupts);
	destroy(part->decoder);
}

bool pt_counter_payload(struct decoder *decoder, const struct packet *packet,
			struct pt_payload *payload, struct value *fields)
{
	return pt_payload_read(&container_of(decoder, struct counter, decoder)->reader, packet,
			       payload, fields);
}

uint64_t pt_counter_frequency_changes(const struct decoder *decoder)
{
	return container_of(decoder, struct counter, decoder)->frequency.changes_at_overflows;
}

struct decoder *pt_counter_create_with(const struct pt_vector_loop *vector)
{
	struct counter *counter = alloc_one(struct counter);

	counter->decoder = (struct decoder){
		.protocol = &pt_protocol,
		.feed = feed,
		.gap = gap,
		.destroy = destroy,
		.decode_part = decode_part,
		.join_part = join_part,
	};
	counter->loops.vector = vector;
	lose_sync(counter, UNDECODED_BEFORE_SYNC);
	return &counter->decoder;
}

struct decoder *pt_counter_create(enum simd_level cap)
{
	return pt_counter_create_with(pt_vector_loop(cap));
}
