/*
 * How a thread comes into the traced code, and how it leaves it.
 *
 * A trace of user code shows nothing of a signal, an exec or a restarted system call but the
 * address at which the thread comes back from the kernel. A trace that has the kernel's code too is
 * read by the same rules, once the kernel's frames have been left.
 */
#include "report/analysis/shadow_state.h"

typedef VECTOR(struct new_thread *) new_thread_list;

void stack_lose(struct shadow_stack *stack)
{
	struct stack_state *state = stack->state;

	stack_cut(stack, 0, EXIT_UNSEEN);
	state->follow_state = LOST;
	state->interruption.is_active = false;
	state->untargeted_call = NULL;
}

/* ---- Forks */

static int by_time(const void *left, const void *right)
{
	return compare_u64((*(struct new_thread *const *)left)->time,
			   (*(struct new_thread *const *)right)->time);
}

void new_threads_init(struct stacks_state *state, const struct sideband *sideband)
{
	if (!sideband)
		return;
	vector_for_each(event, &sideband->task_events) {
		if (event->type != RECORD_FORK || event->exec ||
		    map_get(&state->new_threads, (uint32_t)event->task.tid))
			continue;

		struct new_thread *new_thread = alloc_one(struct new_thread);
		new_thread_list *siblings = map_get(&state->children, (uint32_t)event->parent.tid);

		*new_thread = (struct new_thread){ event->time, event->parent.tid,
						   .has_own_stack =
							   event->task.pid == event->parent.pid };
		map_set(&state->new_threads, (uint32_t)event->task.tid, new_thread);
		if (!siblings)
			map_set(&state->children, (uint32_t)event->parent.tid,
				siblings = alloc_one(new_thread_list));
		*vector_push(siblings) = new_thread;
	}
	map_for_each(entry, &state->children)
		vector_sort((new_thread_list *)entry->value, by_time);
}

void new_threads_deinit(struct stacks_state *state)
{
	map_for_each(entry, &state->new_threads) {
		vector_deinit(&((struct new_thread *)entry->value)->frames);
		free(entry->value);
	}
	map_for_each(entry, &state->children) {
		vector_deinit((new_thread_list *)entry->value);
		free(entry->value);
	}
	map_deinit(&state->new_threads);
	map_deinit(&state->children);
}

static void note_parent_frames(struct new_thread *new_thread, const struct shadow_stack *parent)
{
	const struct interruption *interruption = &parent->state->interruption;

	if (!interruption->is_active || !interruption->depth)
		return;
	new_thread->resume_at = interruption->resume_at;
	if (!new_thread->has_own_stack)
		vector_append(&new_thread->frames, parent->base + 1, interruption->depth);
}

/*
 * A thread is back from the kernel. If it made a child meanwhile, that one may yet have to start.
 */
static void note_fork(struct shadow_stack *stack)
{
	const new_thread_list *children =
		map_get(&stack->stacks->state->children, (uint32_t)stack->thread->tid);
	size_t *next = &stack->state->next_child;
	struct new_thread *latest = NULL;

	while (children && *next < children->count &&
	       children->items[*next]->time <= stack->clock.time)
		latest = children->items[(*next)++];
	if (latest && !latest->is_over)
		note_parent_frames(latest, stack);
}

/* A child starts where its parent's system call returns. Otherwise its start was not seen. */
static bool start_as_child(struct shadow_stack *stack, struct flow_place *to)
{
	struct stacks_state *state = stack->stacks->state;
	struct new_thread *new_thread = map_get(&state->new_threads, (uint32_t)stack->thread->tid);

	if (!new_thread || new_thread->is_over)
		return false;
	new_thread->is_over = true;

	const struct shadow_stack *parent =
		map_get(&state->by_tid, (uint32_t)new_thread->parent_tid);

	if (!new_thread->resume_at && parent)
		note_parent_frames(new_thread, parent);
	if (new_thread->resume_at != to)
		return false;
	if (new_thread->has_own_stack)
		stack_enter(stack, (struct frame){ function_at(stack, to), .link = LINK_NONE });
	else
		stack_enter_again(stack, new_thread->frames.items, new_thread->frames.count);
	vector_deinit(&new_thread->frames);
	return true;
}

/* ---- Starts */

static bool starts_program(struct shadow_stack *stack, struct flow_place *to)
{
	if (to->in_kernel || !place_locate(stack, to)->code.is_entry_point)
		return false;
	stack_cut(stack, 0, EXIT_UNWOUND);
	suspended_forget(stack->stacks->state, stack->thread->pid);
	stack_enter(stack, (struct frame){ stack_callee_at(stack, to), .link = LINK_NONE,
					   .was_called = true });
	return true;
}

/* On an empty stack. */
static void start_at(struct shadow_stack *stack, struct flow_place *to)
{
	if (!starts_program(stack, to) && (to->in_kernel || !start_as_child(stack, to)))
		stack_enter_unknown(stack, to);
}

/* ---- The kernel */

static void leave_user_code(struct shadow_stack *stack, struct flow_place *resume_at,
			    struct flow_place *restart_at)
{
	stack->state->interruption =
		(struct interruption){ true, false, stack_depth(stack), resume_at, restart_at };
}

