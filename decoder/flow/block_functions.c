#include "decoder/flow/block_functions.h"

void block_functions_deinit(struct block_functions *functions)
{
	map_deinit(&functions->owners);
	map_deinit(&functions->examples);
}

static struct flow_function ask(const struct block_functions *functions, const struct block *block,
				uint64_t address)
{
	return functions->sink->function_at(functions->sink,
					    (struct code_address){ block->origin, address });
}

static bool stays_in(const struct block_functions *functions, const struct block *block,
		     uint32_t number)
{
	return (block->length == 1 ||
		ask(functions, block, block_last_address(block)).number == number) &&
	       (!block_calls(block) || ask(functions, block, block_end(block)).number == number);
}

static void adopt_fragment(struct block_functions *functions, struct block *block, function_id id)
{
	struct flow_function target = ask(functions, block, block->target);

	if (!target.is_fragment || map_get(&functions->owners, target.number))
		return;
	map_set(&functions->owners, target.number, block);
	map_set(&functions->examples, id, block);
}

static function_id find_function(struct block_functions *functions, struct block *block)
{
	struct flow_function function = ask(functions, block, block->start);
	function_id id = NO_FUNCTION + 2 * (function.number + 1);

	if (function.is_thunk || !stays_in(functions, block, function.number))
		return NO_FUNCTION;
	if (function.is_fragment) {
		const struct block *owner = map_get(&functions->owners, function.number);

		block->is_in_fragment = true;
		return owner ? owner->function & ~STARTS_FUNCTION : NO_FUNCTION;
	}
	if (function.may_have_fragments && block->has_target && !block_calls(block))
		adopt_fragment(functions, block, id);
	return id + function.is_plain_start;
}

function_id block_function(struct block_functions *functions, struct block *block)
{
	if (!block->function) {
		pthread_mutex_lock(&functions->sink->lock);
		block->function = find_function(functions, block);
		pthread_mutex_unlock(&functions->sink->lock);
	}
	return block->function;
}

const struct block *block_function_owner(const struct block_functions *functions,
					 const struct block *block)
{
	return map_get(&functions->examples, block->function);
}
