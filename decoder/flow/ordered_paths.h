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

/* ordered_step_path(), for a path that is new or not in its first slot. */
struct flow_path *ordered_find_path(struct ordered_stream *store, struct logged_code *code,
				    step_key key);

static inline size_t first_path_slot(const struct logged_code *code, step_key key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> 32 & code->path_mask;
}

static inline struct flow_path *ordered_step_path(struct ordered_stream *store,
						  struct logged_code *code, step_key key)
{
	const struct known_path *known = &code->paths[first_path_slot(code, key)];

	return likely(known->key == key) ? known->path : ordered_find_path(store, code, key);
}
