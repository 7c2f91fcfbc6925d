#include "decoder/etm/a64_walker.h"

#include "decoder/etm/a64.h"
#include "decoder/etm/encodings.h"
#include "decoder/etm/range_walker.h"

#define ONE_TAKEN_BIT 3

uint32_t etmv4_atom_bits[UINT8_MAX + 1];

static void fill_atom_bits(void)
{
	const struct etmv4_grammar *grammar = etmv4_grammar((struct etmv4_dialect){ 0 }, 0);

	for (unsigned int header = ETMV4_FIRST_ATOM_HEADER; header <= UINT8_MAX; header++) {
		struct etmv4_packet packet = { 0 };
		uint8_t byte = (uint8_t)header;
		uint8_t mark;

		etmv4_measure(grammar, &byte, &mark);
		etmv4_read(&packet, mark, &byte, 1);

		struct etmv4_atoms atoms = etmv4_atoms(&packet);
		uint32_t bits = NO_BITS;

		for (unsigned int i = 0; i < atoms.count; i++)
			bits = bits << 1 | (atoms.taken >> i & 1);
		etmv4_atom_bits[header] = bits;
	}
}

void a64_walker_init(struct a64_walker *walker, const struct etm_source *source)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct etmv4_dialect dialect = etmv4_dialect_of(source->unit);

	pthread_once(&once, fill_atom_bits);
	*walker = (struct a64_walker){
		.walk = etm_walk_start(source),
		.grammar = etmv4_grammar(dialect, 0),
		.decode = a64_decoder_for(source->unit),
		.has_return_stack = etm_unit_has_return_stack(source->unit),
		.packet.dialect = dialect,
		.context_is_new = true,
	};
}

void a64_walker_deinit(struct a64_walker *walker)
{
	if (walker->aarch32)
		range_walker_destroy(walker->aarch32);
}

/* ---- Losing the place */

/* The last branch ran, whether or not the trace will say where it went. */
static void end_last_branch(struct a64_walker *walker)
{
	bool far;

	if (walker->place == PLACE_NEEDS_TARGET)
		graph_take_branch(walker->graph, &far);
	else if (walker->place == PLACE_IN_AARCH32)
		range_walker_halt(walker->aarch32, &walker->walk);
	else
		return;
	walker->place = PLACE_UNKNOWN;
}

/* Forgets the return stack too. */
static void leave_code(struct a64_walker *walker)
{
	end_last_branch(walker);
	graph_reset(walker->graph);
	walker->place = PLACE_UNKNOWN;
	walker->is_after_atom = false;
}

/* The trace says only when tracing comes on again, so this is called then. */
static void note_trace_off(struct a64_walker *walker)
{
	uint64_t target = graph_address(walker->graph);
	/* Many tracers give the address of an exception's handler though that is not traced. */
	bool has_target = walker->place == PLACE_KNOWN && target != walker->handler;

	end_last_branch(walker);
	worker_log_trace_off(walker->walk.worker, has_target ? &target : NULL);
	graph_forget_place(walker->graph);
	leave_code(walker);
}

static void stop(struct a64_walker *walker, enum stop_reason reason, uint64_t address)
{
	end_last_branch(walker);
	etm_walk_stop(&walker->walk, reason, address);
	graph_forget_place(walker->graph);
	leave_code(walker);
}

static void stop_at_fault(struct a64_walker *walker)
{
	stop(walker, walker->graph->fault.reason, walker->graph->fault.address);
}

/* ---- Addresses and contexts */

static void enter_context(struct a64_walker *walker)
{
	if (!walker->context_is_new)
		return;

	struct exec_context exec = etm_walk_exec_context(&walker->walk);

	walker->context_is_new = false;
	graph_enter(walker->graph, &exec, walker->decode, false);
	if (walker->aarch32)
		range_walker_forget_code(walker->aarch32);
}

/* Execution goes on at the address that the packets gave last. */
static void go_to_address(struct a64_walker *walker)
{
	graph_forget_place(walker->graph);
	enter_context(walker);
	walker->walk.has_begun = true;
	walker->is_after_atom = false;
	if (walker->execution_state == STATE_AARCH64) {
		graph_go_to(walker->graph, etmv4_address(&walker->packet));
		walker->place = PLACE_KNOWN;
	} else if (walker->execution_state == STATE_AARCH32) {
		leave_code(walker);
		walker->aarch32 = walker->aarch32 ?: range_walker_create(walker->walk.source.unit);
		range_walker_start(walker->aarch32, &walker->walk, &walker->packet);
		walker->place = PLACE_IN_AARCH32;
	}
}

