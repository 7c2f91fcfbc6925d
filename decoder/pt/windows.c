#include "decoder/pt/windows.h"

#include "decoder/pt/codes.h"

static size_t count_packet(struct pt_stretch *stretch, const uint8_t *bytes)
{
	size_t code = pt_codes[bytes[0]][bytes[1]];

	if (pt_code_class(code) == PT_UNCOMMON)
		return pt_stretch_judge(stretch, bytes);
	stretch->packets[pt_class_kinds[pt_code_class(code)]]++;
	return pt_code_size(code);
}

bool pt_settle_doubts(struct pt_stretch *stretch, const struct pt_doubts *doubts,
		      const struct pt_doubts *end, size_t window_size)
{
	for (; doubts < end; doubts++) {
		for (uint64_t slots = doubts->slots; slots; slots &= slots - 1) {
			size_t slot = (size_t)__builtin_ctzll(slots);
			size_t position = (slot & ~(window_size - 1)) + doubts->starts[slot];
			size_t size = count_packet(stretch, doubts->bytes + position);

			if (stretch->failed)
				return true;
			if (size != doubts->extras[position] + 1U)
				return false;
		}
	}
	return true;
}