static void enter_kernel(struct shadow_stack *stack, struct flow_place *to,
			 struct flow_place *return_to, struct flow_place *call_site)
{
	stack->state->has_left = !to;
	if (to)
		stack_enter(stack, (struct frame){ stack_callee_at(stack, to), return_to, call_site,
						   .link = LINK_INTERRUPT, .was_called = true });
}

static size_t user_depth(const struct shadow_stack *stack)
{
	const struct interruption *interruption = &stack->state->interruption;

	return interruption->is_active ? interruption->depth : 0;
}

/*
 * A task's tracer is stopped and started again inside __schedule(), on two different code paths. So
 * the frames up to __schedule() are kept while the task is switched out. Returns false if the stack
 * has no such frame.
 */
static bool cut_to_scheduler(struct shadow_stack *stack)
{
	size_t depth = stack_depth(stack);

	while (depth > user_depth(stack) &&
	       !string_equals(stack->base[depth].function->name, "__schedule"))
		depth--;
	stack_cut(stack, depth, EXIT_UNSEEN);
	stack->state->paused_at = NULL;
	return depth > user_depth(stack);
}

void stack_lose_kernel_frames(struct shadow_stack *stack, struct flow_place *to)
{
	cut_to_scheduler(stack);
	stack_enter_unknown(stack, to);
}

static bool runs_kernel_code(const struct shadow_stack *stack)
{
	const struct dso *dso = stack_depth(stack) ? stack->top->function->dso : NULL;

	return dso && dso_in_kernel(dso);
}

/* ---- Back in user code */

/* After sigreturn, the thread is expected where the signal came. */
static struct interruption finish_signal(struct shadow_stack *stack, struct interruption last)
{
	bool was_system_call = last.resume_at != last.restart_at;

	if (was_system_call && stack->top->function == stack->stacks->functions->sigreturn) {
		last.resume_at = stack->top->return_to;
		last.restart_at = stack->top->call_site;
		stack_leave(stack, EXIT_RETURN);
	}
	return last;
}

static void return_to_user_code(struct shadow_stack *stack, struct flow_place *to)
{
	struct interruption last = stack->state->interruption;

	if (last.is_active)
		note_fork(stack);
	stack_cut(stack, user_depth(stack), last.had_gap ? EXIT_UNSEEN : EXIT_RETURN);
	stack->state->interruption.is_active = false;
	if (!stack_depth(stack)) {
		start_at(stack, to);
		return;
	}
	last = finish_signal(stack, last);
	if (to == last.resume_at || to == last.restart_at || starts_program(stack, to))
		return;

	const struct code_place *target = &place_locate(stack, to)->code;

	if (last.had_gap || !last.resume_at) {
		stack_cut(stack, 0, EXIT_UNSEEN);
		stack_enter_unknown(stack, to);
	} else if (!target->is_start && last.resume_at &&
		   target->function == function_at(stack, last.resume_at) &&
		   (target->function->kind != FUNCTION_UNBOUNDED ||
		    to->offset - last.resume_at->offset <= MAX_INSTRUCTION_SIZE)) {
		return; /* past a breakpoint, or an instruction that was emulated */
	} else if (stack_may_start_at(stack, to)) {
		stack_enter(stack, (struct frame){ stack_callee_at(stack, to), last.resume_at,
						   last.restart_at, .link = LINK_SIGNAL,
						   .was_called = true });
	} else {
		stack_land(stack, to);
	}
}

/* ---- Far branches and interrupts */

/* The depth of the innermost interrupt of kernel code, or 0. */
static size_t find_nested_interrupt(const struct shadow_stack *stack)
{
	for (size_t depth = stack_depth(stack); depth > user_depth(stack) + 1; depth--)
		if (stack->base[depth].link == LINK_INTERRUPT)
			return depth;
	return 0;
}

static void return_to_kernel_code(struct shadow_stack *stack, const struct flow_block *block,
				  struct flow_place *to)
{
	size_t depth = find_nested_interrupt(stack);
	bool matches = depth && stack->base[depth].return_to == to;

	/* The kernel returns to the next instruction to serialize the CPU. */
	if (!matches && to == block->after)
		return;
	if (!depth) {
		stack_lose_kernel_frames(stack, to);
		return;
	}
	stack_cut(stack, depth - 1, EXIT_RETURN);
	if (!matches && function_at(stack, to) != stack->top->function)
		stack_land(stack, to);
}

void stack_take_far_branch(struct shadow_stack *stack, const struct flow_block *block,
			   struct flow_place *to)
{
	if (!block->last->in_kernel && (!to || to->in_kernel)) {
		leave_user_code(stack, block->after, block->last);
		enter_kernel(stack, to, block->after, block->last);
	} else if (!block->last->in_kernel) {
		if (function_at(stack, to) != stack->top->function)
			stack_land(stack, to);
	} else if (!to) {
		/* Only the kernel is traced. */
		stack_cut(stack, user_depth(stack), EXIT_RETURN);
		stack->state->follow_state = OUTSIDE;
		stack->state->has_left = true;
	} else if (to->in_kernel) {
		return_to_kernel_code(stack, block, to);
	} else {
		return_to_user_code(stack, to);
	}
}

