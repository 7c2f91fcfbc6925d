/*
 * The table of tracers. A new one is a folder beside pt/ and etm/, and a row in tracers.c.
 */
#pragma once

#include "decoder/flow/instruction.h"
#include "decoder/trace/trace.h"

/* By their types in AUXTRACE_INFO. Ends in NULL. */
extern const struct tracer_ops *const tracers[];

/* Every `raw_kind`, separated by "|". */
extern const char tracer_raw_kinds[];
const struct tracer_ops *tracer_by_raw_kind(const char *kind);

#define tracers_for_each(tracer) \
	for (const struct tracer_ops *const *row_ = tracers, *(tracer); ((tracer) = *row_); row_++)

/* The tracer with this PMU or alias, or NULL. */
const struct tracer_ops *tracer_by_pmu(const char *name, size_t length);

/* The PMU for a command that we suggest: this tracer's, or else the first that we decode. */
const char *tracer_suggested_pmu(const struct tracer_ops *tracer);

/* The names of all packet kinds, from 0 on, and then NULL. Some come more than once. */
const char *tracers_packet_name(size_t index);

/* Appends an instruction of the set that `decode` is for. False if there is no disassembler for it.
 */
bool tracers_disassemble(instruction_decoder *decode, const uint8_t *bytes, size_t size,
			 uint64_t address, struct text *text);

/* Checks that the raw_options suit a recording that was just opened. */
bool tracers_check_raw(struct recording *recording, struct error *error);

/* The recording must outlive the trace. */
struct trace *trace_create(struct recording *recording, struct trace_options options);
