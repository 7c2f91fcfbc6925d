#include "report/sideband/sideband.h"

#include "reader/base/search.h"
#include "reader/limits.h"

#define MAX_TASK_EVENTS (2 * MAX_TASKS)
#define MAX_SAMPLED_PROCESSES (256 * KIB)
#define MAX_POKED_BYTES (16 * MIB)
#define KSYMBOL_BPF 1
#define X86_PAGE_SIZE (4 * KIB)
#define LOWEST_USER_TOP BIT(38) /* of RISC-V with Sv39 */

void sideband_deinit(struct sideband *sideband)
{
	vector_deinit(&sideband->tasks);
	vector_deinit(&sideband->task_events);
	vector_deinit(&sideband->mappings);
	vector_deinit(&sideband->text_pokes);
	vector_deinit(&sideband->mappers);
	map_deinit(&sideband->sampled);
	map_deinit(&sideband->cgroups);
	history_deinit(&sideband->history);
	restarts_deinit(&sideband->restarts);
	schedule_deinit(&sideband->schedule);
	map_deinit(&sideband->by_tid);
	map_deinit(&sideband->segments);
	map_deinit(&sideband->dsos);
	arena_deinit(&sideband->arena);
}

static bool has_room(struct sideband *sideband, uint64_t offset, uint64_t used, uint64_t limit,
		     const char *things)
{
	if (used >= limit)
		return damage_note_limit(&sideband->damage, offset, limit, things);
	if (sideband->arena.size >= MAX_SIDEBAND_BYTES)
		return damage_note_limit(&sideband->damage, offset, MAX_SIDEBAND_BYTES,
					 "bytes of tasks and mappings");
	return true;
}

/* As has_room(), for a record without which later answers could be wrong. */
static bool has_room_in_history(struct sideband *sideband, struct cutoff *cutoff, uint64_t offset,
				uint64_t used, uint64_t limit, const char *things)
{
	if (has_room(sideband, offset, used, limit, things))
		return true;
	cutoff_lower(cutoff, sideband->now);
	return false;
}

static const char *intern(struct sideband *sideband, struct slice text)
{
	return arena_intern(&sideband->arena, text.chars, text.length);
}

static bool sample_id_has(const struct record *record, enum sample_field field)
{
	const struct event *event = record->id.event;

	return event && attr_flag(&event->attr, ATTR_SAMPLE_ID_ALL) &&
	       attr_samples(&event->attr, field);
}

/*
 * The records that perf writes itself have a sample ID of zeros. If the sample ID has no time and
 * no tid, we count all records before the start of the recording as perf's own.
 */
static bool is_synthesized(const struct sideband *sideband, const struct record *record)
{
	if (sample_id_has(record, SAMPLE_TIME))
		return !record->id.time;
	return sample_id_has(record, SAMPLE_TID) ? record->id.tid <= 0 : !sideband->has_begun;
}

/* Before 4.20, perf did not mark the FORK records that it synthesized for running threads. */
static bool is_synthesized_fork(const struct sideband *sideband, const struct record *record)
{
	return record->type == RECORD_FORK &&
	       (record->misc & MISC_FORK_EXEC ||
		(sample_id_has(record, SAMPLE_TID) && is_synthesized(sideband, record)));
}

/* ---- Tasks */

/* NULL past a limit. */
static struct task *find_or_add_task(struct sideband *sideband, struct task_id id, uint64_t offset)
{
	struct task *task = map_get(&sideband->by_tid, (uint32_t)id.tid);

	if (task || !has_room_in_history(sideband, &sideband->history.of_tasks, offset,
					 sideband->tasks.count, MAX_TASKS, "tasks"))
		return task;
	task = arena_one(&sideband->arena, struct task);
	*task = (struct task){ .pid = id.pid, .tid = id.tid, .parent_pid = NO_TASK };
	map_set(&sideband->by_tid, (uint32_t)id.tid, task);
	*vector_push(&sideband->tasks) = task;
	return task;
}

static void add_task_event(struct sideband *sideband, const struct record *record,
			   struct task_id id)
{
	if (id.pid <= 0 || id.tid <= 0 || misc_is_guest(record->misc) ||
	    !has_room_in_history(sideband, &sideband->history.of_tasks, record->offset,
				 sideband->task_events.count, MAX_TASK_EVENTS, "records of tasks"))
		return;

