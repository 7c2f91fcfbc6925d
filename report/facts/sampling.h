/*
 * What the events of a recording say about the samples that it should hold.
 */
#pragma once

#include "reader/events.h"

struct facts;
struct typed_option;

/* Whether it writes SAMPLE records: a dummy, a counter and a tracer do not. */
bool facts_event_samples(const struct facts *facts, const struct event *event);

/* A whole recording of a sampling run, with no sample in it. */
bool facts_lack_samples(const struct facts *facts);

/* The same, but for a run with no event that can sample. */
bool facts_want_no_samples(const struct facts *facts);

/* It occurs only in kernel code, which it excludes. */
bool event_excludes_itself(const struct event *event);

/* 0 if the period varies. The kernel turns the frequency of a clock into a fixed period. */
uint64_t event_fixed_period(const struct event *event);

/*
 * How often it must occur before its first sample. With a frequency the kernel starts at 1 and
 * adapts, except that Intel's newer driver starts from an estimate.
 */
uint64_t facts_first_period(const struct facts *facts, const struct event *event);

/* There are no samples, though the events were on and what they took would be in the file. */
bool facts_events_could_sample(const struct facts *facts);

/* A clock for all of the tasks' code that took no sample in many of its periods, or NULL. */
const struct event *facts_idle_clock(const struct facts *facts);

/* Whether it is a hardware event that any running code makes overflow at once. */
bool facts_event_has_short_period(const struct facts *facts, const struct event *event);

/* The first such event, or NULL. */
const struct event *facts_short_period_event(const struct facts *facts);

/* One with a longer period, which any but a nearly idle run would have reached. Or NULL. */
const struct event *facts_long_period_event(const struct facts *facts);

/* The first event that samples, if all are of the same one of several types of core. Or NULL. */
const struct event *facts_one_core_type(const struct facts *facts);

/* An option that discards samples once they are taken, or NULL. */
const struct typed_option *facts_sample_filter(const struct facts *facts);

/* A hardware event that leaves out the guest of the recorded monitor, or NULL. */
const struct event *facts_guest_excluded(const struct facts *facts);

/* There was a trace, and perf inject or simpleperf has replaced it with its result. */
bool facts_trace_was_decoded(const struct facts *facts);
