/*
 * Skimming: brings a stack forward over many paths, by their net effect alone.
 *
 * In ordinary code the top frame is that of the function that runs, and each return goes to where
 * the last call was made. While that holds, a stack is no more than its return addresses. They are
 * kept as numbers, and only those that are left when skimming stops become frames.
 *
 * Every path does the same few things, with no branch to mispredict: it checks that the path before
 * it could lead there, stores its numbers above the top, and moves the top. The number that then
 * lies just above the top says where the next path must start. After a return, that is the address
 * which was popped. Anything unusual fails this check, and is left to the full rules.
 */
#include "decoder/flow/log.h"
#include "report/analysis/shadow_state.h"

#define CACHE_BITS 15
#define STORED_NUMBERS 4
#define WORDS_PER_RUN (16 * KIB)

/* After a run with fewer words than this, the full rules take twice as many paths as before. */
#define SHORT_RUN 8
#define FEWEST_PATHS 2 /* the last one that was checked, and the one that did not fit */
#define MOST_PATHS 256

/* Places are numbered from 1, and functions from FIRST_FUNCTION. */
#define UNUSUAL 0 /* the start of a path that cannot be skimmed; no path leads there */
#define FIRST_FUNCTION UINT32_C(0x80000000)
#define NOWHERE UINT32_MAX /* no path starts there */

enum {
	STARTS_FUNCTION = 1 << 0,
	MAY_ENTER_FUNCTION = 1 << 1, /* the next path may be any that has STARTS_FUNCTION */
	MAY_REPLACE_FRAME = 1 << 2,  /* the one that it starts in, by a tail call */
};

struct net_effect {
	step_key key;
	uint32_t start;	   /* the number of its first place */
	uint32_t function; /* the number of the function that this place is in */
	uint16_t instructions;
	int8_t growth;
	uint8_t flags;
	uint32_t stored[STORED_NUMBERS];
};

struct numbered_place {
	struct flow_place *place;
	struct flow_place *call_site; /* of the call that returns there, if one was seen */
};

struct skimmer {
	struct map caches; /* an array of struct net_effect, by the code that the keys belong to */
	VECTOR(struct numbered_place) places;
	/* By fragment: a place in the one function that a run may enter it from. */
	struct map owners;
	size_t paths_in_full; /* before the next attempt to skim */
	uint32_t numbers[(WORDS_PER_RUN + 2) * STORED_NUMBERS];
};

static struct skimmer *skimmer_of(struct stacks_state *state)
{
	if (!state->skimmer) {
		state->skimmer = alloc_one(struct skimmer);
		state->skimmer->paths_in_full = FEWEST_PATHS;
	}
	return state->skimmer;
}

void skimmer_destroy(struct skimmer *skimmer)
{
	if (!skimmer)
		return;
	map_for_each(entry, &skimmer->caches)
		free(entry->value);
	map_deinit(&skimmer->caches);
	map_deinit(&skimmer->owners);
	vector_deinit(&skimmer->places);
	free(skimmer);
}

/* ---- The net effect of a path */

static uint32_t number_place(struct shadow_stack *stack, struct flow_place *place)
{
	struct skimmer *skimmer = stack->stacks->state->skimmer;
	struct located_place *located = place_locate(stack, place);

	if (!located->number) {
		*vector_push(&skimmer->places) = (struct numbered_place){ place, NULL };
		located->number = (uint32_t)skimmer->places.count;
	}
	return located->number;
}

static struct numbered_place *place_numbered(const struct shadow_stack *stack, uint32_t number)
{
	return &stack->stacks->state->skimmer->places.items[number - 1];
}

static uint32_t number_function(const struct function *function)
{
	return FIRST_FUNCTION + (uint32_t)function->number;
}

/* False if the number of the return address would not tell the call site and its function. */
static bool add_call(struct shadow_stack *stack, const struct action *action,
		     struct net_effect *effect)
{
	uint32_t number = number_place(stack, action->return_to);
	struct numbered_place *known = place_numbered(stack, number);

	known->call_site = known->call_site ?: action->call_site;
	if (effect->growth == STORED_NUMBERS - 1 || known->call_site != action->call_site ||
	    function_at(stack, action->return_to) != function_at(stack, action->call_site))
		return false;
	effect->stored[effect->growth++] = number;
	return true;
}

static const struct function *owner_of(struct shadow_stack *stack, const struct function *fragment)
{
	return function_at(stack,
			   map_get(&stack->stacks->state->skimmer->owners, fragment->number));
}

