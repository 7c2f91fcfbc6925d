#include "decoder/pt/walker.h"

#include "decoder/pt/codes.h"
#include "decoder/pt/tracer.h"
#include "decoder/pt/x86.h"

#define SYSCALL_SIZE 2 /* of the instruction */

static void start_over(struct pt_walker *walker)
{
	walker->walk = (struct pt_walk){ .next_decode = x86_decode_64 };
	walker->last_ip = 0;
}

void pt_walker_init(struct pt_walker *walker, struct flow_sink *sink, const struct stream *stream)
{
	*walker = (struct pt_walker){ .sink = sink, .stream = stream };
	pt_context_init(&walker->context, sink, stream->cpu, stream->tid);
	start_over(walker);
}

static uint64_t packet_offset(const struct pt_walker *walker)
{
	return walker->packets->offset_of(walker->packets,
					  (size_t)(walker->packet - walker->packets->bytes));
}

static struct pt_here here(const struct pt_walker *walker)
{
	const struct pt_packets *packets = walker->packets;

	return (struct pt_here){
		walker->graph,
		{ walker->packet, packets->bytes + packets->size, walker->last_ip },
		walker->sink->ordered ? packet_offset(walker) : 0,
	};
}

/* ---- Stopping and going on */

static void skip_bits(struct pt_walker *walker, uint64_t bits)
{
	struct pt_walk *walk = &walker->walk;

	if (bits <= NO_BITS)
		return;
	worker_skipped(walker->graph->worker, bits_count(bits));
	pt_detour_skip(&walk->detour, bits);
	walk->after_skipped_bits = true;
	walk->next_tip_not_deferred = pt_next_tip_not_deferred(here(walker).ahead);
}

static void halt(struct pt_walker *walker)
{
	struct pt_walk *walk = &walker->walk;

	skip_bits(walker, walk->deferred_bits);
	walk->deferred_bits = 0;
	walk->state = WALK_STOPPED;
	walk->has_stopped = true;
	walk->sole_origin = NULL;
	graph_reset(walker->graph);
}

static void stop(struct pt_walker *walker, enum stop_reason reason, uint64_t address)
{
	if (reason == STOP_LOST)
		walker->walk.detour.kind = DETOUR_NONE;
	worker_stop(walker->graph->worker, reason, address, packet_offset(walker));
	halt(walker);
}

/* A mismatch that an earlier stop can explain is part of that stop's cost. */
static void stop_at_fault(struct pt_walker *walker)
{
	struct graph_fault fault = walker->graph->fault;
	const struct pt_walk *walk = &walker->walk;
	struct flow_worker *worker = walker->graph->worker;
	const struct code_origin *sole_origin = walk->sole_origin;

	pt_detour_stop(&walker->walk.detour, walker->graph, fault.address);
	if (fault.reason == STOP_MISMATCH && walker->sink->setup->config & PT_CONFIG_NOTNT)
		fault.reason = STOP_LOST;
	if (fault.reason == STOP_MISMATCH &&
	    ((fault.unknown_return && walk->has_stopped) || walk->may_lack_bits)) {
		worker_note_lost_track(worker, fault.address);
		halt(walker);
		return;
	}
	stop(walker, fault.reason, fault.address);
	if (fault.reason == STOP_MISMATCH && sole_origin &&
	    sole_origin == worker->state.errors.origin)
		worker->state.errors.is_own_fault = true;
}

/*
 * Wrong code can lead into right code, by a return or by bits that it left over. So only a mismatch
 * that met no other code since the one before it proves whose fault it is.
 */
static void note_origin(struct pt_walker *walker, uint64_t address)
{
	struct pt_walk *walk = &walker->walk;
	struct flow_worker *worker = walker->graph->worker;
	bool starts = walk->state == WALK_STOPPED && worker->state.errors.reason == STOP_MISMATCH;

	if (!starts && !walk->sole_origin)
		return;

	const struct code_origin *origin = worker_code_at(worker, address)->origin;

	walk->sole_origin = starts || origin == walk->sole_origin ? origin : NULL;
}

