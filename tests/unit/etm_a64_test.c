/* The A64 classifier, on one opcode of each form. */
#include <endian.h>

#include "decoder/etm/a64.h"
#include "tests/support/unit.h"

#define ADDRESS UINT64_C(0xffff800080010000)
#define WFXMODE BIT(31)

struct sample {
	const char *name;
	uint32_t opcode;
	enum branch_kind branch;
	int64_t distance; /* to the target of a direct branch */
};

static instruction_decoder *decoder_of(unsigned int version, uint32_t idr2)
{
	return a64_decoder_for(&(struct etm_unit){
		.protocol = &etmv4_protocol, .registers = { .idr1 = version << 4, .idr2 = idr2 } });
}

static void check(instruction_decoder *decode, const struct sample *sample)
{
	uint32_t stored = htole32(sample->opcode);
	struct instruction found = decode((const uint8_t *)&stored, sizeof(stored), ADDRESS);
	bool is_direct = sample->branch == BRANCH_JUMP || sample->branch == BRANCH_CALL ||
			 sample->branch == BRANCH_CONDITIONAL;

	if (found.branch != sample->branch ||
	    found.size != (sample->branch == BRANCH_INVALID ? 0 : A64_INSTRUCTION_SIZE))
		fail_msg("%s has kind %d and size %u", sample->name, found.branch, found.size);
	if (is_direct && found.target != ADDRESS + (uint64_t)sample->distance)
		fail_msg("%s goes %lld bytes", sample->name, (long long)(found.target - ADDRESS));
}

static void branches_of_armv8(UNUSED void **state)
{
	static const struct sample samples[] = {
		{ "b", 0x15ffffff, BRANCH_JUMP, 134217724 },
		{ "b", 0x16000000, BRANCH_JUMP, -134217728 },
		{ "bl", 0x97ffffff, BRANCH_CALL, -4 },
		{ "b.ne", 0x547fffe1, BRANCH_CONDITIONAL, 1048572 },
		{ "bc.lt", 0x5480001b, BRANCH_CONDITIONAL, -1048576 },
		{ "cbz", 0x34000040, BRANCH_CONDITIONAL, 8 },
		{ "cbnz", 0xb5ffffff, BRANCH_CONDITIONAL, -4 },
		{ "tbz", 0x36fbffe0, BRANCH_CONDITIONAL, 32764 },
		{ "tbnz", 0xb7040001, BRANCH_CONDITIONAL, -32768 },
		{ "br", 0xd61f0220, BRANCH_INDIRECT_JUMP, 0 },
		{ "braaz", 0xd61f083f, BRANCH_INDIRECT_JUMP, 0 },
		{ "brab", 0xd71f0c22, BRANCH_INDIRECT_JUMP, 0 },
		{ "blr", 0xd63f0100, BRANCH_INDIRECT_CALL, 0 },
		{ "blrabz", 0xd63f0c3f, BRANCH_INDIRECT_CALL, 0 },
		{ "blraa", 0xd73f0822, BRANCH_INDIRECT_CALL, 0 },
		{ "ret", 0xd65f03c0, BRANCH_RETURN, 0 },
		{ "retab", 0xd65f0fff, BRANCH_RETURN, 0 },
		{ "eret", 0xd69f03e0, BRANCH_FAR, 0 },
		{ "eretaa", 0xd69f0bff, BRANCH_FAR, 0 },
		{ "svc", 0xd4000001, BRANCH_FAR, 0 },
		{ "isb", 0xd5033fdf, BRANCH_CONDITIONAL, 4 },
	};

	array_for_each(sample, samples)
		check(decoder_of(0x40, 0), sample);
}

static void branches_of_armv9(UNUSED void **state)
{
	static const struct sample samples[] = {
		{ "tstart", 0xd5233063, BRANCH_CONDITIONAL, 4 },
		{ "retaasppc", 0x5500001f, BRANCH_RETURN, 0 },
		{ "retabsppc", 0x553fffff, BRANCH_RETURN, 0 },
		{ "retaasppcr", 0xd65f0be2, BRANCH_RETURN, 0 },
		{ "retabsppcr", 0xd65f0fe3, BRANCH_RETURN, 0 },
		{ "cbgt", 0x74010040, BRANCH_CONDITIONAL, 8 },
		{ "cbge", 0xf4233fe2, BRANCH_CONDITIONAL, -4 },
		{ "cbhi", 0x74451fe4, BRANCH_CONDITIONAL, 1020 },
		{ "cbhs", 0xf4672006, BRANCH_CONDITIONAL, -1024 },
		{ "cbbne", 0x74ff805e, BRANCH_CONDITIONAL, 8 },
		{ "cbheq", 0x74c9c048, BRANCH_CONDITIONAL, 8 },
		{ "cblo with an immediate", 0x757fa007, BRANCH_CONDITIONAL, -1024 },
		{ "cbne with an immediate", 0xf5ff9ffe, BRANCH_CONDITIONAL, 1020 },
		{ "texit", 0xd6ff03e0, BRANCH_FAR, 0 },
		{ "texit nb", 0xd6ff07e0, BRANCH_FAR, 0 },
	};

	array_for_each(sample, samples)
		check(decoder_of(0x40, 0), sample);
}

static void other_instructions_get_no_atom(UNUSED void **state)
{
	static const struct sample samples[] = {
		{ "nop", 0xd503201f, BRANCH_NONE, 0 },
		{ "hvc", 0xd4000002, BRANCH_NONE, 0 },
		{ "brk", 0xd4200000, BRANCH_NONE, 0 },
		{ "dsb", 0xd5033f9f, BRANCH_NONE, 0 },
		{ "sb", 0xd50330ff, BRANCH_NONE, 0 },
		{ "bti", 0xd503245f, BRANCH_NONE, 0 },
		{ "ttest", 0xd5233160, BRANCH_NONE, 0 },
		{ "adr", 0x10000000, BRANCH_NONE, 0 },
		{ "autiasppc", 0xf380001f, BRANCH_NONE, 0 },
		{ "udf", 0x00000000, BRANCH_INVALID, 0 },
	};

	array_for_each(sample, samples)
		check(decoder_of(0x43, WFXMODE), sample);
}

static void waits_get_an_atom_only_if_the_tracer_says_so(UNUSED void **state)
{
	static const uint32_t waits[] = { 0xd503205f, 0xd503207f, 0xd5031005, 0xd503103e };

	array_for_each(opcode, waits) {
		struct sample plain = { "a wait", *opcode, BRANCH_NONE, 0 };

		check(decoder_of(0x43, WFXMODE),
		      &(struct sample){ "a wait", *opcode, BRANCH_CONDITIONAL, 4 });
		check(decoder_of(0x43, 0), &plain);
		check(decoder_of(0x42, WFXMODE), &plain);
	}
}

static void three_bytes_are_too_few(UNUSED void **state)
{
	struct instruction found = decoder_of(0x40, 0)((const uint8_t[3]){ 0 }, 3, ADDRESS);

	assert_int_equal(found.size, 0);
	assert_int_equal(found.branch, BRANCH_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_of_armv8),
		cmocka_unit_test(branches_of_armv9),
		cmocka_unit_test(other_instructions_get_no_atom),
		cmocka_unit_test(waits_get_an_atom_only_if_the_tracer_says_so),
		cmocka_unit_test(three_bytes_are_too_few),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
