#include "decoder/etm/walker.h"

#include <endian.h>

#include "decoder/etm/branches.h"
#include "decoder/etm/decoder.h"
#include "decoder/etm/guard.h"
#include "decoder/etm/rewrite.h"
#include "decoder/etm/shortcut.h"
#include "reader/record.h"

/* No real code runs this far without a branch, but the zeros or data at a wrong address do. */
#define MAX_RANGE_SIZE (256 * KIB)
/* The range decoder keeps every packet until one gives it a range. */
#define MAX_IDLE_PACKETS 4096

struct walker {
	struct range_sink base;
	struct decoder *decoder;
	struct flow_sink *sink;
	struct range_decoder *ranges; /* made on first use */
	struct shortcut shortcut;     /* to it, if `is_exact` */
	struct feed_guard guard;
	const struct etm_protocol *protocol;
	bool is_exact;
	bool has_return_stack;
	uint64_t lag; /* how many atoms the range decoder may hold back */
	const struct stream *stream;
	int32_t own_tid;

	struct flow_worker *worker; /* from a sync point until sync is lost */
	int32_t tid;
	uint64_t offset; /* of the current packet */

	bool running;
	bool has_begun;	       /* with this worker, the trace has said where it is */
	bool has_stopped;      /* with this worker */
	bool is_blind;	       /* since missing code, there has been no range */
	uint64_t pending;      /* atoms that no range has used yet */
	size_t idle;	       /* packets since the last range */
	size_t read_size;      /* of code, for this packet */
	bool ran_away;	       /* that has reached MAX_RANGE_SIZE */
	bool in_exception;     /* the next address is where one was taken */
	struct etm_range last; /* while its target is open; else all zeros */

	/* PTM's range decoder keeps its return stack, though missing code changed the real one. */
	bool has_stale_returns;
	uint64_t fresh_returns; /* above those */
	bool gives_address;	/* the current packet does */
	bool is_astray;		/* it took a stale return, and has had no address since */

	bool at_address; /* while halted: no branch has come since the address in `resumption` */
	struct etmv4_packet resumption;
};

/* ---- Code */

static unsigned int fixed_size(UNUSED const uint8_t *bytes, size_t size)
{
	return size >= OPCODE_SIZE ? OPCODE_SIZE : 0;
}

static unsigned int thumb_size(const uint8_t *bytes, size_t size)
{
	unsigned int needed = size >= 2 && bytes[1] >= 0xe8 ? 4 : 2;

	return size >= needed ? needed : 0;
}

/* Reads an opcode, and with it what is at hand. Returns how many bytes that was. */
static size_t read_code(const struct walker *walker, uint64_t address, uint8_t *bytes, size_t most)
{
	size_t done = 0;

	while (done < OPCODE_SIZE) {
		size_t size;
		const uint8_t *code = worker_code(walker->worker, address + done, &size);

		if (!code)
			break;
		size = min_u64(size, most - done);
		memcpy(bytes + done, code, size);
		done += size;
	}
	return done;
}

static size_t on_read(struct range_sink *base, uint64_t address, uint8_t *bytes, size_t most)
{
	struct walker *walker = container_of(base, struct walker, base);

	walker->ran_away = walker->read_size >= MAX_RANGE_SIZE;
	if (walker->ran_away)
		return 0;

	size_t size = read_code(walker, address, bytes, most);

	walker->read_size += size;
	if (size >= OPCODE_SIZE)
		return size;
	/* The code may end in a short T32 instruction. */
	memset(bytes + size, 0, OPCODE_SIZE - size);
	return thumb_size(bytes, size) ? OPCODE_SIZE : 0;
}

/* Where the code says that execution goes after a range. False if only the trace can say. */
static bool successor(struct walker *walker, const struct etm_range *range, uint64_t *address)
{
	uint64_t branch = range->end - OPCODE_SIZE;
	uint32_t opcode;

	*address = range->end;
	if (!range->taken)
		return range->waypoint != WAYPOINT_NONE;
	if (range->waypoint != WAYPOINT_DIRECT || (range->isa != ISA_A64 && !range->is_call) ||
	    read_code(walker, branch, (uint8_t *)&opcode, OPCODE_SIZE) != OPCODE_SIZE)
		return false;
	*address = arm_branch_target(range->isa, branch, le32toh(opcode));
	return true;
}

