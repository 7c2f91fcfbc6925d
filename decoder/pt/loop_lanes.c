/*
 * The plain C loop: several walks at once.
 *
 * The bytes are cut into equal pieces, and each round takes one packet from every piece. The walks
 * do not depend on each other, so the CPU overlaps their loads.
 *
 * Only the first lane knows where its first packet starts. The others guess: they start a little
 * early, at any byte, and a walk that starts inside a packet nearly always finds the true
 * boundaries within a few packets. A guess was right if the lane before ended at that very byte. If
 * not, the piece is walked again, alone, from the true place. So no byte is walked more than three
 * times, and no pattern in the bytes, not even a PSB's, is trusted.
 */
#include <endian.h>
#include <string.h>

#include "decoder/pt/codes.h"
#include "decoder/pt/loops.h"

#define LANES 8
#define RUN_UP 96

_Static_assert(PT_STRETCH_UNIT % LANES == 0, "the pieces are equal");

struct lane {
	const uint8_t *next;
	const uint8_t *end;
	uint32_t codes[PT_CODE_COUNT]; /* how often each was met */
	int64_t noted_interrupts;      /* the interrupts in `codes` that `judged` already has */
	struct pt_stretch judged;
};

/* What to add to the code of a CYC of three to eight bytes; zero for any other packet. */
static inline size_t long_cyc_correction(const uint8_t *bytes)
{
	const uint64_t goes_on = 0x0107; /* a CYC's opcode, and both bytes' bits for "more" */
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	word = ~le64toh(word);

	uint64_t ends = word & UINT64_C(0x0101010101010000);
	size_t size = (size_t)__builtin_ctzll(ends | BIT(63)) / 8 + 1;
	/* This uses no branch, because the sizes of CYCs cannot be predicted. */
	size_t applies = ((word & goes_on) == 0) & (ends != 0);

	return -applies & (PT_CLASS_CYC + ((size - 3) << PT_CODE_CLASS_BITS));
}

/*
 * Brings the lane's interrupts up to date. That is needed before a PSB or a PSBEND, and at the end.
 */
static void note_interrupts(struct lane *lane)
{
#define MET(class, size) lane->codes[PT_CODE(PT_CLASS_##class, size)]
	int64_t count =
		(int64_t)(MET(FUP, 1) + MET(FUP, 3) + MET(FUP, 5) + MET(FUP, 7) + MET(FUP, 9)) -
		(MET(ANNOUNCES_FUP, 2) + MET(ANNOUNCES_FUP, 6) + MET(ANNOUNCES_FUP, 10));
#undef MET

	lane->judged.interrupts.count += count - lane->noted_interrupts;
	lane->noted_interrupts = count;
}

static NOINLINE unsigned int take_uncommon(struct lane *lane, const uint8_t *bytes)
{
	if (bytes[1] == pt_psb[1] || bytes[1] == PT_EXT_PSBEND)
		note_interrupts(lane);
	return pt_stretch_count_packet(&lane->judged, bytes);
}

static ALWAYS_INLINE const uint8_t *take_packet(struct lane *lane, const uint8_t *bytes,
						unsigned int extras)
{
	size_t code = pt_code_at(bytes);

	if (extras & PT_LANES_CYC)
		code += long_cyc_correction(bytes);
	if (extras & PT_LANES_LONG_TNT) {
		size_t applies = -(size_t)pt_is_long_tnt(bytes);

		code += applies & (PT_CODE_LONG_TNT - PT_CODE(PT_UNCOMMON, 8));
		lane->judged.branches += applies & pt_long_tnt_bits(bytes);
	}
	if (unlikely(pt_code_class(code) == PT_UNCOMMON))
		return bytes + take_uncommon(lane, bytes);
	lane->codes[code]++;
	return bytes + pt_code_size(code);
}

static ALWAYS_INLINE void walk_in_rounds(struct lane lanes[LANES], unsigned int extras)
{
	const uint8_t *next[LANES]; /* with the loops unrolled, these live in registers */
	bool moved;

#pragma GCC unroll 8
	for (size_t i = 0; i < LANES; i++)
		next[i] = lanes[i].next;
	do {
		moved = false;
#pragma GCC unroll 8
		for (size_t i = 0; i < LANES; i++) {
			if (likely(next[i] < lanes[i].end)) {
				next[i] = take_packet(&lanes[i], next[i], extras);
				moved = true;
			}
		}
	} while (moved && !lanes[0].judged.failed);
#pragma GCC unroll 8
	for (size_t i = 0; i < LANES; i++)
		lanes[i].next = next[i];
}

/* There is a copy of the loop for each case, so that packets which a trace lacks cost no time. */
static void walk_together(struct lane lanes[LANES], unsigned int extras)
{
	if (!extras)
		walk_in_rounds(lanes, 0);
	else if (extras == PT_LANES_CYC)
		walk_in_rounds(lanes, PT_LANES_CYC);
	else if (extras == PT_LANES_LONG_TNT)
		walk_in_rounds(lanes, PT_LANES_LONG_TNT);
	else
		walk_in_rounds(lanes, PT_LANES_CYC | PT_LANES_LONG_TNT);
}

static void walk_alone(struct lane *lane, const uint8_t *next, const uint8_t *end)
{
	*lane = (struct lane){ .end = end };
	while (next < end)
		next = take_packet(lane, next, 0);
	lane->next = next;
}

static void append_lane(struct pt_stretch *stretch, uint32_t codes[restrict PT_CODE_COUNT],
			struct lane *restrict lane, const uint8_t *start)
{
	for (size_t code = 0; code < PT_CODE_COUNT; code++)
		codes[code] += lane->codes[code];
	note_interrupts(lane);
	lane->judged.size = (size_t)(lane->next - start);
	pt_stretch_append(stretch, &lane->judged);
}

static void walk_pieces(const uint8_t *bytes, size_t size, unsigned int extras,
			struct pt_stretch *stretch, uint32_t codes[PT_CODE_COUNT])
{
	size_t piece = size / LANES;
	struct lane lanes[LANES];
	const uint8_t *guesses[LANES];

	if (piece < RUN_UP) {
		walk_alone(&lanes[0], bytes, bytes + size);
		append_lane(stretch, codes, &lanes[0], bytes);
		return;
	}

	for (size_t i = 0; i < LANES; i++) {
		const uint8_t *start = bytes + i * piece;

		lanes[i] = (struct lane){ .next = i ? start - RUN_UP : start, .end = start };
	}
	walk_together(lanes, extras);

	for (size_t i = 0; i < LANES; i++) {
		guesses[i] = lanes[i].next;
		lanes[i] = (struct lane){ .next = guesses[i], .end = bytes + (i + 1) * piece };
	}
	walk_together(lanes, extras);

	for (size_t i = 0; i < LANES && !stretch->failed; i++) {
		const uint8_t *start = bytes + stretch->size;

		if (guesses[i] != start)
			walk_alone(&lanes[i], start, lanes[i].end);
		append_lane(stretch, codes, &lanes[i], start);
	}
}

void pt_count_lanes(const uint8_t *bytes, size_t size, unsigned int extras,
		    struct pt_stretch *stretch)
{
	uint32_t codes[PT_CODE_COUNT] = { 0 };

	walk_pieces(bytes, size, extras, stretch, codes);
	for (size_t code = 0; code < PT_CODE_COUNT; code++) {
		if (!codes[code])
			continue;
		stretch->packets[pt_code_meanings[code].kind] += codes[code];
		stretch->branches += (uint64_t)codes[code] * pt_code_meanings[code].branches;
	}
	stretch->long_tnts += codes[PT_CODE_LONG_TNT];
}
