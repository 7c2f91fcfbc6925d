/*
 * The one model of a recording's tasks, mappings and context switches.
 *
 * It lists every task and mapping that ever existed, in file order. Nothing is removed when it is
 * unmapped or when a task exits. history.h puts that in time order, and answers for one address at
 * one time.
 */
#pragma once

#include "decoder/trace/tally.h"
#include "report/sideband/dso.h"
#include "report/sideband/history.h"
#include "report/sideband/restarts.h"
#include "report/sideband/schedule.h"

/* What to keep of the records. Each costs memory, so a command asks only for what it uses. */
enum {
	NEED_TASKS = 1 << 0,
	NEED_MAPPINGS = 1 << 1,
	NEED_HISTORY = 1 << 2, /* an index of those two, by time and address */
	NEED_SWITCHES = 1 << 3,
	NEED_SIDEBAND = (1 << 4) - 1,
};

/* What is mapped: a range of one file. Stored once, however many processes map it. */
struct segment {
	const char *path; /* equal paths have equal addresses */
	uint64_t file_offset;
	uint64_t size;
	uint32_t major; /* with minor, inode and generation: 0 where not given */
	uint32_t minor;
	uint64_t inode;
	uint64_t generation;
	struct build_id build_id;
	bool executable;
	bool kernel;
	bool guest;
	bool ksymbol;	       /* from a KSYMBOL record, which only NEED_HISTORY keeps */
	const struct dso *dso; /* NULL unless executable */
};

/* One MMAP record, or line of a maps file. There can be millions, so keep it small. */
struct mapping {
	const struct segment *segment;
	uint64_t start;
	uint64_t time;
	uint64_t offset;	  /* of its record, or NO_OFFSET */
	int32_t pid;		  /* NO_TASK for the kernel, and in a maps file */
	uint32_t previous : 30;	  /* the process's previous mapping: its index + 1, or 0 */
	uint32_t synthesized : 1; /* read from /proc, so it was made before the recording */
	uint32_t repeated : 1;	  /* the process had mapped this segment here before */
};

/* A mapping that was made by a thread other than its process's first. */
struct mapper {
	uint64_t mapping; /* its index */
	int32_t tid;
};

/* A thread. The one whose tid is its pid also stands for the process. */
struct task {
	int32_t pid;
	int32_t tid;
	int32_t parent_pid;	    /* or NO_TASK */
	uint32_t last_mapping : 30; /* its index + 1, or 0 */
	uint32_t ran : 1;	    /* it was switched in or out, or wrote trace */
	uint32_t traced : 1;	    /* of a process: the tracer ran in it, or in an ancestor */
	uint64_t pid_namespace;	    /* the inode, or 0 if not given */
	uint64_t namespaces_offset;
	/*
	 * How many mappings come before the task's first exec or exit in the file. File offsets
	 * cannot show that, since compressed records share one offset.
	 */
	uint32_t mappings_before_exec;
	uint32_t mappings_before_exit;
	struct occurrences execs;
	struct occurrences forks; /* the FORK record that created it during the recording */
	struct occurrences exits;
	struct occurrences trace_starts;
};

/* The samples of one process in user mode. */
struct sampled_process {
	int32_t pid;
	struct occurrences samples;
	uint64_t last_ips[4]; /* a ring */
};

/* A FORK, COMM or NAMESPACES record. */
struct task_event {
	uint64_t time;
	uint32_t mappings_before; /* in the file; this orders records that have the same time */
	uint16_t type;
	bool exec; /* a COMM of an exec, or a FORK that perf synthesized: nothing is inherited */
	struct task_id task;
	union {
		struct task_id parent;
		const char *comm;
		const struct namespaces_record *namespaces;
	};
};

/* A symbol's address on the recorded boot, which tells where the kernel was loaded. */
struct kernel_anchor {
	const char *symbol; /* NULL if there is none */
	uint64_t address;
	struct build_id build_id; /* the kernel's, if its MMAP2 record had one */
};

