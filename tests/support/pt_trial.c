#include "tests/support/pt_trial.h"

static unsigned int draw_interval(struct random *random, unsigned int shortest)
{
	return random_one_in(random, 3) ? 0 : shortest << random_below(random, 6);
}

void pt_trial_init(struct pt_trial *trial, uint64_t seed)
{
	struct random *random = &trial->random;
	struct x86_program *program = &trial->program;
	struct pt_machine_options *options = &trial->options;

	random->state = seed;

	unsigned int bits = random_one_in(random, 3) ? 32 : 64;
	size_t functions = 4 + random_below(random, 30);

	x86_program_init(program, random, bits, functions);
	*options = (struct pt_machine_options){ .size = 12000, .first_tsc = BIT(40) };
	options->psb_period = (size_t)128 << random_below(random, 7);
	options->compresses_returns = !random_one_in(random, 4);
	options->defers_tips = random_one_in(random, 2);
	options->long_tnts = random_one_in(random, 4);
	options->pads = random_one_in(random, 2);
	options->events = random_one_in(random, 2);
	options->mtc_interval = draw_interval(random, 10);
	options->cyc_interval = draw_interval(random, 20);
	options->interrupt_interval = draw_interval(random, 100);
	options->overflow_interval = draw_interval(random, 200);
	if (random_one_in(random, 3))
		options->traced_size =
			program->instructions.items[program->functions.items[functions * 3 / 4]]
				.offset;
	pt_machine_run(&trial->run, program, random, options);
}

void pt_trial_deinit(struct pt_trial *trial)
{
	x86_program_deinit(&trial->program);
	pt_run_deinit(&trial->run);
}

struct flow_memory pt_trial_memory(const struct pt_trial *trial)
{
	return (struct flow_memory){ .code = trial->program.code.items,
				     .size = trial->program.code.count,
				     .start = X86_PROGRAM_START,
				     .keeps_order = true };
}
