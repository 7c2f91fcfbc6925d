#include "reader/base/search.h"
#include "reader/limits.h"
#include "report/sideband/sideband.h"

#define MAX_REMAPPINGS 64 /* of one address, within the time range of one question */
#define HUGE_PAGE_SIZE (2 * MIB)
#define KERNEL_KEY BIT(32) /* in `by_tid`, where no tid can be */

/* ---- The index */

struct space_state {
	uint64_t since;
	uint64_t born; /* the fork or exec that began this address space */
	const struct space *space;
};

/* Each state holds until the next one begins. */
struct task_history {
	VECTOR(struct task_state) states;
	VECTOR(struct space_state) spaces; /* only of a process */
	const struct dso *program;	   /* the first file that its last address space mapped */
};

#define state_at(states, time) \
	({ \
		size_t count_ = vector_count_until((states), (time)); \
		count_ ? &(states)->items[count_ - 1] : NULL; \
	})

/* The time range of the state at `time`, or the time range before the first state. */
#define time_range_of_state(states, time) \
	({ \
		size_t begun_ = vector_count_until((states), (time)); \
		(struct time_range){ begun_ ? (states)->items[begun_ - 1].since : 0, \
				     begun_ < (states)->count ? (states)->items[begun_].since - 1 \
							      : END_OF_TIME }; \
	})

/* A state that arrives out of order gets the start time of the previous state. */
#define append_state(states, state) \
	do { \
		if ((states)->count) \
			(state).since = max_u64((state).since, vector_last(states)->since); \
		*vector_push(states) = (state); \
	} while (0)

void history_deinit(struct history *history)
{
	map_for_each(entry, &history->by_tid) {
		struct task_history *task = entry->value;

		vector_deinit(&task->states);
		vector_deinit(&task->spaces);
		free(task);
	}
	map_deinit(&history->by_tid);
	map_deinit(&history->copies);
	replay_deinit(&history->replay);
	arena_deinit(&history->spaces);
}

static struct task_history *find_or_add(struct sideband *sideband, uint64_t key)
{
	struct task_history *task = map_get(&sideband->history.by_tid, key);

	if (!task) {
		task = alloc_one(struct task_history);
		map_set(&sideband->history.by_tid, key, task);
	}
	return task;
}

static const struct task_state *task_state_at(const struct sideband *sideband, int32_t tid,
					      uint64_t time)
{
	const struct task_history *task = map_get(&sideband->history.by_tid, (uint32_t)tid);

	return task ? state_at(&task->states, time) : NULL;
}

const struct task_state *history_task_state(const struct sideband *sideband, int32_t tid,
					    uint64_t time)
{
	return cutoff_hides(&sideband->history.of_tasks, time) ? NULL
							       : task_state_at(sideband, tid, time);
}

void history_narrow_to_state(const struct sideband *sideband, int32_t tid, uint64_t time,
			     struct time_range *valid)
{
	const struct task_history *task = map_get(&sideband->history.by_tid, (uint32_t)tid);

	cutoff_narrow(&sideband->history.of_tasks, time, valid);
	if (task)
		time_range_narrow(valid, time_range_of_state(&task->states, time));
}

static const struct space_state *space_at(const struct sideband *sideband, uint64_t key,
					  uint64_t time)
{
	const struct task_history *task = map_get(&sideband->history.by_tid, key);

	return task ? state_at(&task->spaces, time) : NULL;
}

bool history_has_address_space(const struct sideband *sideband, int32_t pid)
{
	return space_at(sideband, (uint32_t)pid, END_OF_TIME);
}

/* The parent's address space. Marks the child as traced if its parent is. */
static const struct space *inherit(struct sideband *sideband, const struct task_event *fork)
{
	const struct space_state *state =
		space_at(sideband, (uint32_t)fork->parent.pid, END_OF_TIME);
	const struct task *parent = sideband_task(sideband, fork->parent.pid);
	struct task *child = map_get(&sideband->by_tid, (uint32_t)fork->task.tid);

	if (parent && parent->traced)
		child->traced = true;
	return state ? state->space : NULL;
}

