/*
 * The session: one run of perf, from its start to a finished file that holds the observations.
 */
#pragma once

#include "report/commands/record/perf_command.h"

struct session {
	struct record_request *request;
	struct installed_perf perf;
	const struct facts *facts; /* those of the probe */
	bool by_address;
};

/* Complains and returns false if that leaves nothing to report on. */
bool session_record(const struct session *session);

/* Prints perf's command instead. */
bool session_print(const struct session *session);