static void take_target(struct a64_walker *walker)
{
	bool moves = walker->place == PLACE_KNOWN &&
		     etmv4_address(&walker->packet) != graph_address(walker->graph);

	if (moves && walker->is_after_atom) {
		/* The code has a direct branch where the trace has an indirect one. */
		stop(walker, STOP_MISMATCH, graph_address(walker->graph));
		etm_walk_skip(&walker->walk, 1);
	} else if (moves) {
		worker_log_position(walker->walk.worker);
	} else if (walker->place == PLACE_NEEDS_HANDLER) {
		walker->handler = etmv4_address(&walker->packet);
	}
	end_last_branch(walker);
	go_to_address(walker);
}

/* Another P0 element has come in place of a target, so only the return stack can have that. */
static void take_implied_target(struct a64_walker *walker)
{
	struct graph_branch branch = graph_next_branch(walker->graph);
	uint64_t target;

	if (!walker->has_return_stack) {
		stop(walker, STOP_MISMATCH, branch.address);
	} else if (branch.kind != BRANCH_INDIRECT_CALL &&
		   walker->execution_state == STATE_AARCH64 &&
		   graph_pop_return(walker->graph, &target)) {
		end_last_branch(walker);
		enter_context(walker);
		graph_go_to(walker->graph, target);
		walker->place = PLACE_KNOWN;
	} else {
		leave_code(walker);
		etm_walk_lose_track(&walker->walk, branch.address);
	}
}

/* ---- P0 elements: atoms, source addresses and exceptions */

/* Each of them needs the place from which the code ran. */
static void begin_p0_element(struct a64_walker *walker)
{
	if (walker->place == PLACE_NEEDS_TARGET)
		take_implied_target(walker);
	else if (walker->place == PLACE_NEEDS_HANDLER)
		stop(walker, STOP_LOST, 0);
	etm_walk_log_time(&walker->walk);
}

static void take_atoms(struct a64_walker *walker, uint64_t bits)
{
	while (bits != NO_BITS) {
		begin_p0_element(walker);
		if (walker->place != PLACE_KNOWN)
			break;
		walker->is_after_atom = true;
		if (!graph_take_bits(walker->graph, &bits)) {
			stop_at_fault(walker);
		} else if (bits != NO_BITS && !bits_oldest(bits)) {
			/* A64 has no conditional indirect branch. */
			graph_fail(walker->graph);
			stop_at_fault(walker);
		} else if (bits != NO_BITS) {
			walker->place = PLACE_NEEDS_TARGET;
			bits = bits_after_oldest(bits);
		}
	}
	etm_walk_skip(&walker->walk, bits_count(bits));
}

/* The branch at this address was taken, and none of those on the way to it was. */
static void take_source_address(struct a64_walker *walker)
{
	uint64_t source = etmv4_address(&walker->packet);

	begin_p0_element(walker);
	if (walker->place == PLACE_UNKNOWN && walker->execution_state == STATE_AARCH64)
		go_to_address(walker);
	while (walker->place == PLACE_KNOWN) {
		struct graph_branch branch = graph_next_branch(walker->graph);
		uint64_t not_taken = NO_BITS << 1;

		if (branch.address == source && branch.kind < BRANCH_NO_CODE)
			break;
		if (branch.address > source || branch.kind != BRANCH_CONDITIONAL) {
			graph_fail(walker->graph);
			stop_at_fault(walker);
		} else {
			graph_take_bits(walker->graph, &not_taken);
		}
	}
	take_atoms(walker, ONE_TAKEN_BIT);
}

/* The code ran up to an exception's preferred return address. */
static void run_to_exception(struct a64_walker *walker, uint64_t address)
{
	struct graph *graph = walker->graph;
	bool far;

	if (address != graph_address(graph)) {
		struct graph_branch branch = graph_next_branch(graph);

		if (branch.kind == BRANCH_FAR && address == branch.address + A64_INSTRUCTION_SIZE) {
			graph_take_branch(graph, &far); /* a system call */
			return;
		}
		if (!graph_run_to(graph, address, false)) {
			stop_at_fault(walker);
			return;
		}
	}
	worker_log_interrupt(walker->walk.worker, address);
}

/* The address of the handler is a packet of its own, if it is traced. */
static void take_exception(struct a64_walker *walker, bool is_at_target)
{
	if (is_at_target)
		take_target(walker);
	else if (walker->place == PLACE_NEEDS_HANDLER)
		return; /* the last handler was not traced, and no code has run since */
	begin_p0_element(walker);
	if (walker->place == PLACE_KNOWN)
		run_to_exception(walker, etmv4_address(&walker->packet));
	else if (walker->place == PLACE_IN_AARCH32)
		worker_log_interrupt(walker->walk.worker, etmv4_address(&walker->packet));
	if (walker->place == PLACE_UNKNOWN)
		return;
	/* The return stack outlasts an exception. */
	end_last_branch(walker);
	graph_forget_place(walker->graph);
	walker->place = PLACE_NEEDS_HANDLER;
	walker->is_after_atom = false;
}

