#include "report/analysis/own_branches.h"

/* ---- Steps, with the shadow stack following behind */

static void count_entry(struct frame_reader *frames, struct shadow_stack *stack,
			struct frame *frame)
{
	struct branch_reader *reader = container_of(frames, struct branch_reader, frames);

	reader->handlers += frame->link == LINK_SIGNAL && stack->thread == reader->thread;
}

static void count_exit(struct frame_reader *frames, struct shadow_stack *stack, struct frame *frame,
		       UNUSED enum frame_exit exit)
{
	struct branch_reader *reader = container_of(frames, struct branch_reader, frames);

	reader->handlers -= frame->link == LINK_SIGNAL && stack->thread == reader->thread;
}

static void open_reader(struct branch_reader *reader, struct shadow_stacks *stacks,
			const struct ordered_thread *thread, bool with_other_threads)
{
	*reader = (struct branch_reader){
		.frames = { .enter = count_entry, .leave = count_exit },
		.stacks = stacks,
		.thread = thread,
		.cursor = ordered_open(stacks->stream, with_other_threads ? NULL : thread),
	};
	stacks->reader = &reader->frames;
	shadow_stacks_reset(stacks);
}

void branch_reader_open(struct branch_reader *reader, struct shadow_stacks *stacks,
			const struct own_code *own, const struct ordered_thread *thread)
{
	open_reader(reader, stacks, thread, false);
	reader->own = own;
}

void branch_reader_close(struct branch_reader *reader)
{
	ordered_close(reader->cursor);
	reader->stacks->reader = NULL;
	shadow_stacks_reset(reader->stacks);
}

static const struct flow_step *step_at(const struct flow_event *event, struct step_index index)
{
	return &event->paths[index.path]->steps[index.step];
}

static struct flow_place *target_at(const struct flow_event *event, struct step_index index)
{
	return step_at(event, index)->to ?: flow_event_target(event, index.path);
}

static void advance(const struct flow_event *event, struct step_index *index)
{
	if (++index->step == event->paths[index->path]->step_count)
		*index = (struct step_index){ index->path + 1, 0 };
}

/* Gives the shadow stack all steps before the next one. It is fastest with whole paths. */
static void update_stack(struct branch_reader *reader)
{
	const struct flow_event *event = reader->event;
	struct step_index *at = &reader->stack_at, end = reader->next;

	while (at->path < end.path || at->step < end.step) {
		if (at->step || at->path == end.path) {
			shadow_stacks_take_step(reader->stacks, event, step_at(event, *at),
						target_at(event, *at));
			advance(event, at);
			continue;
		}

		struct flow_event part = *event;

		part.paths += at->path;
		part.path_count = end.path - at->path;
		part.to = flow_event_target(event, end.path - 1);
		shadow_stacks_take(reader->stacks, &part);
		at->path = end.path;
	}
}

/* Moves on to the thread's next event of paths. False at the end. */
static bool next_paths(struct branch_reader *reader)
{
	if (reader->event)
		update_stack(reader);
	reader->next = reader->stack_at = (struct step_index){ 0 };
	while ((reader->event = ordered_next(reader->cursor))) {
		const struct flow_event *event = reader->event;

		if (event->thread == reader->thread && event->kind == FLOW_PATHS &&
		    event->path_count) {
			reader->first = reader->first ?: event->paths[0]->start;
			return true;
		}
		if (event->kind == FLOW_GAP) {
			reader->between_branches.has_gap = true;
			reader->between_branches.lost_trace |= event->reason == STOP_LOST;
		}
		shadow_stacks_take(reader->stacks, event);
	}
	return false;
}

/* The next step, or NULL at the end. It stays the next one until pass_step(). */
static const struct flow_step *peek_step(struct branch_reader *reader)
{
	if ((!reader->event || reader->next.path == reader->event->path_count) &&
	    !next_paths(reader))
		return NULL;
	if (reader->needs_stack)
		update_stack(reader);
	return step_at(reader->event, reader->next);
}

/*
 * Within an event, a handler begins only after a far branch, but a longjmp() can end it anywhere.
 */
static void pass_step(struct branch_reader *reader, const struct flow_step *step)
{
	reader->needs_stack = reader->handlers || step->block->branch == BRANCH_FAR;
	reader->position += step->block->instructions;
	advance(reader->event, &reader->next);
}

