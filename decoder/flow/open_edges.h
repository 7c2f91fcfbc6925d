/*
 * Open edges: those of returns and indirect branches, whose targets the code does not show.
 *
 * Blocks count the edges of direct branches for free. These others are counted only where the sink
 * asks for all edges, from the log: each is a step, or a block, and the item that follows it.
 */
#pragma once

#include "decoder/flow/nodes.h"

/* A branch whose target has not come yet. */
struct open_branch {
	struct code_address from; /* with no origin if there is none */
	enum branch_kind branch;
};

/* All zeros is empty. */
struct open_edges {
	struct step_pair *pairs; /* a cache of counts, which go to the sink when they leave it */
};

void open_edges_deinit(struct open_edges *edges);

/* `open` is the branch that came before this piece of log, and becomes the one that ends it. */
void open_edges_count(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes,
		      const struct flow_log *log, struct open_branch *open);

/* Hands all counts to the sink. */
void open_edges_report(struct open_edges *edges, struct flow_sink *sink, const struct nodes *nodes);
