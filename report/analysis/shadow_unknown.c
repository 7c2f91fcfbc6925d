/*
 * Stacks whose callers were not seen, and stacks that are suspended.
 *
 * The two belong together. A switch to a stack shows only the address at which that one goes on. If
 * different stacks wait there, the callers are unknown until the returns that follow tell which one
 * it was.
 */
#include "reader/base/search.h"
#include "report/analysis/shadow_state.h"

/*
 * Past this many spans, or returns in them, callers are entered only from the return that shows
 * them.
 */
#define MAX_NOTED MIB
/* Past this many different ones in a process, the callers in a resumed stack are unknown. */
#define MAX_SUSPENDED 1024
/*
 * Two stacks that switch through the same functions cannot be told apart until they return from
 * those functions. So a stack may be resumed this many frames below its top.
 */
#define MAX_SHARED_FRAMES 8

struct suspended_stack {
	frame_list frames;
	size_t copies; /* stacks with these same frames */
};

struct suspended_stacks {
	VECTOR(struct suspended_stack) list;
	bool is_incomplete;
};

/* A suspended stack, and how many of its frames are left when it goes on. */
struct resumption {
	struct suspended_stack *stack;
	size_t depth;
};

void stack_enter_again(struct shadow_stack *stack, const struct frame *frames, size_t count)
{
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		stack_enter(stack, (struct frame){ frame->function, frame->return_to,
						   frame->call_site, .link = frame->link });
		if (frame->function == stack->stacks->functions->unknown)
			stack->top->unknown_span = NO_STRETCH;
		else if (frame->function->kind != FUNCTION_MARK)
			stack->top->after_setjmp = frame->after_setjmp;
	}
}

/* ---- Suspended stacks */

static struct suspended_stacks *suspended_of(const struct shadow_stack *stack)
{
	return map_get(&stack->stacks->state->suspended, (uint32_t)stack->thread->pid);
}

static void suspended_destroy(struct suspended_stacks *suspended)
{
	if (!suspended)
		return;
	vector_for_each(each, &suspended->list)
		vector_deinit(&each->frames);
	vector_deinit(&suspended->list);
	free(suspended);
}

void suspended_forget(struct stacks_state *state, int32_t pid)
{
	suspended_destroy(map_get(&state->suspended, (uint32_t)pid));
	map_remove(&state->suspended, (uint32_t)pid);
}

void suspended_deinit(struct stacks_state *state)
{
	map_for_each(entry, &state->suspended)
		suspended_destroy(entry->value);
	map_deinit(&state->suspended);
}

static bool frames_equal(const struct frame *a, const struct frame *b, size_t count)
{
	while (count--)
		if (a[count].function != b[count].function ||
		    a[count].return_to != b[count].return_to)
			return false;
	return true;
}

static void keep_frames(struct suspended_stacks *suspended, const struct frame *frames,
			size_t count)
{
	vector_for_each(each, &suspended->list) {
		if (each->frames.count == count &&
		    frames_equal(each->frames.items, frames, count)) {
			each->copies++;
			return;
		}
	}
	if (suspended->list.count == MAX_SUSPENDED) {
		suspended->is_incomplete = true;
		return;
	}

	struct suspended_stack *kept = vector_push(&suspended->list);

	kept->copies = 1;
	vector_append(&kept->frames, frames, count);
}

void stack_suspend(struct shadow_stack *stack)
{
	struct suspended_stacks *suspended = suspended_of(stack);

	if (!stack_depth(stack))
		return;
	if (!suspended)
		map_set(&stack->stacks->state->suspended, (uint32_t)stack->thread->pid,
			suspended = alloc_one(struct suspended_stacks));
	keep_frames(suspended, stack->base + 1, stack_depth(stack));
	stack_cut(stack, 0, EXIT_UNSEEN);
}

/*
 * Returns how many frames the suspended stack keeps if the function `left` branches to `to` in it.
 * Returns 0 if that is impossible.
 */
