#include "report/sideband/schedule.h"

#include "reader/base/search.h"
#include "reader/limits.h"

#define MAX_ENTRIES (64 * MIB)
#define MAX_TIMESLICES_IN_RANGE 256

#define NOBODY (-2) /* none of the tasks that were followed */
#define ANYBODY NO_TASK

struct timeslice {
	uint64_t since;
	uint32_t sequence;
	struct task_id task;
};

struct cpu {
	VECTOR(struct timeslice) timeslices;
	uint64_t last_heard;
	struct cutoff cutoff;
};

void schedule_deinit(struct schedule *schedule)
{
	map_for_each(entry, &schedule->cpus) {
		vector_deinit(&((struct cpu *)entry->value)->timeslices);
		free(entry->value);
	}
	map_deinit(&schedule->cpus);
}

static void add_timeslice(struct schedule *schedule, struct cpu *cpu, uint64_t since,
			  struct task_id task)
{
	if (schedule->entries >= MAX_ENTRIES) {
		cutoff_lower(&cpu->cutoff, since);
		schedule->is_full = true;
		return;
	}
	*vector_push(&cpu->timeslices) =
		(struct timeslice){ since, (uint32_t)schedule->entries++, task };
}

static void add_to_cpu(struct schedule *schedule, const struct record *record)
{
	struct cpu *cpu = map_get(&schedule->cpus, (uint32_t)record->id.cpu);
	bool leaving = record->misc & MISC_SWITCH_OUT;
	struct task_id own = { record->id.pid, record->id.tid };
	uint64_t time = record->id.time;

	/* A CPU past this limit cannot have a stream either. */
	if (!cpu && schedule->cpus.count >= MAX_STREAMS)
		return;
	if (!cpu) {
		cpu = alloc_one(struct cpu);
		map_set(&schedule->cpus, (uint32_t)record->id.cpu, cpu);
	}
	switch (record->type) {
	case RECORD_SWITCH:
		add_timeslice(schedule, cpu, time,
			      leaving ? (struct task_id){ NOBODY, NO_TASK } : own);
		schedule->has_switches = true;
		break;
	case RECORD_SWITCH_CPU_WIDE:
		add_timeslice(schedule, cpu, time, leaving ? record->task : own);
		schedule->has_switches = true;
		break;
	case RECORD_ITRACE_START:
		add_timeslice(schedule, cpu, time, record->task);
		break;
	case RECORD_LOST:
		add_timeslice(schedule, cpu, cpu->last_heard, (struct task_id){ ANYBODY, NO_TASK });
		break;
	default:
		break;
	}
	cpu->last_heard = time;
}

void schedule_add(struct schedule *schedule, const struct record *record, struct damage *damage)
{
	if (record->id.cpu != NO_CPU && record->id.time)
		add_to_cpu(schedule, record);
	else if (record->type == RECORD_LOST)
		schedule->lost_anywhere = true;
	if (schedule->is_full)
		damage_note_limit(damage, record->offset, MAX_ENTRIES, "context switches");
}

static int compare_timeslices(const void *left, const void *right)
{
	const struct timeslice *a = left;
	const struct timeslice *b = right;

	return compare_u64(a->since, b->since) ?: compare_u64(a->sequence, b->sequence);
}

void schedule_finish(struct schedule *schedule)
{
	map_for_each(entry, &schedule->cpus)
		vector_sort(&((struct cpu *)entry->value)->timeslices, compare_timeslices);
}

void schedule_visit_timeslices(const struct schedule *schedule, timeslice_visitor *visit,
			       void *context)
{
	map_for_each(entry, &schedule->cpus) {
		const struct cpu *cpu = entry->value;

		vector_for_each(timeslice, &cpu->timeslices) {
			uint64_t end = timeslice == vector_last(&cpu->timeslices)
					       ? END_OF_TIME
					       : timeslice[1].since - 1;

			if (timeslice->task.tid >= 0 && end >= timeslice->since)
				visit(context, timeslice->task.tid,
				      (struct time_range){ timeslice->since, end });
		}
	}
}

static bool candidate_pids_add(struct candidate_pids *candidates, struct task_id task)
{
	for (size_t i = 0; i < candidates->count; i++) {
		if (candidates->pids[i] != task.pid)
			continue;
		if (candidates->tids[i] != task.tid)
			candidates->tids[i] = NO_TASK;
		return true;
	}
	if (candidates->count == MAX_CANDIDATE_PIDS)
		return false;
	candidates->pids[candidates->count] = task.pid;
	candidates->tids[candidates->count++] = task.tid;
	return true;
}

bool schedule_running(const struct schedule *schedule, int32_t cpu_number, struct time_range when,
		      struct candidate_pids *candidates)
{
	const struct cpu *cpu = map_get(&schedule->cpus, (uint32_t)cpu_number);

	candidates->count = 0;
	candidates->valid = ALL_TIME;
	if (!cpu || !schedule->has_switches || schedule->lost_anywhere)
		return false;

	size_t begun = vector_count_until(&cpu->timeslices, when.from);
	size_t end = vector_count_until(&cpu->timeslices, when.to);

	if (end)
		candidates->valid.from = cpu->timeslices.items[end - 1].since;
	if (end < cpu->timeslices.count)
		candidates->valid.to = cpu->timeslices.items[end].since - 1;
	cutoff_narrow(&cpu->cutoff, when.to, &candidates->valid);
	if (!begun || cutoff_hides(&cpu->cutoff, when.to) || end - begun > MAX_TIMESLICES_IN_RANGE)
		return false;
	for (size_t i = begun - 1; i < end; i++) {
		struct task_id task = cpu->timeslices.items[i].task;

		if (task.pid != NOBODY && (task.pid < 0 || !candidate_pids_add(candidates, task)))
			return false;
	}
	return candidates->count;
}
