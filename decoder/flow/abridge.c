#include "decoder/flow/abridge.h"

#include "decoder/flow/step_effect.h"

#define MAX_RUN_WORDS (16 * KIB)
/* A run leaves this part of the words to later runs, so that those near the end are short. */
#define PART_LEFT 4
#define BOTTOM 1 /* of the stack; a step that returns from there moves the top below it */
#define MARK_WORDS (1 + LOG_PAYLOAD_WORDS)

/* Steps of ordinary code in a row, with the times between them. */
struct run {
	const uint32_t *start;
	/* The step after the run. It has shown that the run's last branch was ordinary too. */
	const uint32_t *end;
	size_t steps;
	size_t open_calls;
	bool may_act;	/* false if it surely has no call, tail call or return */
	uint64_t time;	/* the latest at which one of its steps, or the one after it, ran; or 0 */
	size_t written; /* the size of the output before it */
};

struct abridger {
	struct step_effects effects;
	struct flow_log output;
	VECTOR(struct run) runs;
	/* NOWHERE at BOTTOM, and then the return addresses of the current run's open calls. */
	uint32_t stack[BOTTOM + 1 + (MAX_RUN_WORDS + 1) * MAX_PUSHES + 1];
};

struct abridger *abridger_create(struct flow_sink *sink, const struct nodes *nodes)
{
	struct abridger *abridger = alloc_one(struct abridger);

	abridger->effects = (struct step_effects){ nodes, .functions.sink = sink };
	log_init(&abridger->output);
	abridger->stack[BOTTOM] = NOWHERE;
	return abridger;
}

void abridger_destroy(struct abridger *abridger)
{
	if (!abridger)
		return;
	step_effects_deinit(&abridger->effects);
	log_deinit(&abridger->output);
	vector_deinit(&abridger->runs);
	free(abridger);
}

static const struct step_effect *effect_of(const struct abridger *abridger, step_id step)
{
	return &abridger->effects.by_step.items[step];
}

static node_id start_of(const struct abridger *abridger, step_id step)
{
	return nodes_step(abridger->effects.nodes, step).start;
}

/* ---- Finding a run */

/* A time counts only if a step follows it directly. An estimated time may also go back. */
static inline void note_time(struct run *run, const uint32_t *mark, const uint32_t *last_step)
{
	if (mark && mark < last_step)
		run->time = max_u64(run->time, log_time_of(mark));
}

/*
 * The longest run from the step at `start` whose following step lies before `limit`. Unless it
 * `may_act`, it has no call, tail call or return.
 */
static ALWAYS_INLINE struct run find_run(struct abridger *abridger, const uint32_t *start,
					 const uint32_t *limit, bool may_act)
{
	const struct step_effect *effects = effect_of(abridger, 0);
	struct run run = { .start = start, .end = start };
	const uint32_t *next = start, *time_mark = NULL, *after_times = start, *last_step = NULL;
	uint32_t *bottom = abridger->stack + BOTTOM, *top = bottom;
	size_t times = 0, end = ENDS_IN_RETURN;
	uint8_t actions = 0;

	top[1] = start_of(abridger, *start);
	while (next < limit) {
		if (unlikely(!log_is_step(*next))) {
			if (*next != LOG_TIME)
				break;
			last_step = next > after_times ? next - 1 : last_step;
			note_time(&run, time_mark, last_step);
			time_mark = next;
			after_times = next += 1 + LOG_TIME_WORDS;
			times++;
			continue;
		}

		const struct step_effect *effect = &effects[*next];

		if (unlikely((top[1] ^ effect->arrivals[end].word) & effect->arrivals[end].mask) ||
		    (!may_act && effect->actions))
			break;
		next++;
		actions |= effect->actions;
		end = effect->end;
		memcpy(top + 1, effect->stored, sizeof(effect->stored));
		top += effect->growth;
	}
	last_step = next > after_times ? next - 1 : last_step;
	if (!last_step || last_step == start)
		return run;

	/* Nothing has shown where the last step went, so it is taken back. */
	size_t words = (size_t)(last_step - start);

	top -= effect_of(abridger, *last_step)->growth;
	note_time(&run, time_mark, last_step);
	run.end = last_step;
	run.steps = words - min_u64(words, times * (1 + LOG_TIME_WORDS));
	run.open_calls = (size_t)(top - bottom);
	run.may_act = actions;
	return run;
}

