/*
 * What a machine says about itself in /sys and /proc, as far as tracing depends on it.
 *
 * These are facts only; judging them is up to the rules. Reading them needs no privilege and
 * changes nothing. `system` is a directory that replaces `/` when /sys and /proc are read, or NULL
 * for the running machine. What cannot be read is unknown, never an error.
 */
#pragma once

#include <sys/types.h>

#include "decoder/tracers.h"
#include "reader/base/arena.h"

struct setting {
	bool known;
	int64_t value;
};

struct trace_pmu {
	const char *name;
	const struct tracer_ops *tracer;
	bool present;
	struct setting type;
	struct setting ranges;	     /* how many address filters the driver accepts */
	struct setting comparators;  /* CoreSight only: the pairs that the first CPU really has */
	struct setting min_interval; /* Arm SPE only: its shortest period */
};

struct machine {
	const char *system;
	const char *kernel;	/* the release, or NULL */
	const char *cpu_vendor; /* x86 only, else NULL */
	bool virtual;
	struct trace_pmu pmu;
	struct setting paranoid;
	struct setting kptr_restrict;
	struct setting capabilities;  /* the effective ones, as a mask */
	struct setting pid_namespace; /* these two are inodes */
	struct setting user_namespace;
};

/* With no tracer, the PMU is whichever one the machine has. `name` is the PMU as typed, or NULL. */
void machine_gather(struct machine *machine, const char *system, const struct tracer_ops *tracer,
		    const char *name, struct arena *arena);

/* The first line of a file in one of the PMU's folders, such as format, or NULL. */
const char *machine_pmu_file(const struct machine *machine, const char *folder, const char *name,
			     struct arena *arena);

/* The names in such a folder, separated by commas. NULL if there is no such folder. */
const char *machine_pmu_list(const struct machine *machine, const char *folder,
			     struct arena *arena);

/*
 * Whether the process has root's usual capabilities. In a container, these do not allow perf
 * events.
 */
bool machine_runs_as_root(const struct machine *machine);
/* Capabilities in a user namespace do not count. */
bool machine_grants_admin(const struct machine *machine);
/* Whether perf_event_paranoid does not apply, up to its upstream maximum of 2. */
bool machine_grants_perfmon(const struct machine *machine);
bool machine_may_trace_kernel(const struct machine *machine);
bool machine_grants_kernel_addresses(const struct machine *machine);
bool machine_in_pid_namespace(const struct machine *machine);
bool machine_in_user_namespace(const struct machine *machine);

/* Whether the buffers of events may be of any size. */
bool machine_locks_any_memory(const struct machine *machine);
/* The bytes of such buffers that each user may have for each CPU, before ulimit -l applies. */
uint64_t machine_lock_allowance(const struct machine *machine, struct arena *arena);

#define FILESYSTEM_OVERLAY "overlay"

struct mount {
	const char *type; /* NULL if the list of mounts has none for the path */
	dev_t device;
};

/* The mount that the system lists for a canonical path. */
struct mount machine_mount(const struct machine *machine, const char *path, struct arena *arena);

/* The type of the filesystem that holds a canonical path, as mount prints it. NULL if unknown. */
const char *machine_filesystem(const struct machine *machine, const char *path,
			       struct arena *arena);

/* Where to read a file of /sys or /proc. */
const char *machine_path(const struct machine *machine, const char *path, struct arena *arena);
