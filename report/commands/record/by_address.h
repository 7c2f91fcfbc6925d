/*
 * Filtering by address, for a filter that the kernel would not put on its file's code.
 *
 * An address needs no inode, but it is known only once the code is mapped. So the command is held
 * under ptrace until the kernel or the dynamic loader has mapped each filter's file, which is
 * before any code of those files has run. Then perf attaches to it, and it is let go.
 */
#pragma once

#include "report/commands/record/request.h"
#include "report/facts/facts.h"

/*
 * Sets `by_address` in all of the probe's filters on files, if one of them needs it. Yields the
 * reason as a clause, or NULL if none does.
 */
const char *filters_choose_addresses(struct facts *facts, struct record_request *request);

/*
 * Both fill `addresses`, with one range for each filter, or else complain. command_hold() yields
 * the pid of the stopped command, or -1 once it has been killed.
 */
pid_t command_hold(const struct facts *facts, struct record_request *request,
		   struct range *addresses);
bool task_find_addresses(const struct facts *facts, struct record_request *request,
			 struct range *addresses);

void command_release(pid_t command);
void command_abandon(pid_t command);
