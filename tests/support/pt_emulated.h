/*
 * The AVX-512 loop's own source, built against SIMDe so that it runs on any CPU.
 */
#pragma once

#include "decoder/pt/loops.h"

/* NULL where SIMDe is not installed. */
const struct pt_vector_loop *pt_emulated_avx512(void);
