#include "decoder/etm/range_walker.h"

#include <endian.h>

#include "decoder/etm/branches.h"
#include "decoder/etm/guard.h"
#include "decoder/etm/rewrite.h"

/* No real code runs this far without a branch, but the zeros or data at a wrong address do. */
#define MAX_RANGE_SIZE (256 * KIB)
/* The range decoder keeps every packet until one gives it a range. */
#define MAX_IDLE_PACKETS 4096
/* The depth of a tracer's return stack, which the range decoder's is sure to have too. */
#define MAX_STACKED_RETURNS 15

struct range_walker {
	struct range_sink base;
	const struct etm_unit *unit;
	struct etm_walk *walk;
	struct range_decoder *ranges; /* made on first use */
	struct feed_guard guard;
	bool has_return_stack;
	uint64_t max_held_atoms; /* that the range decoder may hold back, until they are final */

	bool running;
	bool is_skipping;	/* there has been no range since the last stop */
	uint64_t pending_atoms; /* that no range has used yet */
	size_t idle_packets;	/* since the last range */
	size_t read_size;	/* of code, for this packet */
	bool range_too_long;	/* that has reached MAX_RANGE_SIZE */
	bool in_exception;	/* the next address is where one was taken */
	struct etm_range last;	/* until it is known where it went; otherwise all zeros */

	uint64_t next_address; /* where it went, until another range comes; or 0 */

	uint64_t stacked_returns; /* in AArch32: the range decoder's stack has at least so many */

	/* PTM's range decoder keeps its return stack, though missing code changed the real one. */
	bool has_stale_returns;
	uint64_t fresh_returns; /* above the stale ones */
	bool packet_has_address;
	bool after_bad_return; /* it took a stale return, and has had no address since */
};

static bool is_v4(const struct range_walker *walker)
{
	return etm_is_v4_or_later(walker->unit->protocol);
}

/* Whether each packet's ranges come at once, so that the next packet can be checked by them. */
static bool is_prompt(const struct range_walker *walker)
{
	return is_v4(walker) && !etm_unit_speculates(walker->unit);
}

/* ---- Code */

