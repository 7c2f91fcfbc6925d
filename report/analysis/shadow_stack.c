#include "report/analysis/shadow_state.h"

#define FIRST_CAPACITY 16
#define PATHS_PER_BATCH 256

/* Calls that never return would otherwise take memory for as long as the trace lasts. */
#define MAX_DEPTH MIB

/* ---- Places */

struct located_place *place_locate_slowly(struct shadow_stacks *stacks, struct flow_place *place)
{
	struct located_place *located = arena_one(&stacks->state->arena, struct located_place);

	located->code = function_table_find(stacks->functions, place_location(place));
	located->is_plain_start = code_place_is_plain_start(located->code);
	return place->user = located;
}

static struct stacks_state *state_of(struct shadow_stacks *stacks)
{
	if (!stacks->state) {
		stacks->state = alloc_one(struct stacks_state);
		new_threads_init(stacks->state, stacks->sideband);
		turns_init(stacks->state, stacks->sideband);
	}
	return stacks->state;
}

const struct code_place *shadow_stacks_locate(struct shadow_stacks *stacks,
					      struct flow_place *place)
{
	state_of(stacks);

	const struct located_place *located = place->user ?: place_locate_slowly(stacks, place);

	return &located->code;
}

/* ---- Frames */

void stack_grow(struct shadow_stack *stack)
{
	size_t depth = stack_depth(stack);
	size_t capacity = 2 * (size_t)(stack->end - stack->base);

	stack->base = alloc_resize(stack->base, capacity, sizeof(struct frame));
	stack->top = stack->base + depth;
	stack->end = stack->base + capacity;
}

/* The level of a frame that has no selected frame below it. */
uint32_t stack_first_level(struct shadow_stack *stack, const struct function *function)
{
	enum {
		NOT_ASKED,
		DIFFERS,
		MATCHES
	};
	const char *symbol = stack->stacks->selection.symbol;
	struct stacks_state *state = stack->stacks->state;

	if (!symbol)
		return 1;
	while (state->matches.count <= function->number)
		*vector_push(&state->matches) = NOT_ASKED;

	uint8_t *match = &state->matches.items[function->number];

	if (*match == NOT_ASKED)
		*match = function_is_named(function, symbol) ? MATCHES : DIFFERS;
	stack->stacks->met_symbol |= *match == MATCHES;
	return *match == MATCHES;
}

/* ---- Paths */

/* The frequent kinds of branch have short rules, and the others go to stack_take_branch(). */
enum action_kind {
	ACTION_CALL,	  /* to the start of an ordinary function */
	ACTION_TAIL_CALL, /* likewise */
	ACTION_RETURN,
	ACTION_INDIRECT_CALL,
	ACTION_INDIRECT_JUMP,
	ACTION_OTHER,
};

/* A branch that may change a stack. */
struct action {
	uint8_t kind;	       /* an enum action_kind */
	bool is_last;	       /* in its path */
	uint32_t instructions; /* of the path, up to and with the branch */
	struct flow_place *to; /* NULL if it is where the next path starts */
	const struct function
		*function; /* the one that is entered, or that an indirect jump is in */
	struct flow_place *return_to;
	struct flow_place *call_site;
	const struct flow_block *block;
};

/* False if the step cannot change a stack. */
static bool action_of(struct shadow_stack *stack, const struct flow_step *step,
		      struct action *action)
{
	const struct flow_block *block = step->block;
	enum branch_kind branch = block->branch;

	if (!step->taken || branch == BRANCH_NONE || branch == BRANCH_PAGING ||
	    branch == BRANCH_TRAP)
		return false;

	const struct function *from = function_at(stack, block->last);
	const struct located_place *to = step->to ? place_locate(stack, step->to) : NULL;
	bool is_call = branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL;

	*action = (struct action){ ACTION_OTHER, false,	       0,	    step->to,
				   from,	 block->after, block->last, block };
	if (branch == BRANCH_RETURN) {
		action->kind = ACTION_RETURN;
	} else if (branch == BRANCH_FAR || from->kind == FUNCTION_THUNK) {
		return is_call || branch == BRANCH_FAR || !to || to->code.function != from;
	} else if (!to) {
		action->kind = is_call ? ACTION_INDIRECT_CALL : ACTION_INDIRECT_JUMP;
	} else if (!is_call && to->code.function == from) {
		return false;
	} else if (to->is_plain_start) {
		action->kind = is_call ? ACTION_CALL : ACTION_TAIL_CALL;
		action->function = to->code.function;
	}
	return true;
}

static struct action no_actions;

/* What `user` of a flow_path points to: the first of its actions, or `no_actions`. */
static NOINLINE const struct action *find_actions(struct shadow_stack *stack,
						  struct flow_path *path)
{
	struct action action;
	uint32_t instructions = 0;
	size_t count = 0;

