#include "decoder/flow/log.h"

#define FIRST_CAPACITY (4 * KIB)
#define LONGEST_ITEM (1 + LOG_PAYLOAD_WORDS)

static void resize(struct flow_log *log, size_t size, size_t capacity)
{
	log->words = alloc_resize(log->words, capacity + LONGEST_ITEM, sizeof(*log->words));
	log->next = log->words + size;
	log->limit = log->words + capacity;
}

void log_init(struct flow_log *log)
{
	log->words = NULL;
	resize(log, 0, FIRST_CAPACITY);
}

void log_deinit(struct flow_log *log)
{
	free(log->words);
}

void log_grow(struct flow_log *log)
{
	resize(log, log_size(log), 2 * log_size(log));
}

void log_append(struct flow_log *log, const uint32_t *words, size_t count)
{
	if (count >= (size_t)(log->limit - log->next))
		resize(log, log_size(log), 2 * (log_size(log) + count));
	memcpy(log->next, words, count * sizeof(*words));
	log->next += count;
}
