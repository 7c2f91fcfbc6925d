/*
 * What calls, returns and jumps do to a stack.
 *
 * A trace has no stack pointer, so where a branch does not simply match the top frame, its target
 * is the only evidence. Each rule takes the most exact explanation first.
 */
#include "report/analysis/shadow_state.h"

/* More than the 32 calls with which the kernel overwrites the CPU's return predictor. */
#define MAX_INNER_CALLS 64

const struct function *stack_callee_at(struct shadow_stack *stack, struct flow_place *place)
{
	struct located_place *located = place_locate(stack, place);

	if (located->code.function->kind != FUNCTION_UNBOUNDED)
		return located->code.function;
	if (!located->callee)
		located->callee =
			function_table_starting_at(stack->stacks->functions, place_location(place));
	return located->callee;
}

/* Code with no known bounds is assumed to belong to the top frame if both are in the same DSO. */
static bool is_in_frame(const struct frame *frame, const struct function *function)
{
	return frame->function == function ||
	       (function->kind == FUNCTION_UNBOUNDED && frame->function &&
		frame->function->kind == FUNCTION_UNBOUNDED &&
		frame->function->dso == function->dso);
}

bool stack_may_start_at(struct shadow_stack *stack, struct flow_place *place)
{
	const struct code_place *code = &place_locate(stack, place)->code;

	return code->is_start || code->function->kind == FUNCTION_UNBOUNDED;
}

/* ---- Inner calls */

/*
 * The inner calls of frames that have been left are dropped only here, which keeps returns cheap.
 */
static void drop_stale_inner_calls(struct shadow_stack *stack)
{
	__auto_type calls = &stack->state->inner_calls;
	size_t live_depth = stack_depth(stack) - !stack->top->inner_calls;

	while (calls->count && vector_last(calls)->depth > live_depth)
		calls->count--;
}

static void push_inner_call(struct shadow_stack *stack, const struct flow_block *block)
{
	drop_stale_inner_calls(stack);
	if (stack->top->inner_calls == MAX_INNER_CALLS)
		return;
	stack->top->inner_calls++;
	*vector_push(&stack->state->inner_calls) =
		(struct inner_call){ block->after, block->last, stack_depth(stack) };
}

/* The top frame must have one. */
static struct inner_call pop_inner_call(struct shadow_stack *stack)
{
	drop_stale_inner_calls(stack);
	stack->top->inner_calls--;
	return stack->state->inner_calls.items[--stack->state->inner_calls.count];
}

/* ---- Calls */

static void note_setjmp(struct shadow_stack *stack)
{
	if (stack->top->function->kind == FUNCTION_SETJMP && stack->top->link == LINK_CALL)
		stack->top[-1].after_setjmp = stack->top->return_to;
}

static void enter_callee(struct shadow_stack *stack, struct flow_place *to,
			 struct flow_place *return_to, struct flow_place *call_site)
{
	stack_enter(stack, (struct frame){ stack_callee_at(stack, to), return_to, call_site,
					   .link = LINK_CALL, .was_called = true });
	note_setjmp(stack);
}

static void take_call(struct shadow_stack *stack, const struct flow_block *block,
		      struct flow_place *to)
{
	const struct code_place *target = &place_locate(stack, to)->code;
	bool stays_in_function = !stack_may_start_at(stack, to) &&
				 target->function == function_at(stack, block->last);

	if (target->function->kind == FUNCTION_THUNK || stays_in_function)
		push_inner_call(stack, block);
	else
		enter_callee(stack, to, block->after, block->last);
}

/* ---- Branches into the middle of another frame */

/* Whether the frame is known to expect the thread at `to`, other than by a return. */
static bool expects_landing(struct shadow_stack *stack, const struct frame *frame,
			    struct flow_place *to)
{
	struct flow_place *waits_at = frame_waits_at(frame);

	if (frame->function->kind != FUNCTION_MARK && frame->after_setjmp == to)
		return true;
	if (!waits_at || function_at(stack, waits_at) != function_at(stack, to))
		return false;

	struct dso_offset from = place_location(waits_at);

	from.offset -= !frame[1].call_site; /* into the call that a return address follows */
	return function_table_is_landing_pad(stack->stacks->functions, from, place_location(to));
}

