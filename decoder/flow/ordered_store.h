/*
 * The store behind the ordered stream: it takes slices of the workers' logs, and sorts them.
 *
 * Slices come in any order. In the end those of each trace stream are put in the order of the file,
 * and joined into turns: stretches in which one thread ran on one CPU. Turns are then sorted by
 * time. Where slices are cut depends on the number of threads, but the turns do not.
 *
 * The words themselves go to a temporary file once they are more than a few megabytes.
 */
#pragma once

#include "decoder/flow/nodes.h"
#include "decoder/flow/ordered.h"

/* The code that a worker's log refers to. The worker fills it in when it is done with that code. */
struct logged_code {
	struct address_spaces *spaces;
	struct nodes nodes;
	/* By node and by step. Each item is NULL until a reader needs it. */
	const struct flow_block ***node_blocks;
	struct flow_path **paths;
};

struct log_slice {
	/* The worker sets these. */
	struct logged_code *code; /* NULL if the slice only stands for a gap in its stream */
	struct address_space *space;
	uint64_t offset;     /* in the recording, at or before its first packet */
	uint64_t first_time; /* of its marks; these two are 0 if it has none */
	uint64_t last_time;
	bool ends_turn;

	int32_t cpu;
	const struct stream *stream; /* only to be compared */
	struct stored_thread *thread;
	const char *comm;
	struct time_range on_cpu;
	uint64_t position; /* of its first word, among all that were stored */
	size_t size;	   /* in words */
};

struct turn {
	struct stored_thread *thread;
	size_t first; /* the index of a slice */
	size_t end;
	int32_t cpu;
	struct time_range on_cpu;
	uint64_t time; /* when it began, as closely as is known; or 0 */
	uint64_t offset;
	bool follows_gap;
};

struct stored_thread {
	struct ordered_thread thread;
	VECTOR(struct turn) turns;
};

struct ordered_stream {
	VECTOR(struct log_slice) slices;
	VECTOR(struct logged_code *) codes;
	struct map threads_by_id;
	bool hides_times;

	/* The words before those in `newest` are in the file. */
	VECTOR(uint32_t) newest;
	uint64_t words_in_file;
	int descriptor; /* or -1 */
	int error;

	/* These are set by ordered_store_finish(). */
	VECTOR(struct stored_thread *) threads;
	VECTOR(struct turn) turns;
	uint64_t clock_step;

	/* What has been made for readers. */
	struct map places; /* by a hash */
	struct map blocks;
	VECTOR(struct flow_path *) paths;
	struct arena arena;
};

/* ---- Writing, under the sink's lock */

struct logged_code *ordered_store_add_code(struct ordered_stream *store);

/* The code takes these over from its worker. */
void ordered_store_keep_code(struct logged_code *code, struct address_spaces *spaces,
			     const struct nodes *nodes);
void ordered_store_add(struct ordered_stream *store, const struct stream *stream,
		       const struct flow_identity *identity, const struct log_slice *given,
		       const struct flow_log *log);
void ordered_store_add_gap(struct ordered_stream *store, const struct stream *stream,
			   uint64_t offset);
struct stored_thread *ordered_store_thread(struct ordered_stream *store,
					   const struct flow_identity *identity);

/* Makes the turns. It asks the sink which threads ran while trace was lost. */
void ordered_store_finish(struct ordered_stream *store, struct flow_sink *sink);

/* ---- Reading */

typedef VECTOR(uint32_t) log_words;

/* Reads the words of a slice, or none if that fails. */
void ordered_store_read(struct ordered_stream *store, const struct log_slice *slice,
			log_words *words);
