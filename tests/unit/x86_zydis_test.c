/* The sizes of x86 instructions, which are cached, against what Zydis says each time. */
#include <Zydis/Zydis.h>

#include "decoder/pt/x86.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

#define HEADS 100000
#define TAILS 8
#define HEAD_SIZE 4

/* Returns whether Zydis knows the instruction. */
static bool assert_same_size(const uint8_t *bytes)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	struct instruction ours = x86_decode_64(bytes, MAX_INSTRUCTION_SIZE, 0);

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, MAX_INSTRUCTION_SIZE,
						      &decoded)))
		return false;
	assert_int_equal(ours.size, decoded.length);
	assert_int_equal(x86_decode_64(bytes, decoded.length - 1U, 0).size, 0);
	if (decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
		assert_int_not_equal(ours.branch, BRANCH_NONE);
	return true;
}

static void the_same_first_bytes_never_give_a_wrong_size(UNUSED void **state)
{
	static const uint8_t common[] = { 0x0f, 0x48, 0x66, 0x67, 0x8b, 0xc5, 0xf3, 0x04 };
	struct random random = { 1 };
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t known = 0;

	for (size_t i = 0; i < HEADS; i++) {
		for (size_t at = 0; at < HEAD_SIZE; at++)
			bytes[at] = random_one_in(&random, 2)
					    ? common[random_below(&random, sizeof(common))]
					    : random_byte(&random);
		for (size_t tail = 0; tail < TAILS; tail++) {
			/* Ever fewer bytes stay, so that heads of each size get other tails. */
			for (size_t at = HEAD_SIZE - tail / 2; at < sizeof(bytes); at++)
				bytes[at] = random_byte(&random);
			known += assert_same_size(bytes);
		}
	}
	assert_true(known > HEADS);
}

static void a_late_opcode_is_looked_at(UNUSED void **state)
{
	static const uint8_t pfadd[] = { 0x0f, 0x0f, 0x40, 0x08, 0x9e };
	static const uint8_t no_opcode[] = { 0x0f, 0x0f, 0x40, 0x08, 0x00 };

	assert_int_equal(x86_decode_64(pfadd, sizeof(pfadd), 0).size, sizeof(pfadd));
	assert_int_equal(x86_decode_64(no_opcode, sizeof(no_opcode), 0).branch, BRANCH_INVALID);
}

static void other_modes_have_their_own_sizes(UNUSED void **state)
{
	static const uint8_t bytes[] = { 0x48, 0x89, 0xe5, 0x90 };

	assert_int_equal(x86_decode_64(bytes, sizeof(bytes), 0).size, 3);
	assert_int_equal(x86_decode_32(bytes, sizeof(bytes), 0).size, 1);
	assert_int_equal(x86_decode_64(bytes, sizeof(bytes), 0).size, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_same_first_bytes_never_give_a_wrong_size),
		cmocka_unit_test(a_late_opcode_is_looked_at),
		cmocka_unit_test(other_modes_have_their_own_sizes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
