#include "decoder/pt/loops.h"

const struct pt_vector_loop *pt_vector_loop(UNUSED enum simd_level cap)
{
#ifdef __x86_64__
	if (cap >= SIMD_AVX512 && __builtin_cpu_supports("avx512bw") &&
	    __builtin_cpu_supports("avx512vbmi"))
		return &pt_loop_avx512;
	if (cap >= SIMD_AVX2 && __builtin_cpu_supports("avx2"))
		return &pt_loop_avx2;
#endif
	return NULL;
}

static size_t count_packets(const struct pt_stretch *stretch)
{
	size_t sum = 0;

	array_for_each(count, stretch->packets)
		sum += *count;
	return sum;
}

struct pt_stretch pt_loops_count(struct pt_loops *loops, const uint8_t *bytes, size_t size)
{
	const struct pt_vector_loop *vector = loops->vector;
	struct pt_stretch stretch = { 0 };

	if (!vector || loops->long_packets || !vector->count(bytes, size, &stretch)) {
		stretch = (struct pt_stretch){ 0 };
		pt_count_lanes(bytes, size, &stretch);
	}
	loops->long_packets =
		vector && !stretch.failed && size >= vector->break_even * count_packets(&stretch);
	return stretch;
}
