/*
 * Opening and reading a recording for a command.
 */
#pragma once

#include "reader/recording.h"
#include "report/analysis/breakdown.h"
#include "report/cli/arguments.h"
#include "report/facts/collect.h"
#include "report/sideband/trace_sideband.h"

#define AUTO_CLOSE CLEANUP(recording_close_indirect)

/* Honours --raw. Complains and returns NULL if nothing can be read. */
struct recording *input_open_with(const struct arguments *arguments, const char *path,
				  struct recording_options options);
#define input_open(arguments, path) \
	input_open_with(arguments, path, (struct recording_options){ 0 })

/* Where binaries and symbols are: --sysroot, --buildid-dir, --kallsyms, --vmlinux and a kcore. */
struct resolver_options input_code_sources(const struct arguments *arguments,
					   const struct facts *facts);

/* The rest complain before they return false. */

/* Checks that --maps and --kernel are given only with --raw, and that the filter can be parsed. */
bool input_options_agree(const struct arguments *arguments);

/* A raw buffer in a pipe is left as it is, because a sideband pass reads none of it. */
bool input_rewind(const char *path, struct recording *recording);

/*
 * facts_read(), with progress shown. Honours -j, and each of --filter, --maps, --kernel and
 * --sysroot that the facts do not have already.
 */
bool input_read(const struct arguments *arguments, struct facts *facts, struct read_plan plan);

/*
 * The first of two passes, which fills `sideband` from zeros. Rewind before the second. The plan
 * may give more needs, and a `stop`, whose context is `sideband`.
 */
bool input_read_sideband(const struct arguments *arguments, struct facts *facts,
			 struct trace_sideband *sideband, struct read_plan plan);

/* Sets up the breakdown's resolver, unless that is done. The function below calls this too. */
bool input_prepare_resolver(const struct arguments *arguments, struct breakdown *breakdown);

bool input_fill_breakdown(const struct arguments *arguments, struct breakdown *breakdown,
			  struct groups *groups);