static size_t depth_on_resuming(const struct suspended_stack *stack, const struct function *left,
				const struct flow_place *to)
{
	const struct frame *frames = stack->frames.items;
	size_t count = stack->frames.count;

	for (size_t depth = count - 1; depth && count - depth <= MAX_SHARED_FRAMES; depth--) {
		if (frames[depth].return_to == to &&
		    (depth == count - 1 || frames[depth].function == left))
			return depth;
		if (frames[depth - 1].function->kind != FUNCTION_MARK &&
		    frames[depth - 1].after_setjmp == to)
			return depth;
	}
	return 0;
}

static bool fits_returns(struct resumption resumption, const struct unknown_span *unknown_span)
{
	const struct frame *frame = &resumption.stack->frames.items[resumption.depth - 1];

	for (size_t i = 0; i < unknown_span->returns.count && frame->link != LINK_UNKNOWN;
	     i++, frame--)
		if (frame->return_to != unknown_span->returns.items[i])
			return false;
	return true;
}

/*
 * Finds a suspended stack that the span may belong to. Returns 0 for none, 1 for one, or 2 for
 * several different ones.
 */
static unsigned int find_resumption(const struct shadow_stack *stack,
				    const struct unknown_span *unknown_span,
				    struct resumption *found)
{
	const struct suspended_stacks *suspended = suspended_of(stack);

	*found = (struct resumption){ 0 };
	if (!suspended)
		return 0;
	vector_for_each(each, &suspended->list) {
		struct resumption this = { each, depth_on_resuming(each, unknown_span->left,
								   unknown_span->start) };

		if (!this.depth || !fits_returns(this, unknown_span))
			continue;
		if (!found->stack)
			*found = this;
		else if (this.depth != found->depth ||
			 !frames_equal(each->frames.items, found->stack->frames.items, this.depth))
			return 2;
	}
	return !found->stack ? 0 : suspended->is_incomplete ? 2 : 1;
}

/* On an empty stack. */
static void resume(struct shadow_stack *stack, struct resumption resumption)
{
	struct suspended_stacks *suspended = suspended_of(stack);

	stack_enter_again(stack, resumption.stack->frames.items, resumption.depth);
	if (--resumption.stack->copies)
		return;
	vector_deinit(&resumption.stack->frames);
	*resumption.stack = suspended->list.items[--suspended->list.count];
}

/* ---- Unknown callers */

void unknown_spans_forget(struct stack_state *state)
{
	vector_for_each(unknown_span, &state->unknown_spans)
		vector_deinit(&unknown_span->returns);
	vector_deinit(&state->unknown_spans);
}

/* What the first reading noted of the span that starts here and now, or NULL. */
static const struct unknown_span *recall_unknown_span(const struct shadow_stack *stack,
						      const struct flow_place *start)
{
	const struct stack_state *state = stack->state;
	uint64_t instructions = stack->clock.instructions;

	if (!stack->stacks->state->has_read)
		return NULL;
	for (size_t i = vector_count_until(&state->unknown_spans, instructions);
	     i-- && state->unknown_spans.items[i].instructions == instructions;)
		if (state->unknown_spans.items[i].start == start)
			return &state->unknown_spans.items[i];
	return NULL;
}

static size_t note_unknown_span(struct shadow_stack *stack, struct unknown_span unknown_span)
{
	struct stacks_state *state = stack->stacks->state;
	const struct unknown_span *last = vector_last(&stack->state->unknown_spans);

	if (state->has_read)
		return NO_STRETCH;
	/* A finished span that revealed no caller is of no use to a later reading. */
	if (last && !last->returns.count && stack_depth(stack) == 1) {
		stack->state->unknown_spans.count--;
		state->noted_spans--;
	}
	if (state->noted_spans == MAX_NOTED)
		return NO_STRETCH;
	state->noted_spans++;
	*vector_push(&stack->state->unknown_spans) = unknown_span;
	return stack->state->unknown_spans.count - 1;
}

