#include "report/analysis/thread_ends.h"

#include "decoder/tracers.h"

/* However few calls are asked for, this many instructions are shown. */
#define FEWEST_INSTRUCTIONS 10

struct abridgement thread_ends_need(size_t call_count)
{
	return (struct abridgement){ call_count, max_u64(call_count, FEWEST_INSTRUCTIONS) };
}

/* ---- The whole stream: stacks, calls and returns */

/* A call as it is noted on the way. Only the few that remain in the end get names. */
struct noted_call {
	const struct function *function;
	struct flow_place *target;
	struct flow_place *site;
	uint64_t time;
	uint8_t link;
	bool is_jump;
	struct returns then;
};

/* The `user` of a thread's stack. */
struct thread_notes {
	VECTOR(struct noted_call) calls; /* a ring, once it is full */
	size_t newest;
	struct returns *returns; /* those of the newest call */
	struct returns before_any_call;
	bool has_jumped;

	/* The frames before the latest event that took some away, in case nothing follows it. */
	VECTOR(struct frame) last_seen;
	uint64_t last_seen_at; /* the thread's instructions */
};

struct call_noter {
	struct frame_reader reader;
	size_t call_count;
	struct arena *arena;
};

static struct thread_notes *notes_of(struct frame_reader *reader, struct shadow_stack *stack)
{
	if (!stack->user) {
		struct thread_notes *notes =
			arena_one(container_of(reader, struct call_noter, reader)->arena,
				  struct thread_notes);

		notes->returns = &notes->before_any_call;
		stack->user = notes;
	}
	return stack->user;
}

static void note_entry(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame)
{
	struct thread_notes *notes = notes_of(reader, stack);
	size_t call_count = container_of(reader, struct call_noter, reader)->call_count;
	bool is_jump = notes->has_jumped;

	notes->has_jumped = false;
	if (!frame->was_called) {
		/* A return has shown who the caller was. */
		if (notes->returns->to == stack->stacks->functions->unknown &&
		    !notes->returns->has_gap)
			notes->returns->to = frame->function;
		return;
	}
	if (!call_count || (frame->link == LINK_NONE && !is_jump))
		return;
	if (notes->calls.count < call_count)
		vector_push(&notes->calls);
	notes->newest = notes->newest + 1 < notes->calls.count ? notes->newest + 1 : 0;

	struct noted_call *call = &notes->calls.items[notes->newest];

	*call = (struct noted_call){ frame->function,	stack->at,   frame->call_site,
				     stack->clock.time, frame->link, .is_jump = is_jump };
	notes->returns = &call->then;
}

static void note_exit(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame,
		      enum frame_exit exit)
{
	struct thread_notes *notes = notes_of(reader, stack);
	struct returns *returns = notes->returns;

	notes->has_jumped = exit == EXIT_JUMP;
	if (exit == EXIT_JUMP || exit == EXIT_UNSEEN)
		return;
	if (!returns->count++)
		returns->from = frame->function;
	returns->to = frame - 1 > stack->base ? frame[-1].function : NULL;
	returns->was_unwound |= exit == EXIT_UNWOUND;
	returns->time = stack->clock.time;
}

/* A gap leaves all frames, and a tracer that is stopped in the kernel leaves the kernel's. */
static bool takes_frames_away(const struct flow_event *event, const struct shadow_stack *stack)
{
	const struct function *top = stack->top > stack->base ? stack->top->function : NULL;

	return event->kind == FLOW_GAP || (top && top->dso && dso_in_kernel(top->dso));
}

static void note_break(struct shadow_stack *stack, const struct flow_event *event)
{
	struct thread_notes *notes = notes_of(stack->stacks->reader, stack);

	notes->returns->has_gap |= event->kind == FLOW_GAP;
	if (notes->last_seen_at == stack->clock.instructions || !takes_frames_away(event, stack))
		return;
	notes->last_seen_at = stack->clock.instructions;
	notes->last_seen.count = 0;
	frames_for_each(frame, stack) * vector_push(&notes->last_seen) = *frame;
}

/* All threads are read together, so that a forked one starts with its parent's frames. */
static void read_stacks(struct shadow_stacks *stacks)
{
	struct ordered_cursor *cursor = ordered_open(stacks->stream, NULL);

	for (const struct flow_event *event; (event = ordered_next(cursor));) {
		struct shadow_stack *stack = shadow_stack_of(stacks, event->thread);

		if (event->kind == FLOW_GAP || event->kind == FLOW_TRACE_OFF)
			note_break(stack, event);
		shadow_stacks_take(stacks, event);
	}
	ordered_close(cursor);
}

/* ---- The end of one thread: its last instructions */

struct tail_step {
	struct flow_step step;
	uint64_t address; /* of its block */
	uint64_t time;
	enum break_kind then;
};