	for (uint32_t i = 0; i < path->step_count; i++)
		count += action_of(stack, &path->steps[i], &action);
	if (!count)
		return path->user = &no_actions;

	struct action *next = path->user =
		arena_alloc(&stack->stacks->state->arena, count * sizeof(action));

	for (uint32_t i = 0; i < path->step_count; i++) {
		instructions += path->steps[i].block->instructions;
		if (action_of(stack, &path->steps[i], &action)) {
			action.instructions = instructions;
			*next++ = action;
		}
	}
	next[-1].is_last = true;
	return path->user;
}

static ALWAYS_INLINE void take_call(struct shadow_stack *stack, const struct action *action,
				    const struct function *function)
{
	stack_enter(stack, (struct frame){ function, action->return_to, action->call_site,
					   .link = LINK_CALL, .was_called = true });
}

static ALWAYS_INLINE void take_action(struct shadow_stack *stack, const struct action *action,
				      struct flow_place *to)
{
	stack->at = to;
	if (action->kind == ACTION_CALL) {
		take_call(stack, action, action->function);
		return;
	}
	if (action->kind == ACTION_RETURN) {
		if (likely(to == stack->top->return_to && stack->top->link == LINK_CALL)) {
			stack_leave(stack, EXIT_RETURN);
			return;
		}
	} else if (action->kind == ACTION_TAIL_CALL) {
		stack_replace(stack, action->function, true, EXIT_JUMP);
		return;
	} else if (action->kind != ACTION_OTHER && to) {
		const struct located_place *target = place_locate(stack, to);

		if (action->kind == ACTION_INDIRECT_JUMP &&
		    target->code.function == action->function)
			return;
		if (target->is_plain_start) {
			if (action->kind == ACTION_INDIRECT_CALL)
				take_call(stack, action, target->code.function);
			else
				stack_replace(stack, target->code.function, true, EXIT_JUMP);
			return;
		}
	}
	stack_take_branch(stack, action->block, to);
}

/*
 * Call it when the thread is seen to continue. Time before a gap, or before the end, is charged to
 * no frame.
 */
static inline void catch_up(struct shadow_stack *stack, const struct flow_event *event)
{
	if (event->time > stack->clock.time)
		stack_advance_clock(stack, event->time);
}

/*
 * Code never runs on an empty stack. If no event has said how the thread got here, this enters a
 * frame for it.
 */
static inline void prepare_to_run(struct shadow_stack *stack, const struct flow_event *event,
				  struct flow_place *start)
{
	struct stack_state *state = stack->state;

	catch_up(stack, event);
	if (unlikely(stack_depth(stack) > MAX_DEPTH))
		stack_lose(stack);
	if (unlikely(state->follow_state != FOLLOWED || state->has_left || !stack_depth(stack))) {
		stack->at = start;
		stack_take_trace_on(stack, start);
	}
}

/*
 * Whether a path has actions is hard to predict, so the paths that have some are first collected
 * without branching. That also lets their loads overlap.
 */
static void take_batch(struct shadow_stack *stack, const struct flow_event *event, size_t first,
		       size_t end)
{
	struct picked_path {
		const struct action *actions;
		uint32_t instructions_before;
		uint32_t index;
	} picked[PATHS_PER_BATCH];
	struct picked_path *next = picked;
	uint64_t start = stack->clock.instructions;
	uint32_t instructions = 0;

	for (size_t i = first; i < end; i++) {
		struct flow_path *path = event->paths[i];
		const struct action *actions = path->user ?: find_actions(stack, path);

		__builtin_prefetch(actions);
		*next = (struct picked_path){ actions, instructions, (uint32_t)i };
		next += actions != &no_actions;
		instructions += path->instructions;
	}
	for (const struct picked_path *path = picked; path < next; path++) {
		struct flow_place *target = flow_event_target(event, path->index);
		const struct action *action = path->actions;

		do {
			stack->clock.instructions =
				start + path->instructions_before + action->instructions;
			take_action(stack, action, action->to ?: target);
		} while (!action++->is_last);
	}
	stack->clock.instructions = start + instructions;
}

static void take_paths(struct shadow_stack *stack, const struct flow_event *event)
{
	const struct flow_path *last = event->paths[event->path_count - 1];

	prepare_to_run(stack, event, event->paths[0]->start);
	for (size_t i = 0; i < event->path_count; i += PATHS_PER_BATCH)
		take_batch(stack, event, i, min_u64(i + PATHS_PER_BATCH, event->path_count));
	stack->state->last_step = &last->steps[last->step_count - 1];
}

static void enter_open_call(struct shadow_stack *stack, const struct flow_block *call,
			    struct flow_place *inside)
{
	stack_enter(stack, (struct frame){ function_at(stack, inside), call->after, call->last,
					   .link = LINK_CALL });
}

/* ---- Events */

