/*
 * Intel PT's row in the table of tracers, and those of its operations that have their own files.
 */
#pragma once

#include "decoder/trace/trace.h"

/* The bits of an Intel PT event's config. */
#define PT_CONFIG_PT BIT(0)
#define PT_CONFIG_CYC BIT(1)
#define PT_CONFIG_PWR_EVT BIT(4)
#define PT_CONFIG_FUP_ON_PTW BIT(5)
#define PT_CONFIG_MTC BIT(9)
#define PT_CONFIG_TSC BIT(10)
#define PT_CONFIG_NORETCOMP BIT(11)
#define PT_CONFIG_PTW BIT(12)
#define PT_CONFIG_BRANCH BIT(13)
#define PT_CONFIG_MTC_PERIOD (UINT64_C(0xf) << 14)
#define PT_CONFIG_CYC_THRESH (UINT64_C(0xf) << 19)
#define PT_CONFIG_PSB_PERIOD (UINT64_C(0xf) << 24)
#define PT_CONFIG_EVENT BIT(31)
#define PT_CONFIG_NOTNT BIT(55)

extern const struct tracer_ops pt_tracer;

struct decoder *pt_time_reader_create(const struct trace *trace, struct stream *stream,
				      uint64_t reference);
void pt_read_targets(struct stream *stream, struct target_sink *sink);
void pt_follow(struct stream *stream, struct flow_sink *sink);

/* What libipt's ptdump and ptxed must be told about the machine, since the bytes do not say. */
void ptdump_options(const struct trace *trace, struct value *words);
const char *ptdump_command(const struct trace *trace, const struct stream_export *file,
			   struct arena *arena);
const char *ptxed_command(const struct trace *trace, const struct stream_export *file,
			  const struct code_image *images, size_t count, struct arena *arena);
