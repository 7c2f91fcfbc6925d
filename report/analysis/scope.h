/*
 * Which samples the user asked for: by process, command, cgroup, container or namespace.
 *
 * A sample must meet every condition that is given. The conditions are applied to groups, after the
 * whole recording is read.
 */
#pragma once

#include "reader/base/text.h"
#include "report/analysis/groups.h"
#include "report/analysis/keys.h"
#include "report/sideband/sideband.h"

struct scope {
	uint64_t keys; /* the set that the groups must have been counted by */
	struct map pids;
	bool own_pid_ns;
	char *cgroup; /* with no slash at its end, so the root is "" */
	const char *container;
	uint64_t cgroup_ns;
	uint64_t pid_ns;
	VECTOR(char *) comms;
};

/*
 * Drops the groups outside the scope. Returns how many samples it dropped because their cgroup or
 * namespace is unknown.
 */
uint64_t scope_apply(const struct scope *scope, struct groups *groups,
		     const struct sideband *sideband);

/* Lists the first few containers whose IDs start with `prefix`. Returns how many there are. */
size_t list_containers(const struct sideband *sideband, const char *prefix, struct text *list);

void scope_deinit(struct scope *scope);