static void apply_task_event(struct sideband *sideband, const struct task_event *event)
{
	bool is_fork = event->type == RECORD_FORK;
	const struct task_state *before =
		task_state_at(sideband, is_fork ? event->parent.tid : event->task.tid, END_OF_TIME);
	struct task_state state = before ? *before : (struct task_state){ 0 };
	struct space_state space = { .since = event->time, .born = event->time };
	bool new_space = false;

	if (event->type == RECORD_COMM) {
		state.comm = event->comm;
		new_space = event->exec;
	} else if (event->type == RECORD_NAMESPACES) {
		state.pid_ns = event->namespaces->inodes[NAMESPACE_PID];
		state.cgroup_ns = event->namespaces->inodes[NAMESPACE_CGROUP];
	} else if (event->task.pid == event->task.tid && event->task.pid != event->parent.pid) {
		/* A FORK that perf synthesized says nothing of what the task inherited. */
		if (event->exec || !event->time || event->parent.pid <= 0)
			state = (struct task_state){ 0 };
		else
			space.space = inherit(sideband, event);
		new_space = true;
	}
	state.since = event->time;
	state.pid = event->task.pid;

	struct task_history *task = find_or_add(sideband, (uint32_t)event->task.tid);

	append_state(&task->states, state);
	if (new_space) {
		task = find_or_add(sideband, (uint32_t)event->task.pid);
		task->program =
			space.space ? find_or_add(sideband, (uint32_t)event->parent.pid)->program
				    : NULL;
		append_state(&task->spaces, space);
	}
}

static uint64_t end_of(const struct mapping *mapping)
{
	return add_saturating(mapping->start, mapping->segment->size);
}

/* A JIT maps the same pages over and over, which changes nothing. */
static bool is_in_place(const struct sideband *sideband, const struct space *space,
			const struct mapping *mapping)
{
	struct address_range range = { 0, UINT64_MAX };
	uint32_t number = space_find_range(space, mapping->start, &range);
	const struct mapping *old = number ? &sideband->mappings.items[number - 1] : NULL;

	return old && old->segment == mapping->segment && old->start == mapping->start &&
	       old->segment->dso->kind != DSO_FILE && range.last >= end_of(mapping) - 1;
}

/*
 * Whether anonymous memory holds a copy of the file's code that was there. munmap leaves no record,
 * so it might also be new code in the place of a library that was closed. That is ruled out for the
 * program itself, and improbable where it fits huge pages or the library's code exactly.
 */
static bool is_copy_of(const struct mapping *anonymous, const struct mapping *file,
		       const struct dso *program)
{
	if (!dso_is_generated(anonymous->segment->dso) || file->segment->dso->kind != DSO_FILE ||
	    end_of(anonymous) > end_of(file))
		return false;

	bool same_start = anonymous->start == file->start;
	bool same_end = end_of(anonymous) == end_of(file);

	/* A file is first mapped whole. Anonymous memory that then replaces its end is the bss. */
	if (!file->segment->file_offset && same_end && !same_start)
		return false;
	return file->segment->dso == program || (same_start && same_end) ||
	       (anonymous->start | end_of(anonymous)) % HUGE_PAGE_SIZE == 0;
}

const struct dso *history_copied_file(const struct sideband *sideband,
				      const struct mapping *mapping)
{
	return map_get(&sideband->history.copies, (uint64_t)(mapping - sideband->mappings.items));
}

static void apply_mapping(struct sideband *sideband, const struct mapping *mapping)
{
	const struct segment *segment = mapping->segment;
	uint64_t start = mapping->start;
	uint64_t end = end_of(mapping);

	if (!segment->executable || segment->guest || start == end ||
	    (!segment->kernel && mapping->pid <= 0 && mapping->offset != NO_OFFSET))
		return;
	/* Early versions of perf let the kernel's map start near address 0. */
	if (segment->dso->kind == DSO_KERNEL && segment->file_offset < end)
		start = max_u64(start, segment->file_offset);

	struct task_history *process =
		find_or_add(sideband, segment->kernel ? KERNEL_KEY : (uint32_t)mapping->pid);
	struct space_state state =
		process->spaces.count ? *vector_last(&process->spaces) : (struct space_state){ 0 };
	uint32_t index = (uint32_t)(mapping - sideband->mappings.items);
	struct address_range around = { 0, UINT64_MAX };
	const struct mapping *old =
		sideband_mapping(sideband, space_find_range(state.space, start, &around));

	/*
	 * If we only look for copied code, an anonymous mapping matters only where it replaces
	 * another.
	 */
	if (!(sideband->needs & NEED_HISTORY) && dso_is_generated(segment->dso) && !old &&
	    around.last >= end - 1)
		return;
	if (is_in_place(sideband, state.space, mapping))
		return;
	if (old && is_copy_of(mapping, old, process->program)) {
		map_set(&sideband->history.copies, index, (void *)old->segment->dso);
		return;
	}
	if (!process->program && segment->dso->kind == DSO_FILE)
		process->program = segment->dso;
	state.since = mapping->time;
	state.space = space_with(&sideband->history.spaces, state.space, start, end, index + 1);
	append_state(&process->spaces, state);
}

static void apply(void *context, const struct task_event *event, const struct mapping *mapping)
{
	struct sideband *sideband = context;

	if (event)
		apply_task_event(sideband, event);
	if (!mapping)
		return;
	if (sideband->history.spaces.size < MAX_SIDEBAND_BYTES) {
		apply_mapping(sideband, mapping);
		return;
	}
	cutoff_lower(&sideband->history.of_mappings, mapping->time);
	damage_note_limit(&sideband->damage, mapping->offset, MAX_SIDEBAND_BYTES,
			  "bytes in the index of mappings");
}