struct tail {
	VECTOR(struct tail_step) steps;
	uint64_t instructions;

	/* What came after the last step. The places are NULL unless they are known. */
	struct flow_place *next;
	struct flow_place *interrupted;
	struct flow_place *stop;
	bool stopped;
};

static void tail_deinit(struct tail *tail)
{
	vector_deinit(&tail->steps);
	*tail = (struct tail){ 0 };
}

static void add_paths(struct tail *tail, const struct ordered_cursor *cursor,
		      const struct flow_event *event)
{
	for (size_t i = 0; i < event->path_count; i++) {
		const struct flow_path *path = event->paths[i];

		for (const struct flow_step *step = path->steps;
		     step < path->steps + path->step_count; step++)
			*vector_push(&tail->steps) =
				(struct tail_step){ *step,
						    ordered_address(cursor, step->block->first),
						    .time = event->time };
		tail->instructions += path->instructions;
	}
	tail->next = event->to;
	tail->interrupted = tail->stop = NULL;
	tail->stopped = false;
}

static void add_break(struct tail *tail, enum break_kind kind)
{
	struct tail_step *last = vector_last(&tail->steps);

	if (last && kind > last->then)
		last->then = kind;
}

/* A real interrupt of the kernel would have its handler in the trace too. */
static bool stops_tracer(const struct flow_event *interrupt)
{
	return interrupt->from && interrupt->from->in_kernel && !interrupt->to;
}

static void add_event(struct tail *tail, const struct ordered_cursor *cursor,
		      const struct flow_event *event)
{
	if (event->kind == FLOW_PATHS) {
		add_paths(tail, cursor, event);
	} else if (event->kind == FLOW_TRACE_OFF) {
		add_break(tail, BREAK_UNTRACED);
	} else if (event->kind == FLOW_INTERRUPT && !stops_tracer(event)) {
		add_break(tail, BREAK_INTERRUPT);
		if (!tail->stopped)
			tail->interrupted = event->from;
	} else if (event->kind == FLOW_GAP) {
		add_break(tail, BREAK_GAP);
		tail->stop = tail->stop ?: event->from;
		tail->stopped = true;
	}
}

static void read_tail(struct tail *tail, struct ordered_stream *stream,
		      const struct ordered_thread *thread, uint64_t instructions)
{
	bool is_whole = false;

	for (uint64_t paths = instructions; !is_whole && tail->instructions < instructions;
	     paths *= 4) {
		struct ordered_cursor *cursor =
			ordered_open_near_end(stream, thread, paths, &is_whole);

		tail_deinit(tail);
		for (const struct flow_event *event; (event = ordered_next(cursor));)
			add_event(tail, cursor, event);
		ordered_close(cursor);
	}
}

/* ---- Names */

struct end_builder {
	struct thread_end *end;
	struct place_namer namer;
	struct code_store *code;
	struct arena *arena;
	const struct tail *tail;
};

/* Its size is given if it ran, and is otherwise 0. */
static struct last_instruction describe_instruction(const struct end_builder *builder,
						    const struct tail_step *step,
						    struct dso_offset location, uint64_t address,
						    size_t size)
{
	struct function_table *functions = builder->namer.stacks->functions;
	instruction_decoder *decode = step->step.block->decode;
	struct last_instruction instruction = {
		.at = { function_table_find(functions, location).function, true, address,
			function_table_line(functions, location) },
	};
	CLEANUP(text_deinit) struct text text = { 0 };

	if (!location.dso)
		return instruction;

	size_t read = code_store_read(builder->code, location, step->time, instruction.bytes,
				      size ?: sizeof(instruction.bytes))
			      .size;

	instruction.size = size || !decode ? read * (read == size)
					   : decode(instruction.bytes, read, address).size;
	if (tracers_disassemble(decode, instruction.bytes, instruction.size, address, &text))
		instruction.disassembly = arena_string(builder->arena, text.bytes);
	return instruction;
}

static void add_block(const struct end_builder *builder, const struct tail_step *step,
		      uint64_t skipped)
{
	const struct flow_block *block = step->step.block;
	struct dso_offset location = { block->first->dso, block->first->offset };
	uint64_t address = step->address;

	for (uint32_t i = 0; i < block->instructions; i++) {
		if (i >= skipped)
			*vector_push(&builder->end->instructions) = describe_instruction(
				builder, step, location, address, block->sizes[i]);
		location.offset += block->sizes[i];
		address += block->sizes[i];
	}

	struct last_instruction *last = vector_last(&builder->end->instructions);

	last->branch = block->branch;
	last->taken = step->step.taken;
	last->then = step->then;
}

