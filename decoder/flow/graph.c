#include "decoder/flow/graph.h"

/* A place in a node: before an instruction of one of its blocks, or after the last. */
struct place {
	size_t block;
	unsigned int instruction;
};

/* A copy of the node that runs next, since finding another may move it. */
struct next_node {
	struct node node;
	struct node_code code;
};

static struct next_node next_node(struct graph *graph)
{
	node_id id = graph->cursor.at;
	struct node node = *nodes_build(&graph->nodes, id);

	return (struct next_node){ node, graph->nodes.code.items[id] };
}

/* ---- Running code */

static struct place end_of_block(const struct node_code *code, size_t index)
{
	return (struct place){ index, code->blocks[index]->length };
}

static struct place end_of(const struct node_code *code)
{
	return end_of_block(code, code->length - 1);
}

/* Counts a node's blocks up to a place, and pushes what they call. */
static void run_blocks(struct graph *graph, const struct node_code *code, struct place end)
{
	for (size_t i = 0; i <= end.block; i++) {
		struct block *block = code->blocks[i];
		unsigned int length = i < end.block ? block->length : end.instruction;

		worker_ran_block(graph->worker, block, length);
		if (length < block->length || !block_calls(block))
			continue;
		stack_push(&graph->cursor.stack, nodes_find(&graph->nodes, block->end));
		if (block->branch == BRANCH_CALL)
			worker_called(graph->worker, block->target);
	}
}

static void reach_end(struct graph *graph, const struct node_code *code)
{
	const struct block *last = code->blocks[code->length - 1];

	if (last->length)
		worker_reached(graph->worker, last, last->length);
}

/* All of the next node ran, and its branch went to `to`. */
static void run_node(struct graph *graph, const struct next_node *next, node_id to)
{
	if (next->node.takes) {
		graph_count_node(&graph->cursor, &graph->nodes.list.items[graph->cursor.at], to);
		reach_end(graph, &next->code);
		return;
	}
	run_blocks(graph, &next->code, end_of(&next->code));
	if (next->node.branch == BRANCH_RETURN)
		stack_pop(&graph->cursor.stack);
	worker_followed(graph->worker, 1);
	graph->cursor.at = to;
}

/* If it is for want of code, what came before that did run. */
bool graph_fail(struct graph *graph)
{
	struct next_node next = next_node(graph);
	const struct block *last = next.code.blocks[next.code.length - 1];

	if (next.node.branch == BRANCH_NO_CODE) {
		graph->fault = (struct graph_fault){ STOP_NO_CODE, last->target, false };
		run_blocks(graph, &next.code, end_of(&next.code));
	} else {
		uint64_t address = block_address(last, last->length ? last->length - 1 : 0);

		graph->fault = (struct graph_fault){ STOP_MISMATCH, address, false };
	}
	return false;
}

static bool needs_target(const struct node *node)
{
	return node->branch >= BRANCH_RETURN && node->branch <= BRANCH_TRAP;
}

static bool take_bit(struct graph *graph, const struct next_node *next, bool bit)
{
	const struct node *node = &next->node;

	if (node->branch != BRANCH_CONDITIONAL && (node->branch != BRANCH_RETURN || !bit))
		return graph_fail(graph);
	if (stack_lacks(&graph->cursor.stack, &node->effect)) {
		graph_fail(graph);
		graph->fault.unknown_return = true;
		run_blocks(graph, &next->code, end_of(&next->code));
		return false;
	}
	run_node(graph, next, node->next[bit] ?: stack_peek(&graph->cursor.stack));
	return true;
}

/* Takes the oldest bits for as long as the nodes are built. */
static uint64_t leap_over(struct graph *graph, uint64_t bits)
{
	unsigned int rest = NO_BITS;

	while (bits != NO_BITS && rest == NO_BITS) {
		unsigned int later =
			bits_count(bits) - (unsigned int)min_u64(bits_count(bits), LEAP_BITS);

		rest = tnt_cache_take(&graph->leaps, &graph->cursor, (unsigned int)(bits >> later));
		bits = bits_youngest(bits, later + bits_count(rest));
	}
	return bits;
}

