#include "decoder/flow/open_edges.h"

#define PAIR_CACHE_BITS 16

struct step_pair {
	step_key key;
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
	return nodes_item_start(nodes, &(struct log_item){ LOG_STEP, .key = step_key_of(id, 0) });
}

/* Reports the open edges inside a step, and returns the branch that ends it. */
static struct open_branch report_step(struct flow_sink *sink, const struct nodes *nodes,
				      step_key key, uint64_t count)
{
	struct node_run runs[STEP_BITS];
	size_t length = nodes_replay(nodes, key, runs);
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
		report(sink, report_step(sink, nodes, pair->key, pair->count),
		       start_of(nodes, pair->next), pair->count);
	pair->count = 0;
}

static void count_pair(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes,
		       step_key key, node_id next)
{
	uint64_t hash = ((uint64_t)next << 32 | key) * UINT64_C(0x9e3779b97f4a7c15);
	struct step_pair *pair = &edges->pairs[hash >> (64 - PAIR_CACHE_BITS)];

	if (unlikely(pair->key != key || pair->next != next)) {
		evict(sink, nodes, pair);
		*pair = (struct step_pair){ key, next, 0 };
	}
	pair->count++;
}

void open_edges_count(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes,
		      const struct flow_log *log, struct open_branch *open)
{
	step_key last = 0; /* the step just before, if it was one */

	if (!edges->pairs)
		edges->pairs = alloc_zeroed(BIT(PAIR_CACHE_BITS), sizeof(*edges->pairs));
	for (const uint32_t *next = log->words; next < log->next;) {
		if (likely(last && step_start(*next))) {
			count_pair(edges, sink, nodes, last, step_start(*next));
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
		last = item.kind == LOG_STEP ? item.key : 0;
	}
	if (last)
		*open = report_step(sink, nodes, last, 1);
}

void open_edges_report(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes)
{
	for (size_t i = 0; edges->pairs && i < BIT(PAIR_CACHE_BITS); i++)
		evict(sink, nodes, &edges->pairs[i]);
}