void history_flush_until(struct sideband *sideband, uint64_t time)
{
	replay_until(&sideband->history.replay, sideband, time, apply, sideband);
}

/* ---- Addresses */

/* Subtract this from an address to get its offset in the DSO. */
static uint64_t bias_of(const struct mapping *mapping)
{
	enum dso_kind kind = mapping->segment->dso->kind;

	if (kind == DSO_FILE)
		return mapping->start - mapping->segment->file_offset;
	return kind == DSO_SPECIAL ? mapping->start : 0;
}

static bool maps_alike(const struct mapping *a, const struct mapping *b)
{
	return a->segment->dso == b->segment->dso && bias_of(a) == bias_of(b);
}

/*
 * Whether code that ran during either mapping belongs to `newer`. A file is first mapped whole,
 * from offset 0, and the holes between its segments are then unmapped, which leaves no record. So a
 * later mapping strictly inside it has filled such a hole.
 */
static bool supersedes(const struct mapping *newer, const struct mapping *older)
{
	if (maps_alike(newer, older))
		return true;
	return older->segment->dso->kind == DSO_FILE && !older->segment->file_offset &&
	       older->start < newer->start && end_of(newer) < end_of(older);
}

static enum mapped locate(const struct sideband *sideband, uint64_t key, uint64_t address,
			  struct time_range when, struct dso_offset *location)
{
	const struct mapping *newest = NULL;
	const struct space_state *state;
	uint64_t newest_born = 0;
	uint64_t time = when.to;

	if (cutoff_hides(&sideband->history.of_mappings, time) ||
	    cutoff_hides(&sideband->history.of_tasks, time))
		return MAPPED_AMBIGUOUSLY;
	for (unsigned int step = 0; (state = space_at(sideband, key, time)); step++) {
		if (step == MAX_REMAPPINGS)
			return MAPPED_AMBIGUOUSLY;

		uint32_t number = space_find(state->space, address);
		const struct mapping *mapping =
			number ? &sideband->mappings.items[number - 1] : NULL;
		uint64_t since = max_u64(state->born, mapping ? mapping->time : 0);

		if (mapping && mapping->segment->dso != &unknown_kernel_dso) {
			if (!newest) {
				newest = mapping;
				newest_born = state->born;
			} else if (!supersedes(newest, mapping) ||
				   (state->born != newest_born &&
				    mapping->segment->dso != newest->segment->dso)) {
				return MAPPED_AMBIGUOUSLY;
			}
		}
		if (since <= when.from)
			break;
		time = since - 1;
	}
	if (!newest)
		return MAPPED_NOWHERE;
	*location = (struct dso_offset){ newest->segment->dso, address - bias_of(newest) };
	return MAPPED_ONCE;
}

enum mapped history_locate(const struct sideband *sideband, int32_t pid, uint64_t address,
			   struct time_range when, struct dso_offset *location)
{
	return locate(sideband, (uint32_t)pid, address, when, location);
}

struct dso_offset history_locate_in_kernel(const struct sideband *sideband, uint64_t address,
					   struct time_range when)
{
	struct dso_offset location = { &unknown_kernel_dso, address };

	locate(sideband, KERNEL_KEY, address, when, &location);
	return location;
}

/* ---- From a location back to its address */

/* Reused IDs can make a process seem its own ancestor. */
#define MAX_ANCESTORS 64

struct address_search {
	int32_t pid;
	struct dso_offset location;
	uint64_t time;
	unsigned int candidates; /* 2 for several that differ */
	uint64_t address;
};

/* True if the process surely had the location where this mapping puts it. */
static bool try_mapping(const struct sideband *sideband, const struct mapping *mapping,
			struct address_search *search)
{
	if (mapping->segment->dso != search->location.dso)
		return false;

	uint64_t address = search->location.offset + bias_of(mapping);
	struct time_range when = { search->time, search->time ?: END_OF_TIME };
	struct dso_offset found;

	if (address - mapping->start >= mapping->segment->size)
		return false;
	search->candidates = search->candidates && address != search->address ? 2 : search->candidates ?: 1;
	search->address = address;
	return history_locate(sideband, search->pid, address, when, &found) == MAPPED_ONCE &&
	       dso_offset_compare(found, search->location) == 0;
}