/* ---- Halting */

static bool is_v4(const struct walker *walker)
{
	return etm_is_v4_or_later(walker->protocol);
}

static bool is_speculative(const struct walker *walker)
{
	return walker->lag && is_v4(walker);
}

static void note_stop(struct walker *walker, enum stop_reason reason, uint64_t address)
{
	worker_stop(walker->worker, reason, address, walker->offset);
	walker->has_stopped = walker->is_blind = true;
}

static void skip_pending(struct walker *walker, uint64_t keep)
{
	if (walker->pending <= keep)
		return;
	if (!walker->has_stopped)
		note_stop(walker, STOP_LOST, 0);
	worker_skipped(walker->worker, walker->pending - keep);
	walker->pending = keep;
}

static void halt(struct walker *walker)
{
	walker->running = walker->at_address = walker->in_exception = false;
	shortcut_reset(&walker->shortcut);
	walker->last = (struct etm_range){ 0 };
}

static void stop(struct walker *walker, enum stop_reason reason, uint64_t address)
{
	note_stop(walker, reason, address);
	walker->last = (struct etm_range){ 0 };
	walker->has_stale_returns = walker->has_return_stack;
	walker->fresh_returns = 0;
	if (walker->is_exact || reason != STOP_NO_CODE ||
	    (walker->has_return_stack && is_speculative(walker)))
		halt(walker);
}

static void stop_after_last(struct walker *walker)
{
	stop(walker, STOP_MISMATCH,
	     walker->last.isa == ISA_T32 ? walker->last.start : walker->last.end - OPCODE_SIZE);
}

/* The trace goes on after the last range. */
static void arrive(struct walker *walker, UNUSED uint64_t address)
{
	walker->last = (struct etm_range){ 0 };
}

/* Nothing more will be heard of the last range's branch. */
static void leave(struct walker *walker)
{
	walker->last = (struct etm_range){ 0 };
}

static bool awaits_address(const struct walker *walker)
{
	return walker->last.waypoint == WAYPOINT_INDIRECT && walker->last.taken;
}

/* ---- From the range decoder */

/* Only T32 has conditions that the last instruction does not show. */
static bool contradicts_trace(const struct walker *walker, const struct etm_range *range)
{
	bool is_branch = range->waypoint == WAYPOINT_DIRECT || range->waypoint == WAYPOINT_INDIRECT;

	if (range->end - range->start > MAX_RANGE_SIZE)
		return true;
	if (range->waypoint == WAYPOINT_NONE)
		return walker->ran_away;
	if (walker->in_exception)
		return is_branch && walker->is_exact && range->isa == ISA_A64;
	return is_branch && !range->taken && !range->conditional && range->isa != ISA_T32;
}

static void count_fresh_returns(struct walker *walker)
{
	bool pops = awaits_address(walker) && !walker->gives_address;

	if (pops && !walker->fresh_returns) {
		walker->is_astray = walker->is_blind = true;
		leave(walker);
		return;
	}
	walker->fresh_returns -= pops;
	walker->fresh_returns += walker->last.is_call && walker->last.taken;
}

static void count_range(struct walker *walker, const struct etm_range *range)
{
	struct flow_range ran = { range->start, range->end,
				  range->isa == ISA_T32 ? thumb_size : fixed_size,
				  .taken = range->taken };

	if (range->waypoint == WAYPOINT_DIRECT)
		ran.branch = range->is_call	  ? BRANCH_CALL
			     : range->conditional ? BRANCH_CONDITIONAL
						  : BRANCH_JUMP;
	else if (range->waypoint == WAYPOINT_INDIRECT)
		ran.branch = range->is_call ? BRANCH_INDIRECT_CALL : BRANCH_INDIRECT_JUMP;
	if (range->waypoint == WAYPOINT_DIRECT && range->taken)
		ran.has_target = successor(walker, range, &ran.target);
	worker_ran(walker->worker, &ran);
}

