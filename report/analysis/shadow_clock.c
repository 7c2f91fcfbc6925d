/* A thread's clock, and the time range that is reported to the reader. */
#include "report/analysis/shadow_state.h"

/* ---- Turns on a CPU */

static void add_turn(void *turns, int32_t tid, struct time_range on_cpu)
{
	time_range_list *list = map_get(turns, (uint32_t)tid);

	if (!list)
		map_set(turns, (uint32_t)tid, list = alloc_one(time_range_list));
	*vector_push(list) = on_cpu;
}

static int by_start(const void *left, const void *right)
{
	return compare_u64(((const struct time_range *)left)->from,
			   ((const struct time_range *)right)->from);
}

void turns_init(struct stacks_state *state, const struct sideband *sideband)
{
	if (sideband && sideband->schedule.has_switches)
		schedule_visit_timeslices(&sideband->schedule, add_turn, &state->turns);
	map_for_each(entry, &state->turns)
		vector_sort((time_range_list *)entry->value, by_start);
}

void turns_deinit(struct stacks_state *state)
{
	map_for_each(entry, &state->turns) {
		vector_deinit((time_range_list *)entry->value);
		free(entry->value);
	}
	map_deinit(&state->turns);
}

/* ---- The clock */

static void start_reporting(struct shadow_stack *stack)
{
	const struct frame_selection *selection = &stack->stacks->selection;

	stack->state->is_in_time_range = true;
	if (!stack->reader || (selection->has_tid && selection->tid != stack->thread->tid))
		return;
	stack->reported_levels = selection->depth ?: UINT32_MAX - 1;
	frames_for_each(frame, stack)
	{
		frame->start = stack->clock;
		frame->was_called = false;
		if (frame->level - 1 < stack->reported_levels)
			stack->reader->enter(stack->reader, stack, frame);
	}
}

static void stop_reporting(struct shadow_stack *stack)
{
	for (struct frame *frame = stack->top; frame > stack->base; frame--)
		if (frame->level - 1 < stack->reported_levels)
			stack->reader->leave(stack->reader, stack, frame, EXIT_UNSEEN);
	stack->reported_levels = 0;
	stack->state->is_in_time_range = false;
}

static void move_clock(struct shadow_stack *stack, uint64_t time, bool is_switched_out)
{
	uint64_t passed = time - stack->clock.time;

	stack->clock.time = time;
	if (!is_switched_out || !passed)
		return;
	stack->clock.switched_out += passed;
	if (stack->top->level - 1 < stack->reported_levels && stack->reader->switched_in)
		stack->reader->switched_in(stack->reader, stack, passed);
}

/* Stops at each end of the selected time range on the way. */
static void advance_clock(struct shadow_stack *stack, uint64_t time, bool is_switched_out)
{
	const struct frame_selection *selection = &stack->stacks->selection;
	struct time_range *seen = &stack->stacks->seen;

	if (time <= stack->clock.time)
		return;
	if (!stack->clock.time) {
		/*
		 * Code that ran before the trace's first timestamp is assumed to have run at that
		 * time.
		 */
		stack->clock.time = time;
		seen->from = min_u64(seen->from ?: time, time);
		frames_for_each(frame, stack) frame->start.time = time;
	}
	seen->to = max_u64(seen->to, time);
	if (selection->has_time_range) {
		struct time_range when = selection->when;

		if (!stack->state->is_in_time_range && time >= when.from &&
		    stack->clock.time <= when.to) {
			move_clock(stack, max_u64(stack->clock.time, when.from), is_switched_out);
			start_reporting(stack);
		}
		if (stack->state->is_in_time_range && time > when.to) {
			move_clock(stack, when.to, is_switched_out);
			stop_reporting(stack);
		}
	}
	move_clock(stack, time, is_switched_out);
}

void stack_start_clock(struct shadow_stack *stack)
{
	stack->clock = (struct thread_clock){ 0 };
	stack->reported_levels = 0;
	stack->state->turns = map_get(&stack->stacks->state->turns, (uint32_t)stack->thread->tid);
	if (!stack->stacks->selection.has_time_range)
		start_reporting(stack);
}

void stack_advance_clock(struct shadow_stack *stack, uint64_t time)
{
	struct stack_state *state = stack->state;
	const time_range_list *turns = state->turns;

	for (; turns && state->turn + 1 < turns->count; state->turn++) {
		const struct time_range *turn = &turns->items[state->turn];

		if (turn->to >= time)
			break;
		if (stack->clock.time) {
			advance_clock(stack, turn->to + 1, false);
			advance_clock(stack, min_u64(turn[1].from, time), true);
		}
		if (turn[1].from > time)
			break;
	}
	advance_clock(stack, time, false);
}
