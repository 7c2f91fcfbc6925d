/* Every fast loop, under any chunking, against the stepper. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "decoder/pt/codes.h"
#include "decoder/pt/loops.h"
#include "tests/support/pt_feed.h"
#include "tests/support/pt_mix.h"

#define TRACE_SIZE ((size_t)3 * PT_MAX_STRETCH)
#define SEEDS 40

static uint8_t trace[TRACE_SIZE];

/* A test's state names the loop that it tries. */
enum loop {
	LANES,
	AVX2,
};

/* Skips the test if the loop cannot run here. */
static const struct pt_vector_loop *loop_of(void **state)
{
	const struct pt_vector_loop *vector = pt_vector_loop(SIMD_AVX2);

	if (*(const enum loop *)*state == LANES)
		return NULL;
	if (!vector) {
		print_message("needs another CPU\n");
		skip();
	}
	return vector;
}

static void assert_like_stepper(const struct pt_vector_loop *vector, struct random *random)
{
	static const size_t max_chunks[] = { 20, 300, 9000, 2 * TRACE_SIZE };
	uint64_t seed = random->state;
	struct tally expected = pt_step(trace, TRACE_SIZE, NULL, NULL);

	assert_int_equal(tally_bytes(&expected), TRACE_SIZE);
	array_for_each(max_chunk, max_chunks) {
		struct tally tally = pt_feed(pt_counter_create_with(vector), trace, TRACE_SIZE,
					     random, *max_chunk);

		if (memcmp(&tally, &expected, sizeof(tally)) != 0)
			fail_msg("differs in chunks of up to %zu, at random state %llu", *max_chunk,
				 (unsigned long long)seed);
	}
}

/* A few frequent kinds, and some so rare that most stretches lack them. */
static void write_random_mix(struct random *random)
{
	struct pt_mix mix = {
		.psb_period = (size_t)64 << random_below(random, 10),
		.max_cyc_size = 1 + (unsigned int)random_below(random, 10),
	};
	uint64_t written[PT_KIND_COUNT] = { 0 };

	for (size_t kind = 0; kind < PT_KIND_COUNT; kind++)
		mix.weights[kind] = random_one_in(random, 5) ? 10000 : random_one_in(random, 2);
	mix.weights[PT_PSB] = mix.weights[PT_BIP] = mix.weights[PT_BEP] = 0;
	mix.weights[PT_TNT]++;
	pt_mix_write(&mix, random, trace, TRACE_SIZE, written);

	struct tally tally = pt_step(trace, TRACE_SIZE, NULL, NULL);

	assert_memory_equal(tally.packets, written, sizeof(written));
	assert_int_equal(tally.decoded, TRACE_SIZE);
}

static void damage(struct random *random)
{
	uint8_t *place = trace + random_below(random, TRACE_SIZE - 64);
	uint8_t *psb = (uint8_t *)pt_find_psb(place, (size_t)(trace + TRACE_SIZE - 64 - place));

	switch (random_below(random, 4)) {
	case 0:
		*place = random_byte(random);
		break;
	case 1:
		for (size_t i = 0, size = random_below(random, 40); i < size; i++)
			place[i] = pt_psb[i % 2];
		break;
	case 2:
		/* Pads out a header, and its PSBEND with it. */
		if (psb)
			memset(psb + PT_PSB_SIZE, 0, 23);
		break;
	default:
		if (psb)
			psb[random_below(random, PT_PSB_SIZE)] = random_byte(random);
	}
}

static void sound_traces(void **state)
{
	const struct pt_vector_loop *vector = loop_of(state);

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = { seed };

		write_random_mix(&random);
		assert_like_stepper(vector, &random);
	}
}

static void damaged_traces(void **state)
{
	const struct pt_vector_loop *vector = loop_of(state);

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = { SEEDS + seed };

		write_random_mix(&random);
		for (uint64_t count = BIT(seed % 6); count; count--)
			damage(&random);
		assert_like_stepper(vector, &random);
	}
}

/* With no bytes that are bad wherever they stand, a random walk goes far. */
static void random_bytes(void **state)
{
	const struct pt_vector_loop *vector = loop_of(state);

	for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
		struct random random = { seed };

		array_for_each(byte, trace) {
			do
				*byte = random_byte(&random);
			while (seed % 2 && pt_code_class(pt_codes[*byte][0]) == PT_UNCOMMON);
		}
		for (size_t at = seed; at + PT_PSB_SIZE < TRACE_SIZE; at += 20000)
			memcpy(trace + at, pt_psb, PT_PSB_SIZE);
		assert_like_stepper(vector, &random);
	}
}

