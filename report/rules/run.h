/*
 * A run: what `diff`, --fail-on and --expect decide on. It is always read from a report's tree, so
 * it is the same whether the report is fresh or saved.
 */
#pragma once

#include "report/analysis/binary_summary.h"
#include "report/analysis/profile_count.h"
#include "report/facts/facts.h"
#include "report/facts/filters.h"
#include "report/rules/finding.h"

struct named_count {
	const char *name;
	uint64_t count;
	enum packet_class class; /* of a packet */
};

typedef VECTOR(struct named_count) named_counts;

/* Whatever the letter case. NULL if there is none. */
struct named_count *counts_find(const named_counts *counts, const char *name);

struct run_filter {
	const char *typed; /* these two may be NULL */
	const char *path;
	enum filter_action action;
	bool is_resolved; /* so that `range` is known */
	struct range range;
	bool is_mapped; /* its file is */
	bool meets_mapping;
	uint64_t mapping_start; /* of the first mapping that it overlaps */
};

/* What ran of one function, or of a DSO's code that has no names. */
struct run_function {
	const char *dso;
	const char *symbol; /* or NULL */
	uint64_t instructions;
	uint64_t entries;
};

struct run_stop {
	enum stop_reason reason;
	const char *dso; /* or NULL */
	uint64_t offset; /* of the first, in the file, or NO_OFFSET */
};

/* A function or a DSO that an expectation names, looked up while the binaries were at hand. */
struct run_lookup {
	bool is_symbol;
	const char *name;
	struct profile_count result;
};

struct run_following {
	bool is_done;
	/* If following was asked for but not done, a clause with the reason. */
	const char *obstacle;
	uint64_t branches;
	double share; /* the share of those branches that was followed */
	struct lower_bound lower_bound;
	VECTOR(struct run_function) functions;
	VECTOR(struct binary_summary) binaries;
	bool predates_binaries; /* it was saved by a version that did not list them */
	VECTOR(struct run_stop) stops;
	VECTOR(const char *) stripped; /* DSOs */
	VECTOR(struct run_lookup) lookups;
};

struct run {
	const char *key;  /* in a diff, "a" */
	const char *name; /* in a diff, "A" */
	enum verdict verdict;
	struct findings findings;
	VECTOR(const char *) rules; /* the ids of those that it was checked by */
	const char *tool_version;   /* that checked it. NULL if a saved report does not say */

	bool has_exited; /* the command did, as far as `record` saw */
	uint64_t exit_status;

	bool is_raw; /* a raw buffer, which has no records */
	named_counts records;
	const char *trace_kind; /* NULL if there is no trace */
	uint64_t trace_bytes;
	named_counts packets; /* every kind of its protocols, zeros too */
	named_counts classes;
	uint64_t flow; /* packets of that class */
	uint64_t branches;
	/* False for sampled operations, undecoded trace and earlier reports. */
	bool counts_branches;

	struct run_following following;

	const char *kernel;	/* the release, or NULL */
	bool in_container;	/* there is some sign of a container */
	uint64_t aux_watermark; /* of the trace event, or 0 */
	size_t bpf_programs;
	VECTOR(const char *) pmus;
	VECTOR(struct run_filter) filters;
};

void run_deinit(struct run *run);

uint64_t run_records(const struct run *run, const char *type_name);
bool run_has_pmu(const struct run *run, const char *name);

/* False if part of its records or its trace is lost, or was not decoded. */
bool run_is_whole(const struct run *run);

/* Whether the finding is an error or a warning from a rule whose check the other run passed. */
bool run_lacks_problem(const struct run *other, const struct finding *finding);

/* Both have filters, and they name the same ranges of the same files. */
bool runs_share_filters(const struct run *a, const struct run *b);
