#include "report/document/thread_ends.h"

#include "reader/base/schema.h"
#include "report/document/backtrace.h"

static void describe_returns(const struct returns *returns, struct value *call)
{
	struct value *object =
		value_add(call, KEY(returns), returns->count ? VALUE_OBJECT : VALUE_NULL, 0);

	value_add_bool(call, KEY(then_gap), returns->has_gap);
	if (!returns->count)
		return;
	value_add_count(object, KEY(frames), returns->count);
	function_name_describe(returns->from, KEY(from), object);
	function_name_describe(returns->to, KEY(to), object);
	value_add_bool(object, KEY(unwound), returns->was_unwound);
	value_add_if(returns->time, object, KEY(time), VALUE_TIME, returns->time);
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
	value_add_if(call->time, object, KEY(time), VALUE_TIME, call->time);
	value_add_marked(object, KEY(kind), kind_of_call(call));
	if (call->site.function)
		place_describe(&call->site, value_add_object(object, KEY(from)));
	else
		value_add_null(object, KEY(from));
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
	value_add_text(object, KEY(bytes), instruction->size ? bytes.bytes : NULL);
	value_add_text(object, KEY(disassembly), instruction->disassembly);
	value_add_if(instruction->branch == BRANCH_CONDITIONAL, object, KEY(taken), VALUE_BOOL,
		     instruction->taken);
	value_add_marked(object, KEY(then), breaks[instruction->then]);
}

static void describe_end(const struct thread_end *end, struct value *object)
{
	const struct ordered_thread *thread = end->thread;

	value_add_if(thread->pid != NO_TASK, object, KEY(pid), VALUE_INTEGER, thread->pid);
	value_add_if(thread->tid != NO_TASK, object, KEY(tid), VALUE_INTEGER, thread->tid);
	value_add_text(object, KEY(comm), thread->comm);
	place_describe(&end->last, object);
	value_add_if(end->time, object, KEY(time), VALUE_TIME, end->time);
	value_add_bool(object, KEY(stopped), end->stopped);
	backtrace_describe(&end->stack, object);

	struct value *list = value_add_list(object, KEY(calls));

	vector_for_each(call, &end->calls)
		describe_call(call, value_add_object(list, NULL));
	list = value_add_list(object, KEY(instructions));
	vector_for_each(instruction, &end->instructions)
		describe_instruction(instruction, value_add_object(list, NULL));
	if (end->was_interrupted)
		describe_instruction(&end->interrupted, value_add_object(object, KEY(interrupted)));
	else
		value_add_null(object, KEY(interrupted));
}

void thread_ends_describe(const struct thread_ends *ends, struct value *flow)
{
	struct value *list = value_add_list(flow, KEY(last));

	vector_for_each(end, &ends->list)
		describe_end(end, value_add_object(list, NULL));
	if (value_length(flow, KEY(stops)))
		value_add_marked(
			value_member(flow, KEY(notes)), NULL,
			"Calls made where the trace could not be followed are not listed.");
	schema_classify(flow, flow_shape);
}