/* Whether the graph can take a packet of control flow, other than a TIP that bits wait for. */
static bool is_following(struct pt_walker *walker, bool takes_deferred)
{
	if (walker->walk.state != WALK_FOLLOWING)
		return false;

	struct pt_here place = here(walker);

	pt_context_catch_up(&walker->context, &place);
	if (!walker->walk.deferred_bits || takes_deferred)
		return true;
	graph_fail(walker->graph);
	stop_at_fault(walker);
	return false;
}

/* A branch with no address before it to start from: its TIP.PGE or FUP is missing. */
static void note_stray_branch(struct pt_walker *walker)
{
	if (walker->walk.state == WALK_DISABLED)
		stop(walker, STOP_LOST, 0);
	walker->walk.state = WALK_STOPPED;
}

/* Goes on at an address where the task, the mode or the guest may have changed. */
static void arrive(struct pt_walker *walker, uint64_t address)
{
	struct pt_walk *walk = &walker->walk;
	struct pt_here place = here(walker);

	pt_context_arrive(&walker->context, &place, address, walk->next_decode,
			  walk->next_in_guest);
	pt_detour_arrive(&walk->detour, walker->graph, address);
	if (walk->state == WALK_STOPPED && worker_still_lacks(walker->graph->worker, address)) {
		worker_note_lost_track(walker->graph->worker, address);
		return;
	}
	note_origin(walker, address);
	walk->state = WALK_FOLLOWING;
	graph_start_at(walker->graph, address);
}

/* The next bits are those of the next branches. Any that were missed may have been returns. */
static void regain_bits(struct pt_walker *walker)
{
	if (walker->walk.may_lack_bits)
		stack_clear(&walker->graph->cursor.stack);
	walker->walk.after_skipped_bits = walker->walk.may_lack_bits = false;
}

/* arrive(), at an address that no TNT bit can have been sent ahead of. */
static void resync_at_ip(struct pt_walker *walker, uint64_t address)
{
	regain_bits(walker);
	arrive(walker, address);
}

/* ---- Packets of control flow */

static void follow_bits(struct pt_walker *walker, uint64_t bits)
{
	bool fits = graph_take_bits(walker->graph, &bits);

	walker->walk.deferred_bits = bits == NO_BITS ? 0 : bits;
	if (!fits)
		stop_at_fault(walker);
}

static void take_tnt(struct pt_walker *walker, uint64_t bits)
{
	if (bits <= NO_BITS)
		return;
	walker->walk.interrupted = false;
	if (is_following(walker, false)) {
		if (walker->walk.may_lack_bits && walker->walk.next_tip_not_deferred)
			regain_bits(walker);
		if (!walker->walk.may_lack_bits) {
			follow_bits(walker, bits);
			return;
		}
		worker_note_lost_track(walker->graph->worker, graph_address(walker->graph));
		halt(walker);
	}
	note_stray_branch(walker);
	skip_bits(walker, bits);
}

static void skip_branch(struct pt_walker *walker)
{
	worker_skipped(walker->graph->worker, 1);
}

/* One that comes just as missing code is entered was neither followed nor skipped. */
static void count_interrupt(struct pt_walker *walker)
{
	struct flow_worker *worker = walker->graph->worker;
	size_t size;

	if (worker_code(worker, graph_address(walker->graph), &size))
		worker_followed(worker, 1);
}

/* A TIP has come during a stop. It may show where the vDSO returned. */
static void try_to_leave_vdso(struct pt_walker *walker, uint64_t target)
{
	struct pt_walk *walk = &walker->walk;
	struct pt_here place = here(walker);

	if (walk->detour.kind != DETOUR_VDSO)
		return;
	if (walk->after_skipped_bits &&
	    !(walk->next_tip_not_deferred && pt_next_tip_is_last(place.ahead))) {
		walk->detour.kind = DETOUR_NONE;
		return;
	}
	pt_context_catch_up(&walker->context, &place);
	if (pt_detour_leave_vdso(&walk->detour, walker->graph, target)) {
		walk->state = WALK_FOLLOWING;
		walk->after_skipped_bits = walk->may_lack_bits = false;
	}
}

