/*
 * The words that go into findings. All text from a recording or a user goes through one of the
 * quote functions, which mark it as private and make it one word for a shell.
 */
#pragma once

#include "decoder/trace/trace.h"
#include "reader/build_id.h"
#include "report/rules/finding.h"

const char *quote_name(struct findings *findings, const char *name);
const char *quote_path(struct findings *findings, const char *path);

/* An event, a filter or a CPU model. */
const char *quote_terms(struct findings *findings, const char *terms);
const char *quote_version(struct findings *findings, const char *version);

/* A kernel's release. It is put in quotes only if it has unusual characters. */
const char *quote_release(struct findings *findings, const char *release);

/*
 * These three are marked as private too. Offsets are included, since a number that the user typed
 * as an offset may be an address.
 */
const char *address_words(struct findings *findings, uint64_t address);
const char *pointer_words(struct findings *findings, uint64_t certainly_an_address);
const char *build_id_words(struct findings *findings, const struct build_id *id);

/* "12,345", and "3 records" or "1 record". */
const char *number(struct findings *findings, uint64_t count);
const char *counted(struct findings *findings, uint64_t count, const char *noun);

/* "CPU 3", or else "thread 42", or else "the buffer". */
const char *buffer_name(struct findings *findings, int32_t cpu, int32_t tid);
const char *stream_name(struct findings *findings, const struct stream *stream);

/* ", first at 641.258039 s" on the clock that perf script shows, or "" for the time 0. */
const char *first_at(struct findings *findings, uint64_t time);

/* One finding for the streams that have this anomaly, each cited with its count. Or NULL. */
struct finding *report_anomaly(const struct trace *trace, struct findings *findings,
			       enum anomaly anomaly, enum certainty certainty, const char *message,
			       const char *noun);

/* The command that lists the packets at a finding's first evidence. */
void suggest_dump(const struct facts *facts, struct findings *findings, struct finding *finding);
