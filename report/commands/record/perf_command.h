/*
 * The command line of `perf record`, with the options that `record` picks for the user.
 */
#pragma once

#include "report/commands/record/request.h"
#include "report/facts/facts.h"

struct installed_perf {
	const char *path;
	struct kernel_version version; /* all zeros if it names none */
};

/* Complains and returns false if there is no perf, or if it does not run. */
bool perf_find(struct installed_perf *perf, struct arena *arena);

/*
 * From "perf record" to the output file, so without the command. `facts` are those of the probe,
 * and `filter` is what the trace event gets, or NULL.
 */
void perf_command_write(word_list *words, struct record_request *request,
			const struct installed_perf *perf, const struct facts *facts,
			const char *filter);

void perf_command_add_workload(word_list *words, const struct record_request *request);

/* The words as one line for a shell, marked as private. */
const char *shell_line(const char *const *words, size_t count, struct arena *arena);
