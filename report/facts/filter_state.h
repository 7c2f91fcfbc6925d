/*
 * What is wrong with one filter, as far as the recording shows.
 *
 * Ranges add up, so each filter is judged alone. It has exactly one state, which keeps the rules
 * from giving two reasons that exclude each other.
 */
#pragma once

#include "report/facts/filters.h"

enum filter_state {
	FILTER_SOUND,	     /* it meets code that was mapped, or nothing says otherwise */
	FILTER_UNCHECKED,    /* the recording has no mappings to check it against */
	FILTER_EXCLUDED,     /* the event leaves out the privilege level that it names */
	FILTER_NOT_MAPPED,   /* no mapping has its file's name, or only a deleted file does */
	FILTER_LINK_ADDRESS, /* an address stands where an offset belongs */
	FILTER_OUTSIDE,	     /* it meets no executable mapping */
	FILTER_LACKS_FILE,   /* an offset with no @file */
	FILTER_OTHER_BOOT,   /* a kernel address outside this kernel */
};

enum filter_state filter_state(const struct facts *facts, const struct filter *filter);

/* Whether the trace is empty in a way that only the filters can explain, this one among them. */
bool filter_is_suspect(const struct facts *facts, const struct filter *filter);

/* Why branches may have run in range and gone unseen, as a clause for evidence. Or NULL. */
const char *filter_unseen_branches(const struct facts *facts);

/* Whether the trace was stopped by a region in this filter's file, so filters do attach to it. */
bool filter_file_stopped_trace(const struct facts *facts, const struct filter *filter);

/* Whether the trace holds branches that no other filter can have let through. */
bool filter_must_have_matched(const struct facts *facts, const struct filter *filter);

/* The offset that was meant in FILTER_LINK_ADDRESS. `*mapping` is NULL if the binary told. */
bool filter_meant_offset(const struct filter *filter, uint64_t *offset,
			 const struct mapping **mapping);

/* The size of the file's executable mappings, and of the part that the range covers. */
uint64_t filter_code_size(const struct filter *filter);
uint64_t filter_covered_size(const struct filter *filter);

/* The offsets of the widest filter that works, since the kernel clips one to a single mapping. */
struct range filter_largest_mapping(const struct filter *filter);

/* Mappings are whole pages, so a range over all of a file's code falls a little short of them. */
bool filter_covers_nearly_all(const struct filter *filter);

/* The task that exec'd the filter's file while all that it did was being traced, or NULL. */
const struct task *filter_program_run(const struct facts *facts, const struct filter *filter);

/* Whether the binary's entry point, which such a run must have passed, lies in the range. */
bool filter_covers_entry(const struct filter *filter, uint64_t *offset);
