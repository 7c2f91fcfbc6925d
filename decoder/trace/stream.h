/*
 * A stream: the trace of one CPU, thread or trace ID, from the start of a recording to its end.
 *
 * Bytes, gaps and marks take effect in the order given, though perhaps later and on another
 * thread. Only the thread that reads the recording calls these functions, and it may use the
 * results only once the trace is finished.
 */
#pragma once

#include "decoder/trace/decoder.h"
#include "decoder/trace/snapshots.h"
#include "decoder/trace/timeline.h"
#include "reader/damage.h"
#include "reader/span.h"

#define NO_TRACE_ID (-1)

struct stream_id {
	int32_t cpu; /* or NO_CPU */
	int32_t tid; /* or NO_TASK */
	int32_t trace_id;
};

/* Says when the bytes since the last mark were written. */
struct mark {
	uint64_t start;	 /* at most `end` */
	uint64_t end;	 /* 0 if unknown */
	bool empty;	 /* no bytes were written */
	bool lost;	 /* trace was lost at `end` */
	bool is_hole;	 /* the loss was not at `end`, but just before the bytes at `offset` */
	bool unsaved;	 /* bytes were written, but the file lacks them */
	uint64_t offset; /* of the record that tells of the loss, or 0 */
};

struct stream {
	const struct tracer_ops *tracer;
	const struct protocol *protocol;
	struct decoder *decoder; /* NULL if we have none: all bytes are then `skipped` */
	/* A second decoder of the same bytes, which calls stream_note_time(). Usually NULL. */
	struct decoder *time_reader;
	int32_t cpu;
	int32_t tid;
	int32_t trace_id;
	uint64_t bytes;	 /* fed or set aside so far; in the end, tally_bytes() */
	uint64_t offset; /* of the first */
	void *user;	 /* the observer's */

	/* Results. */
	struct tally tally;
	bool nonzero;		/* some byte that was fed is not 0 */
	uint64_t useful_offset; /* the first flow or data packet starts near or after this offset */
	struct timeline timeline;
	struct snapshots snapshots;   /* used only in snapshot mode */
	uint64_t first_overflow_time; /* 0 if unknown */
};

/* Callbacks for all that happens to streams. Any may be NULL. */
struct stream_observer {
	/* Called before the stream's first byte. Set its decoder's listener here. */
	void (*created)(void *context, struct stream *stream);
	/* Before the decoder sees them. Bytes that are set aside do not come here. */
	void (*bytes)(void *context, struct stream *stream, const struct chunk *chunk);
	/*
	 * Called after the decoder's gap(), if bytes came since the previous gap, and at the end.
	 */
	void (*gap)(void *context, struct stream *stream);
	void (*mark)(void *context, struct stream *stream, const struct mark *mark);
	void *context;
	/*
	 * If set, the listeners and every callback except created() may be called on any thread,
	 * for several streams at once. Otherwise each call is made immediately, on the caller's
	 * thread.
	 */
	bool concurrent;
};

/* Their arguments need to be valid only during the call. */
void stream_feed(struct stream *stream, struct span span);
void stream_feed_chunk(struct stream *stream, const struct chunk *chunk);
void stream_gap(struct stream *stream);
void stream_mark(struct stream *stream, struct mark mark);

/* The bytes that follow are those of another snapshot. */
void stream_begin_snapshot(struct stream *stream, struct snapshot snapshot);

/*
 * A time reader calls this, on the thread that decodes, to say what the stream held in a range of
 * time.
 */
void stream_note_time(struct stream *stream, struct time_range when, unsigned int timeline_flags);

/* Accounts for bytes that the decoder must not see. */
void stream_set_aside(struct stream *stream, enum undecoded_reason reason, uint64_t size,
		      uint64_t offset);

/* ---- For trace.c, which owns the streams. */

struct stream_config {
	struct workers *workers;
	struct stream_observer observer;
	int lasting_fd; /* stays open to the end, so that spans in it can wait in a queue */
};

struct stream *stream_create(const struct stream_config *config, const struct tracer_ops *tracer,
			     const struct protocol *protocol, struct decoder *decoder,
			     struct stream_id id);

/* Sets the results, after a last gap and once the workers are done. Notes a file that shrank. */
void stream_finish(struct stream *stream, struct damage *damage);
void stream_destroy(struct stream *stream);
