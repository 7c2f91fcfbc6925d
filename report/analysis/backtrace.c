#include "report/analysis/backtrace.h"

struct named_place name_place_in(struct place_namer namer, const struct function *function,
				 struct flow_place *place)
{
	if (!place)
		return (struct named_place){ .function = function };

	struct dso_offset location = { place->dso, place->offset };
	struct named_place named = { function, .line = function_table_line(namer.stacks->functions,
									   location) };

	named.has_address = history_address_of(namer.stacks->sideband, namer.thread->pid, location,
					       namer.time, &named.address);
	return named;
}

struct named_place name_place(struct place_namer namer, struct flow_place *place)
{
	return name_place_in(
		namer, place ? shadow_stacks_locate(namer.stacks, place)->function : NULL, place);
}

/* A return address can be on the line after its call, so use the line of the byte before it. */
static struct named_place name_caller(struct place_namer namer, const struct frame *frame)
{
	struct flow_place *place = frame_waits_at(frame);
	struct named_place named = name_place_in(namer, frame->function, place);

	if (place && !frame[1].call_site && frame[1].link == LINK_CALL)
		named.line =
			function_table_line(namer.stacks->functions,
					    (struct dso_offset){ place->dso, place->offset - 1 });
	return named;
}

void backtrace_fill(backtrace *trace, struct place_namer namer, const struct frame *frames,
		    size_t count, struct flow_place *innermost)
{
	for (size_t i = 0; i < count; i++)
		*vector_push(trace) = (struct backtrace_frame){
			i + 1 < count ? name_caller(namer, &frames[i])
				      : name_place_in(namer, frames[i].function, innermost),
			(enum frame_link)frames[i].link,
		};
}
