#include "decoder/etm/frames.h"

#include <endian.h>
#include <string.h>

#include "reader/base/alloc.h"

#define FRAME_DATA_SIZE (FRAME_SIZE - 1)
#define BATCH_SIZE (32 * KIB)
#define PADDING_ID 0

/* One ID's bytes from a batch of frames. */
struct lane {
	size_t size;
	uint8_t bytes[BATCH_SIZE];
	uint32_t spread[BATCH_SIZE];
};

struct frame_splitter {
	struct lane *lanes[FRAME_ID_COUNT + 1]; /* made on first use */
	uint8_t used[FRAME_ID_COUNT + 1];	/* the IDs in this batch */
	size_t used_count;
	bool is_used[FRAME_ID_COUNT + 1];
};

/* Four frame synchronisation packets. */
static const uint8_t barrier[FRAME_SIZE] = { 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
					     0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f };

struct frame_splitter *frame_splitter_create(void)
{
	return alloc_one(struct frame_splitter);
}

void frame_splitter_destroy(struct frame_splitter *splitter)
{
	array_for_each(lane, splitter->lanes)
		free(*lane);
	free(splitter);
}

static struct lane *open_lane(struct frame_splitter *splitter, uint8_t id)
{
	if (!splitter->is_used[id]) {
		if (!splitter->lanes[id])
			splitter->lanes[id] = alloc_resize(NULL, 1, sizeof(struct lane));
		splitter->lanes[id]->size = 0;
		splitter->is_used[id] = true;
		splitter->used[splitter->used_count++] = id;
	}
	return splitter->lanes[id];
}

static void lane_add(struct lane *lane, uint8_t byte, uint32_t at)
{
	size_t size = lane->size;

	lane->bytes[size] = byte;
	lane->spread[size] = at;
	lane->size = size + 1;
}

/* Puts the eight bits of the last byte back under the even bytes, four to a word. */
static uint64_t low_bits(unsigned int four)
{
	return (four * UINT64_C(0x0000200040008001)) & UINT64_C(0x0001000100010001);
}

/* Most frames hold no ID, and can be taken whole. */
static bool take_plain_frame(struct lane *lane, const uint8_t *frame, uint32_t at)
{
	size_t size = lane->size;
	uint64_t words[2];

	memcpy(words, frame, FRAME_SIZE);
	if (le64toh(words[0] | words[1]) & low_bits(0xf))
		return false;
	words[0] |= htole64(low_bits(frame[FRAME_DATA_SIZE] & 0xf));
	words[1] |= htole64(low_bits(frame[FRAME_DATA_SIZE] >> 4));
	memcpy(&lane->bytes[size], words, FRAME_SIZE);
	for (uint32_t i = 0; i < FRAME_SIZE; i++)
		lane->spread[size + i] = at + i;
	lane->size = size + FRAME_DATA_SIZE;
	return true;
}

static struct lane *take_mixed_frame(struct frame_splitter *splitter, struct frame_reader *reader,
				     struct lane *lane, const uint8_t *frame, uint32_t at)
{
	for (uint32_t i = 0; i < FRAME_SIZE; i += 2) {
		uint8_t flag = (frame[FRAME_DATA_SIZE] >> (i / 2)) & 1;
		struct lane *before = lane;

		if (frame[i] & 1) {
			reader->has_id = true;
			reader->id = frame[i] >> 1;
			lane = open_lane(splitter, reader->id);
		} else {
			lane_add(lane, frame[i] | flag, at + i);
		}
		if (i + 1 < FRAME_DATA_SIZE)
			lane_add(flag ? before : lane, frame[i + 1], at + i + 1);
	}
	return lane;
}

static void hand_over(struct frame_splitter *splitter, size_t size, uint64_t offset,
		      const struct frame_sink *sink)
{
	for (size_t i = 0; i < splitter->used_count; i++) {
		uint8_t id = splitter->used[i];
		const struct lane *lane = splitter->lanes[id];
		struct chunk chunk = { lane->bytes, lane->size, offset, lane->spread };

		splitter->is_used[id] = false;
		if (!lane->size || id == PADDING_ID)
			continue;
		sink->data(sink->context, id, &chunk);
		size -= lane->size;
	}
	splitter->used_count = 0;
	sink->set_aside(sink->context, UNDECODED_FRAMING, size, offset);
}

/* Takes at least one of the whole frames at `bytes`, and returns how many bytes that was. */
static size_t split_batch(struct frame_splitter *splitter, struct frame_reader *reader,
			  const uint8_t *bytes, size_t size, uint64_t offset,
			  const struct frame_sink *sink)
{
	struct lane *lane = open_lane(splitter, reader->has_id ? reader->id : FRAME_NO_ID);
	bool at_barrier = false;
	uint32_t at;

	size = min_u64(size, BATCH_SIZE);
	for (at = 0; at + FRAME_SIZE <= size && !at_barrier; at += FRAME_SIZE) {
		if (take_plain_frame(lane, bytes + at, at))
			continue;
		at_barrier = memcmp(bytes + at, barrier, FRAME_SIZE) == 0;
		if (!at_barrier)
			lane = take_mixed_frame(splitter, reader, lane, bytes + at, at);
	}
	hand_over(splitter, at, offset, sink);
	if (at_barrier) {
		reader->has_id = false;
		sink->barrier(sink->context);
	}
	return at;
}

/* Adds to the held frame, which is split once it is whole. */
static size_t hold(struct frame_splitter *splitter, struct frame_reader *reader,
		   const uint8_t *bytes, size_t size, uint64_t offset,
		   const struct frame_sink *sink)
{
	if (!reader->held_size)
		reader->held_offset = offset;
	size = min_u64(size, FRAME_SIZE - reader->held_size);
	memcpy(reader->held + reader->held_size, bytes, size);
	reader->held_size = (uint8_t)((reader->held_size + size) % FRAME_SIZE);
	if (!reader->held_size)
		split_batch(splitter, reader, reader->held, FRAME_SIZE, reader->held_offset, sink);
	return size;
}

void frames_split(struct frame_splitter *splitter, struct frame_reader *reader,
		  const struct chunk *chunk, const struct frame_sink *sink)
{
	for (size_t done = 0; done < chunk->size;) {
		const uint8_t *bytes = chunk->bytes + done;
		uint64_t offset = chunk->offset + done;
		size_t left = chunk->size - done;

		if (reader->held_size || left < FRAME_SIZE)
			done += hold(splitter, reader, bytes, left, offset, sink);
		else
			done += split_batch(splitter, reader, bytes, left, offset, sink);
	}
}

void frames_end(struct frame_reader *reader, const struct frame_sink *sink)
{
	if (reader->held_size)
		sink->set_aside(sink->context, UNDECODED_CUT_OFF, reader->held_size,
				reader->held_offset);
	*reader = (struct frame_reader){ 0 };
}
