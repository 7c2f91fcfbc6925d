/*
 * Making the observations (reader/observations.h), and saving them in the recording.
 */
#pragma once

#include "report/commands/record/process.h"
#include "report/commands/record/request.h"
#include "report/facts/facts.h"

/* Just before perf starts. `addresses` has a range for each of the probe's filters. */
void observe_start(struct observations *observations, struct record_request *request,
		   const struct facts *facts, const struct range *addresses);

/* Once perf has ended. */
void observe_end(struct observations *observations, struct record_request *request,
		 const struct facts *facts, struct outcome outcome);

/* Puts them into a finished recording, behind a command line that replaces perf's. */
bool observations_save(const struct observations *observations, const word_list *command_line,
		       int fd, const struct header *header, struct error *error);
