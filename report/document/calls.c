#include "report/document/calls.h"

#include "reader/base/format.h"
#include "report/document/breakdown.h"
#include "report/document/flow.h"
#include "report/document/report.h"

static void add_time(struct value *object, const char *key, bool is_known, uint64_t nanoseconds)
{
	value_add_if(is_known, object, key, VALUE_TIME, nanoseconds);
}

static bool shows_function(const struct call_tree *tree, const struct function *function)
{
	call_nodes_for_each(node, tree) if (node->function == function) return true;
	return false;
}

static void note_clock(const struct call_tree *tree, const struct shadow_stacks *stacks,
		       struct call_timing timing, struct value *notes)
{
	if (!timing.has_clock) {
		notes_add(notes, "The trace has no clock, so calls are weighed by instructions.");
		return;
	}
	notes_add(notes,
		  "The clock ticks about every %s, so a shorter call is not timed exactly.%s",
		  format_duration(notes->arena, ordered_clock_step(stacks->stream)),
		  tree->is_clock_coarse && tree->weight == WEIGHT_INSTRUCTIONS
			  ? " That is too seldom to weigh calls by, so instructions are used."
			  : "");
	if (!timing.has_switches)
		notes_add(notes, "The recording has no context switches, so times include any that "
				 "a thread spent switched out.");
}

void calls_describe(const struct call_tree *tree, const struct shadow_stacks *stacks,
		    struct call_timing timing, const struct profile *profile,
		    const struct findings *findings, struct value *object)
{
	static const char *const keys_of_flow[] = { "branches", "followed", "stops", "findings" };
	struct value *flow = value_create(object->arena, VALUE_OBJECT);
	struct call_cost total = tree->root->total;

	flow_describe(profile, findings, 0, flow);
	value_add_count(object, "total", total.instructions);
	add_time(object, "total_time", timing.has_clock, total.time);
	add_time(object, "total_switched_out", timing.has_switches, total.switched_out);
	value_add_marked(object, "weight", tree->weight == WEIGHT_TIME ? "time" : "instructions");
	add_time(object, "clock_step", timing.has_clock, ordered_clock_step(stacks->stream));
	add_time(object, "start", timing.has_clock, stacks->seen.from);
	add_time(object, "end", timing.has_clock, stacks->seen.to);
	value_add_text(object, "symbol", stacks->selection.symbol);
	array_for_each(key, keys_of_flow)
		value_add_copy(object, *key, value_at(flow, *key));

	struct value *notes = value_add_list(object, "notes");

	if (tree->root->first_child)
		note_clock(tree, stacks, timing, notes);
	if (shows_function(tree, stacks->functions->unknown))
		notes_add(notes, "[unknown] stands for callers that the trace does not show: those "
				 "from before its start, or from before a gap.");
	value_for_each(note, value_at(flow, "notes"))
		value_add_copy(notes, NULL, note);
	breakdown_classify(object);
}

void call_nodes_describe(const struct call_tree *tree, struct call_timing timing,
			 struct function_names *names, struct value *list)
{
	call_nodes_for_each(node, tree)
	{
		struct value *row = value_add_object(list, NULL);
		struct function_name name = function_name(names, node->function);

		value_add_text(row, "symbol", name.text);
		value_add_text(row, "dso", name.dso);
		value_add_count(row, "depth", node->depth);
		value_add_count(row, "recursion", node->recursion);
		value_add_count(row, "skipped", node->skipped);
		value_add_bool(row, "untraced", call_node_is_untraced(node));
		value_add_count(row, "calls", node->calls);
		value_add_count(row, "instructions", node->own.instructions);
		value_add_count(row, "total_instructions", node->total.instructions);
		add_time(row, "time", timing.has_clock, node->own.time);
		add_time(row, "total_time", timing.has_clock, node->total.time);
		add_time(row, "total_switched_out", timing.has_switches, node->total.switched_out);
	}
}

static void describe_slow_call(const struct slow_call *slow, struct call_timing timing,
			       uint32_t depth, struct function_names *names, struct value *object)
{
	const struct call *call = &slow->call;
	struct value *stack = value_add_list(object, "stack");
	size_t count = slow->stack.count;

	for (size_t i = depth && depth < count ? count - depth : 0; i < count; i++)
		value_add_text(stack, NULL, function_name(names, slow->stack.items[i]).text);
	value_add_if(call->thread->pid != NO_TASK, object, "pid", VALUE_INTEGER, call->thread->pid);
	value_add_if(call->thread->tid != NO_TASK, object, "tid", VALUE_INTEGER, call->thread->tid);
	add_time(object, "start", timing.has_clock, call->start.time);
	add_time(object, "duration", timing.has_clock, call->cost.time);
	add_time(object, "switched_out", timing.has_switches, call->cost.switched_out);
	value_add_count(object, "instructions", call->cost.instructions);
	value_add_bool(object, "whole", call->has_start && call->has_end);
}

void slowest_calls_describe(const struct slowest_calls *calls, struct call_timing timing,
			    uint32_t depth, struct function_names *names, struct value *object)
{
	const struct call_spread *all = &calls->spread;
	enum value_type type = timing.has_clock ? VALUE_TIME : VALUE_COUNT;
	struct value *list = value_add_list(object, "slowest");
	struct value *spread = value_add_object(object, "spread");

	vector_for_each(call, &calls->list)
		describe_slow_call(call, timing, depth, names, value_add_object(list, NULL));
	value_add_count(spread, "calls", all->count);
	value_add_count(spread, "partial", calls->partial);
	value_add_if(all->count, spread, "min", type, all->least);
	value_add_if(all->count, spread, "median", type, all->median);
	value_add_if(all->count, spread, "p90", type, all->p90);
	value_add_if(all->count, spread, "p99", type, all->p99);
	value_add_if(all->count, spread, "max", type, all->most);
	value_add_if(all->count, spread, "mean", type, all->mean);
}
