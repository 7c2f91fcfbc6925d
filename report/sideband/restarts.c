#include "report/sideband/restarts.h"

#include "reader/limits.h"
#include "report/sideband/sideband.h"

#define MAX_SWITCH_INS MIB

/* What came last in a ring buffer. */
enum last_record {
	LAST_UNKNOWN,
	LAST_OTHER,
	LAST_AUX, /* an AUX record that no context switch explains */
	LAST_SWITCH_IN,
	LAST_SWITCH_OUT,
	LAST_STOP_AT_SWITCH, /* a switch out, and then its AUX record */
};

struct ring {
	enum last_record last;
	struct task_id task; /* of that record */
	int32_t exited;	     /* the last thread to exit here, which has no event any more */
	int32_t preempted; /* a thread that was switched out just after an AUX record, or NO_TASK */
};

void restarts_deinit(struct restarts *restarts)
{
	map_deinit(&restarts->rings);
	vector_deinit(&restarts->by_mapping);
	vector_deinit(&restarts->switch_ins);
}

void restarts_forget(struct restarts *restarts)
{
	restarts_deinit(restarts);
	*restarts = (struct restarts){ 0 };
}

uint64_t record_ring(const struct record *record)
{
	return record->id.cpu == NO_CPU ? BIT(32) | (uint32_t)record->id.tid
					: (uint32_t)record->id.cpu;
}

/* NULL past the limit. */
static struct ring *ring_of(struct sideband *sideband, const struct record *record)
{
	struct map *rings = &sideband->restarts.rings;
	uint64_t key = record_ring(record);
	struct ring *ring = map_get(rings, key);

	if (!ring && rings->count < MAX_STREAMS) {
		ring = arena_one(&sideband->arena, struct ring);
		ring->preempted = ring->exited = NO_TASK;
		map_set(rings, key, ring);
	}
	return ring;
}

static enum last_record on_switch_out(struct ring *ring, struct task_id task)
{
	if (ring->last == LAST_AUX && ring->task.tid == task.tid)
		ring->preempted = task.tid;
	return LAST_SWITCH_OUT;
}

static enum last_record on_switch_in(struct sideband *sideband, struct ring *ring,
				     struct task_id task, uint64_t time)
{
	struct restarts *restarts = &sideband->restarts;
	bool is_direct = ring->last == LAST_SWITCH_OUT && ring->task.tid != task.tid &&
			 ring->task.tid != ring->exited;

	if (task.tid > 0 && sideband_task(sideband, task.tid) &&
	    restarts->switch_ins.count < MAX_SWITCH_INS)
		*vector_push(&restarts->switch_ins) = (struct switch_in){
			time, task, is_direct ? ring->task : (struct task_id){ NO_TASK, NO_TASK }
		};
	if (ring->preempted != task.tid)
		return LAST_SWITCH_IN;
	ring->preempted = NO_TASK;
	return LAST_AUX;
}

/* An exec or an exit stops the event for certain, so it shows whether a stop leaves a record. */
static void on_certain_stop(struct sideband *sideband, const struct record *record,
			    enum last_record last)
{
	const struct task *process = sideband_task(sideband, record->id.pid);

	if (last == LAST_AUX)
		sideband->restarts.marked_execs += record->type == RECORD_COMM;
	else if (last == LAST_OTHER && process && process->traced)
		sideband->restarts.silent_stops++;
}

static void on_mapping(struct sideband *sideband, const struct record *record,
		       enum last_record last)
{
	struct restarts *restarts = &sideband->restarts;
	const struct mapping *mapping = vector_last(&sideband->mappings);

	/* The sideband keeps only some mappings. */
	if (!mapping || restarts->by_mapping.count == sideband->mappings.count ||
	    mapping->offset != record->offset)
		return;
	while (restarts->by_mapping.count + 1 < sideband->mappings.count)
		*vector_push(&restarts->by_mapping) = LAST_UNKNOWN;
	*vector_push(&restarts->by_mapping) = (uint8_t)last;
}

static enum last_record next_state(struct sideband *sideband, struct ring *ring,
				   const struct record *record, struct task_id task)
{
	enum last_record last = ring->task.tid == task.tid ? ring->last : LAST_UNKNOWN;

	switch (record->type) {
	case RECORD_AUX:
		return last == LAST_SWITCH_OUT || last == LAST_STOP_AT_SWITCH ? LAST_STOP_AT_SWITCH
									      : LAST_AUX;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		sideband->restarts.has_switches = true;
		return record->misc & MISC_SWITCH_OUT
			       ? on_switch_out(ring, task)
			       : on_switch_in(sideband, ring, task, record->id.time);
	case RECORD_COMM:
	case RECORD_EXIT:
		if (record->type == RECORD_EXIT)
			ring->exited = record->fork.task.tid;
		if (record->type == RECORD_EXIT || record->misc & MISC_COMM_EXEC)
			on_certain_stop(sideband, record, last);
		return LAST_OTHER;
	case RECORD_MMAP:
	case RECORD_MMAP2:
		on_mapping(sideband, record, last);
		return LAST_OTHER;
	case RECORD_FORK:
		return LAST_OTHER;
	default:
		return LAST_UNKNOWN;
	}
}

static bool is_relevant(uint32_t type)
{
	return type == RECORD_AUX || type == RECORD_SWITCH || type == RECORD_SWITCH_CPU_WIDE ||
	       type == RECORD_COMM || type == RECORD_EXIT || type == RECORD_FORK ||
	       type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_LOST;
}

void restarts_add(struct sideband *sideband, const struct record *record)
{
	struct task_id task = { record->id.pid, record->id.tid };

	/* Nothing is kept for a recording in which no tracer starts. */
	if (!is_relevant(record->type) && record->type != RECORD_ITRACE_START)
		return;
	if (!sideband->restarts.rings.count && record->type != RECORD_ITRACE_START &&
	    record->type != RECORD_AUX)
		return;

	struct ring *ring = ring_of(sideband, record);

	if (!ring || record->type == RECORD_ITRACE_START)
		return;
	ring->last = next_state(sideband, ring, record, task);
	ring->task = task;
}

static int by_time(const void *left, const void *right)
{
	const struct switch_in *a = left, *b = right;

	return compare_u64(a->time, b->time)
		       ?: compare_u64((uint32_t)a->task.tid, (uint32_t)b->task.tid);
}

/* A switch with no AUX record shows a swap only if every stop is known to leave such a record. */
bool restarts_show_swaps(const struct restarts *restarts)
{
	return restarts_are_marked(restarts) && restarts->switch_ins.count &&
	       restarts->switch_ins.count < MAX_SWITCH_INS;
}

void restarts_finish(struct restarts *restarts)
{
	if (!restarts_show_swaps(restarts))
		vector_deinit(&restarts->switch_ins);
	vector_sort(&restarts->switch_ins, by_time);
}

enum restart restart_for(const struct sideband *sideband, const struct mapping *mapping)
{
	const struct restarts *restarts = &sideband->restarts;
	size_t index = (size_t)(mapping - sideband->mappings.items);
	enum last_record last = index < restarts->by_mapping.count
					? restarts->by_mapping.items[index]
					: LAST_UNKNOWN;

	if (mapping->synthesized)
		return RESTART_UNKNOWN;
	/* With no SWITCH records, the AUX record may be that of a switch. */
	if (last == LAST_AUX && restarts->has_switches)
		return RESTART_SEEN;
	/* Just after a switch, the event may have had no bytes to announce. */
	return last == LAST_OTHER && restarts_are_marked(restarts) ? RESTART_MISSING
								   : RESTART_UNKNOWN;
}
