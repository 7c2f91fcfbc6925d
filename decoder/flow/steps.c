#include "decoder/flow/steps.h"

/* A step itself, and its items in the arrays of those who read the log. */
#define BYTES_PER_STEP 64

void steps_init(struct steps *steps)
{
	*steps = (struct steps){ 0 };
	while (steps->list.count < FIRST_STEP)
		vector_push(&steps->list);
}

void steps_deinit(struct steps *steps)
{
	vector_deinit(&steps->list);
	vector_deinit(&steps->by_node);
	map_deinit(&steps->longer);
}

size_t steps_size(const struct steps *steps)
{
	return steps->list.count * BYTES_PER_STEP;
}

step_id steps_add(struct steps *steps, node_id start, unsigned int bits)
{
	*vector_push(&steps->list) = step_from(start, bits);
	return (step_id)(steps->list.count - 1);
}

step_id steps_find_longer(struct steps *steps, node_id start, unsigned int bits)
{
	uint64_t key = (uint64_t)start << 32 | bits;
	uintptr_t id = (uintptr_t)map_get(&steps->longer, key);

	if (!id) {
		id = steps_add(steps, start, bits);
		map_set(&steps->longer, key, (void *)id); /* NOLINT(performance-no-int-to-ptr) */
	}
	return (step_id)id;
}