/*
 * Unwinds to where a setjmp() returns or an exception is caught. This can distinguish the frames of
 * a recursion.
 */
static bool unwind_to_handler(struct shadow_stack *stack, struct flow_place *to)
{
	for (size_t depth = stack_depth(stack); depth > 1; depth--) {
		if (expects_landing(stack, &stack->base[depth - 1], to)) {
			stack_cut(stack, depth - 1, EXIT_UNWOUND);
			return true;
		}
	}
	return false;
}

static bool unwind_to_return_address(struct shadow_stack *stack, struct flow_place *to)
{
	for (size_t depth = stack_depth(stack); depth; depth--) {
		if (stack->base[depth].return_to == to) {
			stack_cut(stack, depth, EXIT_UNWOUND);
			stack_leave(stack, EXIT_RETURN);
			return true;
		}
	}
	return false;
}

static bool unwind_to_function(struct shadow_stack *stack, const struct function *function)
{
	for (size_t depth = stack_depth(stack); depth; depth--) {
		if (is_in_frame(&stack->base[depth], function)) {
			stack_cut(stack, depth, EXIT_UNWOUND);
			return true;
		}
	}
	return false;
}

bool stack_unwind_to(struct shadow_stack *stack, struct flow_place *to)
{
	return unwind_to_return_address(stack, to) || unwind_to_handler(stack, to) ||
	       unwind_to_function(stack, function_at(stack, to));
}

/* The mark [unknown] may hide another frame of the same function, and that may be the right one. */
static bool are_all_frames_known(const struct shadow_stack *stack)
{
	return stack_depth(stack) && stack->base[1].link != LINK_UNKNOWN;
}

void stack_land(struct shadow_stack *stack, struct flow_place *to)
{
	if (unwind_to_handler(stack, to) || (!to->in_kernel && stack_resume_other(stack, to)) ||
	    unwind_to_return_address(stack, to))
		return;
	if ((to->in_kernel || are_all_frames_known(stack)) &&
	    unwind_to_function(stack, function_at(stack, to)))
		return;
	if (to->in_kernel) {
		stack_lose_kernel_frames(stack, to);
	} else {
		stack_suspend(stack);
		stack_enter_unknown(stack, to);
	}
}

/* ---- Jumps */

static void take_tail_call(struct shadow_stack *stack, struct flow_place *to)
{
	stack_replace(stack, stack_callee_at(stack, to), true, EXIT_JUMP);
	note_setjmp(stack);
}

/*
 * A jump into the middle of another function shares that function's code, as assembly functions do.
 */
static void take_direct_jump(struct shadow_stack *stack, struct flow_place *to)
{
	const struct function *function = function_at(stack, to);

	if (is_in_frame(stack->top, function) || function->kind == FUNCTION_THUNK ||
	    function->kind == FUNCTION_FRAGMENT)
		return;
	if (stack_may_start_at(stack, to))
		take_tail_call(stack, to);
	else
		stack_replace(stack, function, false, EXIT_JUMP);
}

static void take_indirect_jump(struct shadow_stack *stack, struct flow_place *to)
{
	const struct code_place *target = &place_locate(stack, to)->code;

	if (is_in_frame(stack->top, target->function) || target->function->kind == FUNCTION_THUNK)
		return;
	if (!target->is_start && to == stack->top->return_to)
		stack_leave(stack, EXIT_RETURN);
	else if (target->function->kind == FUNCTION_FRAGMENT)
		unwind_to_handler(stack, to); /* or else it is the top frame's own cold part */
	else if (!stack_may_start_at(stack, to))
		stack_land(stack, to);
	else if (target->is_start || !unwind_to_handler(stack, to))
		take_tail_call(stack, to);
}

/* The end of a retpoline, which stands for a call if it was called, and otherwise for a jump. */
static void leave_thunk(struct shadow_stack *stack, struct flow_place *to)
{
	if (function_at(stack, to)->kind == FUNCTION_THUNK)
		return;
	if (stack->top->inner_calls && stack_may_start_at(stack, to)) {
		struct inner_call call = pop_inner_call(stack);

		enter_callee(stack, to, call.return_to, call.call_site);
	} else {
		take_indirect_jump(stack, to);
	}
}

/* ---- Returns */

