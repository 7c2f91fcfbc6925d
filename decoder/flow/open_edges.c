#include "decoder/flow/open_edges.h"

#define PAIR_CACHE_BITS 16

struct step_pair {
	step_id step;
	node_id next;
	uint64_t count;
};

void open_edges_deinit(struct open_edges *edges)
{
	free(edges->pairs);
}

static struct open_branch branch_of(const struct block *block, bool taken)
{
	if (!taken || block->has_target)
		return (struct open_branch){ 0 };
	return (struct open_branch){ { block->origin, block_last_address(block) }, block->branch };
}

static void report(struct flow_sink *sink, struct open_branch open, struct code_address to,
		   uint64_t count)
{
	if (!open.from.origin || !to.origin)
		return;
	pthread_mutex_lock(&sink->lock);
	sink->take_edge(sink, &(struct edge_count){ open.from, to, open.branch, true, count });
	pthread_mutex_unlock(&sink->lock);
}

static struct code_address start_of(const struct nodes *nodes, node_id id)
{
	const struct block *first = nodes_first_block(nodes, id);

	return (struct code_address){ first->origin, first->start };
}

/* Reports the open edges inside a step, and returns the branch that ends it. */
static struct open_branch report_step(struct flow_sink *sink, const struct nodes *nodes,
				      step_id step, uint64_t count)
{
	struct node_run runs[STEP_BITS];
	size_t length = nodes_replay(nodes, nodes_step(nodes, step), runs);
	struct open_branch open = { 0 };

	for (size_t i = 0; i < length; i++) {
		const struct node_code *code = &nodes->code.items[runs[i].id];

		report(sink, open, start_of(nodes, runs[i].id), count);
		open = branch_of(code->blocks[code->length - 1], runs[i].taken);
	}
	return open;
}

static void evict(struct flow_sink *sink, const struct nodes *nodes, struct step_pair *pair)
{
	if (pair->count)
		report(sink, report_step(sink, nodes, pair->step, pair->count),
		       start_of(nodes, pair->next), pair->count);
	pair->count = 0;
}

static void count_pair(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes,
		       step_id step, node_id next)
{
	uint64_t hash = ((uint64_t)next << 32 | step) * GOLDEN_RATIO;
	struct step_pair *pair = &edges->pairs[hash >> (64 - PAIR_CACHE_BITS)];

	if (unlikely(pair->step != step || pair->next != next)) {
		evict(sink, nodes, pair);
		*pair = (struct step_pair){ step, next, 0 };
	}
	pair->count++;
}

void open_edges_count(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes,
		      const struct flow_log *log, struct open_branch *open)
{
	step_id last = 0; /* the step just before, if it was one */

	if (!edges->pairs)
		edges->pairs = alloc_zeroed(BIT(PAIR_CACHE_BITS), sizeof(*edges->pairs));
	for (const uint32_t *next = log->words; next < log->next;) {
		if (likely(last && log_is_step(*next))) {
			count_pair(edges, sink, nodes, last, nodes_step(nodes, *next).start);
			last = *next++;
			continue;
		}

		struct log_item item = log_read(&next);

		if (item.kind == LOG_TIME)
			continue;
		if (last)
			*open = report_step(sink, nodes, last, 1);
		report(sink, *open, nodes_item_start(nodes, &item), 1);
		*open = item.kind == LOG_BLOCK ? branch_of(item.run.block, item.detail == END_TAKEN)
					       : (struct open_branch){ 0 };
		last = item.kind == LOG_STEP ? item.step : 0;
	}
	if (last)
		*open = report_step(sink, nodes, last, 1);
}

void open_edges_report(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes)
{
	for (size_t i = 0; edges->pairs && i < BIT(PAIR_CACHE_BITS); i++)
		evict(sink, nodes, &edges->pairs[i]);
}