/* A direct jump between a function and its cold part, which leaves the frame as it is. */
static bool stays_in_frame(struct shadow_stack *stack, const struct action *action)
{
	struct map *owners = &stack->stacks->state->skimmer->owners;
	const struct function *from = function_at(stack, action->call_site);
	const struct function *to = function_at(stack, action->to);
	const struct function *cold = from->kind == FUNCTION_FRAGMENT ? from : to;
	const struct function *hot = cold == from ? to : from;
	enum branch_kind branch = action->block->branch;

	if ((branch != BRANCH_JUMP && branch != BRANCH_CONDITIONAL) ||
	    cold->kind != FUNCTION_FRAGMENT || hot->kind != FUNCTION_ORDINARY)
		return false;
	if (!map_get(owners, cold->number))
		map_set(owners, cold->number, cold == from ? action->to : action->call_site);
	return owner_of(stack, cold) == hot;
}

/* The last branch of a path, where only the next path shows its target. */
static bool add_open_branch(struct shadow_stack *stack, const struct action *action,
			    struct net_effect *effect)
{
	if (action->kind == ACTION_RETURN) {
		effect->growth--;
		return true;
	}
	effect->flags |= MAY_ENTER_FUNCTION;
	if (action->kind == ACTION_INDIRECT_JUMP) {
		effect->stored[effect->growth] = number_function(action->function);
		return true;
	}
	if (action->kind != ACTION_INDIRECT_CALL || !add_call(stack, action, effect))
		return false;
	effect->stored[effect->growth] = NOWHERE;
	return true;
}

/* False if the path needs the full rules. */
static bool add_actions(struct shadow_stack *stack, struct flow_path *path,
			struct net_effect *effect)
{
	const struct function *running = function_at(stack, path->start);

	actions_for_each(action, stack, path) {
		if (function_at(stack, action->call_site) != running)
			return false;
		if (!effect->growth &&
		    (action->kind == ACTION_TAIL_CALL || action->kind == ACTION_INDIRECT_JUMP))
			effect->flags |= MAY_REPLACE_FRAME;
		if (!action->to ||
		    (action->kind == ACTION_RETURN && action->instructions == path->instructions))
			return add_open_branch(stack, action, effect);
		if (action->kind == ACTION_CALL) {
			if (!add_call(stack, action, effect))
				return false;
		} else if (action->kind == ACTION_RETURN) {
			if (!effect->growth ||
			    effect->stored[--effect->growth] != number_place(stack, action->to))
				return false;
		} else if (action->kind != ACTION_TAIL_CALL && !stays_in_frame(stack, action)) {
			return false;
		}
		running = function_at(stack, action->to);
	}
	effect->stored[effect->growth] = number_function(running);
	return true;
}

static NOINLINE struct net_effect find_effect(struct shadow_stack *stack,
					      struct ordered_cursor *cursor, step_key key)
{
	struct flow_path *path = ordered_path_of(cursor, key);
	const struct located_place *start = place_locate(stack, path->start);
	struct net_effect effect = {
		key,
		number_place(stack, path->start),
		number_function(start->code.function),
		(uint16_t)path->instructions,
		.flags = start->is_plain_start ? STARTS_FUNCTION : 0,
	};

	if (path->instructions <= UINT16_MAX && add_actions(stack, path, &effect))
		return effect;
	return (struct net_effect){ key, UNUSUAL, .function = UNUSUAL };
}

static inline struct net_effect *cache_slot(struct net_effect *cache, step_key key)
{
	return &cache[key * UINT32_C(0x9e3779b1) >> (32 - CACHE_BITS)];
}

static struct net_effect *cache_of(struct skimmer *skimmer, const void *code)
{
	struct net_effect *cache = map_get(&skimmer->caches, (uintptr_t)code);

	if (!cache) {
		size_t size = BIT(CACHE_BITS) * sizeof(*cache);

		/* Aligned, so that no entry lies in two lines of the processor's cache. */
		cache = memset(alloc_checked(aligned_alloc(sizeof(*cache), size)), 0, size);
		/* A mark can be the word 0, and must not pass for a step. */
		cache_slot(cache, 0)->key = 1;
		map_set(&skimmer->caches, (uintptr_t)code, cache);
	}
	return cache;
}

/* ---- Runs */

/* How far a run got. Its last step is not taken, since nothing has shown where that one went. */
struct run {
	const uint32_t *last_step; /* NULL if there was none */
	const uint32_t *top;	   /* of the numbers, before that step */
	uint64_t instructions;	   /* likewise */
	const uint32_t *time_mark; /* the latest before that step, or NULL */
};

/* Only the last time of a run is passed on, so a run ends where an estimated time goes back. */
static inline bool is_later_time(const uint32_t *item, const uint32_t *earlier_mark)
{
	return *item == LOG_TIME &&
	       (!earlier_mark || log_read(&item).time >= log_read(&earlier_mark).time);
}

