#include "decoder/flow/ordered_store.h"

#include <errno.h>
#include <unistd.h>

#include "reader/source.h"

/* A log of up to this many words needs no file. A longer one is written in smaller pieces. */
#define WORDS_IN_MEMORY (2 * MIB)
#define WORDS_PER_WRITE (32 * KIB)

struct ordered_stream *ordered_create(void)
{
	struct ordered_stream *store = alloc_one(struct ordered_stream);

	store->descriptor = -1;
	return store;
}

void ordered_destroy(struct ordered_stream *store)
{
	if (!store)
		return;
	vector_for_each(code, &store->codes) {
		nodes_deinit(&(*code)->nodes);
		address_spaces_destroy((*code)->spaces);
		free((*code)->paths);
		free((*code)->node_blocks);
	}
	map_for_each(entry, &store->threads_by_id)
		vector_deinit(&((struct stored_thread *)entry->value)->turns);
	if (store->descriptor >= 0)
		close(store->descriptor);
	vector_deinit(&store->slices);
	vector_deinit(&store->codes);
	vector_deinit(&store->newest);
	vector_deinit(&store->threads);
	vector_deinit(&store->turns);
	vector_deinit(&store->paths);
	map_deinit(&store->threads_by_id);
	map_deinit(&store->places);
	map_deinit(&store->blocks);
	arena_deinit(&store->arena);
	free(store);
}

void ordered_hide_times(struct ordered_stream *store)
{
	store->hides_times = true;
}

int ordered_error(const struct ordered_stream *store)
{
	return store->error;
}

/* ---- Words */

static void write_words(struct ordered_stream *store, const uint32_t *words, size_t count)
{
	const char *next = (const char *)words;

	if (store->descriptor < 0 && !store->error &&
	    (store->descriptor = create_temporary_file()) < 0)
		store->error = errno;
	for (size_t left = count * sizeof(*words); left && !store->error;) {
		ssize_t written = write(store->descriptor, next, left);

		if (written < 0) {
			store->error = errno;
			break;
		}
		next += written;
		left -= (size_t)written;
	}
	store->words_in_file += count;
}

static void store_words(struct ordered_stream *store, const uint32_t *words, size_t count)
{
	if (store->newest.count + count <=
	    (store->words_in_file ? WORDS_PER_WRITE : WORDS_IN_MEMORY)) {
		vector_append(&store->newest, words, count);
		return;
	}
	write_words(store, store->newest.items, store->newest.count);
	write_words(store, words, count);
	store->newest.count = 0;
}

void ordered_store_read(struct ordered_stream *store, const struct log_slice *slice,
			log_words *words)
{
	size_t size = slice->size;
	size_t bytes = size * sizeof(uint32_t);

	words->count = 0;
	if (store->error)
		return;
	if (size > words->capacity) {
		words->items = alloc_resize(words->items, size, sizeof(uint32_t));
		words->capacity = size;
	}
	if (slice->position >= store->words_in_file) {
		memcpy(words->items, store->newest.items + (slice->position - store->words_in_file),
		       bytes);
	} else {
		struct span file = { .size = INT64_MAX, .fd = store->descriptor };

		if (span_read(&file, slice->position * sizeof(uint32_t), words->items, bytes) <
		    bytes) {
			store->error = EIO;
			return;
		}
	}
	words->count = size;
}

/* ---- Slices */

struct logged_code *ordered_store_add_code(struct ordered_stream *store)
{
	struct logged_code *code = arena_one(&store->arena, struct logged_code);

	*vector_push(&store->codes) = code;
	return code;
}

void ordered_store_keep_code(struct logged_code *code, struct address_spaces *spaces,
			     const struct nodes *nodes)
{
	*code = (struct logged_code){
		spaces,
		*nodes,
		alloc_zeroed(nodes->code.count, sizeof(*code->node_blocks)),
		alloc_zeroed(nodes->steps.list.count, sizeof(struct flow_path *)),
	};
}

struct stored_thread *ordered_store_thread(struct ordered_stream *store,
					   const struct flow_identity *identity)
{
	uint64_t id = (uint64_t)(uint32_t)identity->pid << 32 | (uint32_t)identity->tid;
	struct stored_thread *stored = map_get(&store->threads_by_id, id);

	if (!stored) {
		stored = arena_one(&store->arena, struct stored_thread);
		stored->thread.pid = identity->pid;
		stored->thread.tid = identity->tid;
		map_set(&store->threads_by_id, id, stored);
	}
	return stored;
}

static struct log_slice *add_slice(struct ordered_stream *store, const struct stream *stream,
				   const struct log_slice *given)
{
	struct log_slice *slice = vector_push(&store->slices);

	*slice = *given;
	slice->stream = stream;
	slice->cpu = stream ? stream->cpu : NO_CPU;
	slice->position = store->words_in_file + store->newest.count;
	return slice;
}

void ordered_store_add(struct ordered_stream *store, const struct stream *stream,
		       const struct flow_identity *identity, const struct log_slice *given,
		       const struct flow_log *log)
{
	struct log_slice *slice = add_slice(store, stream, given);

	slice->thread = ordered_store_thread(store, identity);
	slice->comm = identity->comm;
	slice->on_cpu = identity->on_cpu;
	slice->size = log_size(log);
	store_words(store, log->words, slice->size);
}

void ordered_store_add_gap(struct ordered_stream *store, const struct stream *stream,
			   uint64_t offset)
{
	uint32_t words[2 * (1 + LOG_PAYLOAD_WORDS)];
	struct flow_log log = { words, words + ARRAY_SIZE(words), words };

	log_mark(&log, (struct log_item){ LOG_GAP, .detail = STOP_LOST });
	add_slice(store, stream, &(struct log_slice){ .offset = offset, .size = log_size(&log) });
	store_words(store, words, log_size(&log));
}
