/*
 * What happened to the workload, as far as the records of its tasks show.
 */
#pragma once

#include "report/sideband/sideband.h"

struct command_line;
struct facts;

#define BRIEF_RUN 20000000 /* nanoseconds: enough for a program to start and give up */

enum workload_outcome {
	WORKLOAD_NORMAL,
	WORKLOAD_NEVER_EXECUTED, /* the recorder's child never got through its exec */
	WORKLOAD_GONE,		 /* the recorder stopped before it had listed any task */
	WORKLOAD_PRIVILEGED,	 /* the kernel closed its events at an exec */
	WORKLOAD_NOT_LAUNCHED,	 /* the last program was one such as env, which starts another */
	WORKLOAD_BARE_SHELL,	 /* a shell started no program, and soon exited */
	WORKLOAD_NOT_LOADED,	 /* the one program exited before its loader had mapped a library */
	WORKLOAD_IDLE,		 /* only a command that does no work was recorded */
	WORKLOAD_WAITED,	 /* any other command, if a clock shows that it hardly ran */
};

struct workload {
	enum workload_outcome outcome;
	const char *name; /* of the program that the outcome is about */
	uint64_t offset;  /* of the evidence, or NO_OFFSET */
	bool is_child;	  /* the privileged program is not the first process */

	bool is_alone;	     /* no other program that does any work ran */
	bool has_code;	     /* some task has user code mapped */
	bool ran;	     /* some recorded task surely ran while we recorded */
	const char *client;  /* the last program, if a server does its work; or NULL */
	const char *monitor; /* the name of a thread of a virtual machine monitor, or NULL */
	const struct task *outliving_child; /* a process that outlived the command, or NULL */
};

/* Needs the facts' tasks, mappings, command line and blind spots. */
struct workload workload_find(const struct facts *facts);

/* Whether no code of the workload could have been recorded, whatever the events were. */
static inline bool workload_was_missed(const struct workload *workload)
{
	return workload->outcome == WORKLOAD_NEVER_EXECUTED || workload->outcome == WORKLOAD_GONE ||
	       (workload->outcome == WORKLOAD_PRIVILEGED && !workload->is_child);
}

/* Whether one of the workload's arguments may name a program for it to start. */
bool workload_has_inner_command(const struct command_line *line);

/* Whether the file is glibc's dynamic loader. */
bool workload_is_loader(const char *path);

/* Whether it is a common program that is judged by its name, such as sleep, env or sh. */
bool workload_knows_program(const char *name);

/* Whether it is a common program that runs another as its child, and does not exec it. */
bool workload_starts_children(const char *name);

/* Whether the file is a shell, a launcher, libc or an emulator, which users rarely want traced. */
bool workload_is_support_file(const char *path);
