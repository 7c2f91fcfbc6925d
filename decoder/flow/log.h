/*
 * The log: the steps that a worker took, in order, as 32-bit words.
 *
 * A step is one word, its number. If it ended in a branch to an address, the next word shows where
 * that went. Everything else is a mark: a word below FIRST_STEP, and a payload.
 */
#pragma once

#include "decoder/flow/sink.h"
#include "decoder/flow/steps.h"

enum log_kind {
	LOG_TIME,
	LOG_BLOCK,     /* one that ran outside a step, perhaps only in part */
	LOG_POSITION,  /* where the last branch went, if nothing that follows would show it */
	LOG_INTERRUPT, /* these three are the events of ordered.h */
	LOG_TRACE_OFF,
	LOG_GAP,
	LOG_ELIDED, /* these two are in an abridged log only; see abridge.h */
	LOG_OPEN_CALL,
	LOG_STEP,
};

/* How a run of a block ended. */
enum block_end {
	END_NOT_TAKEN,
	END_TAKEN,
	END_UNKNOWN, /* before its last instruction, or the trace does not say */
};

/* A step or a mark, as it is read. */
struct log_item {
	enum log_kind kind;
	/* A block's enum block_end, a gap's enum stop_reason, or whether elided code has jumped. */
	unsigned int detail;
	union {
		step_id step;
		uint64_t time;
		struct {
			const struct block *block;
			uint64_t length;
		} run;
		struct code_address place;
	};
};

#define LOG_KIND_BITS 4
_Static_assert(STOP_REASON_COUNT << LOG_KIND_BITS <= FIRST_STEP, "no mark looks like a step");

#define LOG_TIME_WORDS (sizeof(uint64_t) / sizeof(uint32_t))
#define LOG_PAYLOAD_WORDS (sizeof(struct code_address) / sizeof(uint32_t))

/* All zeros is a log that is off. */
struct flow_log {
	uint32_t *next; /* there is always room for one more item */
	uint32_t *limit;
	uint32_t *words;
};

void log_init(struct flow_log *log);
void log_deinit(struct flow_log *log);
void log_grow(struct flow_log *log);
void log_append(struct flow_log *log, const uint32_t *words, size_t count);

static inline size_t log_size(const struct flow_log *log)
{
	return (size_t)(log->next - log->words);
}

static inline bool log_is_step(uint32_t word)
{
	return word >= FIRST_STEP;
}

static inline void log_step(struct flow_log *log, step_id step)
{
	*log->next++ = step;
	if (unlikely(log->next >= log->limit))
		log_grow(log);
}

static inline size_t log_payload_words(enum log_kind kind)
{
	return kind == LOG_TIME ? LOG_TIME_WORDS : LOG_PAYLOAD_WORDS;
}

static inline void log_mark(struct flow_log *log, struct log_item mark)
{
	log->next[0] = mark.detail << LOG_KIND_BITS | mark.kind;
	memcpy(log->next + 1, &mark.place, sizeof(mark.place));
	log->next += 1 + log_payload_words(mark.kind);
	if (unlikely(log->next >= log->limit))
		log_grow(log);
}

static inline uint64_t log_time_of(const uint32_t *mark)
{
	uint64_t time;

	memcpy(&time, mark + 1, sizeof(time));
	return time;
}

/* Reads the item at `*next`, and moves that past it. */
static inline struct log_item log_read(const uint32_t **next)
{
	uint32_t word = *(*next)++;

	if (log_is_step(word))
		return (struct log_item){ LOG_STEP, .step = word };

	struct log_item mark = { word & (BIT(LOG_KIND_BITS) - 1), .detail = word >> LOG_KIND_BITS };

	if (mark.kind == LOG_TIME)
		mark.time = log_time_of(*next - 1);
	else
		memcpy(&mark.place, *next, sizeof(mark.place));
	*next += log_payload_words(mark.kind);
	return mark;
}

/* The first item that is no time. False if there is none. */
static inline bool log_peek(const uint32_t *next, const uint32_t *end, struct log_item *item)
{
	while (next < end) {
		*item = log_read(&next);
		if (item->kind != LOG_TIME)
			return true;
	}
	return false;
}
