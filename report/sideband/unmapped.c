#include "report/sideband/unmapped.h"

/*
 * The most mappings and ancestors to search for one process. Past that, we assume that it is
 * mapped.
 */
#define MAX_STEPS 4096

static bool holds_any(const struct mapping *mapping, const struct sampled_process *sampled)
{
	for (size_t i = 0; i < min_u64(sampled->samples.count, ARRAY_SIZE(sampled->last_ips)); i++)
		if (sampled->last_ips[i] - mapping->start < mapping->segment->size)
			return true;
	return false;
}

/* With no samples to go by, any mapping will do. */
static bool may_be_mapped(const struct sideband *sideband, const struct task *process,
			  const struct sampled_process *sampled)
{
	for (unsigned int steps = 0; process;
	     process = sideband_task(sideband, process->parent_pid)) {
		process_mappings_for_each(mapping, sideband, process)
			if (!sampled || holds_any(mapping, sampled) || ++steps >= MAX_STEPS)
				return true;
		if (!process->forks.count)
			return false;
		if (++steps >= MAX_STEPS)
			return true;
	}
	return false;
}

struct unmapped_processes unmapped_in_samples(const struct sideband *sideband)
{
	struct unmapped_processes unmapped = { 0 };
	const struct sampled_process *most = NULL;

	map_for_each(entry, &sideband->sampled) {
		const struct sampled_process *each = entry->value;

		unmapped.all_samples += each->samples.count;
		if (may_be_mapped(sideband, sideband_task(sideband, each->pid), each))
			continue;
		unmapped.count++;
		unmapped.samples += each->samples.count;
		if (!most || (compare_u64(each->samples.count, most->samples.count)
				      ?: compare_u64((uint32_t)most->pid, (uint32_t)each->pid)) > 0)
			most = each;
	}
	if (most) {
		unmapped.pid = most->pid;
		unmapped.offset = most->samples.offset;
	}
	return unmapped;
}

struct unmapped_processes unmapped_in_trace(const struct sideband *sideband)
{
	struct unmapped_processes unmapped = { 0 };

	vector_for_each(each, &sideband->tasks) {
		const struct task *task = *each;

		if (task->pid <= 0 || task->tid != task->pid || !task->trace_starts.count ||
		    may_be_mapped(sideband, task, NULL) || unmapped.count++)
			continue;
		unmapped.pid = task->pid;
		unmapped.offset = task->trace_starts.offset;
	}
	return unmapped;
}