static void add_instructions(const struct end_builder *builder, uint64_t count)
{
	const struct tail *tail = builder->tail;
	uint64_t skipped = tail->instructions - min_u64(count, tail->instructions);

	vector_for_each(step, &tail->steps) {
		uint32_t instructions = step->step.block->instructions;

		if (skipped < instructions)
			add_block(builder, step, skipped);
		skipped -= min_u64(skipped, instructions);
	}

	const struct tail_step *last = vector_last(&tail->steps);
	struct flow_place *place = tail->interrupted;

	builder->end->was_interrupted = last && place;
	if (last && place)
		builder->end->interrupted = describe_instruction(
			builder, last, (struct dso_offset){ place->dso, place->offset },
			name_place(builder->namer, place).address, 0);
}

static void add_calls(const struct end_builder *builder, const struct thread_notes *notes)
{
	for (size_t i = 1; i <= notes->calls.count; i++) {
		const struct noted_call *call =
			&notes->calls.items[(notes->newest + i) % notes->calls.count];
		struct place_namer namer = { builder->namer.stacks, builder->namer.thread,
					     call->time };

		*vector_push(&builder->end->calls) = (struct last_call){
			.target = name_place_in(namer, call->function, call->target),
			.site = name_place(namer, call->is_jump ? NULL : call->site),
			.link = (enum frame_link)call->link,
			.is_jump = call->is_jump,
			.time = call->time,
			.then = call->then,
		};
	}
}

/* Code with no known bounds has a name for each place that was called, and one for all the rest. */
static bool lies_in(struct shadow_stacks *stacks, struct flow_place *place,
		    const struct function *function)
{
	const struct function *own = place ? shadow_stacks_locate(stacks, place)->function : NULL;

	return own == function ||
	       (own && own->dso == function->dso &&
		(own->kind == FUNCTION_UNBOUNDED || own->kind == FUNCTION_FRAGMENT));
}

static void add_stack(const struct end_builder *builder, const struct frame *frames, size_t count)
{
	const struct tail *tail = builder->tail;
	const struct tail_step *last = vector_last(&tail->steps);
	struct flow_place *candidates[] = { tail->stop, tail->interrupted,
					    last ? last->step.block->last : NULL, tail->next };
	struct flow_place *innermost = NULL;

	array_for_each(place, candidates)
		if (count && !innermost &&
		    lies_in(builder->namer.stacks, *place, frames[count - 1].function))
			innermost = *place;
	backtrace_fill(&builder->end->stack, builder->namer, frames, count, innermost);
}

static void add_end(struct thread_ends *ends, struct shadow_stack *stack, struct code_store *code,
		    size_t call_count)
{
	const struct thread_notes *notes = notes_of(stack->stacks->reader, stack);
	uint64_t instructions = thread_ends_need(call_count).instructions;
	CLEANUP(tail_deinit) struct tail tail = { 0 };

	read_tail(&tail, stack->stacks->stream, stack->thread, instructions);
	if (!tail.steps.count && !tail.stop)
		return;

	struct thread_end *end = vector_push(&ends->list);
	uint64_t time = tail.steps.count ? vector_last(&tail.steps)->time : stack->clock.time;
	struct end_builder builder = {
		end, { stack->stacks, stack->thread, time }, code, &ends->arena, &tail
	};

	end->thread = stack->thread;
	end->stopped = tail.stopped;
	end->time = time;
	add_instructions(&builder, instructions);
	if (tail.stop)
		end->last = name_place(builder.namer, tail.stop);
	else if (end->instructions.count)
		end->last = end->instructions.items[end->instructions.count - 1].at;
	add_calls(&builder, notes);
	if (notes->last_seen_at == stack->clock.instructions)
		add_stack(&builder, notes->last_seen.items, notes->last_seen.count);
	else
		add_stack(&builder, stack->base + 1, (size_t)(stack->top - stack->base));
}

void thread_ends_find(struct thread_ends *ends, struct shadow_stacks *stacks,
		      struct code_store *code, size_t call_count)
{
	struct call_noter noter = { { .enter = note_entry, .leave = note_exit },
				    call_count,
				    &ends->arena };
	size_t thread_count = ordered_thread_count(stacks->stream);

	stacks->reader = &noter.reader;
	read_stacks(stacks);
	for (size_t i = 0; i < thread_count; i++) {
		struct shadow_stack *stack =
			shadow_stack_of(stacks, ordered_thread(stacks->stream, i));
		struct thread_notes *notes = notes_of(&noter.reader, stack);

		add_end(ends, stack, code, call_count);
		vector_deinit(&notes->calls);
		vector_deinit(&notes->last_seen);
	}
	stacks->reader = NULL;
}

void thread_ends_deinit(struct thread_ends *ends)
{
	vector_for_each(end, &ends->list) {
		vector_deinit(&end->stack);
		vector_deinit(&end->calls);
		vector_deinit(&end->instructions);
	}
	vector_deinit(&ends->list);
	arena_deinit(&ends->arena);
}