	struct task_event *event = vector_push(&sideband->task_events);

	*event = (struct task_event){
		.time = sideband->now,
		.mappings_before = (uint32_t)sideband->mappings.count,
		.type = (uint16_t)record->type,
		.exec = record->misc & MISC_COMM_EXEC || is_synthesized_fork(sideband, record),
		.task = id,
	};
	if (record->type == RECORD_FORK)
		event->parent = record->fork.parent;
	else if (record->type == RECORD_COMM)
		event->comm = intern(sideband, record->comm.name);
	else
		event->namespaces = memcpy(arena_one(&sideband->arena, struct namespaces_record),
					   &record->namespaces, sizeof(record->namespaces));
}

static void mark_traced(struct sideband *sideband, int32_t pid, uint64_t offset)
{
	struct task *process =
		pid > 0 ? find_or_add_task(sideband, (struct task_id){ pid, pid }, offset) : NULL;

	if (process)
		process->traced = true;
}

static void add_to_task(struct sideband *sideband, const struct record *record, struct task_id id)
{
	if (!(sideband->needs & NEED_TASKS) || id.tid == NO_TASK)
		return;

	struct task *task = find_or_add_task(sideband, id, record->offset);

	if (!task)
		return;
	switch (record->type) {
	case RECORD_COMM:
		if (!task->execs.count)
			task->mappings_before_exec = (uint32_t)sideband->mappings.count;
		if (record->misc & MISC_COMM_EXEC)
			occurrences_note(&task->execs, record->offset);
		add_task_event(sideband, record, id);
		break;
	case RECORD_FORK:
		task->parent_pid = record->fork.parent.pid;
		if (!is_synthesized_fork(sideband, record))
			occurrences_note(&task->forks, record->offset);
		add_task_event(sideband, record, id);
		break;
	case RECORD_NAMESPACES:
		task->pid_namespace = record->namespaces.inodes[NAMESPACE_PID];
		task->namespaces_offset = record->offset;
		add_task_event(sideband, record, id);
		break;
	case RECORD_EXIT:
		if (task->parent_pid == NO_TASK)
			task->parent_pid = record->fork.parent.pid;
		if (!task->exits.count)
			task->mappings_before_exit = (uint32_t)sideband->mappings.count;
		occurrences_note(&task->exits, record->offset);
		break;
	default:
		task->ran = true;
		if (record->type == RECORD_ITRACE_START)
			occurrences_note(&task->trace_starts, record->offset);
		if (record->type != RECORD_SWITCH)
			mark_traced(sideband, id.pid, record->offset);
		break;
	}
}

/* ---- Mappings */

/* `wanted.name` must be interned. */
static const struct dso *intern_dso(struct sideband *sideband, struct dso wanted)
{
	uint64_t key = hash_bytes((uintptr_t)wanted.name ^ (uint64_t)wanted.pid << 32,
				  wanted.build_id.bytes, sizeof(wanted.build_id.bytes));
	struct dso *dso;

	/* On a collision, the next key takes the DSO. */
	for (; (dso = map_get(&sideband->dsos, key)); key++)
		if (dso->name == wanted.name && dso->kind == wanted.kind &&
		    dso->is_32_bit_vdso == wanted.is_32_bit_vdso && dso->pid == wanted.pid &&
		    build_id_equals(&dso->build_id, &wanted.build_id))
			return dso;
	dso = arena_one(&sideband->arena, struct dso);
	*dso = wanted;
	map_set(&sideband->dsos, key, dso);
	return dso;
}

static bool segment_equals(const struct segment *a, const struct segment *b)
{
	return a->path == b->path && a->file_offset == b->file_offset && a->size == b->size &&
	       a->major == b->major && a->minor == b->minor && a->inode == b->inode &&
	       a->generation == b->generation && build_id_equals(&a->build_id, &b->build_id) &&
	       a->executable == b->executable && a->kernel == b->kernel && a->guest == b->guest &&
	       a->ksymbol == b->ksymbol && a->dso == b->dso;
}