bool history_address_of(const struct sideband *sideband, int32_t pid, struct dso_offset location,
			uint64_t time, uint64_t *address)
{
	struct address_search search = { pid, location, time, .address = location.offset };
	const struct task *process = sideband_task(sideband, pid);
	bool is_sure = !location.dso || !dso_has_offsets(location.dso);

	/* A forked process has its parent's mappings. */
	for (size_t i = 0; process && !is_sure && i < MAX_ANCESTORS; i++) {
		process_mappings_for_each(each, sideband, process)
			is_sure = is_sure || try_mapping(sideband, each, &search);
		process = sideband_task(sideband, process->parent_pid);
	}
	if (!is_sure && !search.candidates)
		code_mappings_for_each(mapping, sideband)
			is_sure = is_sure || try_mapping(sideband, mapping, &search);
	*address = search.address;
	return is_sure || search.candidates == 1;
}

/* ---- Extents */

/* The first later state with another mapping at the address, or with a new address space. */
static const struct space_state *next_change(const struct space_state *state,
					     const struct space_state *end, uint64_t address)
{
	uint32_t number = space_find(state->space, address);
	const struct space_state *next = state + 1;

	return next + partition_point(i, next < end ? (size_t)(end - next) : 0,
				      next[i].born == state->born &&
					      space_find(next[i].space, address) == number);
}

static bool is_loaded_ksymbol(const struct mapping *mapping)
{
	return mapping && mapping->segment->ksymbol && !mapping->synthesized;
}

/* The time since which the address has had the same code as in `state`, or has had no code. */
static uint64_t mapped_since(const struct sideband *sideband, uint64_t key,
			     const struct space_state *state, uint64_t address,
			     struct address_range *range)
{
	const struct mapping *newer = NULL;

	for (unsigned int step = 0;; step++) {
		uint32_t number = space_find_range(state->space, address, range);

		if (!number)
			return newer && is_loaded_ksymbol(newer) ? newer->time : state->born;

		const struct mapping *mapping = &sideband->mappings.items[number - 1];

		if (newer && (!maps_alike(newer, mapping) || step == MAX_REMAPPINGS / 2))
			return newer->time;
		if (mapping->time <= state->born)
			return state->born;

		const struct space_state *before = space_at(sideband, key, mapping->time - 1);

		if (!before)
			return is_loaded_ksymbol(mapping) ? mapping->time : state->born;
		state = before;
		newer = mapping;
	}
}

static void narrow_extent(const struct sideband *sideband, uint64_t key, uint64_t address,
			  uint64_t time, struct extent *extent)
{
	const struct task_history *task = map_get(&sideband->history.by_tid, key);

	cutoff_narrow(&sideband->history.of_tasks, time, &extent->valid);
	cutoff_narrow(&sideband->history.of_mappings, time, &extent->valid);
	if (!task || !task->spaces.count)
		return;

	const struct space_state *end = task->spaces.items + task->spaces.count;
	const struct space_state *state = state_at(&task->spaces, time) ?: task->spaces.items;

	uint64_t begins =
		is_loaded_ksymbol(sideband_mapping(sideband, space_find(state->space, address)))
			? state->since
			: state->born;

	if (time < begins) {
		extent->valid.to = min_u64(extent->valid.to, begins - 1);
		return;
	}

	const struct space_state *next = next_change(state, end, address);

	if (next < end && next->born == state->born && !space_find(state->space, address) &&
	    !is_loaded_ksymbol(sideband_mapping(sideband, space_find(next->space, address))))
		next = next_change(next, end, address);
	time_range_narrow(&extent->valid,
			  (struct time_range){ mapped_since(sideband, key, next - 1, address,
							    &extent->addresses),
					       next < end ? next->since - 1 : END_OF_TIME });
}

void history_narrow_to_mapping(const struct sideband *sideband, int32_t pid, uint64_t address,
			       uint64_t time, struct extent *extent)
{
	narrow_extent(sideband, (uint32_t)pid, address, time, extent);
}

void history_narrow_in_kernel(const struct sideband *sideband, uint64_t address, uint64_t time,
			      struct extent *extent)
{
	narrow_extent(sideband, KERNEL_KEY, address, time, extent);
}

static void narrow_to_space(const struct sideband *sideband, uint64_t key, uint64_t time,
			    struct time_range *valid)
{
	const struct task_history *task = map_get(&sideband->history.by_tid, key);

	cutoff_narrow(&sideband->history.of_tasks, time, valid);
	cutoff_narrow(&sideband->history.of_mappings, time, valid);
	if (task)
		time_range_narrow(valid, time_range_of_state(&task->spaces, time));
}

void history_narrow_to_space(const struct sideband *sideband, int32_t pid, uint64_t time,
			     struct time_range *valid)
{
	narrow_to_space(sideband, (uint32_t)pid, time, valid);
}

void history_narrow_to_kernel_space(const struct sideband *sideband, uint64_t time,
				    struct time_range *valid)
{
	narrow_to_space(sideband, KERNEL_KEY, time, valid);
}