/* Reads an opcode, and with it what is at hand. Returns how many bytes that was. */
static size_t read_code(const struct range_walker *walker, uint64_t address, uint8_t *bytes,
			size_t most)
{
	size_t done = 0;

	while (done < OPCODE_SIZE) {
		size_t size;
		const uint8_t *code = worker_code(walker->walk->worker, address + done, &size);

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
	struct range_walker *walker = container_of(base, struct range_walker, base);

	walker->range_too_long = walker->read_size >= MAX_RANGE_SIZE;
	if (walker->range_too_long)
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
static bool find_successor(struct range_walker *walker, const struct etm_range *range,
			   uint64_t *address)
{
	uint64_t branch = range->end - range->last_size;
	uint32_t opcode = 0;

	*address = range->end;
	if (!range->taken)
		return range->waypoint != WAYPOINT_NONE;
	if (range->waypoint != WAYPOINT_DIRECT ||
	    read_code(walker, branch, (uint8_t *)&opcode, OPCODE_SIZE) < range->last_size)
		return false;
	*address = arm_branch_target(range->isa, branch, le32toh(opcode));
	return true;
}

/* ---- The last range */

/* `arrival` is where the trace goes on, or NULL if it does not say. */
static void end_last_range(struct range_walker *walker, const uint64_t *arrival)
{
	walker->next_address = arrival ? *arrival : 0;
	walker->last = (struct etm_range){ 0 };
}

/* Where execution stands, or 0 if that is not known. */
static uint64_t find_position(struct range_walker *walker)
{
	uint64_t address;

	if (!walker->last.end)
		return walker->next_address;
	if (walker->last.waypoint == WAYPOINT_NONE)
		return walker->last.end;
	return find_successor(walker, &walker->last, &address) ? address : 0;
}

static bool needs_target(const struct range_walker *walker)
{
	return walker->last.waypoint == WAYPOINT_INDIRECT && walker->last.taken;
}

/* ---- Halting */

static void skip_pending_atoms(struct range_walker *walker, uint64_t kept)
{
	if (walker->pending_atoms <= kept)
		return;
	walker->is_skipping |= !walker->walk->has_stopped;
	etm_walk_skip(walker->walk, walker->pending_atoms - kept);
	walker->pending_atoms = kept;
}

static void halt(struct range_walker *walker)
{
	end_last_range(walker, NULL);
	walker->running = walker->in_exception = false;
}

/* Where it can, the range decoder finds its own way past missing code. */
static void stop(struct range_walker *walker, enum stop_reason reason, uint64_t address)
{
	end_last_range(walker, NULL);
	etm_walk_stop(walker->walk, reason, address);
	walker->is_skipping = true;
	walker->has_stale_returns = walker->has_return_stack;
	walker->fresh_returns = 0;
	if (reason != STOP_NO_CODE || (walker->has_return_stack && is_v4(walker)))
		halt(walker);
}

static void stop_at_last_branch(struct range_walker *walker)
{
	stop(walker, STOP_MISMATCH, walker->last.end - walker->last.last_size);
}

/* ---- From the range decoder */

static bool contradicts_trace(const struct range_walker *walker, const struct etm_range *range)
{
	bool is_branch = range->waypoint == WAYPOINT_DIRECT || range->waypoint == WAYPOINT_INDIRECT;

	if (range->end - range->start > MAX_RANGE_SIZE)
		return true;
	if (range->waypoint == WAYPOINT_NONE)
		return walker->range_too_long;
	/* In T32, an IT instruction before a branch can give it a condition. */
	return is_branch && !walker->in_exception && !range->taken && !range->conditional &&
	       range->isa != ISA_T32;
}

static void count_fresh_returns(struct range_walker *walker)
{
	bool pops = needs_target(walker) && !walker->packet_has_address;

	if (pops && !walker->fresh_returns) {
		walker->after_bad_return = walker->is_skipping = true;
		etm_walk_lose_track(walker->walk, walker->last.start);
		end_last_range(walker, NULL);
		return;
	}
	walker->fresh_returns -= pops;
	walker->fresh_returns += walker->last.is_call && walker->last.taken;
}

static enum branch_kind branch_kind_of(const struct etm_range *range)
{
	if (range->waypoint == WAYPOINT_DIRECT && range->is_call)
		return BRANCH_CALL;
	if (range->waypoint == WAYPOINT_DIRECT)
		return range->conditional || !range->taken ? BRANCH_CONDITIONAL : BRANCH_JUMP;
	if (range->waypoint != WAYPOINT_INDIRECT)
		return BRANCH_NONE;
	if (range->is_call)
		return BRANCH_INDIRECT_CALL;
	if (range->is_exception_return)
		return BRANCH_FAR;
	return range->is_return ? BRANCH_RETURN : BRANCH_INDIRECT_JUMP;
}

static void report_range(struct range_walker *walker, const struct etm_range *range)
{
	struct flow_range ran = { .start = range->start,
				  .end = range->end,
				  .sizer = range->isa == ISA_T32 ? thumb_size : fixed_size,
				  .branch = branch_kind_of(range),
				  .taken = range->taken };

	if (range->waypoint == WAYPOINT_DIRECT && range->taken)
		ran.has_target = find_successor(walker, range, &ran.target);
	etm_walk_log_time(walker->walk);
	worker_ran(walker->walk->worker, &ran);
}

static void on_range(struct range_sink *base, const struct etm_range *range)
{
	struct range_walker *walker = container_of(base, struct range_walker, base);
	uint64_t atoms = walker->unit->protocol == &etmv3_protocol
				 ? range->instructions
				 : range->waypoint != WAYPOINT_NONE;

	if (!walker->running || walker->after_bad_return)
		return;
	if (is_prompt(walker) && needs_target(walker) && !walker->has_return_stack) {
		stop_at_last_branch(walker);
		return;
	}
	walker->stacked_returns -= needs_target(walker) && walker->stacked_returns;
	walker->stacked_returns +=
		range->is_call && range->taken && walker->stacked_returns < MAX_STACKED_RETURNS;
	end_last_range(walker, &range->start);
	if (contradicts_trace(walker, range)) {
		stop(walker, STOP_MISMATCH, range->start);
		return;
	}
	report_range(walker, range);
	atoms = min_u64(atoms, walker->pending_atoms);
	worker_followed(walker->walk->worker, atoms);
	walker->pending_atoms -= atoms;
	walker->last = *range;
	walker->is_skipping = false;
	walker->idle_packets = 0;
	if (unlikely(walker->has_stale_returns))
		count_fresh_returns(walker);
}

static void on_unreadable(struct range_sink *base, uint64_t address)
{
	struct range_walker *walker = container_of(base, struct range_walker, base);

	if (!walker->running || walker->after_bad_return)
		return;
	etm_walk_log_time(walker->walk);
	stop(walker, walker->range_too_long ? STOP_MISMATCH : STOP_NO_CODE, address);
	walker->idle_packets = 0;
}

static void on_exception(struct range_sink *base, const uint64_t *return_address)
{
	struct range_walker *walker = container_of(base, struct range_walker, base);
	uint64_t address = return_address ? *return_address : find_position(walker);

	if (!walker->running || walker->is_skipping)
		return;
	if (address)
		worker_log_interrupt(walker->walk->worker, address);
	else /* the handler must not pass for the target of the last branch */
		worker_log_trace_off(walker->walk->worker, NULL);
	end_last_range(walker, NULL);
}

static void note_trace_off(struct range_walker *walker)
{
	uint64_t target = find_position(walker);

	worker_log_trace_off(walker->walk->worker, target ? &target : NULL);
	end_last_range(walker, NULL);
}

static void on_trace_on(struct range_sink *base)
{
	note_trace_off(container_of(base, struct range_walker, base));
}

static void on_timestamp(struct range_sink *base, uint64_t timestamp)
{
	container_of(base, struct range_walker, base)->walk->timestamp = timestamp;
}

/* ---- To the range decoder */

/* Atoms are left over where the code has an indirect branch, and the trace no address for it. */
static void check_pending_atoms(struct range_walker *walker, bool decoder_failed)
{
	bool speculates = etm_unit_speculates(walker->unit);
	bool has_leftovers = walker->pending_atoms > walker->max_held_atoms;

	if (walker->running && needs_target(walker) && !walker->has_return_stack && has_leftovers &&
	    !speculates)
		stop_at_last_branch(walker);
	else if (walker->running && decoder_failed && !walker->has_return_stack)
		stop(walker, STOP_LOST, 0);
	else if (decoder_failed) /* a return's call was skipped, so the earlier stop is to blame */
		halt(walker);
	/* Atoms beyond the depth of speculation were cancelled. */
	if (walker->running && speculates && !walker->is_skipping)
		walker->pending_atoms = min_u64(walker->pending_atoms, walker->max_held_atoms);
	skip_pending_atoms(walker,
			   walker->running && !walker->is_skipping ? walker->max_held_atoms : 0);
}

static void feed(struct range_walker *walker, const uint8_t *bytes, size_t size)
{
	bool taken = range_decoder_feed(walker->ranges, bytes, size);

	walker->range_too_long = false;
	walker->read_size = 0;
	if (walker->pending_atoms || !taken)
		check_pending_atoms(walker, !taken);
}

static void restart(struct range_walker *walker)
{
	if (walker->ranges)
		range_decoder_reset(walker->ranges);
	else
		walker->ranges = range_decoder_create(walker->unit, &walker->base);
	walker->guard = (struct feed_guard){ .unit = walker->unit };
	walker->running = walker->ranges;
	walker->has_stale_returns = walker->after_bad_return = walker->is_skipping = false;
	walker->idle_packets = walker->stacked_returns = 0;
}

/* Feeds a packet, or skips its atoms if the walker is halted. */
static void take_packet(struct range_walker *walker, const struct packet *packet,
			const struct etm_fields *fields)
{
	uint8_t rewritten[ETMV4_REWRITTEN_SIZE];

	if (walker->running && ++walker->idle_packets > MAX_IDLE_PACKETS && !fields->atoms)
		halt(walker);
	if (walker->walk->has_begun)
		walker->pending_atoms += fields->atoms;
	if (walker->running && !feed_guard_admits(&walker->guard, packet->parsed, fields))
		stop(walker, STOP_LOST, 0);
	if (!walker->running)
		skip_pending_atoms(walker, 0);
	else if (is_v4(walker))
		feed(walker, rewritten, etmv4_rewrite(packet->parsed, rewritten));
	else
		feed(walker, packet->bytes, packet->size);
	if (!fields->has_address)
		return;
	/* In ETMv3 and PTM, an address is the target of a range that comes with its packet. */
	if (walker->in_exception)
		end_last_range(walker, NULL);
	else if (!is_v4(walker))
		end_last_range(walker, &fields->address);
	walker->in_exception = walker->after_bad_return = false;
	walker->walk->has_begun |= is_v4(walker);
}

struct range_walker *range_walker_create(const struct etm_unit *unit)
{
	struct range_walker *walker = alloc_one(struct range_walker);

	walker->base = (struct range_sink){ on_read,	  on_range,    on_unreadable,
					    on_exception, on_trace_on, on_timestamp };
	walker->unit = unit;
	walker->has_return_stack = etm_unit_has_return_stack(unit);
	/* ETMv3 can take back its last instruction. */
	walker->max_held_atoms =
		is_v4(walker) ? unit->registers.idr8 : unit->protocol == &etmv3_protocol;
	return walker;
}

void range_walker_destroy(struct range_walker *walker)
{
	if (walker->ranges)
		range_decoder_destroy(walker->ranges);
	free(walker);
}

void range_walker_forget_code(struct range_walker *walker)
{
	if (walker->ranges)
		range_decoder_forget_code(walker->ranges, &walker->base);
}

/* ---- Stretches of AArch32 */

void range_walker_start(struct range_walker *walker, struct etm_walk *walk,
			const struct etmv4_packet *packet)
{
	uint8_t bytes[ETMV4_REWRITTEN_SIZE];

	walker->walk = walk;
	restart(walker);
	if (walker->running)
		feed(walker, bytes, etmv4_write_resumption(packet, bytes));
}

/* An address that the code leaves no room for means that the trace is of other code. */
static void check_target(struct range_walker *walker, uint64_t address)
{
	uint64_t expected;

	if (find_successor(walker, &walker->last, &expected) && expected != address) {
		stop_at_last_branch(walker);
		etm_walk_skip(walker->walk, 1);
	} else {
		end_last_range(walker, &address);
	}
}

/* The range decoder pops an open target even if the exception gives it, and crashes on none. */
static void begin_exception(struct range_walker *walker, bool is_at_target)
{
	bool pops = walker->has_return_stack && needs_target(walker);

	if (pops && (is_at_target || !walker->stacked_returns)) {
		halt(walker);
		return;
	}
	walker->stacked_returns -= pops;
	walker->in_exception = true;
	if (is_at_target || pops)
		end_last_range(walker, NULL);
}

bool range_walker_take(struct range_walker *walker, struct etm_walk *walk,
		       const struct etmv4_packet *packet)
{
	struct etm_fields fields;

	walker->walk = walk;
	etmv4_read_fields(walker->unit, packet, &fields);
	fields.has_address &= (ete_protocol.traits[packet->kind] & ETM_TARGET) != 0;
	if (fields.is_context && !needs_target(walker))
		end_last_range(walker, NULL);
	if (fields.has_address && !walker->in_exception)
		check_target(walker, fields.address);
	if (packet->kind == ETMV4_EXCEPT)
		begin_exception(walker, etmv4_exception_is_at_target(packet->bytes));
	take_packet(walker, &(struct packet){ .parsed = packet }, &fields);
	return walker->running;
}

void range_walker_halt(struct range_walker *walker, struct etm_walk *walk)
{
	walker->walk = walk;
	halt(walker);
}

/* ---- Whole streams. The walk has a worker from a sync point until sync is lost. */

static void enter_context(struct range_walker *walker)
{
	struct exec_context exec = etm_walk_exec_context(walker->walk);

	if (worker_enter(walker->walk->worker, &exec))
		range_walker_forget_code(walker);
}

/*
 * These say nothing of the flow. Not every version of the library knows the first two, and for a
 * P-header with no atoms it gives a range whose fields are not set.
 */
static bool upsets_library(const struct range_walker *walker, unsigned int kind,
			   const struct etm_fields *fields)
{
	if (is_v4(walker))
		return kind == ETMV4_ITE || kind == ETMV4_TS_MARKER;
	return walker->unit->protocol == &etmv3_protocol && kind == ETMV3_P_HDR && !fields->atoms;
}

void range_walker_take_any(struct range_walker *walker, struct etm_walk *walk,
			   const struct packet *packet, const struct etm_fields *fields)
{
	const struct etm_protocol *protocol = walker->unit->protocol;

	walker->walk = walk;
	walk->offset = packet->offset;
	if (unlikely(!walk->worker)) {
		walk->worker = worker_acquire(walk->source.sink, walk->source.stream);
		enter_context(walker);
	}
	if ((protocol->traits[packet->kind] & ETM_OVERFLOW) || fields->after_overflow) {
		end_last_range(walker, NULL);
		etm_walk_stop(walk, STOP_LOST, 0);
		walker->is_skipping = true;
	}
	if (fields->is_context && !(is_v4(walker) && needs_target(walker)))
		end_last_range(walker, NULL);
	walker->packet_has_address = fields->has_address;
	if (fields->is_context && protocol->base.kinds[packet->kind].class == CLASS_SYNC) {
		walk->has_begun = true;
		walker->after_bad_return = false;
	}
	if (!walker->running && (protocol->traits[packet->kind] & ETM_ASYNC))
		restart(walker);
	/* The range decoder reads a context's code before it tells of the context. */
	if (fields->has_context_id) {
		etm_walk_set_context_id(walk, fields->context_id);
		enter_context(walker);
	}
	if (!upsets_library(walker, packet->kind, fields))
		take_packet(walker, packet, fields);
}

void range_walker_lose_sync(struct range_walker *walker, struct etm_walk *walk)
{
	if (!walk->worker)
		return;
	if (walker->running)
		range_decoder_reset(walker->ranges);
	note_trace_off(walker);
	halt(walker);
	walker->pending_atoms = 0;
	worker_release(walk->worker);
	*walk = etm_walk_start(&walk->source);
}
