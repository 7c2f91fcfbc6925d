/*
 * Arm SPE as a tracer. It samples single operations, and records no control flow.
 */
#pragma once

#include "decoder/trace/tracer.h"

/* Bits of an event's config. */
#define SPE_PA_ENABLE BIT(1)
#define SPE_DISCARD BIT(35)

extern const struct tracer_ops spe_tracer;

/* Adds the terms with which the event discards samples, and what each of them keeps. */
void spe_describe_filters(const struct attr *attr, struct text *terms, struct value *words);

void spe_read_targets(struct stream *stream, struct target_sink *sink);