void stack_take_interrupt(struct shadow_stack *stack, struct flow_place *from,
			  struct flow_place *to)
{
	struct stack_state *state = stack->state;

	if (from && (state->follow_state != FOLLOWED || state->has_left || !stack_depth(stack)))
		stack_take_trace_on(stack, from);
	if (!stack_depth(stack))
		return;
	if (to && !to->in_kernel) {
		/* A transaction has aborted, and the stack is again as it was at its start. */
		if (function_at(stack, to) != stack->top->function)
			stack_land(stack, to);
		return;
	}
	if (from ? from->in_kernel : state->interruption.is_active)
		state->paused_at = from;
	else
		leave_user_code(stack, from, from);
	enter_kernel(stack, to, from, from);
}

/* ---- Address filters */

/* The return of such a frame goes from outside the range to outside it, and is not traced. */
static bool returns_unseen(const struct shadow_stack *stack)
{
	const struct frame *top = stack->top;

	return top->link == LINK_OUTSIDE || top->link == LINK_UNKNOWN;
}

void stack_take_trace_off(struct shadow_stack *stack)
{
	struct stack_state *state = stack->state;
	const struct flow_block *call = state->untargeted_call;

	/* With no filter, it is the kernel that has stopped the tracer. */
	if (!stack->stacks->is_filtered && runs_kernel_code(stack)) {
		cut_to_scheduler(stack);
		state->has_left = true;
	}
	if (state->has_left || state->follow_state != FOLLOWED)
		return;
	state->has_left = true;
	state->untargeted_call = NULL;
	/*
	 * With no filter and no branch, it was a system call that the decoder does not know as one.
	 */
	if (!stack->stacks->is_filtered && state->last_step && !state->last_step->taken) {
		leave_user_code(stack, state->last_step->block->after,
				state->last_step->block->last);
		return;
	}
	if (call)
		stack_enter(stack,
			    (struct frame){ stack->stacks->functions->untraced, call->after,
					    call->last, .link = LINK_CALL, .was_called = true });
	state->follow_state = OUTSIDE;
	stack->top->is_untraced = true;
	while (stack_depth(stack) && returns_unseen(stack))
		stack_leave(stack, EXIT_UNSEEN);
}

/* Code outside the range has called a function, returned to one, or unwound to one. */
static void enter_from_outside(struct shadow_stack *stack, struct flow_place *to)
{
	const struct code_place *target = &place_locate(stack, to)->code;
	const struct function *untraced = stack->stacks->functions->untraced;

	if (to == stack->top->return_to) {
		stack_leave(stack, EXIT_RETURN);
		return;
	}
	if (starts_program(stack, to) || (!target->is_start && stack_unwind_to(stack, to)))
		return;
	/* Whatever the top frame called on the way here is not known. */
	if (stack_depth(stack) && stack->top->function != untraced)
		stack_enter(stack, (struct frame){ untraced, .link = LINK_OUTSIDE });
	stack_enter(stack, (struct frame){ target->function, .link = LINK_OUTSIDE,
					   .was_called = target->is_start });
}

void stack_take_trace_on(struct shadow_stack *stack, struct flow_place *to)
{
	struct stack_state *state = stack->state;
	enum follow_state before = state->follow_state;

	state->follow_state = FOLLOWED;
	state->has_left = false;
	state->untargeted_call = NULL;
	if (state->interruption.is_active && !to->in_kernel)
		return_to_user_code(stack, to);
	else if (before == OUTSIDE || (before == NOT_STARTED && stack->stacks->is_filtered &&
				       place_locate(stack, to)->code.is_start))
		enter_from_outside(stack, to);
	else if (!stack_depth(stack))
		start_at(stack, to);
	else if (to == state->paused_at || function_at(stack, to) == stack->top->function)
		return;
	else if (to->in_kernel)
		stack_lose_kernel_frames(stack, to);
	else
		stack_start_over(stack, to);
	if (!stack_depth(stack) || stack->top->function == stack->stacks->functions->unknown)
		stack_start_over(stack, to);
}

/*
 * A gap inside the kernel hides only what a trace of user code leaves out anyway. Examples are
 * missing kernel code, and the moments around a context switch that belong to no known thread.
 */
void stack_take_gap(struct shadow_stack *stack, struct flow_place *from, enum stop_reason reason)
{
	struct interruption *interruption = &stack->state->interruption;
	bool is_in_kernel =
		from ? from->in_kernel : reason == STOP_NO_TASK && runs_kernel_code(stack);

	if (reason == STOP_LOST || !is_in_kernel) {
		stack_lose(stack);
		return;
	}
	if (reason != STOP_NO_TASK || !cut_to_scheduler(stack)) {
		stack_cut(stack, user_depth(stack), EXIT_UNSEEN);
		interruption->had_gap = true;
	}
	stack->state->has_left = true;
	stack->state->paused_at = NULL;
}