/*
 * A retpoline overwrites the return address of its inner call with its target. False if that target
 * shows it to be the frame's own return.
 */
static bool take_inner_return(struct shadow_stack *stack, struct flow_place *to)
{
	if (!stack->top->inner_calls)
		return false;
	if (pop_inner_call(stack).return_to == to)
		return true;
	if (!stack_may_start_at(stack, to))
		return is_in_frame(stack->top, function_at(stack, to)) &&
		       stack->top->link != LINK_UNKNOWN;
	leave_thunk(stack, to);
	return true;
}

/* As after makecontext(), or in a thread that the kernel has just made. */
static void start_other_stack(struct shadow_stack *stack, struct flow_place *to)
{
	if (to->in_kernel) {
		stack_lose_kernel_frames(stack, to);
		return;
	}
	stack_suspend(stack);
	stack_enter(stack, (struct frame){ function_at(stack, to), .link = LINK_NONE,
					   .was_called = true });
}

static void return_to_outside(struct shadow_stack *stack, struct flow_place *to)
{
	stack_leave(stack, EXIT_RETURN);
	if (stack->top->function == stack->stacks->functions->untraced &&
	    stack->top->link == LINK_OUTSIDE)
		stack_leave(stack, EXIT_UNSEEN);
	/* Its caller may have been in the range after all, and have jumped to it from outside. */
	if (!unwind_to_return_address(stack, to))
		stack_enter(stack, (struct frame){ function_at(stack, to), .link = LINK_OUTSIDE });
}

static void take_return(struct shadow_stack *stack, struct flow_place *to)
{
	const struct code_place *target = &place_locate(stack, to)->code;
	const struct function *sigreturn = stack->stacks->functions->sigreturn;
	enum frame_link link = stack->top->link;
	bool switches = stack->top->function->kind == FUNCTION_SWITCH;

	if (to == stack->top->return_to && link != LINK_SIGNAL)
		stack_leave(stack, EXIT_RETURN);
	else if (target->function != sigreturn && take_inner_return(stack, to))
		return;
	else if (target->function == sigreturn ||
		 (link == LINK_SIGNAL && stack_may_start_at(stack, to)))
		stack_replace(stack, sigreturn, false, EXIT_RETURN);
	else if (link == LINK_OUTSIDE)
		return_to_outside(stack, to);
	else if (link == LINK_UNKNOWN && !switches && !target->is_start)
		stack_return_to_unknown(stack, to);
	else if ((link == LINK_UNKNOWN || link == LINK_NONE) && !switches && target->is_start)
		stack_start_over(stack, to);
	else if (!target->is_start)
		stack_land(stack, to);
	else if (!unwind_to_return_address(stack, to))
		start_other_stack(stack, to);
}

/* The trace ends here, or the thread leaves the traced code. */
static void take_untargeted_branch(struct shadow_stack *stack, const struct flow_block *block)
{
	if (block->branch == BRANCH_CALL || block->branch == BRANCH_INDIRECT_CALL)
		stack->state->untargeted_call = block;
	else if (block->branch == BRANCH_RETURN && stack->top->link == LINK_SIGNAL)
		stack_replace(stack, stack->stacks->functions->sigreturn, false, EXIT_RETURN);
	else if (block->branch == BRANCH_RETURN && !stack->top->inner_calls)
		stack_leave(stack, EXIT_RETURN);
}

void stack_take_branch(struct shadow_stack *stack, const struct flow_block *block,
		       struct flow_place *to)
{
	enum branch_kind branch = block->branch;

	if (branch == BRANCH_FAR)
		stack_take_far_branch(stack, block, to);
	else if (!to)
		take_untargeted_branch(stack, block);
	else if (branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL)
		take_call(stack, block, to);
	else if (branch == BRANCH_RETURN)
		take_return(stack, to);
	else if (function_at(stack, block->last)->kind == FUNCTION_THUNK)
		leave_thunk(stack, to);
	else if (branch == BRANCH_INDIRECT_JUMP)
		take_indirect_jump(stack, to);
	else
		take_direct_jump(stack, to);
	/* Code never runs on an empty stack, or directly in the mark [unknown]. */
	if (to &&
	    (!stack_depth(stack) || stack->top->function == stack->stacks->functions->unknown))
		stack_start_over(stack, to);
}