static void enter_unknown_span(struct shadow_stack *stack, struct unknown_span unknown_span)
{
	const struct unknown_span *recalled = recall_unknown_span(stack, unknown_span.start);
	struct frame frame = { stack->stacks->functions->unknown, .link = LINK_UNKNOWN };

	stack_enter(stack, frame);
	stack->top->unknown_span = note_unknown_span(stack, unknown_span);
	for (size_t i = recalled ? recalled->returns.count : 0; i--;) {
		frame.function = function_at(stack, recalled->returns.items[i]);
		stack_enter(stack, frame);
		frame.return_to = recalled->returns.items[i];
		frame.link = LINK_CALL;
	}
	frame.function = function_at(stack, unknown_span.start);
	stack_enter(stack, frame);
}

void stack_enter_unknown(struct shadow_stack *stack, struct flow_place *to)
{
	enter_unknown_span(stack, (struct unknown_span){ stack->clock.instructions, .start = to });
}

void stack_start_over(struct shadow_stack *stack, struct flow_place *to)
{
	if (to->in_kernel) {
		stack_lose_kernel_frames(stack, to);
		return;
	}
	stack_cut(stack, 0, EXIT_UNSEEN);
	stack->state->interruption.is_active = false;
	stack_enter_unknown(stack, to);
}

bool stack_resume_other(struct shadow_stack *stack, struct flow_place *to)
{
	struct unknown_span unknown_span = { stack->clock.instructions, to,
					     .left = stack->top->function };
	struct resumption resumption;

	if (!unknown_span.left || !find_resumption(stack, &unknown_span, &resumption))
		return false;

	/* Suspending may move the list, but it only adds to its end. */
	unsigned int count = find_resumption(stack, recall_unknown_span(stack, to) ?: &unknown_span,
					     &resumption);
	size_t index = count ? (size_t)(resumption.stack - suspended_of(stack)->list.items) : 0;

	stack_suspend(stack);
	resumption.stack = &suspended_of(stack)->list.items[index];
	if (count == 1)
		resume(stack, resumption);
	else
		enter_unknown_span(stack, unknown_span);
	return true;
}

/* True if the returns so far show which suspended stack this is, and that one has taken over. */
static bool note_return(struct shadow_stack *stack, struct unknown_span *unknown_span,
			struct flow_place *to)
{
	struct resumption resumption;

	stack->stacks->state->noted_returns++;
	*vector_push(&unknown_span->returns) = to;
	if (!unknown_span->left || find_resumption(stack, unknown_span, &resumption) != 1 ||
	    resumption.depth <= unknown_span->returns.count)
		return false;
	resumption.depth -= unknown_span->returns.count;
	stack_cut(stack, 0, EXIT_UNSEEN);
	resume(stack, resumption);
	return true;
}

void stack_return_to_unknown(struct shadow_stack *stack, struct flow_place *to)
{
	const struct function *caller = function_at(stack, to);
	struct frame *mark = stack->top - 1;
	bool is_noted = mark->unknown_span != NO_STRETCH;

	/* In the kernel, known frames may lie below the mark. */
	if (mark[-1].function == caller) {
		stack_leave(stack, EXIT_RETURN);
		stack_leave(stack, EXIT_UNSEEN);
		return;
	}
	if (!to->in_kernel &&
	    !(is_noted && stack->state->unknown_spans.items[mark->unknown_span].left) &&
	    stack_resume_other(stack, to))
		return;
	stack_leave(stack, EXIT_RETURN);
	if (!is_noted || stack->stacks->state->noted_returns == MAX_NOTED ||
	    !note_return(stack, &stack->state->unknown_spans.items[mark->unknown_span], to))
		stack_enter(stack, (struct frame){ caller, .link = LINK_UNKNOWN });
}
