#include "report/document/thread_ends.h"

#include "report/document/backtrace.h"

static void describe_returns(const struct returns *returns, struct value *call)
{
	struct value *object =
		value_add(call, "returns", returns->count ? VALUE_OBJECT : VALUE_NULL, 0);

	value_add_bool(call, "then_gap", returns->has_gap);
	if (!returns->count)
		return;
	value_add_count(object, "frames", returns->count);
	function_name_describe(returns->from, "from", object);
	function_name_describe(returns->to, "to", object);
	value_add_bool(object, "unwound", returns->was_unwound);
	value_add_if(returns->time, object, "time", VALUE_TIME, returns->time);
}

static const char *kind_of_call(const struct last_call *call)
{
	if (call->is_jump)
		return "jump";
	return call->link == LINK_SIGNAL || call->link == LINK_INTERRUPT
		       ? frame_link_name(call->link)
		       : "call";
}

static void describe_call(const struct last_call *call, struct value *object)
{
	place_describe(&call->target, object);
	value_add_if(call->time, object, "time", VALUE_TIME, call->time);
	value_add_marked(object, "kind", kind_of_call(call));
	if (call->site.function)
		place_describe(&call->site, value_add_object(object, "from"));
	else
		value_add_null(object, "from");
	describe_returns(&call->then, object);
}

static void describe_instruction(const struct last_instruction *instruction, struct value *object)
{
	static const char *const breaks[] = {
		[BREAK_UNTRACED] = "untraced",
		[BREAK_INTERRUPT] = "interrupt",
		[BREAK_GAP] = "gap",
	};
	CLEANUP(text_deinit) struct text bytes = { 0 };

	place_describe(&instruction->at, object);
	text_append_hex(&bytes, instruction->bytes, instruction->size);
	/* These two are the program itself, for which there is no stand-in. */
	value_add_text(object, "bytes", instruction->size ? bytes.bytes : NULL)->privacy =
		PRIVATE_ALL;
	value_add_text(object, "disassembly", instruction->disassembly)->privacy = PRIVATE_ALL;
	value_add_if(instruction->branch == BRANCH_CONDITIONAL, object, "taken", VALUE_BOOL,
		     instruction->taken);
	value_add_marked(object, "then", breaks[instruction->then]);
}

static void describe_end(const struct thread_end *end, struct value *object)
{
	const struct ordered_thread *thread = end->thread;

	value_add_if(thread->pid != NO_TASK, object, "pid", VALUE_INTEGER, thread->pid);
	value_add_if(thread->tid != NO_TASK, object, "tid", VALUE_INTEGER, thread->tid);
	value_add_text(object, "comm", thread->comm);
	place_describe(&end->last, object);
	value_add_if(end->time, object, "time", VALUE_TIME, end->time);
	value_add_bool(object, "stopped", end->stopped);
	backtrace_describe(&end->stack, object);

	struct value *list = value_add_list(object, "calls");

	vector_for_each(call, &end->calls)
		describe_call(call, value_add_object(list, NULL));
	list = value_add_list(object, "instructions");
	vector_for_each(instruction, &end->instructions)
		describe_instruction(instruction, value_add_object(list, NULL));
	if (end->was_interrupted)
		describe_instruction(&end->interrupted, value_add_object(object, "interrupted"));
	else
		value_add_null(object, "interrupted");
}

void thread_ends_describe(const struct thread_ends *ends, struct value *flow)
{
	struct value *list = value_add_list(flow, "last");

	vector_for_each(end, &ends->list)
		describe_end(end, value_add_object(list, NULL));
	if (value_length(flow, "stops"))
		value_add_marked(
			value_member(flow, "notes"), NULL,
			"Calls made where the trace could not be followed are not listed.");
}