/* The branch that a TIP belongs to. Returns whether it was a far one. */
static bool take_branch(struct pt_walker *walker, bool enters_kernel)
{
	struct pt_walk *walk = &walker->walk;
	struct graph_branch branch = graph_next_branch(walker->graph);
	bool far = false;

	if (!graph_take_branch(walker->graph, &far)) {
		stop_at_fault(walker);
		skip_branch(walker);
	} else if (enters_kernel) {
		pt_detour_enter_kernel(&walk->detour, walker->graph, branch.address + SYSCALL_SIZE);
	} else if (walk->may_lack_bits && branch.kind == BRANCH_RETURN) {
		/* The return's own bit may have been skipped. This TIP would then be a later one.
		 */
		worker_note_lost_track(walker->graph->worker, branch.address);
		halt(walker);
	}
	return far;
}

/* `changes_level` is set if it goes from the kernel to user code, or the other way. */
static void take_tip(struct pt_walker *walker, const uint64_t *target, bool changes_level)
{
	struct pt_walk *walk = &walker->walk;
	bool enters_kernel = changes_level && target && !is_user_address(*target);
	bool far = false;

	if (walk->state == WALK_STOPPED && target && !walk->interrupted)
		try_to_leave_vdso(walker, *target);
	if (!is_following(walker, true)) {
		note_stray_branch(walker);
		skip_branch(walker);
	} else if (!walk->interrupted) {
		far = take_branch(walker, enters_kernel);
	} else {
		count_interrupt(walker);
		if (enters_kernel)
			pt_detour_enter_kernel(&walk->detour, walker->graph,
					       graph_address(walker->graph));
	}

	/* Only the TIP of a near branch is ever deferred, and such a branch keeps the level. */
	bool may_be_deferred = walk->after_skipped_bits && !changes_level;

	if (!target) {
		if (walk->state == WALK_FOLLOWING)
			stop(walker, STOP_LOST, 0);
	} else if (walk->interrupted || (walk->may_lack_bits && !may_be_deferred)) {
		resync_at_ip(walker, *target);
	} else if (walk->state != WALK_FOLLOWING) {
		walk->may_lack_bits = may_be_deferred;
		arrive(walker, *target);
	} else if (far || pt_walker_changes_mode(walker)) {
		arrive(walker, *target);
	} else {
		note_origin(walker, *target);
		graph_go_to(walker->graph, *target);
	}
	if (walk->deferred_bits && walk->state == WALK_FOLLOWING)
		follow_bits(walker, walk->deferred_bits);
}

static void take_pgd(struct pt_walker *walker, const uint64_t *target)
{
	struct pt_walk *walk = &walker->walk;

	if (!is_following(walker, false)) {
		if (walk->state == WALK_STOPPED)
			skip_branch(walker);
	} else if (walk->interrupted) {
		count_interrupt(walker);
		if (is_user_address(graph_address(walker->graph)))
			pt_detour_enter_kernel(&walk->detour, walker->graph,
					       graph_address(walker->graph));
		worker_log_trace_off(walker->graph->worker, target);
	} else if (!graph_leave(walker->graph, target)) {
		stop_at_fault(walker);
		skip_branch(walker);
	}
	if (!target && !walk->interrupted && walker->sink->filters_out &&
	    (walk->state != WALK_FOLLOWING || walker->graph->may_return_unseen))
		worker_note_exit_without_ip(walker->graph->worker, packet_offset(walker));
	walk->state = WALK_DISABLED;
	graph_forget_place(walker->graph);
}

/* It may come while we follow: a PSB+ just before it can give an address too early (BDM70). */
static void take_pge(struct pt_walker *walker, const uint64_t *target)
{
	if (walker->walk.deferred_bits)
		is_following(walker, false);
	if (target)
		resync_at_ip(walker, *target);
	else
		stop(walker, STOP_LOST, 0);
}

static void take_interrupt(struct pt_walker *walker, uint64_t address, bool aborts)
{
	if (!is_following(walker, false)) {
		if (walker->walk.detour.kind == DETOUR_VDSO)
			pt_detour_arrive(&walker->walk.detour, walker->graph, address);
		return;
	}
	if (!graph_run_to(walker->graph, address, !aborts)) {
		/* The branch just before an abort may have been given a wrong target (BDM64). */
		if (!aborts || walker->graph->fault.reason != STOP_MISMATCH) {
			stop_at_fault(walker);
			return;
		}
		worker_log_position(walker->graph->worker);
		graph_go_to(walker->graph, address);
	}
	worker_log_interrupt(walker->graph->worker, address);
}

