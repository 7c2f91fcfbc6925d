/*
 * The AVX2 loop: the method of windows.h, with two 16-byte windows to a vector.
 *
 * A shuffle's table has only 16 entries here, so a byte is looked up by each of its nibbles, and
 * the answer is the bits on which both agree. A class is one such bit, which leaves room for the
 * kinds that fill dense traces. All other packets are uncommon. So is a FUP, since it must be known
 * whether it stands in a PSB+.
 *
 * There are two copies. The plain one does a fifth less work, because it does not handle CYCs of
 * several bytes, or the sizes of power events and other rare packets.
 */
#include "decoder/pt/loops.h"
#include "decoder/pt/windows.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define TARGET __attribute__((target("avx2")))
#define WINDOW_SIZE 16
#define VECTOR_SIZE 32

#define TABLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
#define ALL(byte) _mm256_set1_epi8(byte)
#define look_up(table, indexes) _mm256_shuffle_epi8(table, indexes)

enum class_bit {
	CYC = 1 << 0,
	TNT = 1 << 1, /* PAD has this bit too */
	PAD = 1 << 2,
	TIP = 1 << 3,
	PGE = 1 << 4,
	PGD = 1 << 5,
	MTC = 1 << 6,
	TNT_2 = -(1 << 7),   /* one with the low nibble of the escape */
	ANY = CYC | TNT,     /* whatever the high nibble */
	NOT_0 = ANY | TNT_2, /* whatever it is but 0 */
};

static const enum pt_kind bit_kinds[] = { PT_CYC,     PT_TNT,	  PT_PAD, PT_TIP,
					  PT_TIP_PGE, PT_TIP_PGD, PT_MTC, PT_TNT };

/* For each position, this describes the packet that would start there. */
struct candidates {
	__m256i extras; /* its size, less one */
	__m256i classes;
	__m256i tnt_bits; /* of a short TNT; otherwise zero or negative */
};

TARGET static inline __m256i load(const uint8_t *bytes)
{
	return _mm256_loadu_si256((const __m256i *)bytes);
}

TARGET static inline void store(uint8_t *bytes, __m256i vector)
{
	_mm256_storeu_si256((__m256i *)bytes, vector);
}

TARGET static inline __m256i high_nibbles(__m256i bytes)
{
	return _mm256_srli_epi16(bytes, 4) & ALL(0x0f);
}

/*
 * Indexed by an escaped packet's second byte. MWAIT shares its entry with VMCS, which is far more
 * common.
 */
TARGET static ALWAYS_INLINE __m256i escaped_extras(__m256i second, bool plain)
{
	const __m256i usual = TABLE(3, 5, 1, 9, 7, 10, 1, 6, 15, 5, 7, 9, 6, 0, 1, 1);
	const __m256i even = TABLE(0, 5, 3, 9, 0, 0, 1, 0, 15, 5, 6, 9, 6, 0, 1, 0);
	const __m256i odd = TABLE(3, 3, 1, 1, 7, 10, 2, 6, 1, 0, 7, 1, 10, 0, 0, 1);
	__m256i high = high_nibbles(second);

	if (plain)
		return look_up(usual, high);
	return _mm256_blendv_epi8(look_up(even, high), look_up(odd, high),
				  _mm256_slli_epi16(second, 7));
}

/* Indexed by the first byte. It is right for all but escaped packets and long CYCs. */
TARGET static inline __m256i unescaped_extras(__m256i low, __m256i high)
{
	/*
	 * Below 8, an IP's size by rank. From 8 on, TSC, MTC, MODE and TRIG, whose low nibble is 9.
	 */
	const __m256i ranks_by_low = TABLE(0, 7, 0, 0, 0, 0, 0, 0, 0, 15, 0, 0, 0, 7, 0, 0);
	const __m256i ranks_by_high = TABLE(8, 8, 9, 9, 10, 10, 11, 11, 11, 11, 8, 8, 12, 12, 8, 8);
	const __m256i extras = TABLE(0, 2, 4, 6, 8, 0, 0, 0, 7, 0, 1, 1, 2, 0, 0, 0);

	return look_up(extras, look_up(ranks_by_low, low) & look_up(ranks_by_high, high));
}

TARGET static inline void add_long_cycs(struct candidates *candidates, const uint8_t *bytes,
					__m256i low)
{
	const __m256i long_cyc_by_low = TABLE(0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1);
	__m256i has_2 = look_up(long_cyc_by_low, low);
	__m256i has_3 = has_2 & load(bytes + 1);
	__m256i has_4 = has_3 & load(bytes + 2);

	candidates->extras |= _mm256_add_epi8(has_2, _mm256_add_epi8(has_3, has_4));
	/* A CYC of five bytes or more loses its class bit, and becomes uncommon. */
	candidates->classes ^= has_4 & load(bytes + 3);
}

