/*
 * What is particular to a CoreSight recording: its tracers, and whose code they saw.
 */
#pragma once

#include "decoder/etm/assembler.h"
#include "decoder/etm/decoder.h"
#include "report/facts/facts.h"

/* The buffer of a CPU, or NULL if no AUX or AUXTRACE record names it. */
const struct buffer *coresight_buffer(const struct facts *facts, int32_t cpu);

/* Summed over all buffers. */
struct etm_formats coresight_formats(const struct facts *facts);

/* Summed over the streams whose tracers were asked for context IDs. */
struct etm_contexts coresight_asked_contexts(const struct facts *facts);

/* Adds `cpus` to a report's `trace`: those that traced first, then the idle ones. */
void coresight_describe(const struct facts *facts, struct value *trace);

/* A cs_etm event's config: as perf's terms, and as a list of what they mean. */
void coresight_settings(const struct attr *attr, struct text *settings, struct value *words);
