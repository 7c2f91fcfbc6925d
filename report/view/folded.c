#include "report/view/folded.h"

#include <inttypes.h>

#include "report/view/escape.h"
#include "report/view/stack_text.h"

/* The format cannot escape a semicolon, which Rust's array types have. */
static const char *frame_name(struct text *name, const char *untrusted)
{
	text_clear(name);
	escape_append(name, untrusted);
	for (size_t i = 0; i < name->length; i++)
		if (name->bytes[i] == ';')
			name->bytes[i] = ':';
	return text_string(name);
}

void folded_write(FILE *out, const struct call_tree *tree, struct function_names *names)
{
	CLEANUP(stack_text_deinit) struct stack_text stack = { .separator = ";" };
	CLEANUP(text_deinit) struct text name = { 0 };

	call_nodes_for_each(node, tree)
	{
		const char *frames = stack_text_set(
			&stack, node->depth,
			frame_name(&name, function_name(names, node->function).text));
		uint64_t weight = call_cost_weight(node->own, tree->weight);

		/*
		 * A stack that ran between two ticks of the clock has weight 0. It is kept so that
		 * it can be searched for.
		 */
		if (weight || node->own.instructions)
			fprintf(out, "%s %" PRIu64 "\n", frames, weight);
	}
}
