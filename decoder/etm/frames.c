#include "decoder/etm/frames.h"

#include <endian.h>
#include <string.h>

#include "reader/base/alloc.h"

#define FRAME_DATA_SIZE (FRAME_SIZE - 1)
#define PADDING_ID 0

_Static_assert(FRAME_SIZE == CHUNK_FRAME_SIZE && FRAME_BATCH_SIZE <= UINT16_MAX,
	       "an offset map fits a batch");

/* One ID's bytes from a batch of frames. */
struct lane {
	size_t size;
	struct offset_map *offset_map;
	uint8_t bytes[FRAME_BATCH_SIZE +
		      FRAME_SIZE]; /* bytes are added a frame's length at a time */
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
	array_for_each(lane, splitter->lanes) {
		if (*lane)
			free((*lane)->offset_map);
		free(*lane);
	}
	free(splitter);
}

static struct lane *lane_create(void)
{
	struct lane *lane = alloc_resize(NULL, 1, sizeof(*lane));

	lane->offset_map = alloc_resize(NULL, 1, offset_map_size(FRAME_BATCH_SIZE));
	return lane;
}

/* The lane's next byte will be the one at `at` in the batch. */
static void start_run(struct lane *lane, size_t at)
{
	struct offset_map *offset_map = lane->offset_map;

	offset_map->runs[offset_map->count++] =
		(struct offset_run){ (uint16_t)lane->size, (uint16_t)at };
}

static inline struct lane *open_lane(struct frame_splitter *splitter, uint8_t id)
{
	if (unlikely(!splitter->is_used[id])) {
		splitter->lanes[id] = splitter->lanes[id] ?: lane_create();
		splitter->lanes[id]->size = 0;
		splitter->lanes[id]->offset_map->count = 0;
		splitter->is_used[id] = true;
		splitter->used[splitter->used_count++] = id;
	}
	return splitter->lanes[id];
}

static void lane_add(struct lane *lane, const uint8_t *bytes, size_t size)
{
	memcpy(lane->bytes + lane->size, bytes, FRAME_SIZE);
	lane->size += size;
}

#define EVEN_BYTES UINT64_C(0x0001000100010001) /* the low bit of each */

/* Moves four bits of a frame's last byte to the low bits of the even bytes that they belong to. */
#define LOW_BITS(four) ((four)*UINT64_C(0x0000200040008001) & EVEN_BYTES)
#define FOUR_FROM(n) LOW_BITS(n), LOW_BITS((n) + 1), LOW_BITS((n) + 2), LOW_BITS((n) + 3)

static const uint64_t low_bits[] = { FOUR_FROM(0), FOUR_FROM(4), FOUR_FROM(8), FOUR_FROM(12) };

/* Writes the frame as if all of it were data. Returns whether it holds an ID. */
static inline bool restore_frame(const uint8_t *frame, uint8_t *data)
{
	unsigned int flags = frame[FRAME_DATA_SIZE];
	uint64_t words[2];

	memcpy(words, frame, FRAME_SIZE);

	bool has_id = le64toh(words[0] | words[1]) & EVEN_BYTES;

	words[0] |= htole64(low_bits[flags & 0xf]);
	words[1] |= htole64(low_bits[flags >> 4]);
	memcpy(data, words, FRAME_SIZE);
	return has_id;
}

/* Most frames hold no ID, and can be taken whole. Returns where the first that has one is. */
static size_t take_plain_frames(struct lane *lane, const uint8_t *bytes, size_t at, size_t end)
{
	uint8_t *data = lane->bytes + lane->size;

	for (; at < end && !restore_frame(bytes + at, data); at += FRAME_SIZE)
		data += FRAME_DATA_SIZE;
	lane->size = (size_t)(data - lane->bytes);
	return at;
}

/* A bit for each byte of the frame that is an ID. */
static unsigned int id_places(const uint8_t *frame)
{
	const uint64_t gather = BIT(48) | BIT(34) | BIT(20) | BIT(6); /* bit 16n to bit 48 + 2n */
	uint64_t words[2];

	memcpy(words, frame, FRAME_SIZE);

	uint64_t ids = (le64toh(words[0]) & EVEN_BYTES) | (le64toh(words[1]) & EVEN_BYTES) << 8;

	return (unsigned int)(ids * gather >> 48) & 0x5555;
}

static struct lane *take_mixed_frame(struct frame_splitter *splitter, struct frame_reader *reader,
				     struct lane *lane, const uint8_t *frame, size_t at)
{
	uint8_t data[2 * FRAME_SIZE] = { 0 };
	size_t next = 0;

	restore_frame(frame, data);
	for (unsigned int places = id_places(frame); places; places &= places - 1) {
		size_t place = (size_t)__builtin_ctz(places);
		bool delayed = (frame[FRAME_DATA_SIZE] >> (place / 2)) & 1;

		lane_add(lane, data + next, place - next);
		next = place + 1;
		if (delayed && next < FRAME_DATA_SIZE) {
			start_run(lane, at + next);
			lane_add(lane, data + next++, 1);
		}
		reader->has_id = true;
		reader->id = frame[place] >> 1;
		lane = open_lane(splitter, reader->id);
		start_run(lane, at + next + (next == FRAME_DATA_SIZE));
	}
	lane_add(lane, data + next, FRAME_DATA_SIZE - next);
	return lane;
}

static void hand_over(struct frame_splitter *splitter, size_t size, uint64_t offset,
		      const struct frame_sink *sink)
{
	for (size_t i = 0; i < splitter->used_count; i++) {
		uint8_t id = splitter->used[i];
		const struct lane *lane = splitter->lanes[id];
		struct chunk chunk = { lane->bytes, lane->size, offset, lane->offset_map };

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
	size_t end = min_u64(size, FRAME_BATCH_SIZE) / FRAME_SIZE * FRAME_SIZE;
	size_t at = 0;

	start_run(lane, 0);
	while (!at_barrier && (at = take_plain_frames(lane, bytes, at, end)) < end) {
		at_barrier = memcmp(bytes + at, barrier, FRAME_SIZE) == 0;
		if (!at_barrier)
			lane = take_mixed_frame(splitter, reader, lane, bytes + at, at);
		at += FRAME_SIZE;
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