static const struct segment *intern_segment(struct sideband *sideband, const struct segment *wanted)
{
	uint64_t words[] = {
		(uintptr_t)wanted->dso, wanted->file_offset,
		wanted->size,		wanted->inode,
		wanted->generation,	(uint64_t)wanted->major << 32 | wanted->minor
	};
	uint64_t key = hash_bytes((uintptr_t)wanted->path, words, sizeof(words));
	struct segment *segment;

	/* On a collision, the next key takes the segment. */
	while ((segment = map_get(&sideband->segments, key)) && !segment_equals(segment, wanted))
		key++;
	if (!segment) {
		segment = arena_one(&sideband->arena, struct segment);
		*segment = *wanted;
		map_set(&sideband->segments, key, segment);
	}
	return segment;
}

static void add_mapping(struct sideband *sideband, const struct segment *segment,
			struct mapping mapping)
{
	struct task_id id = { mapping.pid, mapping.pid };
	struct task *process = find_or_add_task(sideband, id, mapping.offset);

	mapping.segment = intern_segment(sideband, segment);
	mapping.time = sideband->now;
	mapping.previous = process ? process->last_mapping : 0;
	*vector_push(&sideband->mappings) = mapping;
	if (process)
		process->last_mapping = sideband->mappings.count & (BIT(30) - 1);
}

/*
 * exec builds the stack at the very top of user space, where the kernel calls it //anon. On a
 * 64-bit machine the top is a power of two, less a page on x86, and mmap stays well below it.
 */
static bool is_initial_stack(const struct mmap_record *mmap)
{
	uint64_t top = (mmap->start + mmap->size + X86_PAGE_SIZE) & ~(2 * X86_PAGE_SIZE - 1);

	return top >= LOWEST_USER_TOP && !(top & (top - 1));
}

static const struct dso *dso_of(struct sideband *sideband, const struct segment *segment,
				const struct mmap_record *mmap, uint64_t offset)
{
	static const char kernel_name[] = KERNEL_DSO_NAME;
	struct dso dso = { DSO_MODULE, segment->path, segment->build_id, offset, 0, false };

	if (!segment->kernel) {
		dso.kind = user_dso_kind(dso.name);
		dso.is_32_bit_vdso = mmap->start <= UINT32_MAX && string_equals(dso.name, "[vdso]");
		dso.pid = dso.kind == DSO_ANONYMOUS ? mmap->task.pid : 0;
		if (string_equals(dso.name, "//anon") && is_initial_stack(mmap))
			dso.name = intern(sideband, (struct slice){ "[stack]", strlen("[stack]") });
		sideband->has_generated_code |= dso_is_generated(&dso);
	} else if (string_starts_with(dso.name, kernel_name)) {
		/* The path ends in the name of a symbol, whose address is the file offset. */
		const char *symbol = dso.name + strlen(kernel_name);

		if (*symbol && segment->file_offset)
			sideband->anchor = (struct kernel_anchor){ symbol, segment->file_offset,
								   segment->build_id };
		dso.kind = DSO_KERNEL;
		dso.name = kernel_name;
	}
	return intern_dso(sideband, dso);
}

bool sideband_add_mmap(struct sideband *sideband, const struct mmap_record *mmap, uint16_t misc,
		       uint64_t offset, bool synthesized)
{
	if (!has_room_in_history(sideband, &sideband->history.of_mappings, offset,
				 sideband->mappings.count, MAX_MAPPINGS, "mappings"))
		return false;

	struct segment segment = {
		.path = intern(sideband, mmap->path),
		.file_offset = mmap->file_offset,
		.size = mmap->size,
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.generation = mmap->generation,
		.build_id = mmap->build_id,
		.executable = mmap->executable,
		.kernel = misc_cpu_mode(misc) == MODE_KERNEL ||
			  misc_cpu_mode(misc) == MODE_GUEST_KERNEL,
		.guest = misc_is_guest(misc),
	};

	if (segment.executable)
		segment.dso = segment.guest ? &guest_dso : dso_of(sideband, &segment, mmap, offset);
	else if (user_dso_kind(segment.path) != DSO_FILE)
		return true;
	if (segment.dso && segment.dso->kind == DSO_FILE && !segment.kernel &&
	    mmap->task.tid != mmap->task.pid)
		*vector_push(&sideband->mappers) =
			(struct mapper){ sideband->mappings.count, mmap->task.tid };
	add_mapping(sideband, &segment,
		    (struct mapping){ .start = mmap->start,
				      .offset = offset,
				      .pid = mmap->task.pid,
				      .synthesized = synthesized });
	return true;
}

