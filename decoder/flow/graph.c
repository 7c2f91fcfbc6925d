#include "decoder/flow/graph.h"

/* A place in a node: before an instruction of one of its blocks, or after the last. */
struct place {
	size_t block;
	unsigned int instruction;
	enum block_end end; /* if it is after the last */
};

/* A copy of the node that runs next, since finding another may move it. */
struct next_node {
	struct node node;
	struct node_code code;
	uint64_t bias; /* add it to the addresses of its blocks */
};

static struct next_node next_node(struct graph *graph)
{
	struct nodes *nodes = &graph->nodes;

	nodes_build(nodes, graph->cursor.at);
	if (nodes->code.items[graph->cursor.at].leaves_region) {
		graph->cursor.at = nodes_find_unshared(nodes, graph_address(graph));
		nodes_build(nodes, graph->cursor.at);
	}

	const struct node_code *code = &nodes->code.items[graph->cursor.at];

	return (struct next_node){ nodes->list.items[graph->cursor.at], *code, code->region->bias };
}

static const struct block *last_block(const struct next_node *next)
{
	return next->code.blocks[next->code.length - 1];
}

struct graph_branch graph_next_branch(struct graph *graph)
{
	struct next_node next = next_node(graph);

	return (struct graph_branch){ next.node.branch,
				      block_last_address(last_block(&next)) + next.bias };
}

bool graph_pop_return(struct graph *graph, uint64_t *address)
{
	struct return_stack *stack = &graph->cursor.stack;

	if (!stack->depth)
		return false;
	*address = nodes_address(&graph->nodes, stack_peek(stack));
	stack_pop(stack);
	return true;
}

/* ---- Running code */

/* After a block whose branch, if it has one, was taken. */
static struct place end_of_block(const struct next_node *next, size_t index)
{
	const struct block *block = next->code.blocks[index];

	return (struct place){ index, block->length,
			       block_branches(block) ? END_TAKEN : END_NOT_TAKEN };
}

static struct place end_of_node(const struct next_node *next)
{
	return end_of_block(next, next->code.length - 1);
}

/* Counts a node's blocks up to a place, and pushes what they call. */
static void run_blocks(struct graph *graph, const struct next_node *next, struct place end)
{
	for (size_t i = 0; i <= end.block; i++) {
		struct block *block = next->code.blocks[i];
		struct place place = i < end.block ? end_of_block(next, i) : end;
		bool is_whole = place.instruction == block->length;

		worker_ran_block(graph->worker, &next->code.region->cache, block, place.instruction,
				 is_whole ? place.end : END_UNKNOWN);
		if (is_whole && block_calls(block))
			stack_push(&graph->cursor.stack,
				   nodes_find(&graph->nodes, block_end(block) + next->bias));
	}
}

/* All of the next node ran. `bits` is the bit that its branch took, or NO_BITS. */
static void run_node(struct graph *graph, const struct next_node *next, unsigned int bits)
{
	struct return_stack *stack = &graph->cursor.stack;
	bool taken = bits & 1;

	if (next->node.takes) {
		stack_apply(stack, &next->node.effect);
		nodes_count(&graph->nodes, &graph->cursor, taken, bits);
		return;
	}

	struct place end = end_of_node(next);

	end.end = taken ? END_TAKEN : END_NOT_TAKEN;
	run_blocks(graph, next, end);
	if (next->node.branch == BRANCH_RETURN && graph->nodes.protocol.returns_take_bit)
		stack_pop(stack);
	worker_followed(graph->worker, 1);
}

/* If code is missing, the instructions before it did run. */
bool graph_fail(struct graph *graph)
{
	struct next_node next = next_node(graph);
	const struct block *last = last_block(&next);

	if (next.node.branch == BRANCH_NO_CODE) {
		graph->fault =
			(struct graph_fault){ STOP_NO_CODE, last->target + next.bias, false };
		run_blocks(graph, &next, end_of_node(&next));
		graph_go_to(graph, last->start + next.bias);
	} else {
		graph->fault = (struct graph_fault){ STOP_MISMATCH,
						     block_last_address(last) + next.bias, false };
	}
	return false;
}

