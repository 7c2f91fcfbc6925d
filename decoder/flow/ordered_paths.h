/*
 * Makes the places, blocks and paths that readers of the ordered stream see, each on first use.
 */
#pragma once

#include "decoder/flow/ordered_store.h"

struct known_path {
	step_key key; /* 0 in a free slot */
	struct flow_path *path;
};

/* NULL if the address is not known. */
struct flow_place *ordered_place(struct ordered_stream *store, struct code_address address);

/* The path of a LOG_BLOCK. */
struct flow_path *ordered_block_path(struct ordered_stream *store, const struct log_slice *slice,
				     const struct log_item *item);

/* For ordered_step_path(). */
struct flow_path *ordered_add_path(struct ordered_stream *store, struct logged_code *code,
				   step_key key);

static inline struct known_path *probe_paths(const struct logged_code *code, step_key key)
{
	for (size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;; slot++) {
		struct known_path *known = &code->paths[slot & code->path_mask];

		if (likely(known->key == key) || !known->key)
			return known;
	}
}

static inline struct flow_path *ordered_step_path(struct ordered_stream *store,
						  struct logged_code *code, step_key key)
{
	struct flow_path *path = likely(code->paths) ? probe_paths(code, key)->path : NULL;

	return likely(path) ? path : ordered_add_path(store, code, key);
}
