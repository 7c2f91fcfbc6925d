/*
 * The targets of TIP and TIP.PGE, and the addresses of PTWRITEs. They wait for the next timing
 * packet, which bounds their time.
 */
#include "decoder/pt/clock.h"
#include "decoder/pt/digest.h"
#include "decoder/pt/tracer.h"

/*
 * The reader of a stream or of a part. A part's reader has no sink, and keeps its digests for the
 * stream's reader.
 */
struct target_reader {
	struct target_sink *sink;
	const struct stream *stream;
	uint64_t last_ip;
	VECTOR(struct pt_digest *) digests;

	struct pt_clock clock;
	VECTOR(uint64_t) waiting;
	VECTOR(uint64_t) ptwrites; /* these also wait for a time */
	bool ptwrite_awaits_fup;
	/*
	 * While the clock's ticks are below `alike_ticks`, later targets can reuse this batch's
	 * time.
	 */
	struct target_batch last_batch;
	uint64_t alike_ticks;
	struct occurrences exits_without_address;
	bool in_guest;
	bool in_psb;	  /* between PSB and PSBEND, where a FUP is only status */
	bool interrupted; /* the last packet with an address was a FUP */
};

static bool has_batch(const struct target_reader *reader)
{
	return reader->waiting.count || reader->ptwrites.count || reader->sink->takes_empty;
}

/*
 * `limit` is a time that the waiting targets are known to precede. Returns what the sink's take()
 * returns.
 */
static uint64_t flush(struct target_reader *reader, const struct pt_clock *clock, uint64_t limit)
{
	struct target_batch *batch = &reader->last_batch;

	reader->alike_ticks = 0;
	if (!has_batch(reader))
		return 0;
	*batch = (struct target_batch){
		.addresses = reader->waiting.items,
		.count = reader->waiting.count,
		.cpu = reader->stream->cpu,
		.tid = reader->stream->tid,
		.in_guest = reader->in_guest,
	};
	if (clock->known) {
		batch->from = pt_clock_time(clock);
		batch->to = min_u64(pt_clock_next_tick(clock),
				    limit >= batch->from ? limit : UINT64_MAX);
		batch->timed = batch->from <= batch->to;
	}
	if (reader->ptwrites.count) {
		struct target_batch ptwrites = *batch;

		ptwrites.addresses = reader->ptwrites.items;
		ptwrites.count = reader->ptwrites.count;
		reader->sink->ptwrites->take(reader->sink->ptwrites, &ptwrites);
	}
	reader->waiting.count = reader->ptwrites.count = 0;
	return reader->sink->take(reader->sink, batch);
}

static void flush_now(void *context)
{
	struct target_reader *reader = context;

	flush(reader, &reader->clock, UINT64_MAX);
}

static void add_ptwrite(struct target_reader *reader, uint64_t address)
{
	reader->ptwrite_awaits_fup = false;
	if (!reader->sink->ptwrites)
		return;
	if (reader->ptwrites.count == MAX_BATCH_TARGETS)
		flush_now(reader);
	*vector_push(&reader->ptwrites) = address;
	reader->alike_ticks = 0; /* so that the next MTC flushes it */
}

static void stop_awaiting_fup(struct target_reader *reader)
{
	if (reader->ptwrite_awaits_fup)
		add_ptwrite(reader, 0);
}

static void take_alike(struct target_reader *reader, const uint64_t *addresses, size_t count)
{
	reader->last_batch.addresses = addresses;
	reader->last_batch.count = count;
	if (count)
		reader->sink->take(reader->sink, &reader->last_batch);
}

static void add_targets(struct target_reader *reader, const uint64_t *addresses, size_t count)
{
	for (size_t taken; count; addresses += taken, count -= taken) {
		if (reader->waiting.count == MAX_BATCH_TARGETS)
			flush_now(reader);
		taken = min_u64(count, MAX_BATCH_TARGETS - reader->waiting.count);
		vector_append(&reader->waiting, addresses, taken);
	}
}

static void add_timing(struct target_reader *reader, const struct pt_payload *payload)
{
	struct pt_clock *clock = &reader->clock;
	struct pt_clock before = *clock;

	pt_clock_advance(clock, payload);
	reader->alike_ticks = 0;
	if (!has_batch(reader))
		return;

	bool advanced = clock->known && pt_clock_tsc(clock) > pt_clock_tsc(&before);
	uint64_t alike_until = flush(reader, &before, advanced ? pt_clock_time(clock) : UINT64_MAX);

	if (payload->kind == PT_MTC)
		reader->alike_ticks =
			clock->known ? pt_clock_ticks_until(clock, alike_until) : UINT64_MAX;
}

static void lose_sync(struct target_reader *reader)
{
	stop_awaiting_fup(reader);
	flush_now(reader);
	vector_deinit(&reader->waiting);
	vector_deinit(&reader->ptwrites);
	pt_clock_reset(&reader->clock);
	reader->in_guest = reader->in_psb = reader->interrupted = false;
	reader->sink->take_exits(reader->sink, &reader->exits_without_address);
	reader->exits_without_address.count = 0;
}