/* Where every byte is the same header, a lane that starts out of step never falls in. */
static void repeated_bytes(void **state)
{
	const struct pt_vector_loop *vector = loop_of(state);
	struct random random = { 0 };

	for (const char *header = "\x19\x2d\x59\x71\xcd\xd9\xff"; *header; header++) {
		memset(trace, *header, TRACE_SIZE);
		memcpy(trace, pt_psb, PT_PSB_SIZE);
		assert_like_stepper(vector, &random);
	}
}

static struct pt_stretch judge_each(const uint8_t *bytes, size_t size)
{
	struct pt_stretch stretch = { 0 };

	while (stretch.size < size && !stretch.failed)
		stretch.size += pt_stretch_count_packet(&stretch, bytes + stretch.size);
	return stretch;
}

/* Tries the loop alone, with nothing to fall back on. False if it gave up. */
static bool assert_like_grammar(const struct pt_vector_loop *vector, size_t size, bool plain)
{
	struct pt_stretch expected = judge_each(trace, size);
	struct pt_stretch stretch = { 0 };

	if (!vector)
		pt_count_lanes(trace, size, plain ? 0 : PT_LANES_CYC | PT_LANES_LONG_TNT, &stretch);
	else if (!vector->count(trace, size, plain, &stretch))
		return false;

	assert_int_equal(stretch.failed, expected.failed);
	if (!expected.failed)
		assert_memory_equal(&stretch, &expected, offsetof(struct pt_stretch, failed));
	return true;
}

static void usual_traces_need_no_fallback(void **state)
{
	const struct pt_vector_loop *vector = loop_of(state);

	for (const struct pt_mix *mix = pt_mixes; mix->name; mix++) {
		uint64_t written[PT_KIND_COUNT] = { 0 };

		pt_mix_write(mix, &(struct random){ 0 }, trace, TRACE_SIZE, written);
		assert_false(judge_each(trace, PT_MAX_STRETCH).failed);
		assert_true(assert_like_grammar(vector, PT_MAX_STRETCH, false));
		assert_true(assert_like_grammar(vector, PT_MAX_STRETCH, true) || mix->max_cyc_size);
	}
}

static void every_pair_of_first_bytes(void **state)
{
	const struct pt_vector_loop *vector = loop_of(state);
	const size_t size = (size_t)2 * PT_STRETCH_UNIT;
	struct random random = { 0 };

	for (unsigned int pair = 0; pair <= UINT16_MAX; pair++) {
		uint8_t *packet = trace + random_below(&random, size);

		memset(trace, 0x04, size + PT_STRETCH_MARGIN);
		packet[0] = (uint8_t)(pair >> 8);
		packet[1] = (uint8_t)pair;
		assert_like_grammar(vector, size, true);
		if (!assert_like_grammar(vector, size, false)) {
			struct pt_stretch expected = judge_each(trace, size);

			assert_true(expected.packets[PT_MWAIT] || expected.packets[PT_TRIG]);
		}
	}
}

static void the_opcode_map_agrees_with_the_grammar(UNUSED void **state)
{
	for (unsigned int pair = 0; pair <= UINT16_MAX; pair++) {
		uint8_t bytes[PT_MAX_PACKET_SIZE] = { (uint8_t)(pair >> 8), (uint8_t)pair };
		uint8_t code = pt_codes[bytes[0]][bytes[1]];

		if (pt_code_class(code) == PT_UNCOMMON)
			continue;
		memset(bytes + 2, 0xff, sizeof(bytes) - 2);

		struct pt_shape shape = pt_measure(bytes, sizeof(bytes), 0);

		assert_int_equal(pt_code_meanings[code].kind, shape.kind);
		assert_int_equal(pt_code_meanings[code].branches,
				 pt_branches_of(shape.kind, bytes));
		assert_int_equal(pt_code_meanings[code].interrupts,
				 (shape.kind == PT_FUP) - pt_announces_fup(shape.kind, bytes));
		assert_int_equal(pt_code_size(code), shape.size);
	}
}

static enum loop loops[] = { LANES, AVX2 };

/* clang-format off */
#define TEST(function, loop) { #loop ": " #function, function, NULL, NULL, &loops[loop] }
#define TESTS(loop) \
	TEST(sound_traces, loop), \
	TEST(damaged_traces, loop), \
	TEST(random_bytes, loop), \
	TEST(repeated_bytes, loop), \
	TEST(usual_traces_need_no_fallback, loop), \
	TEST(every_pair_of_first_bytes, loop)
/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_opcode_map_agrees_with_the_grammar),
		TESTS(LANES),
		TESTS(AVX2),
	};

	return cmocka_run_group_tests_name("pt_loops", tests, NULL, NULL);
}
