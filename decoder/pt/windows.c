#include "decoder/pt/windows.h"

#include <endian.h>
#include <string.h>

#include "decoder/pt/codes.h"

#define WORD_BITS 64

_Static_assert(PT_BATCH_SIZE <= WORD_BITS * WORD_BITS, "one word lists the words with uncommon");

/* Returns its size, or 0 if the stretch has failed. */
static size_t count_packet(struct pt_stretch *stretch, const uint8_t *bytes)
{
	size_t code = pt_code_at(bytes);

	if (pt_code_class(code) == PT_UNCOMMON) {
		if (!pt_is_long_tnt(bytes)) {
			size_t size = pt_stretch_count_packet(stretch, bytes);

			return stretch->failed ? 0 : size;
		}
		code = PT_CODE_LONG_TNT;
		stretch->branches += pt_long_tnt_bits(bytes);
		stretch->long_tnts++;
	}
	/* A vector loop knows all the other packets that hold branches. */
	stretch->packets[pt_code_meanings[code].kind]++;
	stretch->interrupts.count += pt_code_meanings[code].interrupts;
	return pt_code_size(code);
}

static uint64_t uncommon_word(const struct pt_batch *batch, size_t index)
{
	uint64_t word;

	memcpy(&word, batch->uncommon + index * sizeof(word), sizeof(word));
	return le64toh(word);
}

bool pt_batch_count_uncommon(const struct pt_batch *batch, const uint8_t *bytes, size_t window_size,
			     struct pt_stretch *stretch)
{
	for (uint64_t words = batch->uncommon_words; words; words &= words - 1) {
		size_t index = (size_t)__builtin_ctzll(words);

		for (uint64_t slots = uncommon_word(batch, index); slots; slots &= slots - 1) {
			size_t slot = index * WORD_BITS + (size_t)__builtin_ctzll(slots);
			size_t position = (slot & ~(window_size - 1)) + batch->starts[slot];

			if (count_packet(stretch, bytes + position) != batch->extras[position] + 1U)
				return stretch->failed;
		}
	}
	return true;
}