static void take_fup(struct pt_walker *walker, const uint64_t *address)
{
	struct pt_walk *walk = &walker->walk;

	if (!address || walk->fup == FUP_ASIDE)
		return;
	if (walk->in_psb) {
		walk->has_psb_address = true;
		walk->psb_address = *address;
	} else if (walk->state == WALK_OVERFLOWED ||
		   (walk->state == WALK_STOPPED && walk->fup == FUP_POSITION)) {
		resync_at_ip(walker, *address);
	} else if (walk->fup != FUP_POSITION) {
		take_interrupt(walker, *address, walk->fup == FUP_ABORT);
		walk->interrupted = true;
	}
}

static void take_address(struct pt_walker *walker, const struct pt_payload *payload,
			 uint64_t last_ip)
{
	const uint64_t *address = payload->ip.suppressed ? NULL : &payload->ip.address;

	if (payload->kind == PT_FUP)
		take_fup(walker, address);
	else if (payload->kind == PT_TIP)
		take_tip(walker, address,
			 last_ip && is_user_address(last_ip) != is_user_address(walker->last_ip));
	else if (payload->kind == PT_TIP_PGD)
		take_pgd(walker, address);
	else
		take_pge(walker, address);
	walker->walk.fup = FUP_INTERRUPT;
	walker->walk.interrupted &= payload->kind == PT_FUP;
}

/* ---- Sync points and overflows */

static bool find_psb_address(const struct pt_walker *walker, uint64_t *address)
{
	struct pt_ahead ahead = here(walker).ahead;
	struct pt_payload payload;

	if (ahead.end - ahead.next > PT_PSB_LOOKAHEAD / 2)
		ahead.end = ahead.next + PT_PSB_LOOKAHEAD / 2;
	while (pt_ahead_read(&ahead, &payload) && payload.kind != PT_PSBEND &&
	       payload.kind != PT_OVF) {
		if (payload.kind == PT_FUP) {
			*address = payload.ip.address;
			return !payload.ip.suppressed;
		}
	}
	return false;
}

/* The code up to the address in the PSB+ ran before it. */
static void take_psb(struct pt_walker *walker)
{
	uint64_t address;

	if (is_following(walker, false) && !walker->walk.interrupted &&
	    find_psb_address(walker, &address) && !graph_run_to(walker->graph, address, false))
		stop_at_fault(walker);
	graph_reset(walker->graph);
	pt_context_reset(&walker->context);
	start_over(walker);
	walker->walk.in_psb = true;
}

static void take_psbend(struct pt_walker *walker)
{
	struct pt_walk *walk = &walker->walk;

	if (walk->in_psb && walk->has_psb_address && !walk->deferred_bits)
		resync_at_ip(walker, walk->psb_address);
	walk->in_psb = false;
}

/*
 * The clock goes on by its MTCs, as in perf and libipt: an overflow is far shorter than their lap.
 */
static void take_overflow(struct pt_walker *walker)
{
	struct pt_walk *walk = &walker->walk;
	uint64_t address = walk->state == WALK_FOLLOWING ? graph_address(walker->graph) : 0;

	is_following(walker, true);
	stop(walker, STOP_LOST, address);
	walk->state = WALK_OVERFLOWED;
	walk->fup = FUP_INTERRUPT;
	walk->in_psb = walk->interrupted = walk->after_skipped_bits = false;
}

/* An OVF can take the place of all but the first byte of a CYC (SKD007). */
static bool hides_overflow(const uint8_t *cyc)
{
	return cyc[0] & 4 && cyc[1] == PT_ESCAPE && cyc[2] == PT_EXT_OVF;
}

/* ---- One packet */

static void log_time(struct pt_walker *walker)
{
	if (walker->walk.state == WALK_FOLLOWING)
		pt_context_log_time(&walker->context, walker->graph);
}

static void take_cycles(struct pt_walker *walker, const uint8_t *cyc, size_t size)
{
	uint64_t cycles = 0;

	while (--size)
		cycles = cycles << 7 | cyc[size] >> 1;
	walker->context.clock.cycles += cycles << 5 | cyc[0] >> 3;
	log_time(walker);
}

