/*
 * A recording's address filters, and what the rest of the recording says about them.
 *
 * Intel PT stores its filters as perf resolved them. CoreSight stores none, so there we have only
 * what was typed, and a symbol's range stays unknown unless a sysroot holds the binary.
 */
#pragma once

#include "report/facts/filters.h"

struct facts;

/* Only their files and ranges, for which a pass over the sideband is enough. */
struct filters *filters_locate(const struct facts *facts, const struct auxtrace_info *info);

/* Located and judged, once the trace has been read. */
struct filters *filters_gather(const struct facts *facts);
void filters_destroy(struct filters *filters);

/* Sets the `attachment` of each filter in `facts->filters`. */
void filters_find_attachments(const struct facts *facts);

/* Whether this mapping has the same inode that ptinspect record saw at the filter's path. */
bool filter_holds_inode_of(const struct filter *filter, const struct mapping *mapping);

/* Whether ptinspect record found another file at that path afterwards. */
bool filter_file_was_replaced(const struct filter *filter);

/* Whether perf turned a path through /proc/PID/root into one in its own root. */
bool filter_went_through_proc(const struct filter *filter);

/* Whether the trace was stopped by a region in this filter's file, so filters do attach to it. */
bool filter_file_stopped_trace(const struct facts *facts, const struct filter *filter);

/* Whether a task exec'd the filter's file and exited, while all that it did was being traced. */
bool filter_program_ran(const struct facts *facts, const struct filter *filter);

/* Whether such a run almost certainly entered the range. */
bool filter_range_ran(const struct facts *facts, const struct filter *filter);

/* Whether such a run must have passed through the range, since the entry point lies in it. */
bool filter_entry_ran(const struct facts *facts, const struct filter *filter);
