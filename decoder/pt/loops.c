#include "decoder/pt/loops.h"

/* The cost of a packet that a loop does not know, in the units of struct pt_vector_loop. */
#define VECTOR_UNCOMMON_COST ((size_t)5)
#define LANES_UNCOMMON_COST ((size_t)15) /* its branch is usually mispredicted */

const struct pt_vector_loop *pt_vector_loop(UNUSED enum simd_level cap)
{
#ifdef __x86_64__
	if (cap >= SIMD_AVX2 && __builtin_cpu_supports("avx2"))
		return &pt_loop_avx2;
#endif
	return NULL;
}

#define LANES_KNOWN_KINDS \
	(BIT(PT_TNT) | BIT(PT_PAD) | BIT(PT_TIP) | BIT(PT_TIP_PGE) | BIT(PT_TIP_PGD) | \
	 BIT(PT_FUP) | BIT(PT_CYC) | BIT(PT_MTC) | BIT(PT_TSC) | BIT(PT_TMA) | BIT(PT_PTWRITE) | \
	 BIT(PT_MODE_EXEC) | BIT(PT_MODE_TSX) | BIT(PT_VMCS))

static bool lanes_are_faster(const struct pt_vector_loop *vector, const struct pt_stretch *stretch)
{
	size_t vector_cost = stretch->size / vector->bytes_per_unit;
	size_t lanes_cost = 0;
	/* Lanes that measure CYC packets run at about half the speed. */
	size_t known_cost = stretch->packets[PT_CYC] ? 2 : 1;

	for (size_t kind = 0; kind < PT_KIND_COUNT; kind++) {
		lanes_cost += stretch->packets[kind] *
			      (LANES_KNOWN_KINDS & BIT(kind) ? known_cost : LANES_UNCOMMON_COST);
		if (!(vector->known_kinds & BIT(kind)))
			vector_cost += VECTOR_UNCOMMON_COST * stretch->packets[kind];
	}
	return lanes_cost < vector_cost;
}

static bool count_in_vectors(struct pt_loops *loops, const uint8_t *bytes, size_t size,
			     struct pt_stretch *stretch)
{
	if (!loops->unusual && loops->vector->count(bytes, size, true, stretch))
		return true;
	loops->unusual = true;
	*stretch = (struct pt_stretch){ 0 };
	return loops->vector->count(bytes, size, false, stretch);
}

struct pt_stretch pt_loops_count(struct pt_loops *loops, const uint8_t *bytes, size_t size)
{
	const struct pt_vector_loop *vector = loops->vector;
	struct pt_stretch stretch = { 0 };

	if (!vector || loops->prefers_lanes || !count_in_vectors(loops, bytes, size, &stretch)) {
		stretch = (struct pt_stretch){ 0 };
		pt_count_lanes(bytes, size, loops->lane_extras, &stretch);
	}
	if (!stretch.failed) {
		loops->prefers_lanes = vector && lanes_are_faster(vector, &stretch);
		loops->lane_extras = (stretch.packets[PT_CYC] ? PT_LANES_CYC : 0) |
				     (stretch.long_tnts ? PT_LANES_LONG_TNT : 0);
	}
	return stretch;
}