static void on_range(struct range_sink *base, const struct etm_range *range)
{
	struct walker *walker = container_of(base, struct walker, base);
	uint64_t atoms = walker->protocol == &etmv3_protocol ? range->instructions
							     : range->waypoint != WAYPOINT_NONE;

	if (!shortcut_hear(&walker->shortcut, range) || !walker->running || walker->is_astray)
		return;
	if (walker->is_exact && awaits_address(walker) && !walker->has_return_stack) {
		stop_after_last(walker);
		return;
	}
	arrive(walker, range->start);
	if (contradicts_trace(walker, range)) {
		stop(walker, STOP_MISMATCH, range->start);
		return;
	}
	count_range(walker, range);
	atoms = min_u64(atoms, walker->pending);
	worker_followed(walker->worker, atoms);
	walker->pending -= atoms;
	walker->last = *range;
	walker->is_blind = false;
	walker->idle = 0;
	if (unlikely(walker->has_stale_returns))
		count_fresh_returns(walker);
}

static void on_unreadable(struct range_sink *base, uint64_t address)
{
	struct walker *walker = container_of(base, struct walker, base);

	if (!walker->running || walker->is_astray)
		return;
	arrive(walker, address);
	stop(walker, walker->ran_away ? STOP_MISMATCH : STOP_NO_CODE, address);
	walker->idle = 0;
}

/* ---- To the range decoder */

/* Atoms are left over where the code has an indirect branch, and the trace no address for it. */
static void settle_atoms(struct walker *walker, bool failed)
{
	bool left_over = walker->pending > walker->lag;

	if (walker->running && awaits_address(walker) && !walker->has_return_stack && left_over &&
	    !is_speculative(walker))
		stop_after_last(walker);
	else if (walker->running && failed && !walker->has_return_stack)
		stop(walker, STOP_LOST, 0);
	else if (failed) /* the call of this return was skipped, so the earlier stop is to blame */
		halt(walker);
	/* Those beyond the depth of speculation were cancelled. */
	if (walker->running && is_speculative(walker) && !walker->is_blind)
		walker->pending = min_u64(walker->pending, walker->lag);
	skip_pending(walker, walker->running && !walker->is_blind ? walker->lag : 0);
}

static void feed(struct walker *walker, const struct packet *packet)
{
	uint8_t bytes[ETMV4_REWRITTEN_SIZE];
	bool taken;

	if (walker->is_exact)
		taken = shortcut_feed(&walker->shortcut, packet->parsed);
	else if (is_v4(walker))
		taken = range_decoder_feed(walker->ranges, bytes,
					   etmv4_rewrite(packet->parsed, bytes));
	else
		taken = range_decoder_feed(walker->ranges, packet->bytes, packet->size);
	walker->ran_away = false;
	walker->read_size = 0;
	if (walker->pending || !taken)
		settle_atoms(walker, !taken);
}

static void restart(struct walker *walker)
{
	shortcut_reset(&walker->shortcut);
	if (walker->ranges)
		range_decoder_reset(walker->ranges);
	else
		walker->ranges =
			range_decoder_create(etm_decoder_unit(walker->decoder), &walker->base);
	walker->shortcut.decoder = walker->ranges;
	walker->guard = (struct feed_guard){ .unit = etm_decoder_unit(walker->decoder) };
	walker->running = walker->ranges;
	walker->has_stale_returns = walker->is_astray = false;
	walker->idle = 0;
}

