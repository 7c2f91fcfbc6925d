/*
 * Makes the places, blocks and paths that readers of the ordered stream see, each on first use.
 */
#pragma once

#include "decoder/flow/ordered_store.h"

/* NULL if the address is not known. */
struct flow_place *ordered_place(struct ordered_stream *store, struct code_address address);

/* The path of a LOG_BLOCK. */
struct flow_path *ordered_block_path(struct ordered_stream *store, const struct log_slice *slice,
				     const struct log_item *item);

/* For the function below. */
struct flow_path *ordered_make_path(struct ordered_stream *store, struct logged_code *logged,
				    step_id id);

static inline struct flow_path *ordered_step_path(struct ordered_stream *store,
						  struct logged_code *code, step_id id)
{
	return likely(code->paths[id]) ? code->paths[id] : ordered_make_path(store, code, id);
}
