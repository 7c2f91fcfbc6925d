/*
 * The name of every option and of every output format. Code refers to them by these constants, so
 * the compiler catches a misspelling. Each command that takes an option says what it means.
 */
#pragma once

/* clang-format off */
#define OPTION_NAMES(X) \
	X(OPT_ADDR_FILTER, "addr-filter") X(OPT_ALL_CPUS, "all-cpus") X(OPT_ALLOW, "allow") \
	X(OPT_AT, "at") X(OPT_BTF, "btf") X(OPT_BUILDID_DIR, "buildid-dir") X(OPT_BY, "by") \
	X(OPT_BY_ADDRESS, "by-address") X(OPT_CGROUP, "cgroup") X(OPT_CGROUP_NS, "cgroup-ns") \
	X(OPT_COMM, "comm") X(OPT_CONTAINER, "container") X(OPT_CPU, "cpu") \
	X(OPT_DEPTH, "depth") X(OPT_DRY_RUN, "dry-run") X(OPT_DSO, "dso") X(OPT_EVENT, "event") \
	X(OPT_EXPECT, "expect") X(OPT_FAIL_ON, "fail-on") X(OPT_FILTER, "filter") \
	X(OPT_FILTER_A, "filter-a") X(OPT_FILTER_B, "filter-b") X(OPT_FOLLOW, "follow") \
	X(OPT_FOR, "for") X(OPT_FORCE, "force") X(OPT_FORMAT, "format") \
	X(OPT_FRAMING, "framing") X(OPT_INPUT, "input") X(OPT_JOBS, "jobs") X(OPT_JSON, "json") \
	X(OPT_KALLSYMS, "kallsyms") X(OPT_KERNEL, "kernel") X(OPT_KERNEL_A, "kernel-a") \
	X(OPT_KERNEL_B, "kernel-b") X(OPT_LAST, "last") X(OPT_LIMIT, "limit") \
	X(OPT_LINES, "lines") X(OPT_MAPS, "maps") X(OPT_MAPS_A, "maps-a") \
	X(OPT_MAPS_B, "maps-b") X(OPT_MIN_DURATION, "min-duration") \
	X(OPT_NO_INHERIT, "no-inherit") X(OPT_ONLY, "only") X(OPT_ORDERED, "ordered") \
	X(OPT_OUTPUT, "output") X(OPT_OWN_PID_NS, "own-pid-ns") X(OPT_PACKETS, "packets") \
	X(OPT_PER_THREAD, "per-thread") X(OPT_PID, "pid") X(OPT_PID_NS, "pid-ns") \
	X(OPT_RAW, "raw") X(OPT_RECORDS, "records") X(OPT_REDACT, "redact") \
	X(OPT_REGISTERS, "registers") X(OPT_REPORT, "report") X(OPT_SLOWEST, "slowest") \
	X(OPT_SORT, "sort") X(OPT_SYMBOL, "symbol") X(OPT_SYSROOT, "sysroot") \
	X(OPT_SYSROOT_A, "sysroot-a") X(OPT_SYSROOT_B, "sysroot-b") X(OPT_SYSTEM, "system") \
	X(OPT_TID, "tid") X(OPT_TIME, "time") X(OPT_TOLERANCE, "tolerance") X(OPT_TOP, "top") \
	X(OPT_VMLINUX, "vmlinux") X(OPT_WEIGHT, "weight")

#define FORMAT_NAMES(X) \
	X(FORMAT_TEXT, "text") X(FORMAT_AUTOFDO, "autofdo") X(FORMAT_BOLT, "bolt") \
	X(FORMAT_CHROME, "chrome") X(FORMAT_FOLDED, "folded") X(FORMAT_HTML, "html") \
	X(FORMAT_JSON, "json") X(FORMAT_JUNIT, "junit") X(FORMAT_LCOV, "lcov") \
	X(FORMAT_MAN, "man") X(FORMAT_PROFGEN, "profgen")
/* clang-format on */

#define NAME_CONSTANT(constant, name) constant,

enum option_id {
	OPT_NONE,
	OPTION_NAMES(NAME_CONSTANT)
};
enum output_format {
	FORMAT_NAMES(NAME_CONSTANT)
};

/* Without its dashes. */
const char *option_name(enum option_id option);
const char *format_name(enum output_format format);