/* The same, node by node, since a leap does not tell which one ran last. */
static uint64_t step_over(struct graph *graph, uint64_t bits)
{
	struct graph_cursor cursor = graph->cursor;
	unsigned int left = bits_count(bits);
	node_id last = 0;

	while (left) {
		node_id at = cursor.at;

		if (!cursor_try_bit(&cursor, graph->nodes.list.items, bits >> (left - 1) & 1))
			break;
		last = at;
		left--;
	}
	graph->cursor = cursor;
	if (last)
		reach_end(graph, &graph->nodes.code.items[last]);
	return bits_youngest(bits, left);
}

bool graph_take_bits(struct graph *graph, uint64_t *bits)
{
	bool keeps_tails = graph->worker->sink->keeps_tails;

	while ((*bits = (keeps_tails ? step_over : leap_over)(graph, *bits)) != NO_BITS) {
		struct next_node next = next_node(graph);

		if (needs_target(&next.node) && next.node.branch != BRANCH_RETURN)
			break;
		if (!take_bit(graph, &next, bits_oldest(*bits)))
			return false;
		*bits = bits_after_oldest(*bits);
	}
	return true;
}

bool graph_take_branch(struct graph *graph, const uint64_t *target, bool *far)
{
	struct next_node next = next_node(graph);

	if (!needs_target(&next.node))
		return graph_fail(graph);
	run_node(graph, &next, 0);
	if (next.node.branch == BRANCH_INDIRECT_CALL && target)
		worker_called(graph->worker, *target);
	*far = next.node.branch >= BRANCH_FAR;
	return true;
}

/* The first place, from the block `first` on, before an instruction at `address`. */
static bool find_address(const struct node_code *code, size_t first, uint64_t address,
			 struct place *place)
{
	for (size_t i = first; i < code->length; i++) {
		const struct block *block = code->blocks[i];
		uint64_t start = block->start;

		if (address - start > block->end - start)
			continue;
		*place = (struct place){ i, 0 };
		while (start < address && place->instruction + 1 < block->length)
			start += block->sizes[place->instruction++];
		if (start == address)
			return true;
	}
	return false;
}

bool graph_run_to(struct graph *graph, uint64_t address, bool interrupted)
{
	struct node_code code = next_node(graph).code;
	struct place place;

	if (!find_address(&code, 0, address, &place))
		return graph_fail(graph);

	const struct block *block = code.blocks[place.block];

	/* Another interrupt could have come just before it, but the trace would be the same. */
	if (interrupted && block->branch == BRANCH_TRAP && place.instruction + 1 == block->length)
		place.instruction++;
	run_blocks(graph, &code, place);
	if (!find_address(&code, code.cycle, address, &place))
		return true;
	/* The trace does not say how often the cycle ran. */
	graph->fault = (struct graph_fault){ STOP_LOST, address, false };
	return false;
}

/* ---- Leaving the traced range */

/* The first place from which the next instruction is at `target`, with no help from the trace. */
static bool find_way_to(const struct node_code *code, uint64_t target, struct place *place)
{
	for (size_t i = 0; i < code->length; i++) {
		const struct block *block = code->blocks[i];
		bool jumps = block->branch >= BRANCH_JUMP && block->branch <= BRANCH_CONDITIONAL;
		bool falls = block->branch == BRANCH_NONE || block->branch == BRANCH_CONDITIONAL;
		uint64_t next = block->start;

		for (unsigned int length = 1; length <= block->length; length++) {
			next += block->sizes[length - 1];
			*place = (struct place){ i, length };
			if (next == target && (length < block->length || falls))
				return true;
		}
		if (jumps && block->target == target)
			return true;
	}
	return false;
}

static bool is_filtered_out(struct graph *graph, uint64_t address)
{
	const struct flow_sink *sink = graph->worker->sink;

	return sink->filters_out(sink, block_cache_code(graph->nodes.cache, address)->origin,
				 address);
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

		*place = end_of_block(&next->code, i);
		if (block->branch == BRANCH_PAGING && !ends_far)
			return true;
		if ((block->branch == BRANCH_JUMP || block->branch == BRANCH_CALL) &&
		    (has_range ? is_filtered_out(graph, block->target) &&
					 !is_filtered_out(graph, block->start)
			       : next->node.branch < BRANCH_FAR))
			return true;
	}
	return next->node.branch == BRANCH_CONDITIONAL;
}

