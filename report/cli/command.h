/*
 * A command, described as data. The parser, --help and shell completion all read the description.
 */
#pragma once

#include "decoder/tracers.h"
#include "reader/base/compiler.h"
#include "report/cli/names.h"

enum status {
	STATUS_OK = 0,
	STATUS_FOUND = 1,   /* a failed check, a difference, or damage */
	STATUS_TROUBLE = 2, /* wrong usage, nothing readable, or no answer in the file */
};

struct option_spec {
	enum option_id id;
	char letter; /* or 0 */
	const char
		*argument; /* its name in the help, or NULL; DIR and RELEASE are checked as such */
	const char *help;
	const char *choices; /* "a|b": the only values allowed. Or NULL. */
};

/* Options that mean the same wherever they are taken. */
/* clang-format off */
#define OPTION_INPUT { OPT_INPUT, 'i', "FILE", "a recording to read, as with perf's -i", NULL }
#define OPTION_OUTPUT { OPT_OUTPUT, 'o', "FILE", "write to FILE, not to standard output", NULL }
#define OPTION_FORMAT(formats) \
	{ OPT_FORMAT, 0, "FORMAT", "the format of the output", formats }, \
	{ OPT_JSON, 0, NULL, "short for --format json", NULL }
#define OPTION_JOBS { OPT_JOBS, 'j', "N", "decode on N threads (default: all CPUs allowed)", NULL }
#define OPTION_RAW \
	{ OPT_RAW, 0, "KIND", "read a bare trace buffer, not a perf.data", tracer_raw_kinds }, \
	{ OPT_FRAMING, 0, "FRAMING", \
	  "with --raw etm: whether the buffer holds CoreSight formatter frames", "frames|none" }, \
	{ OPT_REGISTERS, 0, "LIST", \
	  "with --raw etm: the tracer's registers, such as TRCIDR1=0x4100f422,...", NULL }
#define OPTION_SYSROOT { OPT_SYSROOT, 0, "DIR", "look for the recorded binaries under DIR", NULL }
#define OPTION_MAPS \
	{ OPT_MAPS, 0, "FILE", "with --raw: a copy of the traced process's /proc/PID/maps", NULL }
#define OPTION_KERNEL \
	{ OPT_KERNEL, 0, "RELEASE", "with --raw: `uname -r` of the traced machine", NULL }
#define OPTION_FILTER \
	{ OPT_FILTER, 0, "FILTER", \
	  "the address filter that was used, if the recording does not hold it", NULL }
#define OPTION_KALLSYMS \
	{ OPT_KALLSYMS, 0, "FILE", "a copy of the recorded kernel's /proc/kallsyms", NULL }
#define OPTION_BUILDID_DIR \
	{ OPT_BUILDID_DIR, 0, "DIR", "perf's build-id cache (default: ~/.debug)", NULL }
#define OPTION_REDACT \
	{ OPT_REDACT, 0, NULL, \
	  "replace names, paths and addresses, so that the output can be shared", NULL }
#define OPTIONS_FOR_SYMBOLS OPTION_SYSROOT, OPTION_BUILDID_DIR, OPTION_KALLSYMS
/* clang-format on */

#define ANY_NUMBER SIZE_MAX

struct arguments;

struct command {
	const char *name;
	const char *operands; /* as in a synopsis: "[FILE...]". Or NULL. */
	const char *question; /* the question that it answers, in at most 66 columns */
	size_t min_operands;
	size_t max_operands;
	bool wraps_perf; /* unknown options go to perf, and the first operand ends the options */
	const struct option_spec *options; /* ends with { 0 } */
	enum status (*run)(const struct arguments *arguments);
};

#define option_for_each(option, command) \
	for (const struct option_spec *(option) = (command)->options; (option) && (option)->id; \
	     (option)++)

extern const struct command report_command;
extern const struct command diff_command;
extern const struct command dump_command;
extern const struct command extract_command;
extern const struct command samples_command;
extern const struct command targets_command;
extern const struct command flow_command;
extern const struct command calls_command;
extern const struct command shrink_command;
extern const struct command bpf_command;
extern const struct command record_command;
extern const struct command probe_command;
extern const struct command explain_command;
extern const struct command completion_command;
