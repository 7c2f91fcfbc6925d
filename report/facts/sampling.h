/*
 * Which samples a recording should hold, judging by its events.
 */
#pragma once

#include "reader/events.h"

struct facts;
struct typed_option;

/* Whether it writes SAMPLE records: a dummy, a counter and a tracer do not. */
bool facts_event_samples(const struct facts *facts, const struct event *event);

/* Whether the recording is a complete sampling run that has no sample. */
bool facts_lack_samples(const struct facts *facts);

/* The same, but for a run in which no event can take samples. */
bool facts_want_no_samples(const struct facts *facts);

/* Whether the event occurs only in kernel code, but excludes the kernel. */
bool event_excludes_itself(const struct event *event);

/* 0 if the period varies. The kernel turns the frequency of a clock into a fixed period. */
uint64_t event_fixed_period(const struct event *event);

/*
 * How often it must occur before its first sample. With a frequency the kernel starts at 1 and
 * adapts, except that Intel's newer driver starts from an estimate.
 */
uint64_t facts_first_period(const struct facts *facts, const struct event *event);

/* There are no samples, although the events were on and any sample would have been saved. */
bool facts_events_could_sample(const struct facts *facts);

/* A clock event that covers all of the tasks' code, but took no sample in many periods. Or NULL. */
const struct event *facts_idle_clock(const struct facts *facts);

/* Whether it is a hardware event with a period so short that any running code reaches it. */
bool facts_event_has_short_period(const struct facts *facts, const struct event *event);

/* The first such event, or NULL. */
const struct event *facts_short_period_event(const struct facts *facts);

/*
 * An event with a longer period, which the run would have reached unless it was nearly idle. Or
 * NULL.
 */
const struct event *facts_long_period_event(const struct facts *facts);

/* The first sampling event, if all of them count on only one of several core types. Or NULL. */
const struct event *facts_one_core_type(const struct facts *facts);

/* An option that discards samples once they are taken, or NULL. */
const struct typed_option *facts_sample_filter(const struct facts *facts);

/* A hardware event that excludes the guest of the recorded virtual machine monitor, or NULL. */
const struct event *facts_guest_excluded(const struct facts *facts);

/* There was a trace, and perf inject or simpleperf has replaced it with its result. */
bool facts_trace_was_decoded(const struct facts *facts);