/* A tail call clears these, and a run could hide one by coming back to the same function. */
static bool has_notes(const struct frame *frame)
{
	return frame->after_setjmp || frame->inner_calls || frame->is_untraced;
}

static struct run run_steps(struct shadow_stack *stack, struct ordered_cursor *cursor,
			    struct ordered_words words, uint32_t *top, uint32_t expected)
{
	struct net_effect *cache = cache_of(stack->stacks->state->skimmer, words.code);
	const uint32_t *last_step = NULL, *time_mark = NULL, *older_mark = NULL;
	const uint32_t *guarded = has_notes(stack->top) ? top : NULL;
	uint32_t *top_before = top;
	uint64_t instructions = 0;
	unsigned int flags = 0;

	for (const uint32_t *next = words.next; next < words.end;) {
		struct net_effect *effect = cache_slot(cache, *next);

		if (unlikely(effect->key != *next)) {
			if (is_later_time(next, time_mark)) {
				if (last_step && time_mark && time_mark < last_step)
					older_mark = time_mark;
				time_mark = next;
				next += 1 + LOG_TIME_WORDS;
				continue;
			}
			if (!step_start(*next))
				break;
			*effect = find_effect(stack, cursor, *next);
		}
		if (unlikely(!((effect->start == expected) | (effect->function == expected) |
			       (flags / MAY_ENTER_FUNCTION & effect->flags & STARTS_FUNCTION))))
			break;
		if (unlikely(top == guarded) && effect->flags & MAY_REPLACE_FRAME)
			break;
		flags = effect->flags;
		instructions += effect->instructions;
		last_step = next++;
		top_before = top;
		top += effect->growth;
		memcpy(top_before + 1, effect->stored, sizeof(effect->stored));
		expected = top[1];
	}
	if (!last_step)
		return (struct run){ 0 };
	instructions -= ordered_path_of(cursor, *last_step)->instructions;
	return (struct run){ last_step, top_before, instructions,
			     time_mark && time_mark < last_step ? time_mark : older_mark };
}

/* Each frame is of the function that made the next call, and the top one is at `at`. */
static void enter_frames(struct shadow_stack *stack, const uint32_t *bottom, const uint32_t *top,
			 struct flow_place *at)
{
	for (const uint32_t *number = bottom; number <= top; number++) {
		stack->at = number < top ? place_numbered(stack, number[1])->call_site : at;

		const struct function *function = function_at(stack, stack->at);

		if (function->kind == FUNCTION_FRAGMENT)
			function = owner_of(stack, function);
		if (number > bottom) {
			const struct numbered_place *call = place_numbered(stack, *number);

			stack_enter(stack, (struct frame){ function, call->place, call->call_site,
							   .link = LINK_CALL });
		} else if (function != stack->top->function) {
			stack_replace(stack, function, false, EXIT_JUMP);
		}
	}
}

static bool may_skim(const struct shadow_stack *stack)
{
	return stack->state->follow_state == FOLLOWED && !stack->state->has_left &&
	       stack_depth(stack) && stack->top->function->kind != FUNCTION_MARK &&
	       stack->top->function->kind != FUNCTION_FRAGMENT;
}

/* Returns how many words of the log it has passed over. */
static size_t skim(struct shadow_stack *stack, struct ordered_cursor *cursor,
		   struct ordered_words words)
{
	uint32_t *bottom = stack->stacks->state->skimmer->numbers + 1;

	if (!may_skim(stack))
		return 0;
	*bottom = NOWHERE; /* so that a return from the real top frame ends the run */
	words.end = words.next + min_u64((size_t)(words.end - words.next), WORDS_PER_RUN);

	struct run run =
		run_steps(stack, cursor, words, bottom, number_function(stack->top->function));

	if (!run.last_step)
		return 0;
	stack->clock.instructions += run.instructions;
	enter_frames(stack, bottom, run.top, ordered_path_of(cursor, *run.last_step)->start);
	ordered_pass_over(cursor, run.last_step, run.time_mark);
	return (size_t)(run.last_step - words.next);
}

void shadow_stack_skim(struct shadow_stack *stack, struct ordered_cursor *cursor, uint64_t distance)
{
	struct skimmer *skimmer = skimmer_of(stack->stacks->state);
	struct ordered_words words = ordered_words_ahead(cursor, distance);

	if (words.next == words.end)
		return;
	skimmer->paths_in_full = skim(stack, cursor, words) < SHORT_RUN
					 ? min_u64(2 * skimmer->paths_in_full, MOST_PATHS)
					 : FEWEST_PATHS;
	ordered_limit_paths(cursor, skimmer->paths_in_full);
}