/* Is called at a branch or an exception, so that an address where nothing ran is no stop. */
static void resume(struct walker *walker, bool at_branch)
{
	uint64_t address = etmv4_address(&walker->resumption);
	uint8_t bytes[ETMV4_REWRITTEN_SIZE];

	walker->at_address = false;
	if (!walker->resumption.has_context)
		return;
	if (!read_code(walker, address, bytes, OPCODE_SIZE)) {
		if (at_branch)
			stop(walker, STOP_NO_CODE, address);
		return;
	}
	restart(walker);
	if (walker->running)
		settle_atoms(walker, !range_decoder_feed(
					     walker->ranges, bytes,
					     etmv4_write_resumption(&walker->resumption, bytes)));
}

/* ---- Packets */

static void enter(struct walker *walker, int32_t tid)
{
	struct exec_context moment = { .cpu = walker->stream->cpu,
				       .tid = tid,
				       .offset = walker->offset };

	if (walker->running)
		shortcut_catch_up(&walker->shortcut);
	walker->tid = tid;
	if (worker_enter(walker->worker, &moment) && walker->ranges) {
		range_decoder_forget_code(walker->ranges, &walker->base);
		shortcut_forget_code(&walker->shortcut);
	}
}

static void enter_context(struct walker *walker, uint32_t context_id)
{
	int32_t id = etm_unit_thread(etm_decoder_unit(walker->decoder), context_id);

	enter(walker, context_id_thread(walker->sink->setup, id, walker->own_tid));
}

/* An address that the code leaves no room for means that the trace is of other code. */
static void check_address(struct walker *walker, uint64_t address)
{
	uint64_t expected;

	if (walker->in_exception)
		return;
	if (successor(walker, &walker->last, &expected) && expected != address) {
		stop_after_last(walker);
		worker_skipped(walker->worker, 1);
	} else {
		arrive(walker, address);
	}
}

/* False for a packet that the range decoder is not to see. */
static bool prepare_exact(struct walker *walker, const struct packet *packet,
			  const struct etm_fields *fields)
{
	enum packet_class class = walker->protocol->base.kinds[packet->kind].class;

	switch (packet->kind) {
	case ETMV4_Q:
	case ETMV4_OVERFLOW:
		stop(walker, STOP_LOST, 0);
		return false;
	case ETMV4_DISCARD:
	case ETMV4_TRANS_FAIL:
	case ETMV4_PE_RESET:
		halt(walker);
		return false;
	case ETMV4_TRACE_ON:
		walker->at_address = false;
		leave(walker);
		worker_log_trace_off(walker->worker, NULL);
		return true;
	case ETMV4_TRACE_INFO:
		if (!awaits_address(walker))
			leave(walker);
		return true;
	default:
		break;
	}
	if (fields->is_context && !awaits_address(walker))
		leave(walker);
	if (fields->has_address)
		check_address(walker, fields->address);
	if (!walker->running && walker->at_address &&
	    (fields->atoms || packet->kind == ETMV4_EXCEPT))
		resume(walker, fields->atoms);
	if (!walker->running && (fields->has_address || fields->is_context)) {
		walker->resumption = *(const struct etmv4_packet *)packet->parsed;
		walker->at_address |= fields->has_address;
	}
	if (packet->kind == ETMV4_EXCEPT && walker->running) {
		walker->in_exception = true;
		if (etmv4_exception_is_at_target(packet->bytes))
			leave(walker);
	}
	return class == CLASS_FLOW || class == CLASS_CONTEXT;
}

static bool prepare_inexact(struct walker *walker, const struct packet *packet,
			    const struct etm_fields *fields)
{
	unsigned int traits = walker->protocol->traits[packet->kind];

	if ((traits & ETM_OVERFLOW) || fields->after_overflow)
		note_stop(walker, STOP_LOST, 0);
	if (fields->is_context && !(is_speculative(walker) && awaits_address(walker)))
		leave(walker);
	walker->gives_address = fields->has_address;
	if (fields->is_context && walker->protocol->base.kinds[packet->kind].class == CLASS_SYNC) {
		walker->has_begun = true;
		walker->is_astray = false;
	}
	if (!walker->running && (traits & ETM_ASYNC))
		restart(walker);
	/* Not every version of the library knows these, and they say nothing of the flow. */
	return !is_v4(walker) || (packet->kind != ETMV4_ITE && packet->kind != ETMV4_TS_MARKER);
}

