#include "report/view/calls_json.h"

#include <inttypes.h>

#include "reader/base/schema.h"
#include "report/document/json.h"
#include "report/view/stack_text.h"

static void put_count(FILE *out, const char *key, uint64_t count)
{
	fprintf(out, ",\"%s\":%" PRIu64, key, count);
}

static void put_time(FILE *out, const char *key, bool is_known, uint64_t time)
{
	if (is_known)
		fprintf(out, ",\"%s\":\"%" PRIu64 "\"", key, time);
	else
		fprintf(out, ",\"%s\":null", key);
}

static void put_id(FILE *out, const char *key, int32_t id)
{
	if (id != NO_TASK)
		fprintf(out, ",\"%s\":%" PRId32, key, id);
	else
		fprintf(out, ",\"%s\":null", key);
}

static void put_bool(FILE *out, const char *key, bool truth)
{
	fprintf(out, ",\"%s\":%s", key, truth ? "true" : "false");
}

static void put_stacks(FILE *out, const struct call_tree *tree, struct call_timing timing,
		       struct function_names *names)
{
	CLEANUP(stack_text_deinit) struct stack_text stack = { .separator = "," };

	fputs(",\"stacks\":[", out);
	call_nodes_for_each(node, tree)
	{
		struct function_name name = function_name(names, node->function);

		fprintf(out, "%s{\"stack\":[%s],\"dso\":%s",
			node == tree->root->first_child ? "" : ",",
			stack_text_set(&stack, node->depth, name.json), name.json_dso);
		put_count(out, KEY(calls), node->calls);
		put_count(out, KEY(instructions), node->own.instructions);
		put_time(out, KEY(time), timing.has_clock, node->own.time);
		put_time(out, KEY(switched_out), timing.has_switches, node->own.switched_out);
		put_count(out, KEY(total_instructions), node->total.instructions);
		put_time(out, KEY(total_time), timing.has_clock, node->total.time);
		put_time(out, KEY(total_switched_out), timing.has_switches,
			 node->total.switched_out);
		put_bool(out, KEY(untraced), call_node_is_untraced(node));
		putc('}', out);
	}
	putc(']', out);
}

static void put_ordered(FILE *out, const struct ordered_calls *ordered, struct call_timing timing,
			struct function_names *names)
{
	put_count(out, KEY(ordered_count), ordered->count);
	fputs(",\"ordered\":[", out);
	vector_for_each(call, &ordered->list) {
		struct function_name name = function_name(names, call->function);

		fprintf(out, "%s{\"symbol\":%s,\"dso\":%s", call == ordered->list.items ? "" : ",",
			name.json, name.json_dso);
		put_count(out, KEY(depth), call->level);
		put_id(out, KEY(pid), call->thread->pid);
		put_id(out, KEY(tid), call->thread->tid);
		put_time(out, KEY(start), timing.has_clock, call->start.time);
		put_time(out, KEY(duration), timing.has_clock, call->cost.time);
		put_time(out, KEY(switched_out), timing.has_switches, call->cost.switched_out);
		put_count(out, KEY(instructions), call->cost.instructions);
		put_bool(out, KEY(whole), call->has_start && call->has_end);
		put_bool(out, KEY(unwound), call->was_unwound);
		putc('}', out);
	}
	putc(']', out);
}

void calls_write_json(FILE *out, const struct value *calls, const struct call_tree *tree,
		      const struct ordered_calls *ordered, struct call_timing timing,
		      struct function_names *names)
{
	putc('{', out);
	json_write_members(out, calls);
	put_stacks(out, tree, timing, names);
	if (ordered)
		put_ordered(out, ordered, timing, names);
	fputs("}\n", out);
}
