#include "report/document/calls.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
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
		notes_add(notes,
			  "The trace has no timestamps, so calls are ranked by instructions.");
		return;
	}
	notes_add(notes,
		  "The clock ticks about every %s, so a shorter call is not timed exactly.%s",
		  format_duration(notes->arena, ordered_clock_step(stacks->stream)),
		  tree->is_clock_coarse && tree->weight == WEIGHT_INSTRUCTIONS
			  ? " That is too coarse to rank calls by time, so instructions are used."
			  : "");
	if (!timing.has_switches)
		notes_add(notes, "The recording has no context switches, so durations include the "
				 "time when a thread was switched out.");
}

void calls_describe(const struct call_tree *tree, const struct shadow_stacks *stacks,
		    struct call_timing timing, const struct profile *profile,
		    const struct findings *findings, struct value *object)
{
	static const char *const keys_of_flow[] = { KEY(branches), KEY(followed), KEY(stops),
						    KEY(findings) };
	struct value *flow = value_create(object->arena, VALUE_OBJECT);
	struct call_cost total = tree->root->total;

	flow_describe(profile, findings, 0, flow);
	value_add_count(object, KEY(total), total.instructions);
	add_time(object, KEY(total_time), timing.has_clock, total.time);
	add_time(object, KEY(total_switched_out), timing.has_switches, total.switched_out);
	value_add_marked(object, KEY(weight),
			 tree->weight == WEIGHT_TIME ? "time" : "instructions");
	add_time(object, KEY(clock_step), timing.has_clock, ordered_clock_step(stacks->stream));
	add_time(object, KEY(start), timing.has_clock, stacks->seen.from);
	add_time(object, KEY(end), timing.has_clock, stacks->seen.to);
	value_add_text(object, KEY(symbol), stacks->selection.symbol);
	array_for_each(key, keys_of_flow)
		value_add_copy(object, *key, value_at(flow, *key));

	struct value *notes = value_add_list(object, KEY(notes));

	if (tree->root->first_child)
		note_clock(tree, stacks, timing, notes);
	if (shows_function(tree, stacks->functions->unknown))
		notes_add(notes, "[unknown] stands for callers that the trace does not show: those "
				 "from before its start, or from before a gap.");
	value_for_each(note, value_at(flow, KEY(notes)))
		value_add_copy(notes, NULL, note);
	schema_classify(object, calls_shape);
}

void call_nodes_describe(const struct call_tree *tree, struct call_timing timing,
			 struct function_names *names, struct value *list)
{
	call_nodes_for_each(node, tree)
	{
		struct value *row = value_add_object(list, NULL);
		struct function_name name = function_name(names, node->function);

		value_add_text(row, KEY(symbol), name.text);
		value_add_text(row, KEY(dso), name.dso);
		value_add_count(row, KEY(depth), node->depth);
		value_add_count(row, KEY(recursion), node->recursion);
		value_add_count(row, KEY(skipped), node->skipped);
		value_add_bool(row, KEY(untraced), call_node_is_untraced(node));
		value_add_count(row, KEY(calls), node->calls);
		value_add_count(row, KEY(instructions), node->own.instructions);
		value_add_count(row, KEY(total_instructions), node->total.instructions);
		add_time(row, KEY(time), timing.has_clock, node->own.time);
		add_time(row, KEY(total_time), timing.has_clock, node->total.time);
		add_time(row, KEY(total_switched_out), timing.has_switches,
			 node->total.switched_out);
	}
}

static void describe_slow_call(const struct slow_call *slow, struct call_timing timing,
			       uint32_t depth, struct function_names *names, struct value *object)
{
	const struct call *call = &slow->call;
	struct value *stack = value_add_list(object, KEY(stack));
	size_t count = slow->stack.count;

	for (size_t i = depth && depth < count ? count - depth : 0; i < count; i++)
		value_add_text(stack, NULL, function_name(names, slow->stack.items[i]).text);
	value_add_if(call->thread->pid != NO_TASK, object, KEY(pid), VALUE_INTEGER,
		     call->thread->pid);
	value_add_if(call->thread->tid != NO_TASK, object, KEY(tid), VALUE_INTEGER,
		     call->thread->tid);
	add_time(object, KEY(start), timing.has_clock, call->start.time);
	add_time(object, KEY(duration), timing.has_clock, call->cost.time);
	add_time(object, KEY(switched_out), timing.has_switches, call->cost.switched_out);
	value_add_count(object, KEY(instructions), call->cost.instructions);
	value_add_bool(object, KEY(whole), call->has_start && call->has_end);
}

void slowest_calls_describe(const struct slowest_calls *calls, struct call_timing timing,
			    uint32_t depth, struct function_names *names, struct value *object)
{
	const struct call_spread *all = &calls->spread;
	enum value_type type = timing.has_clock ? VALUE_TIME : VALUE_COUNT;
	struct value *list = value_add_list(object, KEY(slowest));
	struct value *spread = value_add_object(object, KEY(spread));

	vector_for_each(call, &calls->list)
		describe_slow_call(call, timing, depth, names, value_add_object(list, NULL));
	value_add_count(spread, KEY(calls), all->count);
	value_add_count(spread, KEY(partial), calls->partial);
	value_add_if(all->count, spread, KEY(min), type, all->least);
	value_add_if(all->count, spread, KEY(median), type, all->median);
	value_add_if(all->count, spread, KEY(p90), type, all->p90);
	value_add_if(all->count, spread, KEY(p99), type, all->p99);
	value_add_if(all->count, spread, KEY(max), type, all->most);
	value_add_if(all->count, spread, KEY(mean), type, all->mean);
}