static void start_reading(struct shadow_stack *stack)
{
	struct stack_state *state = stack->state;

	vector_deinit(&state->inner_calls);
	*state = (struct stack_state){ .unknown_spans = state->unknown_spans };
	stack->user = NULL;
	stack->reader = stack->stacks->reader;
	stack_start_clock(stack);
}

struct shadow_stack *shadow_stack_of(struct shadow_stacks *stacks, struct ordered_thread *thread)
{
	if (likely(thread->user))
		return thread->user;

	struct stacks_state *state = state_of(stacks);
	struct shadow_stack *stack = arena_one(&state->arena, struct shadow_stack);

	stack->stacks = stacks;
	stack->thread = thread;
	stack->state = arena_one(&state->arena, struct stack_state);
	stack->base = stack->top = alloc_zeroed(FIRST_CAPACITY, sizeof(struct frame));
	stack->end = stack->base + FIRST_CAPACITY;
	start_reading(stack);
	*vector_push(&state->stacks) = stack;
	map_set(&state->by_tid, (uint32_t)thread->tid, stack);
	return thread->user = stack;
}

void shadow_stacks_take(struct shadow_stacks *stacks, const struct flow_event *event)
{
	struct shadow_stack *stack = shadow_stack_of(stacks, event->thread);

	stack->at = event->to;
	switch (event->kind) {
	case FLOW_PATHS:
		take_paths(stack, event);
		break;
	case FLOW_TIME:
		stacks->ticks++;
		break;
	case FLOW_INTERRUPT:
		catch_up(stack, event);
		stack_take_interrupt(stack, event->from, event->to);
		break;
	case FLOW_TRACE_OFF:
		stack_take_trace_off(stack);
		break;
	case FLOW_TRACE_ON:
		catch_up(stack, event);
		if (event->to)
			stack_take_trace_on(stack, event->to);
		break;
	case FLOW_GAP:
		stack_take_gap(stack, event->from, event->reason);
		break;
	case FLOW_SWITCH_IN:
		/* The idle tasks share their id, and so do all threads that are not known. */
		if (event->thread->tid <= 0 && event->cpu != stack->state->cpu &&
		    stack->state->follow_state != NOT_STARTED)
			stack_lose(stack);
		stack->state->cpu = event->cpu;
		break;
	case FLOW_SWITCH_OUT:
		break;
	case FLOW_ELIDED:
		prepare_to_run(stack, event, event->from);
		if (event->has_jumped)
			stack_replace(stack, function_at(stack, event->to), false, EXIT_JUMP);
		break;
	case FLOW_OPEN_CALL:
		enter_open_call(stack, event->paths[0]->steps[0].block, event->to);
		break;
	}
}

void shadow_stacks_take_step(struct shadow_stacks *stacks, const struct flow_event *event,
			     const struct flow_step *step, struct flow_place *to)
{
	struct shadow_stack *stack = shadow_stack_of(stacks, event->thread);
	struct action action;

	prepare_to_run(stack, event, step->block->first);
	stack->clock.instructions += step->block->instructions;
	stack->state->last_step = step;
	if (action_of(stack, step, &action))
		take_action(stack, &action, to);
}

void shadow_stacks_reset(struct shadow_stacks *stacks)
{
	struct stacks_state *state = state_of(stacks);

	vector_for_each(stack, &state->stacks) {
		stack_lose(*stack);
		start_reading(*stack);
		if (!state->has_read)
			unknown_spans_forget((*stack)->state);
	}
	vector_deinit(&state->matches);
	suspended_deinit(state);
	new_threads_deinit(state);
	new_threads_init(state, stacks->sideband);
}

bool shadow_stacks_read(struct shadow_stacks *stacks)
{
	shadow_stacks_reset(stacks);
	stacks->seen = (struct time_range){ 0 };
	stacks->ticks = 0;

	struct stacks_state *state = stacks->state;
	struct ordered_cursor *cursor = ordered_open(stacks->stream, NULL);
	bool is_first = !state->has_read;

	for (const struct flow_event *event; (event = ordered_next(cursor));)
		shadow_stacks_take(stacks, event);
	ordered_close(cursor);
	vector_for_each(stack, &state->stacks)
		stack_lose(*stack);
	state->has_read = true;
	return is_first && state->noted_returns;
}

void shadow_stacks_deinit(struct shadow_stacks *stacks)
{
	struct stacks_state *state = stacks->state;

	if (!state)
		return;
	vector_for_each(each, &state->stacks) {
		unknown_spans_forget((*each)->state);
		vector_deinit(&(*each)->state->inner_calls);
		free((*each)->base);
	}
	vector_deinit(&state->stacks);
	vector_deinit(&state->matches);
	map_deinit(&state->by_tid);
	suspended_deinit(state);
	new_threads_deinit(state);
	turns_deinit(state);
	arena_deinit(&state->arena);
	free(state);
	stacks->state = NULL;
	ordered_forget_users(stacks->stream);
}