/* In ETMv3 and PTM, an address is the target of a range that comes with its packet. */
static void pass_address(struct walker *walker, const struct etm_fields *fields)
{
	if (walker->in_exception || !is_v4(walker))
		arrive(walker, fields->address);
	walker->in_exception = walker->is_astray = false;
	walker->has_begun |= is_v4(walker);
}

static void on_packet(void *context, const struct packet *packet)
{
	struct walker *walker = context;
	struct etm_fields fields;

	walker->offset = packet->offset;
	if (unlikely(!walker->worker)) {
		walker->worker = worker_acquire(walker->sink, walker->stream);
		enter(walker, walker->own_tid);
	}
	etm_packet_fields(walker->decoder, packet, &fields);
	if (walker->running && ++walker->idle > MAX_IDLE_PACKETS && !fields.atoms &&
	    (fields.has_address || !walker->is_exact))
		halt(walker);

	bool wanted = walker->is_exact ? prepare_exact(walker, packet, &fields)
				       : prepare_inexact(walker, packet, &fields);

	/* Now, since the range decoder reads a context's code before it tells of the context. */
	if (fields.has_context_id)
		enter_context(walker, fields.context_id);
	/* Branches before the first address are no loss, like bytes before the first A-sync. */
	if (walker->has_begun)
		walker->pending += fields.atoms;
	if (walker->running && wanted &&
	    !feed_guard_admits(&walker->guard, packet->parsed, &fields))
		stop(walker, STOP_LOST, 0);
	if (!walker->running)
		skip_pending(walker, 0);
	else if (wanted)
		feed(walker, packet);
	if (fields.has_address)
		pass_address(walker, &fields);
}

static void on_lost_sync(void *context, uint64_t offset, bool bad_packet)
{
	struct walker *walker = context;

	if (!walker->worker)
		return;
	if (walker->running)
		range_decoder_reset(walker->ranges);
	leave(walker);
	halt(walker);
	walker->pending = 0;
	walker->has_begun = walker->has_stopped = false;
	if (bad_packet)
		worker_stop(walker->worker, STOP_LOST, 0, offset);
	worker_log_trace_off(walker->worker, NULL);
	worker_release(walker->worker);
	walker->worker = NULL;
}

/* Each AUX record begins anew, so a gap alone is no loss. */
static void on_lost_trace(void *context, uint64_t offset)
{
	const struct walker *walker = context;

	if (!walker->sink->has_excerpts)
		flow_sink_note_loss(walker->sink, offset);
}

static void destroy(void *context)
{
	struct walker *walker = context;

	if (walker->ranges)
		range_decoder_destroy(walker->ranges);
	shortcut_deinit(&walker->shortcut);
	free(walker);
}

void etm_follow(struct decoder *decoder, struct flow_sink *sink, const struct stream *stream)
{
	const struct etm_unit *unit = etm_decoder_unit(decoder);
	struct walker *walker = alloc_one(struct walker);
	bool from_v4_on = etm_is_v4_or_later(unit->protocol);

	*walker = (struct walker){
		.base = { on_read, on_range, on_unreadable },
		.decoder = decoder,
		.sink = sink,
		.shortcut = { .sink = &walker->base, .enabled = !etm_unit_has_return_stack(unit) },
		.protocol = unit->protocol,
		.is_exact = from_v4_on && !unit->registers.idr8,
		.has_return_stack = etm_unit_has_return_stack(unit),
		/* ETMv3 can take back its last instruction. */
		.lag = from_v4_on ? unit->registers.idr8 : unit->protocol == &etmv3_protocol,
		.stream = stream,
		.own_tid = stream->tid,
	};
	decoder->listener = (struct packet_listener){ .packet = on_packet,
						      .lost_sync = on_lost_sync,
						      .lost_trace = on_lost_trace,
						      .context = walker,
						      .release = destroy };
}
