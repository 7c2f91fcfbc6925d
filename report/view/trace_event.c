#include "report/view/trace_event.h"

#include <inttypes.h>

#include "report/document/json.h"

#define MICROSECOND 1000 /* the format's unit, in nanoseconds */

struct track {
	uint64_t next_free; /* the earliest time that the thread's next event may have */
	VECTOR(uint64_t) starts;
	bool is_named;
};

struct event_writer {
	struct call_visitor visitor;
	FILE *out;
	struct function_names *names;
	uint64_t origin;
	struct track *tracks; /* by a thread's index */
	const char *separator;
};

static uint64_t place_on_track(const struct event_writer *writer, struct track *track,
			       uint64_t position)
{
	uint64_t time = writer->visitor.unit == WEIGHT_TIME
				? position - min_u64(position, writer->origin)
				: position * MICROSECOND;

	time = max_u64(time, track->next_free);
	track->next_free = time + 1;
	return time;
}

static void open_event(struct event_writer *writer, const char *phase, const char *json_name,
		       const struct ordered_thread *thread)
{
	/* Viewers want ids that are not negative. */
	fprintf(writer->out, "%s{\"ph\":\"%s\",\"name\":%s,\"pid\":%" PRId32 ",\"tid\":%" PRId32,
		writer->separator, phase, json_name, thread->pid < 0 ? 0 : thread->pid,
		thread->tid < 0 ? 0 : thread->tid);
	writer->separator = ",\n";
}

static void put_name(struct event_writer *writer, const char *json_kind,
		     const struct ordered_thread *thread)
{
	open_event(writer, "M", json_kind, thread);
	fprintf(writer->out, ",\"args\":{\"name\":%s}}",
		json_quote(writer->names->arena, function_names_show(writer->names, thread->comm)));
}

static void begin_call(struct call_visitor *visitor, const struct call *call)
{
	struct event_writer *writer = container_of(visitor, struct event_writer, visitor);
	struct track *track = &writer->tracks[call->thread->index];

	if (!track->is_named && call->thread->comm) {
		put_name(writer, "\"thread_name\"", call->thread);
		if (call->thread->tid == call->thread->pid)
			put_name(writer, "\"process_name\"", call->thread);
	}
	track->is_named = true;
	*vector_push(&track->starts) =
		place_on_track(writer, track, clock_length(call->start, visitor->unit));
}

static void end_call(struct call_visitor *visitor, const struct call *call)
{
	struct event_writer *writer = container_of(visitor, struct event_writer, visitor);
	struct track *track = &writer->tracks[call->thread->index];
	uint64_t start = track->starts.items[--track->starts.count];
	uint64_t duration = place_on_track(writer, track,
					   clock_length(call->start, visitor->unit) +
						   clock_length(call->cost, visitor->unit)) -
			    start;

	open_event(writer, "X", function_name(writer->names, call->function).json, call->thread);
	fprintf(writer->out, ",\"ts\":%" PRIu64 ".%03" PRIu64 ",\"dur\":%" PRIu64 ".%03" PRIu64 "}",
		start / MICROSECOND, start % MICROSECOND, duration / MICROSECOND,
		duration % MICROSECOND);
}

void trace_events_write(FILE *out, struct shadow_stacks *stacks, enum call_weight unit,
			uint64_t shortest, struct function_names *names)
{
	size_t thread_count = ordered_thread_count(stacks->stream);
	AUTO_FREE struct track *tracks = alloc_zeroed(thread_count + 1, sizeof(*tracks));
	struct event_writer writer = { { unit, shortest, begin_call, end_call },
				       out,
				       names,
				       stacks->seen.from,
				       tracks,
				       "\n" };

	fprintf(out,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"unit\":\"%s\",\"start\":\"%" PRIu64
		"\",\"shortest\":\"%" PRIu64 "\"},\"traceEvents\":[",
		unit == WEIGHT_TIME ? "time" : "instructions", writer.origin, shortest);
	calls_visit(stacks, &writer.visitor);
	fputs("\n]}\n", out);
	for (size_t i = 0; i < thread_count; i++)
		vector_deinit(&tracks[i].starts);
}
