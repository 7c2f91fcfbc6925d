#include "tests/support/pt_emulated.h"

#if __has_include(<simde/x86/avx512.h>) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

/* SIMDe passes vectors that are wider than the target's, but only between inline functions. */
#pragma GCC diagnostic ignored "-Wpsabi"

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define PT_EMULATED_AVX512
#define pt_loop_avx512 pt_loop_avx512_emulated
#include "decoder/pt/loop_avx512.c" /* NOLINT(bugprone-suspicious-include) */

const struct pt_vector_loop *pt_emulated_avx512(void)
{
	return &pt_loop_avx512;
}

#else

const struct pt_vector_loop *pt_emulated_avx512(void)
{
	return NULL;
}

#endif