int32_t sideband_mapper(const struct sideband *sideband, const struct mapping *mapping)
{
	size_t index = (size_t)(mapping - sideband->mappings.items);
	size_t count = vector_count_until(&sideband->mappers, index);
	const struct mapper *mapper = count ? &sideband->mappers.items[count - 1] : NULL;

	return mapper && mapper->mapping == index ? mapper->tid : mapping->pid;
}

static void add_ksymbol(struct sideband *sideband, const struct record *record)
{
	const struct ksymbol_record *ksymbol = &record->ksymbol;

	if (misc_is_guest(record->misc) ||
	    !has_room_in_history(sideband, &sideband->history.of_mappings, record->offset,
				 sideband->mappings.count, MAX_MAPPINGS, "mappings"))
		return;

	struct dso dso = {
		.kind = ksymbol->type == KSYMBOL_BPF ? DSO_BPF : DSO_TRAMPOLINE,
		.name = intern(sideband, ksymbol->name),
		.record_offset = record->offset,
	};
	struct segment segment = {
		.path = dso.name,
		.size = ksymbol->size,
		.executable = true,
		.kernel = true,
		.ksymbol = true,
		.dso = ksymbol->flags & KSYMBOL_UNREGISTER ? &unknown_kernel_dso
							   : intern_dso(sideband, dso),
	};

	add_mapping(sideband, &segment,
		    (struct mapping){ .start = ksymbol->address,
				      .offset = record->offset,
				      .pid = NO_TASK,
				      .synthesized = is_synthesized(sideband, record) });
}

static void add_text_poke(struct sideband *sideband, const struct record *record)
{
	struct text_poke_record change = record->text_poke;

	if (misc_is_guest(record->misc) ||
	    !has_room(sideband, record->offset, sideband->poked_bytes, MAX_POKED_BYTES,
		      "bytes of TEXT_POKE records"))
		return;
	sideband->poked_bytes += max_u64(change.old_size, change.new_size) ?: 1;
	change.old = (const uint8_t *)arena_copy(&sideband->arena, change.old, change.old_size);
	change.new = (const uint8_t *)arena_copy(&sideband->arena, change.new, change.new_size);
	*vector_push(&sideband->text_pokes) = (struct text_poke){ sideband->now, change };
}

/*
 * A hash set of all mappings could take more memory than the mappings do. So this works on one
 * process at a time, and its hash table holds only the mappings' numbers.
 */
static void mark_repeats(struct sideband *sideband, const struct task *process)
{
	struct mapping *all = sideband->mappings.items;
	size_t size = 1;

	process_mappings_for_each(mapping, sideband, process)
		size += 2;

	AUTO_FREE uint32_t *later = alloc_zeroed(size, sizeof(*later));

	process_mappings_for_each(mapping, sideband, process) {
		size_t slot = hash_bytes((uintptr_t)mapping->segment, &mapping->start,
					 sizeof(mapping->start)) %
			      size;

		for (; later[slot]; slot = slot + 1 < size ? slot + 1 : 0) {
			struct mapping *other = &all[later[slot] - 1];

			if (other->segment == mapping->segment && other->start == mapping->start) {
				other->repeated = true;
				break;
			}
		}
		later[slot] = (uint32_t)(mapping - all) + 1;
	}
}

const struct mapping *sideband_next_code(const struct sideband *sideband,
					 const struct mapping *mapping)
{
	for (size_t i = mapping ? (size_t)(mapping - sideband->mappings.items) + 1 : 0;
	     i < sideband->mappings.count; i++) {
		mapping = &sideband->mappings.items[i];
		if (!mapping->repeated && mapping->segment->executable &&
		    !mapping->segment->ksymbol)
			return mapping;
	}
	return NULL;
}

/* ---- Records */

