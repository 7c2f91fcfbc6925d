/*
 * Overflows at which the core's frequency changed: the first CBR after an OVF has another ratio
 * than the last one before it, with no PSB in between.
 *
 * A summary describes consecutive packets, and summaries can be joined, so the count does not
 * depend on how the stream was divided. All zeros stands for no packets.
 */
#pragma once

#include "decoder/pt/packets.h"

/* A PSB counts as a CBR with the ratio 0, which means unknown and never counts as a change. */
struct pt_frequency {
	bool has_ratio;
	uint8_t first_ratio;
	uint8_t last_ratio;
	bool overflow_before_first;
	bool overflow_after_last; /* or anywhere, if there is no ratio */
	uint64_t changes_at_overflows;
};

static inline void pt_frequency_append(struct pt_frequency *sum, const struct pt_frequency *next)
{
	if (!next->has_ratio) {
		sum->overflow_after_last |= next->overflow_after_last;
		return;
	}

	bool overflow = sum->overflow_after_last || next->overflow_before_first;

	if (!sum->has_ratio) {
		sum->first_ratio = next->first_ratio;
		sum->overflow_before_first = overflow;
	}
	sum->changes_at_overflows += next->changes_at_overflows;
	if (overflow && sum->last_ratio && next->first_ratio &&
	    sum->last_ratio != next->first_ratio)
		sum->changes_at_overflows++;
	sum->has_ratio = true;
	sum->last_ratio = next->last_ratio;
	sum->overflow_after_last = next->overflow_after_last;
}

/* Whether the next ratio does more than replace the last one. */
static inline bool pt_frequency_awaits_ratio(const struct pt_frequency *sum)
{
	return !sum->has_ratio | sum->overflow_after_last;
}

/* Takes any packet. */
static inline void pt_frequency_add(struct pt_frequency *sum, enum pt_kind kind,
				    const uint8_t *bytes)
{
	if (kind == PT_OVF) {
		sum->overflow_after_last = true;
	} else if (kind == PT_CBR || kind == PT_PSB) {
		uint8_t ratio = kind == PT_CBR ? bytes[2] : 0;

		if (unlikely(pt_frequency_awaits_ratio(sum)))
			pt_frequency_append(sum, &(struct pt_frequency){ .has_ratio = true,
									 .first_ratio = ratio });
		sum->last_ratio = ratio;
	}
}
