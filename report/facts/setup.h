/*
 * The setup: how the events were opened, in the terms of the recorder's options.
 *
 * The command line shows this, if the file has it. perf 6.17 and later save only their own path,
 * and `perf inject` puts its own line in place of the recorder's. Then the events show some options
 * and rule some out, and every other option is unknown, not absent.
 */
#pragma once

#include "report/facts/command_line.h"

struct facts;

enum target {
	TARGET_UNKNOWN,
	TARGET_COMMAND, /* that the recorder started */
	TARGET_TASKS,	/* that were already running: -p, -t */
	TARGET_USER,	/* all tasks of one user: -u */
	TARGET_CPUS,	/* -a, -C */
};

enum presence {
	OPTION_UNKNOWN,
	OPTION_ABSENT,
	OPTION_GIVEN,
};

struct shown_option {
	const char *name;
	enum presence presence;
};

struct setup {
	enum target target;
	uint64_t offset;		   /* of the command line, or else of the first event */
	const struct command_line *line;   /* NULL where the recorder's arguments are lost */
	VECTOR(struct shown_option) shown; /* if they are lost, the options that the events show */
};

/* Needs the facts' command line, and of a recording its records and its trace event. */
void setup_init(struct setup *setup, const struct facts *facts);
void setup_deinit(struct setup *setup);

/* An option is identified by its long name, as in command_line.h. */
enum presence setup_option(const struct setup *setup, const char *name);

static inline bool setup_has(const struct setup *setup, const char *name)
{
	return setup_option(setup, name) == OPTION_GIVEN;
}

static inline bool setup_lacks(const struct setup *setup, const char *name)
{
	return setup_option(setup, name) == OPTION_ABSENT;
}

/* The option's value. NULL if it has none, or if only the events show the option. */
const char *setup_value(const struct setup *setup, const char *name);

/* Whether the events follow CPUs, as opposed to tasks. */
bool facts_are_cpu_wide(const struct facts *facts);

/* Whether they follow tasks that were already running. */
bool facts_are_attached(const struct facts *facts);
