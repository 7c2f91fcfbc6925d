/*
 * The clock of an Intel PT stream: perf's time, from TSC, TMA and MTC packets.
 *
 * A TSC packet gives the time, but comes only at a sync point or when tracing starts. The TMA after
 * it ties that moment to the crystal clock, and from then on each MTC marks a tick of the crystal.
 * CYC packets count the core's cycles in between. They give an estimate of the time, but not a
 * bound.
 */
#pragma once

#include "decoder/pt/payload.h"
#include "decoder/trace/setup.h"

#define PT_TMA_CRYSTAL_BITS 16
#define PT_MTC_BITS 8

struct pt_clock {
	const struct pt_info *info;
	bool has_mtc;
	unsigned int mtc_shift; /* an MTC comes every 2^mtc_shift ticks of the crystal */
	uint64_t reference;	/* a full TSC value near the trace's, which has only 56 bits */

	bool known;
	uint64_t tsc; /* as the last TSC packet gave it */
	enum {
		CRYSTAL_UNKNOWN,
		CRYSTAL_AWAITS_TMA,
		CRYSTAL_AFTER_TMA,
		CRYSTAL_AFTER_MTC
	} crystal_state;
	uint64_t base_tsc; /* at the crystal's last tick before the TMA */
	uint64_t ticks;	   /* since then */
	uint32_t crystal;  /* the crystal's low bits, from the last packet */

	uint64_t cycles;	 /* since the last TSC or MTC */
	unsigned int core_ratio; /* from the last CBR, or 0 */
};

/* `setup` must outlive the clock. */
void pt_clock_init(struct pt_clock *clock, const struct trace_setup *setup);

/* An MTC only adds ticks. They are converted when someone asks for the time. */
static inline void pt_clock_tick(struct pt_clock *clock, uint8_t mtc)
{
	unsigned int bits = clock->mtc_shift + PT_MTC_BITS;
	uint32_t crystal = (uint32_t)mtc << clock->mtc_shift;

	if (clock->crystal_state < CRYSTAL_AFTER_TMA)
		return;
	/*
	 * With a long MTC period, an MTC has higher bits than the TMA gave. There is nothing to
	 * compare them with yet.
	 */
	if (clock->crystal_state == CRYSTAL_AFTER_TMA && bits > PT_TMA_CRYSTAL_BITS)
		bits = PT_TMA_CRYSTAL_BITS;
	clock->ticks += (crystal - clock->crystal) & (BIT(bits) - 1);
	clock->crystal = crystal;
	clock->cycles = 0;
	clock->crystal_state = CRYSTAL_AFTER_MTC;
}

/* Takes any packet. An OVF stops the clock until the next TSC. */
void pt_clock_advance(struct pt_clock *clock, const struct pt_payload *payload);

/* Call this where sync is lost. */
void pt_clock_reset(struct pt_clock *clock);

/* These two need `known`. They give the earliest possible time of the packets that come now. */
uint64_t pt_clock_tsc(const struct pt_clock *clock);
uint64_t pt_clock_time(const struct pt_clock *clock);

/* The same, with the cycles that CYC packets have counted since then. */
uint64_t pt_clock_estimate(const struct pt_clock *clock);

/*
 * Returns the time by which the next MTC is due, which is the latest possible time of those
 * packets. Returns UINT64_MAX if no MTC is due.
 */
uint64_t pt_clock_next_tick(const struct pt_clock *clock);

/*
 * Returns a count of ticks. While `ticks` is below it, the next MTC is due by `time`. The count may
 * be too low, but never too high.
 */
uint64_t pt_clock_ticks_until(const struct pt_clock *clock, uint64_t time);