bool graph_leave(struct graph *graph, const uint64_t *target)
{
	struct return_stack *stack = &graph->cursor.stack;
	struct next_node next = next_node(graph);
	struct place place = { 0 };
	bool far = false;

	if (target ? find_way_to(&next.code, *target, &place)
		   : find_way_out(graph, &next, &place)) {
		run_blocks(graph, &next.code, place);
		worker_followed(graph->worker, 1);
	} else if (next.node.branch == BRANCH_RETURN) {
		/* Its call may have been made outside, and so never pushed. */
		run_blocks(graph, &next.code, end_of(&next.code));
		worker_followed(graph->worker, 1);
		if (target && stack_depth(stack) &&
		    graph->nodes.code.items[stack_peek(stack)].address == *target)
			stack_pop(stack);
	} else {
		graph->nodes.code.items[graph->cursor.at].exit = target ? *target : 0;
		if (!graph_take_branch(graph, target, &far))
			return false;
	}
	graph->may_return_unseen = !far;
	graph->cursor.at = 0;
	return true;
}

/* ---- Positions */

void graph_go_to(struct graph *graph, uint64_t address)
{
	graph->cursor.at = nodes_find(&graph->nodes, address);
}

void graph_start_at(struct graph *graph, uint64_t address)
{
	graph_start_at_node(graph, &graph->cursor, nodes_find(&graph->nodes, address));
}

void graph_reset(struct graph *graph)
{
	graph->cursor.at = 0;
	stack_clear(&graph->cursor.stack);
	graph->may_return_unseen = false;
}

static void save_position(const struct graph *graph, struct graph_position *position)
{
	const struct return_stack *stack = &graph->cursor.stack;

	position->known = graph->cursor.at;
	position->may_return_unseen = graph->may_return_unseen;
	position->address = graph_address(graph);
	position->depth = stack_depth(stack);
	for (size_t i = 0; i < position->depth; i++)
		position->returns[i] =
			graph->nodes.code.items[stack->entries[stack->bottom + i]].address;
}

/* In the worker's present view. */
static void restore_position(struct graph *graph, const struct graph_position *position)
{
	if (graph->settled)
		nodes_clear(&graph->nodes);
	graph->settled = false;
	graph->nodes.cache = graph->worker->cache;
	graph->nodes.view_id = graph->nodes.cache ? graph->nodes.cache->id : 0;
	graph_reset(graph);
	graph->may_return_unseen = position->may_return_unseen;
	for (size_t i = 0; i < position->depth; i++)
		stack_push(&graph->cursor.stack, nodes_find(&graph->nodes, position->returns[i]));
	if (position->known)
		graph_go_to(graph, position->address);
}

void graph_enter(struct graph *graph, const struct exec_context *moment,
		 instruction_decoder *decode, bool same_task)
{
	struct graph_position position;

	graph->worker->context.decode = decode;
	if ((same_task ? worker_advance : worker_enter)(graph->worker, moment)) {
		save_position(graph, &position);
		restore_position(graph, &position);
	}
}

static struct graph *graph_create(struct flow_worker *worker)
{
	struct graph *graph = alloc_one(struct graph);

	graph->worker = worker;
	graph->cursor.stack.entries = graph->returns;
	graph->nodes.calls_are_slow = worker->sink->keeps_tails;
	nodes_clear(&graph->nodes);
	tnt_cache_init(&graph->leaps, &graph->nodes);
	return graph;
}

struct graph *graph_resume(struct flow_sink *sink, const struct graph_position *position)
{
	struct flow_worker *worker = worker_acquire(sink);

	worker->graph = worker->graph ?: graph_create(worker);
	if (position->context.identity.task) {
		worker->context = position->context;
		worker_advance(worker, &position->context.exec);
	}
	restore_position(worker->graph, position);
	return worker->graph;
}

void graph_pause(struct graph *graph, struct graph_position *position)
{
	save_position(graph, position);
	position->context = graph->worker->context;
	position->context.errors.occurrences.count = position->context.errors.skipped = 0;
	worker_release(graph->worker);
}

size_t graph_size(const struct graph *graph)
{
	if (!graph || graph->settled)
		return 0;
	return graph->nodes.list.count * (sizeof(struct node) + sizeof(struct node_code)) +
	       graph->nodes.index_mask * sizeof(struct node_entry);
}

void graph_settle(struct graph *graph)
{
	tnt_cache_settle(&graph->leaps);
	worker_followed(graph->worker, nodes_settle(&graph->nodes));
	graph->settled = true;
}

void graph_destroy(struct graph *graph)
{
	if (!graph)
		return;
	tnt_cache_deinit(&graph->leaps);
	nodes_deinit(&graph->nodes);
	free(graph);
}
