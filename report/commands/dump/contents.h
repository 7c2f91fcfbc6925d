/* The lines for everything in a recording except packets. Each function applies the selection. */
#pragma once

#include "decoder/trace/trace.h"
#include "report/commands/dump/listing.h"

void list_header(struct listing *listing, const struct recording *recording);

/* Call this once all events and features have been read. */
void list_events_and_features(struct listing *listing, const struct recording *recording);

bool record_is_selected(const struct line_selection *selection, const struct record *record);
void list_record(struct listing *listing, const struct record *record);

/* Once the trace is finished: where each stream's bytes went. */
void list_streams(struct listing *listing, const struct trace *trace);

/* Adds the CPU, the thread and the trace ID, where the stream has them. */
void describe_stream_origin(const struct stream *stream, struct value *origin);