static bool needs_target(const struct node *node)
{
	return node->branch >= BRANCH_RETURN && node->branch <= BRANCH_TRAP;
}

static bool has_bit(const struct graph *graph, const struct node *node)
{
	return node->branch <= BRANCH_CONDITIONAL ||
	       (node->branch == BRANCH_RETURN && graph->nodes.protocol.returns_take_bit);
}

static bool take_bit(struct graph *graph, const struct next_node *next, bool bit)
{
	const struct node *node = &next->node;

	if (!has_bit(graph, node) || (node->branch != BRANCH_CONDITIONAL && !bit))
		return graph_fail(graph);
	if (stack_lacks(&graph->cursor.stack, &node->effect)) {
		graph_fail(graph);
		graph->fault.unknown_return = true;
		run_blocks(graph, next, end_of_node(next));
		graph->cursor.at = 0;
		return false;
	}

	node_id to = node->next[bit] ?: stack_peek(&graph->cursor.stack);

	run_node(graph, next, NO_BITS << 1 | bit);
	graph->cursor.at = to;
	return true;
}

/*
 * Takes the oldest bits for as long as the nodes are built, and returns the others. Here a node is
 * often new, so it is checked first, which saves a load from a cold slot of the TNT cache.
 */
static uint64_t take_known_bits(struct graph *graph, uint64_t bits)
{
	unsigned int rest = NO_BITS;

	while (bits != NO_BITS && rest == NO_BITS &&
	       graph->nodes.list.items[graph->cursor.at].takes & TAKES_ONE) {
		unsigned int later =
			bits_count(bits) - (unsigned int)min_u64(bits_count(bits), STEP_BITS);

		rest = graph_try_bits(graph, &graph->cursor, (unsigned int)(bits >> later));
		bits = bits_youngest(bits, later + bits_count(rest));
	}
	return bits;
}

bool graph_take_bits(struct graph *graph, uint64_t *bits)
{
	while ((*bits = take_known_bits(graph, *bits)) != NO_BITS) {
		struct next_node next = next_node(graph);

		if (needs_target(&next.node) && !has_bit(graph, &next.node))
			break;
		if (!take_bit(graph, &next, bits_oldest(*bits)))
			return false;
		*bits = bits_after_oldest(*bits);
	}
	return true;
}

enum graph_fit graph_try_out(struct graph *graph, const bool *bits, size_t count)
{
	struct graph_cursor *cursor = &graph->cursor;

	for (size_t i = 0;; i++) {
		struct node node = next_node(graph).node;

		if (node.branch >= BRANCH_NO_CODE || !node.takes)
			return FIT_UNKNOWN;
		if (i == count)
			return needs_target(&node) ? FIT_YES : FIT_NO;
		if (!(node.takes >> bits[i] & 1))
			return FIT_NO;
		if (stack_lacks(&cursor->stack, &node.effect))
			return FIT_UNKNOWN;
		cursor->at = node.next[bits[i]] ?: stack_peek(&cursor->stack);
		stack_apply(&cursor->stack, &node.effect);
	}
}

bool graph_take_branch(struct graph *graph, bool *far)
{
	struct next_node next = next_node(graph);

	if (!needs_target(&next.node))
		return graph_fail(graph);
	run_node(graph, &next, NO_BITS);
	graph->cursor.at = 0;
	*far = next.node.branch >= BRANCH_FAR;
	return true;
}

/* The first place, from the block `first` on, before an instruction at `address`. */
static bool find_address(const struct next_node *next, size_t first, uint64_t address,
			 struct place *place)
{
	for (size_t i = first; i < next->code.length; i++) {
		const struct block *block = next->code.blocks[i];
		uint64_t start = block->start + next->bias;

		if (address - start > block->size)
			continue;
		*place = (struct place){ i, 0, END_UNKNOWN };
		while (start < address && place->instruction + 1 < block->length)
			start += block->sizes[place->instruction++];
		if (start == address)
			return true;
	}
	return false;
}