TARGET static ALWAYS_INLINE struct candidates classify(const uint8_t *bytes, bool plain)
{
	const char long_cyc = plain ? 0 : CYC;
	/* clang-format off */
	const __m256i classes_by_low = TABLE(TNT | PAD, PGD | PGE, TNT_2, CYC, TNT, 0, TNT, long_cyc,
					     TNT, MTC, TNT, CYC, TNT, TIP, TNT, long_cyc);
	const __m256i classes_by_high = TABLE(
		ANY | PGD | TIP | PAD, NOT_0 | PGE, NOT_0 | PGD | TIP, NOT_0 | PGE,
		NOT_0 | PGD | TIP, NOT_0 | PGE | MTC, NOT_0 | PGD | TIP, NOT_0 | PGE,
		NOT_0 | PGD | TIP, NOT_0 | PGE, NOT_0, NOT_0,
		NOT_0 | PGD | TIP, NOT_0 | PGE, NOT_0, NOT_0);
	const __m256i bits_by_low = TABLE(0, -1, 0, -1, 1, -1, 1, -1, 2, -1, 2, -1, 2, -1, 2, -1);
	const __m256i bits_by_high = TABLE(0, 3, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6);
	/* clang-format on */
	__m256i first = load(bytes);
	__m256i low = first & ALL(0x0f);
	__m256i high = high_nibbles(first);
	__m256i escaped = _mm256_cmpeq_epi8(first, ALL(PT_ESCAPE));
	struct candidates candidates = {
		.extras = _mm256_blendv_epi8(unescaped_extras(low, high),
					     escaped_extras(load(bytes + 1), plain), escaped),
		.classes = look_up(classes_by_low, low) & look_up(classes_by_high, high),
		.tnt_bits = _mm256_max_epu8(look_up(bits_by_low, low), look_up(bits_by_high, high)),
	};

	if (!plain)
		add_long_cycs(&candidates, bytes, low);
	return candidates;
}

TARGET static ALWAYS_INLINE void classify_batch(const uint8_t *bytes, size_t size, bool plain,
						uint8_t *extras, __m256i *classes,
						__m256i *tnt_bits)
{
	for (size_t i = 0; i < size / VECTOR_SIZE; i++) {
		struct candidates candidates = classify(bytes + i * VECTOR_SIZE, plain);

		store(extras + i * VECTOR_SIZE, candidates.extras);
		classes[i] = candidates.classes;
		tnt_bits[i] = candidates.tnt_bits;
	}
}

/*
 * Lists both windows' starts. `entry` holds, in every byte, the position of the first packet, and
 * is moved on to the next vector's.
 */
TARGET static inline __m256i find_starts(__m256i extras, __m128i *entry)
{
	const __m256i positions = TABLE(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	const __m256i room = TABLE(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);

	/* Where the next packet starts in the next window; negative if it is still in this one. */
	__m256i beyond = _mm256_sub_epi8(extras, room);
	__m256i jump_1 = _mm256_blendv_epi8(positions, beyond & ALL(WINDOW_SIZE - 1), beyond);
	__m256i jump_2 = look_up(jump_1, jump_1);
	__m256i jump_4 = look_up(jump_2, jump_2);
	__m256i jump_8 = look_up(jump_4, jump_4);
	__m256i exits = look_up(look_up(beyond, jump_8), jump_8);

	/* The low window's exit is the high window's entry. */
	__m128i middle = _mm_shuffle_epi8(_mm256_castsi256_si128(exits), *entry);
	__m256i starts = _mm256_set_m128i(middle, *entry);

	*entry = _mm_shuffle_epi8(_mm256_extracti128_si256(exits, 1), middle);

	/* Every second slot takes one jump, every second pair two, and so on. */
	starts = _mm256_unpacklo_epi8(starts, look_up(jump_1, starts));
	starts = _mm256_blend_epi16(starts, look_up(jump_2, starts), 0xaa);
	starts = _mm256_blend_epi32(starts, look_up(jump_4, starts), 0xaa);
	return _mm256_blend_epi32(starts, look_up(jump_8, starts), 0xcc);
}

/* The slots that only repeat the last start. */
TARGET static inline __m256i find_repeats(__m256i starts)
{
	return _mm256_cmpeq_epi8(starts, _mm256_alignr_epi8(starts, ALL(-1), WINDOW_SIZE - 1));
}

TARGET static inline void count_bits(struct pt_stretch *stretch, __m256i bits, uint32_t weight)
{
#pragma GCC unroll 8
	for (size_t bit = ARRAY_SIZE(bit_kinds); bit--; bits = _mm256_add_epi8(bits, bits)) {
		int count = __builtin_popcount((unsigned int)_mm256_movemask_epi8(bits));

		stretch->packets[bit_kinds[bit]] += weight * (uint32_t)count;
	}
}

/* Adds each bit of two vectors to that of the sum, and returns the carries. */
TARGET static inline __m256i add_bits(__m256i *sum, __m256i a, __m256i b)
{
	__m256i carries = (a & b) | (*sum & (a ^ b));

	*sum ^= a ^ b;
	return carries;
}

/*
 * Counting bits is slow and adding them is fast. So each pass adds the vectors in pairs, as a
 * hardware adder would, and leaves half as many vectors of carries, whose bits weigh double.
 */
TARGET static void count_carries(struct pt_stretch *stretch, __m256i *vectors, size_t count)
{
	for (uint32_t weight = 2; count; count /= 2, weight *= 2) {
		__m256i sum = count % 2 ? vectors[count - 1] : ALL(0);

		for (size_t i = 0; i < count / 2; i++)
			vectors[i] = add_bits(&sum, vectors[2 * i], vectors[2 * i + 1]);
		count_bits(stretch, sum, weight);
	}
}

/* Of the candidates of one vector, keeps those at which a packet starts. */
TARGET static inline struct candidates pick(struct pt_batch *batch, size_t index, __m256i classes,
					    __m256i tnt_bits)
{
	__m256i starts = load(batch->starts + index * VECTOR_SIZE);
	__m256i repeats = find_repeats(starts);
	__m256i firsts = starts | repeats; /* a negative index looks up zero */
	struct candidates picked = { .classes = look_up(classes, firsts),
				     .tnt_bits =
					     _mm256_max_epi8(look_up(tnt_bits, firsts), ALL(0)) };
	/* The two are equal only where both are zero. */
	int uncommon = _mm256_movemask_epi8(_mm256_cmpeq_epi8(picked.classes, repeats));

	memcpy(batch->uncommon + index * sizeof(uncommon), &uncommon, sizeof(uncommon));
	return picked;
}

/* A bit for each 64-bit word of the batch's `uncommon` that is not zero. */
TARGET static inline uint64_t find_uncommon(struct pt_batch *batch, size_t size)
{
	uint64_t empty = 0;

	memset(batch->uncommon + size / 8, 0, sizeof(batch->uncommon) - size / 8);
#pragma GCC unroll 16
	for (size_t at = 0; at < sizeof(batch->uncommon); at += VECTOR_SIZE) {
		__m256i are_zero = _mm256_cmpeq_epi64(load(batch->uncommon + at), ALL(0));

		empty |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(are_zero)) << at / 8;
	}
	return ~empty;
}