static void advance_time(struct sideband *sideband, const struct record *record)
{
	uint64_t time = record->id.time;

	if (!sample_id_has(record, SAMPLE_TIME))
		time = add_saturating(sideband->latest, 1);
	else if (time && (!sideband->earliest || time < sideband->earliest))
		sideband->earliest = time;
	sideband->now = time;
	sideband->latest = max_u64(sideband->latest, time);
}

static void add_sample(struct sideband *sideband, const struct record *record)
{
	/* Only the history needs the times of samples. */
	if (sideband->needs & NEED_HISTORY)
		advance_time(sideband, record);
	/*
	 * With skid, a sample of a kernel thread can be marked as user mode, but it has a kernel
	 * address.
	 */
	if (!(sideband->needs & NEED_MAPPINGS) || misc_cpu_mode(record->misc) != MODE_USER ||
	    record->id.pid <= 0 || !attr_samples(&record->id.event->attr, SAMPLE_IP) ||
	    record->sample.ip & BIT(63))
		return;

	struct sampled_process *process = map_get(&sideband->sampled, (uint32_t)record->id.pid);

	if (!process) {
		if (sideband->sampled.count >= MAX_SAMPLED_PROCESSES)
			return;
		process = arena_one(&sideband->arena, struct sampled_process);
		process->pid = record->id.pid;
		map_set(&sideband->sampled, (uint32_t)process->pid, process);
	}
	process->last_ips[process->samples.count % ARRAY_SIZE(process->last_ips)] =
		record->sample.ip;
	occurrences_note(&process->samples, record->offset);
}

void sideband_add_record(struct sideband *sideband, const struct record *record)
{
	if (record->type == RECORD_SAMPLE) {
		add_sample(sideband, record);
		return;
	}
	sideband->has_begun |= record->type == RECORD_FINISHED_INIT ||
			       record->type == RECORD_ITRACE_START || record->type == RECORD_AUX;
	if (record->type >= RECORD_ATTR)
		return;
	advance_time(sideband, record);
	if (sideband->needs & NEED_SWITCHES)
		schedule_add(&sideband->schedule, record, &sideband->damage);
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		if (sideband->needs & NEED_MAPPINGS)
			sideband_add_mmap(sideband, &record->mmap, record->misc, record->offset,
					  is_synthesized(sideband, record));
		break;
	case RECORD_KSYMBOL:
		if (sideband->needs & NEED_MAPPINGS && sideband->needs & NEED_HISTORY)
			add_ksymbol(sideband, record);
		break;
	case RECORD_TEXT_POKE:
		if (sideband->needs & NEED_MAPPINGS && sideband->needs & NEED_HISTORY)
			add_text_poke(sideband, record);
		break;
	case RECORD_CGROUP:
		if (sideband->needs & NEED_TASKS && !misc_is_guest(record->misc) &&
		    has_room(sideband, record->offset, sideband->cgroups.count, MAX_TASKS,
			     "cgroups"))
			map_set(&sideband->cgroups, record->cgroup.id,
				(void *)intern(sideband, record->cgroup.path));
		break;
	case RECORD_COMM:
		add_to_task(sideband, record, record->comm.task);
		break;
	case RECORD_FORK:
	case RECORD_EXIT:
		add_to_task(sideband, record, record->fork.task);
		break;
	case RECORD_NAMESPACES:
		add_to_task(sideband, record, record->namespaces.task);
		break;
	case RECORD_ITRACE_START:
		add_to_task(sideband, record, record->task);
		break;
	case RECORD_AUX:
	case RECORD_SWITCH:
		add_to_task(sideband, record, (struct task_id){ record->id.pid, record->id.tid });
		break;
	default:
		break;
	}
	if (sideband->needs & NEED_TASKS)
		restarts_add(sideband, record);
}

void sideband_finish(struct sideband *sideband)
{
	vector_for_each(task, &sideband->tasks)
		mark_repeats(sideband, *task);
	/* Only the history can distinguish generated code from a copy of a file's code. */
	if (sideband->needs & NEED_HISTORY || sideband->has_generated_code)
		history_flush_until(sideband, END_OF_TIME);
	schedule_finish(&sideband->schedule);
	restarts_finish(&sideband->restarts);
	sideband->finished = true;
}
