/*
 * The streams' timelines, as lanes on one axis.
 */
#include "reader/base/schema.h"
#include "report/document/report_parts.h"

#define LANE_CELLS 64

static char cell_letter(unsigned int flags)
{
	if (flags & TIMELINE_LOST)
		return '!';
	if (flags & TIMELINE_TRACED)
		return '#';
	return flags & TIMELINE_TIMING ? '-' : ' ';
}

static void add_lane(struct value *lanes, const struct stream *stream, uint64_t start,
		     uint64_t step)
{
	struct value *lane = value_add_object(lanes, NULL);
	char cells[LANE_CELLS];

	for (size_t i = 0; i < LANE_CELLS; i++) {
		uint64_t from = add_saturating(start, i * step);

		cells[i] = cell_letter(
			timeline_flags(&stream->timeline, from, add_saturating(from, step - 1)));
	}
	value_add_if(stream->cpu != NO_CPU, lane, KEY(cpu), VALUE_INTEGER, stream->cpu);
	value_add_if(stream->tid != NO_TASK, lane, KEY(tid), VALUE_INTEGER, stream->tid);
	value_add_chars(lane, KEY(cells), cells, LANE_CELLS);
}

void summarize_timeline(const struct facts *facts, struct value *trace)
{
	uint64_t start = UINT64_MAX;
	uint64_t end = 0;

	vector_for_each(stream, &facts->trace->streams) {
		if ((*stream)->timeline.start) {
			start = min_u64(start, (*stream)->timeline.start);
			end = max_u64(end, (*stream)->timeline.end);
		}
	}
	if (start >= end) {
		value_add_null(trace, KEY(timeline));
		return;
	}

	struct value *timeline = value_add_object(trace, KEY(timeline));
	uint64_t step = (end - start) / LANE_CELLS + 1;

	value_add_time(timeline, KEY(start), start);
	value_add_time(timeline, KEY(step), step);

	struct value *lanes = value_add_list(timeline, KEY(lanes));

	vector_for_each(stream, &facts->trace->streams)
		if ((*stream)->timeline.start)
			add_lane(lanes, *stream, start, step);
}