TARGET static bool count_batch(const uint8_t *bytes, size_t size, bool plain,
			       struct pt_stretch *stretch, __m128i *next_entry)
{
	__m256i classes[PT_BATCH_SIZE / VECTOR_SIZE];
	__m256i tnt_bits[PT_BATCH_SIZE / VECTOR_SIZE];
	__m256i class_sum = ALL(0), bit_sums = ALL(0);
	size_t pairs = size / VECTOR_SIZE / 2;
	struct pt_batch batch;
	__m128i entry = *next_entry;

	/*
	 * In a single loop, these steps form a dependency chain too long for the CPU to overlap
	 * with the next one.
	 */
	if (plain)
		classify_batch(bytes, size, true, batch.extras, classes, tnt_bits);
	else
		classify_batch(bytes, size, false, batch.extras, classes, tnt_bits);
	for (size_t at = 0; at < size; at += VECTOR_SIZE)
		store(batch.starts + at, find_starts(load(batch.extras + at), &entry));
	for (size_t i = 0; i < pairs; i++) {
		struct candidates a = pick(&batch, 2 * i, classes[2 * i], tnt_bits[2 * i]);
		struct candidates b =
			pick(&batch, 2 * i + 1, classes[2 * i + 1], tnt_bits[2 * i + 1]);

		classes[i] = add_bits(&class_sum, a.classes, b.classes);
		bit_sums += _mm256_sad_epu8(_mm256_add_epi8(a.tnt_bits, b.tnt_bits), ALL(0));
	}
	*next_entry = entry;
	stretch->branches += (uint64_t)(bit_sums[0] + bit_sums[1] + bit_sums[2] + bit_sums[3]);
	count_bits(stretch, class_sum, 1);
	count_carries(stretch, classes, pairs);
	batch.uncommon_words = find_uncommon(&batch, size);
	return pt_batch_count_uncommon(&batch, bytes, WINDOW_SIZE, stretch);
}

TARGET static bool count_stretch(const uint8_t *bytes, size_t size, bool plain,
				 struct pt_stretch *stretch)
{
	__m128i entry = _mm_setzero_si128();

	for (size_t at = 0; at < size && !stretch->failed; at += PT_BATCH_SIZE) {
		if (!count_batch(bytes + at, min_u64(size - at, PT_BATCH_SIZE), plain, stretch,
				 &entry))
			return false;
	}
	stretch->packets[PT_TNT] -= stretch->packets[PT_PAD];
	/* These three always have a class, so none of them was counted as uncommon. */
	stretch->branches += stretch->packets[PT_TIP] + stretch->packets[PT_TIP_PGE] +
			     stretch->packets[PT_TIP_PGD];
	stretch->size = size + (size_t)_mm_extract_epi8(entry, 0);
	return true;
}

const struct pt_vector_loop pt_loop_avx2 = {
	.count = count_stretch,
	.bytes_per_unit = 5,
	.known_kinds = BIT(PT_CYC) | BIT(PT_TNT) | BIT(PT_PAD) | BIT(PT_TIP) | BIT(PT_TIP_PGE) |
		       BIT(PT_TIP_PGD) | BIT(PT_MTC),
};

#endif