bool graph_run_to(struct graph *graph, uint64_t address, bool interrupted)
{
	struct next_node next = next_node(graph);
	struct place place;

	if (!find_address(&next, 0, address, &place))
		return graph_fail(graph);

	const struct block *block = next.code.blocks[place.block];

	/* Another interrupt could have come just before it, but the trace would be the same. */
	if (interrupted && block->branch == BRANCH_TRAP && place.instruction + 1 == block->length)
		place.instruction++;
	run_blocks(graph, &next, place);
	graph_go_to(graph, address);
	if (!find_address(&next, next.code.cycle, address, &place))
		return true;
	/* The trace does not say how often the cycle ran. */
	graph->fault = (struct graph_fault){ STOP_LOST, address, false };
	return false;
}

/* ---- Leaving the traced range */

/* The first place from which the next instruction is at `target`, with no help from the trace. */
static bool find_way_to(const struct next_node *next, uint64_t target, struct place *place)
{
	for (size_t i = 0; i < next->code.length; i++) {
		const struct block *block = next->code.blocks[i];
		bool falls = !block_branches(block) || block->branch == BRANCH_CONDITIONAL;
		uint64_t after = block->start + next->bias;

		for (unsigned int length = 1; length <= block->length; length++) {
			after += block->sizes[length - 1];
			*place = (struct place){ i, length, END_NOT_TAKEN };
			if (after == target && (length < block->length || falls))
				return true;
		}
		*place = end_of_block(next, i);
		if (block->has_target && block->target + next->bias == target)
			return true;
	}
	return false;
}

static bool is_filtered_out(struct graph *graph, uint64_t address)
{
	const struct flow_sink *sink = graph->worker->sink;

	return sink->filters_out(sink, worker_code_at(graph->worker, address)->origin, address);
}

/*
 * Some CPUs give no target when a direct branch leaves a filter's range (SKL014). If the range is
 * not known, and nothing else can explain the end, only the code up to the first one surely ran.
 */
static bool find_way_out(struct graph *graph, const struct next_node *next, struct place *place)
{
	bool has_range = graph->worker->sink->filters_out;
	bool ends_far = next->node.branch == BRANCH_FAR || next->node.branch == BRANCH_TRAP;

	for (size_t i = 0; i < next->code.length; i++) {
		const struct block *block = next->code.blocks[i];

		*place = end_of_block(next, i);
		if (block->branch == BRANCH_PAGING && !ends_far)
			return true;
		if ((block->branch == BRANCH_JUMP || block->branch == BRANCH_CALL) &&
		    (has_range ? is_filtered_out(graph, block->target + next->bias) &&
					 !is_filtered_out(graph, block->start + next->bias)
			       : next->node.branch < BRANCH_FAR))
			return true;
	}
	place->end = END_UNKNOWN;
	return next->node.branch == BRANCH_CONDITIONAL;
}

bool graph_leave(struct graph *graph, const uint64_t *target)
{
	struct return_stack *stack = &graph->cursor.stack;
	struct next_node next = next_node(graph);
	struct place place = { 0 };
	bool far = false;

	if (target ? find_way_to(&next, *target, &place) : find_way_out(graph, &next, &place)) {
		run_blocks(graph, &next, place);
		worker_followed(graph->worker, 1);
	} else if (next.node.branch == BRANCH_RETURN) {
		/* Its call may have been made outside, and so never pushed. */
		run_blocks(graph, &next, end_of_node(&next));
		worker_followed(graph->worker, 1);
		if (target && stack->depth &&
		    nodes_address(&graph->nodes, stack_peek(stack)) == *target)
			stack_pop(stack);
	} else {
		graph->nodes.code.items[graph->cursor.at].exit = target ? *target - next.bias : 0;
		if (!graph_take_branch(graph, &far))
			return false;
	}
	graph->may_return_unseen = !far;
	graph->cursor.at = 0;
	worker_log_trace_off(graph->worker, target);
	return true;
}

/* ---- Positions */

static node_id node_at(struct graph *graph, uint64_t address)
{
	return nodes_recall(&graph->nodes, address) ?: nodes_find(&graph->nodes, address);
}

void graph_go_to(struct graph *graph, uint64_t address)
{
	graph->cursor.at = node_at(graph, address);
}

void graph_start_at(struct graph *graph, uint64_t address)
{
	graph_start_at_node(graph, &graph->cursor, node_at(graph, address));
}

void graph_forget_place(struct graph *graph)
{
	graph->cursor.at = 0;
}