/* ---- Branches */

static bool is_in_plt(struct branch_reader *reader, struct flow_place *place)
{
	const char *name = shadow_stacks_locate(reader->stacks, place)->function->name;

	return string_ends_with(name, PLT_SUFFIX) || string_starts_with(name, ".plt") ||
	       string_equals(name, ".iplt");
}

/* One build may jump to a function where another calls it. */
static bool enters_function(struct branch_reader *reader, const struct own_branch *branch)
{
	if (!branch->to || !branch->taken || branch->kind == BRANCH_RETURN)
		return false;

	const struct code_place *to = shadow_stacks_locate(reader->stacks, branch->to);
	const struct code_place *from = shadow_stacks_locate(reader->stacks, branch->place);

	return to->function->kind != FUNCTION_THUNK &&
	       (own_branch_calls(branch) || (to->is_start && to->function != from->function &&
					     !is_in_plt(reader, branch->place)));
}

static bool is_compared(struct branch_reader *reader, const struct own_branch *branch)
{
	if (branch->file->is_rebuilt)
		return branch->kind != BRANCH_NONE && enters_function(reader, branch);
	if (branch->kind == BRANCH_INDIRECT_JUMP)
		return !is_in_plt(reader, branch->place);
	return branch->kind == BRANCH_CONDITIONAL || branch->kind == BRANCH_RETURN ||
	       own_branch_calls(branch);
}

/* Notes the way out of own code and back into it. True if the block is own code. */
static bool visit_block(struct branch_reader *reader, const struct flow_block *block)
{
	if (reader->handlers || block->first->in_kernel)
		return false;
	if (block->first->dso != reader->dso) {
		reader->dso = block->first->dso;
		reader->file = own_code_file(reader->own, reader->dso);
	}
	if (!reader->file) {
		reader->between_branches.came_from = reader->dso;
		reader->is_outside = true;
		return false;
	}
	if (reader->is_outside)
		reader->between_branches.came_back = block->first;
	reader->is_outside = false;
	reader->last_own = block->last;
	return true;
}

/*
 * A run often spends most of its time in libraries. This skips whole paths for as long as they stay
 * in the current library and have no far branch.
 */
static void pass_other_code(struct branch_reader *reader)
{
	const struct flow_event *event = reader->event;
	size_t index = reader->next.path;

	if (reader->file || reader->handlers || reader->needs_stack || reader->next.step ||
	    !reader->is_outside)
		return;
	for (; index < event->path_count; index++) {
		const struct flow_path *path = event->paths[index];
		const struct flow_block *last = path->steps[path->step_count - 1].block;

		if (path->start->dso != reader->dso || last->last->dso != reader->dso ||
		    last->branch == BRANCH_FAR)
			break;
		reader->position += path->instructions;
	}
	reader->next.path = index;
}

bool branch_reader_next(struct branch_reader *reader, struct own_branch *branch)
{
	reader->between_branches = (struct between_branches){ 0 };
	for (const struct flow_step *step; (step = peek_step(reader));) {
		bool is_own = visit_block(reader, step->block);

		if (is_own)
			*branch = (struct own_branch){
				.file = reader->file,
				.place = step->block->last,
				.to = target_at(reader->event, reader->next),
				.kind = step->block->branch,
				.taken = step->taken,
				.position = reader->position,
				.time = reader->event->time,
			};
		pass_step(reader, step);
		if (is_own && is_compared(reader, branch))
			return true;
		pass_other_code(reader);
	}
	return false;
}

/* The other threads are read too, since a forked one starts with its parent's frames. */
void own_branch_backtrace(backtrace *trace, struct shadow_stacks *stacks,
			  const struct ordered_thread *thread, const struct own_branch *branch)
{
	CLEANUP(branch_reader_close) struct branch_reader reader;
	const struct flow_step *step;

	open_reader(&reader, stacks, thread, true);
	while ((step = peek_step(&reader)) && reader.position < branch->position)
		pass_step(&reader, step);
	if (!step)
		return;
	update_stack(&reader);

	struct shadow_stack *stack = shadow_stack_of(stacks, reader.event->thread);

	backtrace_fill(trace, (struct place_namer){ stacks, thread, branch->time }, stack->base + 1,
		       (size_t)(stack->top - stack->base), branch->place);
}
