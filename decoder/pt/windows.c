#include "decoder/pt/windows.h"

#include <endian.h>
#include <string.h>

#include "decoder/pt/codes.h"

#define WORD_BITS 64

_Static_assert(PT_BATCH_SIZE <= WORD_BITS * WORD_BITS, "one word lists the words with uncommon");

static size_t count_packet(struct pt_stretch *stretch, const uint8_t *bytes)
{
	size_t code = pt_codes[bytes[0]][bytes[1]];

	if (pt_code_class(code) == PT_UNCOMMON) {
		if (!pt_is_long_tnt(bytes))
			return pt_stretch_count_packet(stretch, bytes);
		code = PT_CODE_LONG_TNT;
		stretch->branches += pt_long_tnt_bits(bytes);
		stretch->long_tnts++;
	}
	/* A vector loop knows all the other packets that hold branches. */
	stretch->packets[pt_code_meanings[code].kind]++;
	pt_interrupts_note(&stretch->interrupts, pt_code_meanings[code].interrupts);
	return pt_code_size(code);
}

static uint64_t uncommon_word(const struct pt_batch *batch, size_t index)
{
	uint64_t word;

	memcpy(&word, batch->uncommon + index * sizeof(word), sizeof(word));
	return le64toh(word);
}

bool pt_batch_count_uncommon(const struct pt_batch *batch, const uint8_t *bytes, size_t size,
			     size_t window_size, struct pt_stretch *stretch)
{
	uint64_t words = 0;

	for (size_t index = size / WORD_BITS; index--;)
		words = words << 1 | (uncommon_word(batch, index) != 0);

	for (; words; words &= words - 1) {
		size_t index = (size_t)__builtin_ctzll(words);

		for (uint64_t slots = uncommon_word(batch, index); slots; slots &= slots - 1) {
			size_t slot = index * WORD_BITS + (size_t)__builtin_ctzll(slots);
			size_t position = (slot & ~(window_size - 1)) + batch->starts[slot];
			size_t true_size = count_packet(stretch, bytes + position);

			if (stretch->failed)
				return true;
			if (true_size != batch->extras[position] + 1U)
				return false;
		}
	}
	return true;
}
