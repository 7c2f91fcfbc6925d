#include "decoder/trace/timeline.h"

#include <string.h>

/* Moves the cells to a grid that is at least as coarse, and starts no later. */
static void regrid(struct timeline *timeline, uint64_t start, unsigned int shift)
{
	uint8_t cells[TIMELINE_CELLS] = { 0 };
	uint64_t first = timeline->start >> timeline->shift;
	uint64_t used = (timeline->end >> timeline->shift) - first + 1;

	for (uint64_t i = 0; i < used; i++)
		cells[((first + i) >> (shift - timeline->shift)) - (start >> shift)] |=
			timeline->cells[i];
	memcpy(timeline->cells, cells, sizeof(cells));
	timeline->shift = shift;
}

static void make_room(struct timeline *timeline, uint64_t start, uint64_t end)
{
	unsigned int shift = timeline->shift;

	if (!timeline->start)
		timeline->start = timeline->end = start;
	start = min_u64(start, timeline->start);
	end = max_u64(end, timeline->end);
	while ((end >> shift) - (start >> shift) >= TIMELINE_CELLS)
		shift++;
	if (shift != timeline->shift || start != timeline->start)
		regrid(timeline, start, shift);
	timeline->start = start;
	timeline->end = end;
}

static size_t cell_at(const struct timeline *timeline, uint64_t time)
{
	return (time >> timeline->shift) - (timeline->start >> timeline->shift);
}

void timeline_mark(struct timeline *timeline, uint64_t start, uint64_t end, unsigned int flags)
{
	make_room(timeline, start, end);

	size_t last = cell_at(timeline, end);

	for (size_t cell = cell_at(timeline, start); cell <= last; cell++)
		timeline->cells[cell] |= (uint8_t)flags;
}

unsigned int timeline_flags(const struct timeline *timeline, uint64_t start, uint64_t end)
{
	unsigned int flags = 0;

	start = max_u64(start, timeline->start);
	end = min_u64(end, timeline->end);
	if (start > end)
		return 0;
	for (size_t cell = cell_at(timeline, start); cell <= cell_at(timeline, end); cell++)
		flags |= timeline->cells[cell];
	return flags;
}
