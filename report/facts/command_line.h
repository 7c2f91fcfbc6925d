/*
 * The command line that made a recording, split into perf's options and the workload.
 *
 * Only a `record` command says anything about how events were opened. For any other command, such
 * as `perf inject`, there are no options here. perf 6.17 and later do not save their options at
 * all. So ask setup.h whether an option was given.
 */
#pragma once

#include "reader/base/vector.h"
#include "reader/features.h"

struct typed_option {
	const char *name;  /* the long one, without dashes: -e is "event" */
	const char *value; /* NULL if it has none */
};

struct command_line {
	bool known;
	bool is_record;
	uint64_t offset;
	VECTOR(struct typed_option) options; /* in the order typed */
	VECTOR(const char *) workload;
	const char *decoded_file; /* the input of a `perf inject --itrace`, else NULL */
};

void command_line_init(struct command_line *line, const struct features *features,
		       struct arena *arena);
/* Builds a command line from the words that would follow `perf record`. */
void command_line_of_options(struct command_line *line, const char *const *words, size_t count,
			     struct arena *arena);
void command_line_deinit(struct command_line *line);

/* The last option with this name, or NULL. */
const struct typed_option *command_line_find(const struct command_line *line, const char *name);

/* Whether the text of some -e holds this word. */
bool command_line_event_has(const struct command_line *line, const char *word);

/* Whether some -e that holds this word names a privilege level, as with the modifier u. */
bool command_line_names_privilege(const struct command_line *line, const char *word);

/* Whether this word, such as -m or -aF, is an option of `perf record` whose value follows it. */
bool perf_option_takes_next_word(const char *option);
