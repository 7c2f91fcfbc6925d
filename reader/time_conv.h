/*
 * From a hardware counter to perf's time, by the numbers that the kernel gave the recorder.
 */
#pragma once

#include "reader/cursor.h"

struct time_conv {
	bool usable;
	uint64_t shift; /* below 64, if usable */
	uint64_t mult;
	uint64_t zero;
	/*
	 * For a counter of fewer than 64 bits, which wraps, the mask of its bits. This and `cycles`
	 * are 0 for any other counter.
	 */
	uint64_t mask;
	uint64_t cycles; /* the counter's value near the start */
};

/* The body of a TIME_CONV record. Before Linux 5.9, it ends after `zero`. */
static inline struct time_conv time_conv_parse(struct cursor body)
{
	struct time_conv conv = { 0 };

	conv.shift = cursor_u64(&body);
	conv.mult = cursor_u64(&body);
	conv.zero = cursor_u64(&body);
	conv.usable = cursor_ok(&body) && conv.mult && conv.shift < 64;

	uint64_t cycles = cursor_u64(&body);
	uint64_t mask = cursor_u64(&body);

	cursor_skip(&body, 1);
	if (cursor_u8(&body)) {
		conv.cycles = cycles;
		conv.mask = mask;
	}
	return conv;
}

/* As <linux/perf_event.h> describes it for time_zero. The sum is meant to wrap. */
static inline uint64_t time_conv_apply(const struct time_conv *conv, uint64_t counter)
{
	if (conv->mask)
		counter = conv->cycles + ((counter - conv->cycles) & conv->mask);

	uint64_t whole = counter >> conv->shift;
	uint64_t fraction = counter & (BIT(conv->shift) - 1);

	return conv->zero + whole * conv->mult + (fraction * conv->mult >> conv->shift);
}
