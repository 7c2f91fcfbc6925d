/* A stream that is decoded in parts, and heard in runs, against the stepper. */
#include <string.h>

#include "decoder/pt/counter.h"
#include "reader/base/vector.h"
#include "tests/support/pt_feed.h"
#include "tests/support/pt_mix.h"
#include "tests/support/unit.h"

#define TRACE_SIZE 40000
#define LOST BIT(63)

static uint8_t trace[TRACE_SIZE];

/* The offset of each packet that was heard and, with LOST, of each bad one. */
struct heard {
	VECTOR(uint64_t) offsets;
	size_t parts;
};

static void on_packet(void *context, const struct packet *packet)
{
	if (packet->kind != PT_BIP)
		*vector_push(&((struct heard *)context)->offsets) = packet->offset;
}

static void hear_loss(void *context, uint64_t offset, bool bad_packet)
{
	if (bad_packet)
		*vector_push(&((struct heard *)context)->offsets) = offset | LOST;
}

static void hear_run(void *context, const struct chunk *run)
{
	volatile uint8_t last_readable = run->bytes[run->size + RUN_MARGIN - 1];

	(void)last_readable;
	assert_memory_equal(run->bytes, trace + run->offset, run->size);
	for (size_t at = 0; at < run->size;) {
		struct pt_shape shape = pt_measure(run->bytes + at, run->size - at, 0);

		assert_true(shape.size);
		*vector_push(&((struct heard *)context)->offsets) = run->offset + at;
		at += shape.size;
	}
}

static void *fork_heard(UNUSED const void *context)
{
	return alloc_one(struct heard);
}

static void join_heard(void *context, void *forked)
{
	struct heard *heard = context;
	struct heard *part = forked;

	vector_for_each(offset, &part->offsets)
		*vector_push(&heard->offsets) = *offset;
	heard->parts++;
	vector_deinit(&part->offsets);
	free(part);
}

/* Returns how many parts there were. */
static size_t assert_like_stepper(struct random *random)
{
	struct decoder *stepper = pt_counter_create(SIMD_NONE);
	struct decoder *decoder = pt_counter_create(SIMD_AVX2);
	struct heard expected = { 0 };
	struct heard heard = { 0 };

	stepper->listener = (struct packet_listener){ .packet = on_packet,
						      .lost_sync = hear_loss,
						      .context = &expected };
	decoder->listener = (struct packet_listener){ .run = hear_run,
						      .lost_sync = hear_loss,
						      .fork = fork_heard,
						      .join = join_heard,
						      .context = &heard };

	struct tally whole = pt_feed(stepper, trace, TRACE_SIZE, NULL, 0);
	struct tally joined = pt_feed_in_parts(decoder, trace, TRACE_SIZE, random);

	assert_memory_equal(&joined, &whole, sizeof(whole));
	assert_int_equal(heard.offsets.count, expected.offsets.count);
	assert_memory_equal(heard.offsets.items, expected.offsets.items,
			    heard.offsets.count * sizeof(*heard.offsets.items));
	vector_deinit(&expected.offsets);
	vector_deinit(&heard.offsets);
	return heard.parts;
}

static void write_mix(struct pt_mix mix, struct random *random)
{
	uint64_t written[PT_KIND_COUNT] = { 0 };

	mix.psb_period = 200;
	mix.weights[PT_BBP] = random_one_in(random, 2);
	pt_mix_write(&mix, random, trace, TRACE_SIZE, written);
}

static void sound_traces_are_cut_into_parts(UNUSED void **state)
{
	struct random random = { 0 };

	for (const struct pt_mix *mix = pt_mixes; mix->name; mix++) {
		write_mix(*mix, &random);
		assert_true(assert_like_stepper(&random) > 5);
	}
}

/* Packets that swallow a PSB, a longer pattern, a block, a bad byte; and a PSBEND may go. */
static void damage_near(uint8_t *psb, struct random *random)
{
	static const char *const strays[] = { "\x19",	  "\xcd",	  "\x02\x32", "\x02\x82",
					      "\x02\xc3", "\x02\x63\x01", "\xff\xff", "\x05" };
	const char *stray = strays[random_below(random, ARRAY_SIZE(strays))];
	uint8_t *place = psb - strlen(stray) - random_below(random, BIT(random_below(random, 8)));

	if (random_one_in(random, 8))
		memset(psb + PT_PSB_SIZE, 0, 64);
	while (*stray)
		*place++ = (uint8_t)*stray++;
}

static void damage_changes_nothing(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct random random = { seed };
		const uint8_t *psb = trace + 200;

		write_mix(pt_mixes[seed % 5], &random);
		while ((psb = pt_find_psb(psb + 1, (size_t)(trace + TRACE_SIZE - 100 - psb))))
			if (random_one_in(&random, 2))
				damage_near((uint8_t *)psb, &random);
		assert_true(assert_like_stepper(&random));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sound_traces_are_cut_into_parts),
		cmocka_unit_test(damage_changes_nothing),
	};

	return cmocka_run_group_tests_name("pt_parts", tests, NULL, NULL);
}