/* ---- Packets */

/* What a packet means for following. */
struct element {
	enum {
		ELEMENT_OTHER,
		ELEMENT_TARGET,
		ELEMENT_EXCEPTION, /* with its address */
		ELEMENT_EXCEPTION_AT_TARGET,
		ELEMENT_BROKEN_EXCEPTION, /* the packet came in place of an exception's address */
	} kind;
	bool ends_sync_point;
};

static void read_context(struct a64_walker *walker)
{
	struct etm_fields fields;

	etmv4_read_fields(walker->walk.source.unit, &walker->packet, &fields);
	if (walker->sync == SYNC_NEEDS_CONTEXT) {
		walker->sync = SYNC_NEEDS_ADDRESS;
		walker->walk.tid = walker->walk.source.stream->tid;
	}
	if (fields.has_context_id)
		etm_walk_set_context_id(&walker->walk, fields.context_id);
	walker->execution_state = in_aarch32(&walker->packet) ? STATE_AARCH32 : STATE_AARCH64;
	walker->context_is_new = true;
}

/* Reads the packet at `bytes`, and keeps track of all that needs no code. */
static struct element read_packet(struct a64_walker *walker, const uint8_t *bytes)
{
	struct etmv4_packet *packet = &walker->packet;
	struct element element = { ELEMENT_OTHER, false };
	uint8_t mark;
	size_t size = etmv4_measure(walker->grammar, bytes, &mark);
	unsigned int kind = etmv4_read(packet, mark, bytes, size);

	if (packet->context)
		read_context(walker);
	if (ete_protocol.traits[kind] & ETM_TARGET) {
		element.kind = walker->exception == EXCEPTION_NONE ? ELEMENT_TARGET
			       : walker->exception == EXCEPTION_AT_TARGET
				       ? ELEMENT_EXCEPTION_AT_TARGET
				       : ELEMENT_EXCEPTION;
		element.ends_sync_point =
			element.kind == ELEMENT_TARGET && walker->sync == SYNC_NEEDS_ADDRESS;
	} else if (kind == ETMV4_CTXT) {
		return element;
	} else if (walker->exception != EXCEPTION_NONE) {
		element.kind = ELEMENT_BROKEN_EXCEPTION;
	}
	walker->exception = EXCEPTION_NONE;
	if (kind == ETMV4_EXCEPT)
		walker->exception = etmv4_exception_is_at_target(bytes) ? EXCEPTION_AT_TARGET
									: EXCEPTION_AFTER_CODE;
	if (kind == ETMV4_TIMESTAMP || kind == ETMV4_TRACE_INFO || element.ends_sync_point)
		walker->walk.timestamp = packet->timestamp;
	if (kind == ETMV4_TRACE_INFO) {
		walker->sync = SYNC_NEEDS_CONTEXT;
		packet->has_context =
			false; /* so addresses are read as by a walker that starts here */
	}
	if (element.ends_sync_point)
		walker->sync = SYNC_DONE;
	return element;
}

/* Ends the walk up to a sync point. The log must not depend on which walker goes on from there. */
static void arrive_at_sync_point(struct a64_walker *walker)
{
	bool needs_target = walker->place != PLACE_UNKNOWN && walker->place != PLACE_KNOWN;

	end_last_branch(walker);
	if (needs_target)
		graph_go_to(walker->graph, etmv4_address(&walker->packet));
	leave_code(walker); /* the tracer has emptied its return stack too */
}

static void start_at_sync_point(struct a64_walker *walker)
{
	walker->walk.has_stopped = false;
	walker->handler = 0;
	walker->context_is_new = true;
	go_to_address(walker);
}

/* True if the range walker has done all that the packet needs. */
static bool pass_to_range_walker(struct a64_walker *walker, struct element element)
{
	const struct etmv4_packet *packet = &walker->packet;

	if (walker->execution_state != STATE_AARCH32) {
		leave_code(walker);
		return false;
	}
	if (!(ete_protocol.traits[packet->kind] & (ETM_FLOW | ETM_CONTEXT)) ||
	    packet->kind == ETMV4_Q)
		return false;
	enter_context(walker);
	if (range_walker_take(walker->aarch32, &walker->walk, packet))
		return true;
	walker->place = PLACE_UNKNOWN;
	return element.kind != ELEMENT_TARGET;
}

