#include "decoder/pt/clock.h"

#include "decoder/pt/tracer.h"
#include "reader/time_conv.h"

#define TSC_PACKET_RANGE BIT(56)
#define RATE_TICKS BIT(16) /* the crystal's rate is measured over this many ticks */

void pt_clock_init(struct pt_clock *clock, const struct trace_setup *setup)
{
	const struct pt_info *info = &setup->info.pt;

	*clock = (struct pt_clock){
		.info = info,
		.has_mtc = setup->config & PT_CONFIG_MTC && info->tsc_ctc_numerator &&
			   info->tsc_ctc_denominator,
		.mtc_shift = (unsigned int)config_field(setup->config, PT_CONFIG_MTC_PERIOD),
		.reference = setup->reference,
	};
}

void pt_clock_reset(struct pt_clock *clock)
{
	clock->known = false;
	clock->crystal_state = CRYSTAL_UNKNOWN;
}

/* The value with these low bits that is nearest to the reference. */
static uint64_t widen(uint64_t low_bits, uint64_t reference)
{
	uint64_t tsc = (reference & ~(TSC_PACKET_RANGE - 1)) | low_bits;

	if (tsc < reference && reference - tsc > TSC_PACKET_RANGE / 2)
		return tsc + TSC_PACKET_RANGE;
	if (tsc > reference && tsc - reference > TSC_PACKET_RANGE / 2 && tsc >= TSC_PACKET_RANGE)
		return tsc - TSC_PACKET_RANGE;
	return tsc;
}

static inline uint64_t tsc_after(const struct pt_clock *clock, uint64_t ticks)
{
	uint64_t numerator = clock->info->tsc_ctc_numerator;
	uint64_t denominator = clock->info->tsc_ctc_denominator;

	/* A division is slow, and one will do unless the product could overflow. */
	if (likely((ticks | numerator) <= UINT32_MAX))
		return clock->base_tsc + ticks * numerator / denominator;
	return clock->base_tsc + ticks / denominator * numerator +
	       ticks % denominator * numerator / denominator;
}

void pt_clock_advance(struct pt_clock *clock, const struct pt_payload *payload)
{
	if (payload->kind == PT_OVF) {
		pt_clock_reset(clock);
	} else if (payload->kind == PT_TSC) {
		clock->tsc = widen(payload->tsc, clock->reference);
		clock->cycles = 0;
		clock->known = clock->info->tsc_usable && clock->info->time_shift < 64;
		clock->crystal_state = clock->has_mtc ? CRYSTAL_AWAITS_TMA : CRYSTAL_UNKNOWN;
	} else if (payload->kind == PT_TMA && clock->crystal_state == CRYSTAL_AWAITS_TMA) {
		clock->base_tsc = clock->tsc - min_u64(clock->tsc, payload->tma.fast_counter);
		clock->ticks = 0;
		clock->crystal = payload->tma.ctc;
		clock->crystal_state = CRYSTAL_AFTER_TMA;
	} else if (payload->kind == PT_MTC) {
		pt_clock_tick(clock, payload->mtc);
	}
}

static inline uint64_t perf_time(const struct pt_info *info, uint64_t tsc)
{
	struct time_conv conv = { .shift = info->time_shift,
				  .mult = info->time_mult,
				  .zero = info->time_zero };

	return time_conv_apply(&conv, tsc);
}

uint64_t pt_clock_tsc(const struct pt_clock *clock)
{
	if (clock->crystal_state < CRYSTAL_AFTER_MTC)
		return clock->tsc;
	return max_u64(clock->tsc, tsc_after(clock, clock->ticks));
}

uint64_t pt_clock_time(const struct pt_clock *clock)
{
	return perf_time(clock->info, pt_clock_tsc(clock));
}

uint64_t pt_clock_next_tick(const struct pt_clock *clock)
{
	uint64_t period = BIT(clock->mtc_shift);

	if (clock->crystal_state < CRYSTAL_AFTER_TMA)
		return UINT64_MAX;
	return perf_time(clock->info,
			 tsc_after(clock, clock->ticks + period - clock->crystal % period));
}

uint64_t pt_clock_estimate(const struct pt_clock *clock)
{
	if (!clock->cycles || !clock->core_ratio)
		return pt_clock_time(clock);

	uint64_t passed = clock->cycles * clock->info->max_nonturbo_ratio / clock->core_ratio;

	return min_u64(perf_time(clock->info, pt_clock_tsc(clock) + passed),
		       pt_clock_next_tick(clock));
}

uint64_t pt_clock_ticks_until(const struct pt_clock *clock, uint64_t time)
{
	if (time == UINT64_MAX || clock->crystal_state < CRYSTAL_AFTER_TMA)
		return UINT64_MAX;

	uint64_t period = BIT(clock->mtc_shift);
	uint64_t now = perf_time(clock->info, tsc_after(clock, clock->ticks + period));
	uint64_t later =
		perf_time(clock->info, tsc_after(clock, clock->ticks + period + RATE_TICKS));
	/* Each of the two times is rounded down twice. */
	uint64_t slack = 4 + (clock->info->time_mult >> clock->info->time_shift) * 2;
	uint64_t ahead = time > add_saturating(now, slack) ? time - now - slack : 0;

	if (later < now || later - now > UINT32_MAX)
		return 0;
	return clock->ticks + min_u64(ahead, UINT32_MAX) * RATE_TICKS / (later - now + slack);
}