static void expect_fup(struct pt_walk *walk, enum pt_kind kind, const uint8_t *packet)
{
	if (walk->in_psb)
		return;
	if (kind == PT_MODE_TSX)
		walk->fup = packet[1] & PT_MODE_ABORT ? FUP_ABORT : FUP_POSITION;
	else if (kind == PT_MODE_EXEC)
		walk->fup = FUP_POSITION;
	else if (packet[kind == PT_CFE ? 2 : 1] & PT_HAS_IP)
		walk->fup = kind == PT_PTWRITE || kind == PT_EXSTOP ? FUP_POSITION : FUP_ASIDE;
}

static instruction_decoder *decoder_of_mode(uint8_t mode)
{
	if (mode & PT_MODE_64_BIT)
		return x86_decode_64;
	return mode & PT_MODE_32_BIT ? x86_decode_32 : x86_decode_16;
}

static void take_packet(struct pt_walker *walker, struct pt_shape shape)
{
	const uint8_t *packet = walker->packet;
	uint64_t last_ip = walker->last_ip;
	struct pt_payload payload = pt_payload_of(shape.kind, packet, &walker->last_ip);

	if (shape.kind != PT_TIP && shape.kind != PT_PAD && shape.kind != PT_CYC &&
	    shape.kind != PT_TNT)
		walker->walk.after_skipped_bits = false;
	switch (payload.kind) {
	case PT_TNT:
		take_tnt(walker, shape.size == 1 ? packet[0] >> 1 : pt_load(packet) >> 16);
		break;
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		take_address(walker, &payload, last_ip);
		break;
	case PT_TSC:
	case PT_TMA:
	case PT_MTC:
		pt_context_advance(&walker->context, &payload);
		log_time(walker);
		break;
	case PT_CBR:
		walker->context.clock.core_ratio = packet[2];
		break;
	case PT_PSB:
		take_psb(walker);
		break;
	case PT_PSBEND:
		take_psbend(walker);
		break;
	case PT_CYC:
		if (packet + shape.size < walker->packets->bytes + walker->packets->size &&
		    hides_overflow(packet))
			take_overflow(walker);
		else
			take_cycles(walker, packet, shape.size);
		break;
	case PT_OVF:
		take_overflow(walker);
		break;
	case PT_PIP:
		walker->walk.next_in_guest = payload.non_root;
		break;
	case PT_MODE_EXEC:
		walker->walk.next_decode = decoder_of_mode(packet[1]);
		expect_fup(&walker->walk, shape.kind, packet);
		break;
	case PT_MODE_TSX:
	case PT_PTWRITE:
	case PT_EXSTOP:
	case PT_BEP:
	case PT_CFE:
	case PT_TRIG:
		expect_fup(&walker->walk, shape.kind, packet);
		break;
	default:
		break;
	}
}

static void resume(struct pt_walker *walker)
{
	walker->graph =
		graph_resume(walker->sink, walker->stream,
			     (struct flow_protocol){ .returns_take_bit = true }, &walker->position);
}

void pt_walker_end(struct pt_walker *walker)
{
	if (!walker->position.known)
		return;
	resume(walker);
	graph_reset(walker->graph);
	graph_pause(walker->graph, &walker->position);
}

size_t pt_walker_run(struct pt_walker *walker, const struct pt_packets *packets, size_t limit)
{
	const uint8_t *next = packets->bytes;
	const uint8_t *end = packets->bytes + limit;

	walker->packets = packets;
	resume(walker);
	walker->context.due = 0;
	while (next < end) {
		unsigned int rest = 0;

		next = pt_walk_fast(walker, next, end, &rest);
		if (next >= end)
			break;

		struct pt_shape shape =
			rest ? (struct pt_shape){ PT_TNT, 1 } : pt_measure_by_code(next);

		walker->packet = next;
		if (rest)
			take_tnt(walker, rest);
		else
			take_packet(walker, shape);
		next += shape.size;
		if (!walker->walk.in_psb)
			pt_context_plan(&walker->context, walker->graph);
	}
	graph_pause(walker->graph, &walker->position);
	return min_u64((size_t)(next - packets->bytes), packets->size);
}