static void take_other_packet(struct a64_walker *walker)
{
	const struct etmv4_packet *packet = &walker->packet;

	switch (packet->kind) {
	case ETMV4_CTXT:
		/* The target of a pending branch is still to come, and the context is that one's.
		 */
		if (walker->place == PLACE_NEEDS_TARGET)
			break;
		walker->is_after_atom = false;
		if (walker->place == PLACE_KNOWN && walker->execution_state != STATE_AARCH64)
			leave_code(walker);
		enter_context(walker);
		break;
	case ETMV4_TRACE_INFO:
		walker->is_after_atom = false;
		break;
	case ETMV4_OVERFLOW:
		stop(walker, STOP_LOST, 0);
		break;
	case ETMV4_Q: /* some instructions ran, but the trace does not say which */
		stop(walker, STOP_LOST, 0);
		if (etmv4_q_has_address(packet->bytes))
			go_to_address(walker);
		break;
	case ETMV4_TRACE_ON:
	case ETMV4_DISCARD:
	case ETMV4_TRANS_FAIL:
	case ETMV4_PE_RESET:
		note_trace_off(walker);
		break;
	default:
		if (etmv4_is_source_address(packet->kind))
			take_source_address(walker);
		else if (etmv4_atom_bits[packet->bytes[0]])
			take_atoms(walker, etmv4_atom_bits[packet->bytes[0]]);
		else if (etmv4_mispredicts(packet) || etmv4_cancelled(packet))
			stop(walker, STOP_LOST, 0); /* the registers said that these cannot come */
		break;
	}
}

static void take_packet(struct a64_walker *walker, const uint8_t *bytes)
{
	struct element element = read_packet(walker, bytes);

	if (element.ends_sync_point) {
		arrive_at_sync_point(walker);
		start_at_sync_point(walker);
		return;
	}
	if (element.kind == ELEMENT_BROKEN_EXCEPTION && walker->place != PLACE_UNKNOWN)
		stop(walker, STOP_LOST, 0);
	if (walker->place == PLACE_IN_AARCH32 && pass_to_range_walker(walker, element))
		return;
	if (walker->packet.context && walker->place != PLACE_NEEDS_TARGET)
		walker->is_after_atom = false;
	if (element.kind == ELEMENT_TARGET)
		take_target(walker);
	else if (element.kind == ELEMENT_EXCEPTION || element.kind == ELEMENT_EXCEPTION_AT_TARGET)
		take_exception(walker, element.kind == ELEMENT_EXCEPTION_AT_TARGET);
	else
		take_other_packet(walker);
}

static void resume(struct a64_walker *walker)
{
	const struct etm_source *source = &walker->walk.source;
	struct flow_protocol protocol = { .jumps_take_bit = true };

	walker->graph = graph_resume(source->sink, source->stream, protocol, &walker->position);
	walker->walk.worker = walker->graph->worker;
}

static void pause_walk(struct a64_walker *walker)
{
	graph_pause(walker->graph, &walker->position);
	walker->graph = NULL;
	walker->walk.worker = NULL;
}

void a64_walker_run(struct a64_walker *walker, const struct etmv4_packets *packets, size_t start)
{
	const uint8_t *next = packets->bytes + start;
	const uint8_t *end = packets->bytes + packets->size;

	resume(walker);
	while (next < end) {
		uint64_t rest = 0;

		next = a64_walk_fast(walker, next, end, &rest);
		if (next == end)
			break;
		walker->walk.offset = packets->offset_of(packets, (size_t)(next - packets->bytes));
		if (rest) {
			take_atoms(walker, rest);
			next++;
		} else {
			take_packet(walker, next);
			next += walker->packet.size;
		}
	}
	pause_walk(walker);
}

size_t a64_walker_seek_sync(struct a64_walker *walker, const struct etmv4_packets *packets,
			    bool *found)
{
	size_t size = 0;

	for (*found = false; size < packets->size && !*found; size += walker->packet.size) {
		walker->walk.offset = packets->offset_of(packets, size);
		*found = read_packet(walker, packets->bytes + size).ends_sync_point;
	}
	if (*found) {
		resume(walker);
		start_at_sync_point(walker);
		pause_walk(walker);
	}
	return size;
}

void a64_walker_lose_sync(struct a64_walker *walker)
{
	struct etm_source source = walker->walk.source;

	if (walker->walk.has_begun) {
		resume(walker);
		note_trace_off(walker);
		pause_walk(walker);
	}
	a64_walker_deinit(walker);
	a64_walker_init(walker, &source);
}