/* Its calls and tail calls, or fewer. */
static size_t count_calls(struct abridger *abridger, const struct run *run)
{
	struct step_effect before = { 0 };
	size_t calls = 0;

	for (const uint32_t *next = run->start; next < run->end;) {
		struct log_item item = log_read(&next);

		if (item.kind != LOG_STEP)
			continue;

		const struct step_effect *effect = effect_of(abridger, item.step);

		calls += max_u64(effect->actions, 1) - 1;
		calls += before.end == ENDS_IN_JUMP &&
			 !is_same_function(before.stored[before.growth],
					   step_effect_function(effect));
		before = *effect;
	}
	return calls;
}

/* ---- Writing */

static const struct block *first_block(const struct abridger *abridger, step_id step)
{
	return nodes_first_block(abridger->effects.nodes, start_of(abridger, step));
}

/* Where the frame at that depth stands at the end of the run: at its call, or at the next step. */
static const struct block *block_in_frame(const struct abridger *abridger, const struct run *run,
					  size_t depth)
{
	return depth < run->open_calls
		       ? abridger->effects.calls.items[abridger->stack[BOTTOM + depth + 1]]
		       : first_block(abridger, *run->end);
}

static void write_place(struct abridger *abridger, enum log_kind kind, bool detail,
			const struct block *block)
{
	log_mark(&abridger->output,
		 (struct log_item){ kind, detail, .place = { block->origin, block->start } });
}

/* A reader takes a frame's function from the start of the item after the frame's mark. */
static void write_marks(struct abridger *abridger, const struct run *run)
{
	const struct block *start = first_block(abridger, *run->start);

	write_place(abridger, LOG_ELIDED,
		    !is_same_function(start->function, block_in_frame(abridger, run, 0)->function),
		    start);
	for (size_t depth = 0; depth <= run->open_calls; depth++) {
		const struct block *block = block_in_frame(abridger, run, depth);

		if (block->is_in_fragment)
			write_place(abridger, LOG_POSITION, false,
				    block_function_owner(&abridger->effects.functions, block));
		if (depth < run->open_calls)
			log_mark(&abridger->output,
				 (struct log_item){ LOG_OPEN_CALL, END_TAKEN,
						    .run = { block, block->length } });
	}
	if (run->time)
		log_mark(&abridger->output, (struct log_item){ LOG_TIME, .time = run->time });
}

/* Only the reader knows whose frame a fragment runs in, so no run starts in one. */
static bool can_start_run(struct abridger *abridger, uint32_t word)
{
	return log_is_step(word) &&
	       step_effect_function(effect_of(abridger, word)) != NO_FUNCTION &&
	       !first_block(abridger, word)->is_in_fragment;
}

/* Appends the items from `next` to `end` to the output, with marks in place of their runs. */
static void elide(struct abridger *abridger, const uint32_t *next, const uint32_t *end,
		  bool may_act)
{
	struct flow_log *output = &abridger->output;

	while (next < end) {
		const uint32_t *kept = next;

		if (can_start_run(abridger, *next)) {
			size_t left = (size_t)(end - next);
			size_t most = min_u64(left - left / PART_LEFT, MAX_RUN_WORDS);
			struct run run = may_act ? find_run(abridger, next, next + most, true)
						 : find_run(abridger, next, next + most, false);

			run.written = log_size(output);
			if (may_act && run.end > run.start)
				*vector_push(&abridger->runs) = run;
			if ((size_t)(run.end - run.start) > (run.open_calls + 2) * MARK_WORDS) {
				write_marks(abridger, &run);
				kept = run.end;
			}
			next = run.end;
		}
		log_read(&next);
		log_append(output, kept, (size_t)(next - kept));
	}
}

/*
 * The runs are found from the start, but what to keep is counted from the end. So everything is
 * elided first, and the runs that hold the last calls and instructions are then written again.
 */
const struct flow_log *abridge(struct abridger *abridger, const struct flow_log *log)
{
	struct abridgement wanted = abridger->effects.functions.sink->abridgement;
	struct flow_log *output = &abridger->output;
	const struct run *redone = NULL;
	const uint32_t *whole = log->next; /* nothing is elided from here on */
	uint64_t steps = 0, calls = 0;

	step_effects_update(&abridger->effects);
	output->next = output->words;
	abridger->runs.count = 0;
	elide(abridger, log->words, log->next, true);
	for (size_t i = abridger->runs.count;
	     i-- && (steps < wanted.instructions || calls < wanted.calls);) {
		const struct run *run = &abridger->runs.items[i];

		if (steps < wanted.instructions)
			whole = run->start;
		if (steps < wanted.instructions || run->may_act)
			redone = run;
		steps += run->steps;
		calls += run->may_act ? count_calls(abridger, run) : 0;
	}
	if (redone) {
		output->next = output->words + redone->written;
		elide(abridger, redone->start, whole, false);
		log_append(output, whole, (size_t)(log->next - whole));
	}
	return output;
}
