/*
 * CoreSight frames: how a sink mixes the bytes of several tracers.
 *
 * A frame is 16 bytes. Each odd byte but the last is data. An even byte is a new trace ID if its
 * low bit is set, and otherwise data that keeps its own low bit in the frame's last byte. For an
 * ID, that bit says instead that the data byte after it still belongs to the old ID.
 */
#pragma once

#include "decoder/trace/decoder.h"

#define FRAME_SIZE 16
/* So much is split at once. Each ID's share should be large enough to give to another thread. */
#define FRAME_BATCH_SIZE (60 * KIB)
#define FRAME_ID_COUNT 128
#define FRAME_NO_ID FRAME_ID_COUNT /* for data from before the first ID */

/* The state of splitting one run of frames. At the start it is all zeros. */
struct frame_reader {
	bool has_id;
	uint8_t id;
	uint8_t held_size; /* of a frame that is not whole yet */
	uint8_t held[FRAME_SIZE];
	uint64_t held_offset;
};

struct frame_sink {
	/* Each ID's bytes come in order; different IDs' need not. */
	void (*data)(void *context, uint8_t trace_id, const struct chunk *chunk);
	/* The frames' own bytes and padding, or a frame that is cut off. */
	void (*set_aside)(void *context, enum undecoded_reason reason, uint64_t size,
			  uint64_t offset);
	/* The driver's mark that trace was lost: nothing after it continues what came before. */
	void (*barrier)(void *context);
	void *context;
};

/* Room to gather bytes in. It holds nothing between calls, so many readers can share one. */
struct frame_splitter *frame_splitter_create(void);
void frame_splitter_destroy(struct frame_splitter *splitter);

/* Every byte goes to the sink, but for the last few, which the reader may hold. */
void frames_split(struct frame_splitter *splitter, struct frame_reader *reader,
		  const struct chunk *chunk, const struct frame_sink *sink);

/* Sets aside what the reader holds as cut off, and takes it back to its start. */
void frames_end(struct frame_reader *reader, const struct frame_sink *sink);