static void add_payload(struct target_reader *reader, const struct pt_event *event)
{
	uint8_t padded[sizeof(event->bytes) + RUN_MARGIN] = { 0 };
	struct pt_payload payload = pt_payload_of(
		event->kind, memcpy(padded, event->bytes, sizeof(event->bytes)), &(uint64_t){ 0 });

	if (payload.kind == PT_PIP) {
		if (payload.non_root != reader->in_guest)
			flush_now(reader);
		reader->in_guest = payload.non_root;
	} else if (payload.kind != PT_BAD) {
		add_timing(reader, &payload);
	}
}

static void add_event(struct target_reader *reader, const struct pt_event *event)
{
	reader->interrupted &= !event->follows_branch;
	switch (event->kind) {
	case PT_TIP_PGD:
		if (!reader->interrupted)
			occurrences_note(&reader->exits_without_address, event->offset);
		reader->interrupted = false;
		break;
	case PT_PTWRITE:
		stop_awaiting_fup(reader);
		reader->ptwrite_awaits_fup = event->bytes[1] & PT_HAS_IP;
		if (!reader->ptwrite_awaits_fup)
			add_ptwrite(reader, 0);
		break;
	case PT_OVF:
		stop_awaiting_fup(reader);
		add_payload(reader, event);
		break;
	case PT_FUP:
		reader->interrupted = !reader->in_psb && !reader->ptwrite_awaits_fup;
		if (!reader->in_psb && reader->ptwrite_awaits_fup)
			add_ptwrite(reader, event->address);
		break;
	case PT_PSB:
	case PT_PSBEND:
		reader->in_psb = event->kind == PT_PSB;
		break;
	case PT_BAD:
		lose_sync(reader);
		break;
	default:
		add_payload(reader, event);
		break;
	}
}

/* Consumes consecutive MTCs that change only the clock, and returns how many. */
static size_t skip_mtcs(struct target_reader *reader, const struct pt_event *events, size_t count)
{
	size_t i = 0;

	for (; i < count && events[i].kind == PT_MTC && reader->clock.ticks < reader->alike_ticks;
	     i++) {
		reader->interrupted &= !events[i].follows_branch;
		pt_clock_tick(&reader->clock, events[i].bytes[1]);
	}
	return i;
}

static void read_digest(struct target_reader *reader, const struct pt_digest *digest)
{
	const struct pt_event *events = digest->events;
	size_t done = 0; /* targets */

	for (size_t i = 0; i < digest->event_count; i++) {
		size_t skipped = skip_mtcs(reader, events + i, digest->event_count - i);

		if (skipped) {
			i += skipped - 1;
			take_alike(reader, reader->waiting.items, reader->waiting.count);
			take_alike(reader, digest->targets + done, events[i].targets_before - done);
			reader->waiting.count = 0;
		} else {
			add_targets(reader, digest->targets + done,
				    events[i].targets_before - done);
			add_event(reader, &events[i]);
		}
		done = events[i].targets_before;
	}
	add_targets(reader, digest->targets + done, digest->target_count - done);
	reader->interrupted &= !digest->ends_with_branch;
}

/* ---- The listener */

static struct pt_digest *open_digest(struct target_reader *part)
{
	if (!part->digests.count ||
	    pt_digest_is_full(part->digests.items[part->digests.count - 1])) {
		struct pt_digest *digest = alloc_resize(NULL, 1, sizeof(*digest));

		pt_digest_init(digest);
		*vector_push(&part->digests) = digest;
	}
	return part->digests.items[part->digests.count - 1];
}

static void on_run(void *context, const struct chunk *run)
{
	struct target_reader *reader = context;
	struct pt_digest digest;

	for (size_t at = 0; at < run->size;) {
		if (!reader->sink) {
			at = pt_digest_add_run(open_digest(reader), run, at, &reader->last_ip);
			continue;
		}
		pt_digest_init(&digest);
		at = pt_digest_add_run(&digest, run, at, &reader->last_ip);
		read_digest(reader, &digest);
	}
}

static void on_lost_sync(void *context, UNUSED uint64_t offset, UNUSED bool bad_packet)
{
	struct target_reader *reader = context;

	if (reader->sink)
		lose_sync(reader);
	else
		pt_digest_add_lost_sync(open_digest(reader));
}

static void release(void *context)
{
	struct target_reader *reader = context;

	vector_for_each(digest, &reader->digests)
		free(*digest);
	vector_deinit(&reader->digests);
	vector_deinit(&reader->waiting);
	vector_deinit(&reader->ptwrites);
	free(reader);
}

static void *fork_reader(UNUSED const void *context)
{
	return alloc_one(struct target_reader);
}

static void join_reader(void *context, void *forked)
{
	struct target_reader *part = forked;

	vector_for_each(digest, &part->digests)
		read_digest(context, *digest);
	release(part);
}

void pt_read_targets(struct stream *stream, struct target_sink *sink)
{
	struct target_reader *reader = alloc_one(struct target_reader);

	*reader = (struct target_reader){ .sink = sink, .stream = stream };
	pt_clock_init(&reader->clock, sink->setup);
	stream->decoder->listener = (struct packet_listener){
		.run = on_run,
		.lost_sync = on_lost_sync,
		.fork = fork_reader,
		.join = join_reader,
		.release = release,
		.flush = flush_now,
		.context = reader,
	};
}