void graph_reset(struct graph *graph)
{
	worker_log_position(graph->worker);
	graph_forget_place(graph);
	stack_clear(&graph->cursor.stack);
	graph->may_return_unseen = false;
}

void graph_save_returns(const struct graph *graph, struct return_addresses *returns)
{
	const struct return_stack *stack = &graph->cursor.stack;

	returns->depth = stack->depth;
	for (size_t i = 0; i < returns->depth; i++)
		returns->addresses[i] = nodes_address(&graph->nodes, stack->bottom[i]);
}

void graph_restore_returns(struct graph *graph, const struct return_addresses *returns)
{
	stack_clear(&graph->cursor.stack);
	for (size_t i = 0; i < returns->depth; i++)
		stack_push(&graph->cursor.stack, node_at(graph, returns->addresses[i]));
}

/* Nodes mean nothing in another address space, so this leaves the graph with none. */
static void save_position(struct graph *graph, struct graph_position *position)
{
	position->known = graph->cursor.at;
	position->may_return_unseen = graph->may_return_unseen;
	position->address = graph_address(graph);
	graph_save_returns(graph, &position->returns);
	graph_forget_place(graph);
	stack_clear(&graph->cursor.stack);
}

static void restore_position(struct graph *graph, const struct graph_position *position)
{
	graph->nodes.space = graph->worker->spaces->current;
	graph->nodes.space_id = graph->nodes.space ? graph->nodes.space->id : 0;
	graph->may_return_unseen = position->may_return_unseen;
	graph_restore_returns(graph, &position->returns);
	if (position->known)
		graph_go_to(graph, position->address);
}

void graph_enter(struct graph *graph, const struct exec_context *exec, instruction_decoder *decode,
		 bool same_task)
{
	struct graph_position position;

	graph->worker->state.decode = decode;
	if (worker_set_context(graph->worker, exec, same_task))
		return;
	save_position(graph, &position);
	worker_switch_space(graph->worker);
	restore_position(graph, &position);
}

static void start_nodes(struct graph *graph, struct flow_protocol protocol)
{
	struct flow_worker *worker = graph->worker;

	graph->nodes = (struct nodes){
		.spaces = worker->spaces,
		.protocol = protocol,
		.log = worker_logs(worker) ? &worker->log : NULL,
		.thread_counts = worker->sink->take_thread_count ? &worker->thread_counts : NULL,
	};
	nodes_init(&graph->nodes);
	graph->cursor.records = (graph->nodes.log ? RECORDS_LOG : 0) |
				(graph->nodes.thread_counts ? RECORDS_THREAD_COUNTS : 0);
}

static struct graph *graph_create(struct flow_worker *worker, struct flow_protocol protocol)
{
	struct graph *graph = alloc_one(struct graph);

	graph->worker = worker;
	graph->cursor.stack.entries = graph->returns;
	stack_clear(&graph->cursor.stack);
	start_nodes(graph, protocol);
	tnt_cache_init(&graph->tnt_cache);
	return graph;
}

struct graph *graph_resume(struct flow_sink *sink, const struct stream *stream,
			   struct flow_protocol protocol, const struct graph_position *position)
{
	struct flow_worker *worker = worker_acquire(sink, stream);

	worker->graph = worker->graph ?: graph_create(worker, protocol);
	if (position->state.identity.task) {
		worker->state = position->state;
		worker_switch_space(worker);
	}
	restore_position(worker->graph, position);
	return worker->graph;
}

void graph_pause(struct graph *graph, struct graph_position *position)
{
	save_position(graph, position);
	worker_flush(graph->worker);
	position->state = graph->worker->state;
	worker_release(graph->worker);
}

struct nodes graph_retire_nodes(struct graph *graph)
{
	tnt_cache_flush(&graph->tnt_cache, &graph->nodes);
	nodes_flush_counts(&graph->nodes);

	struct nodes retired = graph->nodes;

	start_nodes(graph, retired.protocol);
	return retired;
}

void graph_destroy(struct graph *graph)
{
	if (!graph)
		return;
	tnt_cache_deinit(&graph->tnt_cache);
	nodes_deinit(&graph->nodes);
	free(graph);
}
