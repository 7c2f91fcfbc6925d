#include "decoder/flow/step_effect.h"

void step_effects_deinit(struct step_effects *effects)
{
	block_functions_deinit(&effects->functions);
	vector_deinit(&effects->by_step);
	vector_deinit(&effects->calls);
}

/* The count may be too low, but not too high. */
static void count_call(struct step_effect *effect)
{
	effect->actions = (uint8_t)min_u64(max_u64(effect->actions, 1) + 1, UINT8_MAX);
}

/* False if another call returns to the same place, so that the place cannot stand for this one. */
static bool add_call(struct step_effects *effects, struct step_effect *effect,
		     const struct block *block, node_id after)
{
	while (effects->calls.count <= after)
		vector_push(&effects->calls);

	const struct block **known = &effects->calls.items[after];

	*known = *known ?: block;
	effect->stored[effect->growth++] = after;
	effect->stored[effect->growth] = STARTS_FUNCTION;
	effect->end = ENDS_IN_CALL;
	count_call(effect);
	return block_last_address(*known) == block_last_address(block);
}

/* Adds any other end of a block. False if it is not an ordinary one. */
static bool add_branch(struct step_effect *effect, const struct block *block, bool taken)
{
	if (block->branch == BRANCH_RETURN) {
		effect->growth--;
		effect->actions = effect->actions ?: 1;
		effect->end = ENDS_IN_RETURN;
		return true;
	}
	effect->stored[effect->growth] = block->function & ~STARTS_FUNCTION;
	effect->end = taken && block_branches(block) ? ENDS_IN_JUMP : ENDS_IN_FUNCTION;
	return block->branch < BRANCH_FAR;
}

/* False if the step so far cannot go on in this function. A step's own returns always match. */
static bool go_on(struct step_effect *effect, function_id function)
{
	if (!(function & STARTS_FUNCTION))
		return effect->end == ENDS_IN_RETURN ||
		       (effect->end != ENDS_IN_CALL && function == effect->stored[effect->growth]);
	effect->actions = effect->actions ?: 1;
	if (effect->end == ENDS_IN_JUMP &&
	    !is_same_function(function, effect->stored[effect->growth]))
		count_call(effect);
	return effect->end != ENDS_IN_FUNCTION;
}

static bool add_node(struct step_effects *effects, struct step_effect *effect, struct node_run run)
{
	const struct node_code *code = &effects->nodes->code.items[run.id];
	const struct node *node = &effects->nodes->list.items[run.id];
	size_t calls = 0;

	for (size_t i = 0; i < code->length; i++) {
		struct block *block = code->blocks[i];
		function_id function = block_function(&effects->functions, block);

		if (function == NO_FUNCTION || !go_on(effect, function))
			return false;
		if (!(block_calls(block)
			      ? add_call(effects, effect, block, node->effect.pushes[calls++])
			      : add_branch(effect, block, run.taken || i + 1 < code->length)))
			return false;
	}
	return true;
}

static struct step_effect find_effect(struct step_effects *effects, struct step step)
{
	struct node_run runs[STEP_BITS];
	size_t count = nodes_replay(effects->nodes, step, runs);
	struct block *first = nodes_first_block(effects->nodes, step.start);
	function_id function = block_function(&effects->functions, first);
	struct step_effect unusual = {
		.arrivals = {
			/* In code that is in no function, not even a return is ordinary. */
			[ENDS_IN_RETURN] = { function == NO_FUNCTION ? UINT32_MAX : step.start, UINT32_MAX },
			[ENDS_IN_CALL] = { function, STARTS_FUNCTION },
			[ENDS_IN_JUMP] = { function, function & STARTS_FUNCTION ? 0 : UINT32_MAX },
			[ENDS_IN_FUNCTION] = { function, UINT32_MAX },
		},
		.stored = { NOWHERE },
		.end = ENDS_IN_RETURN,
		.actions = 1,
	};
	struct step_effect effect = unusual;

	effect.actions = 0;
	for (size_t i = 0; i < count; i++)
		if (!add_node(effects, &effect, runs[i]))
			return unusual;
	return effect;
}

void step_effects_update(struct step_effects *effects)
{
	for (step_id id = (step_id)effects->by_step.count; id < effects->nodes->steps.list.count;
	     id++) {
		struct step_effect *effect = vector_push(&effects->by_step);

		if (log_is_step(id))
			*effect = find_effect(effects, nodes_step(effects->nodes, id));
	}
}