/* A change to the kernel's code. */
struct text_poke {
	uint64_t time;
	struct text_poke_record change;
};

/* All zeros is empty. It keeps no pointer into the recording, which may be rewound. */
struct sideband {
	unsigned int needs;
	VECTOR(struct task *) tasks; /* in order of first mention */
	VECTOR(struct task_event) task_events;
	VECTOR(struct mapping) mappings;     /* executable, or of a file */
	VECTOR(struct text_poke) text_pokes; /* only with NEED_HISTORY */
	uint64_t poked_bytes;
	VECTOR(struct mapper) mappers; /* of executable mappings of files */
	struct map sampled;	       /* pid -> struct sampled_process; only with NEED_MAPPINGS */
	struct map cgroups;	       /* id -> path */
	struct kernel_anchor anchor;
	struct history history;
	struct schedule schedule;
	struct restarts restarts; /* only with NEED_TASKS */

	uint64_t now;	   /* the last record's time; those with none are timed in file order */
	uint64_t earliest; /* the first time that a record gave, or 0 */
	uint64_t latest;
	bool has_begun;		 /* perf has listed what existed before it */
	bool has_generated_code; /* judged only by the names of the mappings */
	bool finished;
	struct damage damage; /* only our own limits */

	struct map by_tid;
	struct map segments; /* these two by hash */
	struct map dsos;
	struct arena arena;
};

void sideband_deinit(struct sideband *sideband);

/* Give it every record that is not malformed, and then finish it. */
void sideband_add_record(struct sideband *sideband, const struct record *record);
void sideband_finish(struct sideband *sideband);

/* Copies `mmap`, which is at `offset` with these `misc` bits. False past a limit. */
bool sideband_add_mmap(struct sideband *sideband, const struct mmap_record *mmap, uint16_t misc,
		       uint64_t offset, bool synthesized);

/* Anonymous memory is named //anon, and the kernel's own mappings are named in brackets. */
static inline bool mapping_is_of_user_file(const struct mapping *mapping)
{
	return !mapping->segment->kernel && !mapping->segment->guest &&
	       mapping->segment->path[0] == '/' && mapping->segment->path[1] != '/';
}

/* The thread that made an executable mapping of a file. */
int32_t sideband_mapper(const struct sideband *sideband, const struct mapping *mapping);

static inline const struct task *sideband_task(const struct sideband *sideband, int32_t tid)
{
	return map_get(&sideband->by_tid, (uint32_t)tid);
}

/* Whether a mapping of the sideband's list follows an exec of its process, in the file. */
static inline bool sideband_follows_exec(const struct sideband *sideband,
					 const struct mapping *mapping)
{
	const struct task *process = sideband_task(sideband, mapping->pid);

	return process && process->execs.count &&
	       mapping >= sideband->mappings.items + process->mappings_before_exec;
}

static inline const char *sideband_cgroup_path(const struct sideband *sideband, uint64_t id)
{
	return map_get(&sideband->cgroups, id);
}

/* The next executable mapping that is not a repeat: after `mapping`, or the first after NULL. */
const struct mapping *sideband_next_code(const struct sideband *sideband,
					 const struct mapping *mapping);

#define code_mappings_for_each(mapping, sideband) \
	for (const struct mapping *(mapping) = NULL; \
	     ((mapping) = sideband_next_code((sideband), (mapping)));)

/* The mapping that a `last_mapping` or `previous` field refers to. NULL for 0. */
static inline struct mapping *sideband_mapping(const struct sideband *sideband, uint32_t number)
{
	return number ? &sideband->mappings.items[number - 1] : NULL;
}

/* Visits a process's mappings in reverse file order. */
#define process_mappings_for_each(each, sideband, process) \
	for (struct mapping * (each) = sideband_mapping((sideband), (process)->last_mapping); \
	     (each); (each) = sideband_mapping((sideband), (each)->previous))
