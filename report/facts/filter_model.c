#include "report/facts/filter_model.h"

#define MAX_TRIMS 8
#define TASKS_TO_FIT 10000 /* enough tasks to test a suggested filter */

/* ---- One range */

static bool matches(struct range offsets, const struct mapping *mapping)
{
	return offsets.start <= range_end(mapping_offsets(mapping)) &&
	       range_end(offsets) >= mapping->segment->file_offset;
}

static struct range addresses_in(struct range offsets, const struct mapping *mapping)
{
	struct range shared = range_shared(offsets, mapping_offsets(mapping));

	return (struct range){ mapping->start + (shared.start - mapping->segment->file_offset),
			       shared.size };
}

/* How much of this mapping's code is in the filter's offsets, but not in the range. */
static uint64_t code_missed(const struct binding *binding, struct range offsets,
			    const struct mapping *mapping)
{
	if (!mapping || !mapping->segment->executable)
		return 0;

	struct range wanted = addresses_in(offsets, mapping);

	return wanted.size - range_overlap(wanted, binding->addresses);
}

static void displace(struct binding *binding, struct range offsets, const struct mapping *mapping)
{
	if (code_missed(binding, offsets, mapping) >
	    code_missed(binding, offsets, binding->displaced))
		binding->displaced = mapping;
}

static void move_to(struct binding *binding, struct range offsets, const struct mapping *mapping)
{
	const struct mapping *previous = binding->mapping;

	binding->mapping = mapping;
	binding->addresses = addresses_in(offsets, mapping);
	displace(binding, offsets, previous);
}

enum misplacement binding_misplacement(const struct binding *binding, struct range offsets)
{
	if (!binding->addresses.size)
		return MISPLACED_AT_EDGE;
	if (!binding->mapping->segment->executable)
		return MISPLACED_ON_DATA;
	/* A small second segment, such as one for a PLT, is not what the filter was meant for. */
	if (code_missed(binding, offsets, binding->displaced) <= binding->addresses.size / 10)
		return MISPLACED_NOT;
	return range_overlap(range_shared(offsets, mapping_offsets(binding->mapping)),
			     mapping_offsets(binding->displaced))
		       ? MISPLACED_ON_COPY
		       : MISPLACED_ON_OTHER_CODE;
}

/* ---- Tasks */

/* A process that has the file mapped. */
struct process {
	struct binding on_attach; /* the range of each thread, if it was already running */
	struct range wanted;	  /* the range that would be right for its mappings */
	uint64_t listed_until;	  /* the file offset at which its latest mapping ends */
};

/* What the kernel calls an event context: one copy of the event, with its range. */
struct context {
	struct binding binding;
	struct context *original; /* the context that the recorder opened */
	bool is_foreign;	  /* its range was set, or left empty, for another address space */
	int32_t swapped_with;	  /* the thread of another process that last had it, or 0 */
};

struct thread {
	struct context *context;
	bool lost_range; /* since its last exec */
	int32_t swapped_with;
};

struct simulation {
	const struct file_filter *filter;
	struct filter_model *model;
	bool lists_data; /* the sideband has running tasks' mappings that are not executable */
	size_t switches_taken;
	struct map threads;	     /* by tid */
	struct map processes;	     /* by pid */
	struct map mapped_by_thread; /* by pid: a mapping that a thread other than its first made */
	struct arena arena;
};

static struct binding binding_of(const struct simulation *simulation, struct task_id id)
{
	const struct thread *thread = map_get(&simulation->threads, (uint32_t)id.tid);
	const struct process *process = map_get(&simulation->processes, (uint32_t)id.pid);

	if (thread)
		return thread->context->binding;
	return process ? process->on_attach : (struct binding){ 0 };
}

/* NULL past the limit. The caller must give it a context. */
static struct thread *add_thread(struct simulation *simulation, int32_t tid)
{
	size_t limit = simulation->filter->task_limit;

	if (limit && simulation->threads.count >= limit)
		return NULL;

	struct thread *thread = arena_one(&simulation->arena, struct thread);

	map_set(&simulation->threads, (uint32_t)tid, thread);
	return thread;
}

/* A thread that is new to the model gets an event that is not inherited. NULL past the limit. */
static struct thread *thread_of(struct simulation *simulation, struct task_id id)
{
	struct thread *thread = map_get(&simulation->threads, (uint32_t)id.tid);

	if (thread)
		return thread;

	struct binding binding = binding_of(simulation, id);

	thread = add_thread(simulation, id.tid);
	if (thread) {
		thread->context = arena_one(&simulation->arena, struct context);
		*thread->context = (struct context){ binding, .original = thread->context };
	}
	return thread;
}

static struct process *process_of(struct simulation *simulation, int32_t pid)
{
	struct process *process = map_get(&simulation->processes, (uint32_t)pid);

	if (!process) {
		process = arena_one(&simulation->arena, struct process);
		map_set(&simulation->processes, (uint32_t)pid, process);
	}
	return process;
}

static struct range wanted_by(const struct simulation *simulation, int32_t pid)
{
	const struct process *process = map_get(&simulation->processes, (uint32_t)pid);

	return process ? process->wanted : (struct range){ 0 };
}

static bool has_wanted_range(const struct simulation *simulation, const struct context *context,
			     int32_t pid)
{
	struct range wanted = wanted_by(simulation, pid);

	return !wanted.size || range_overlap(wanted, context->binding.addresses);
}

static void on_run(const struct simulation *simulation, struct thread *thread, int32_t pid)
{
	if (thread->lost_range || !thread->context->is_foreign ||
	    has_wanted_range(simulation, thread->context, pid))
		return;
	thread->lost_range = true;
	thread->swapped_with = thread->context->swapped_with;
}

static void note_addresses(struct filter_model *model, const struct binding *binding)
{
	uint64_t start = binding->addresses.start;

	if (!binding->mapping)
		return;
	if (!binding->addresses.size)
		model->lowest_edge = min_u64(model->lowest_edge ?: start, start);
	else if (binding->mapping->segment->executable && !binding->mapping->repeated)
		*vector_push(&model->held) = binding->addresses;
}

static void count_binding(struct simulation *simulation, const struct binding *binding)
{
	struct filter_model *model = simulation->model;

	if (!binding->mapping)
		return;
	if (binding_misplacement(binding, simulation->filter->offsets)) {
		if (!model->misplaced++)
			model->first_misplaced = *binding;
	} else if (!model->correct++) {
		model->first_correct = *binding;
	}
}

struct range segment_pages(const struct elf_segment *segment)
{
	uint64_t end = add_saturating(segment->offset, segment->size);

	return range_between(segment->offset & -SMALLEST_PAGE,
			     add_saturating(end, SMALLEST_PAGE - 1) & -SMALLEST_PAGE);
}

/* The offsets of the file that the loader maps, not executable, just below this code. */
static struct range data_below(const struct elf_file *binary, const struct mapping *code,
			       uint64_t from)
{
	uint64_t end = from;

	if (!binary)
		return range_between(from, code->segment->file_offset);
	vector_for_each(segment, &binary->segments) {
		if (!segment->executable)
			end = range_end(segment_pages(segment));
		else if (segment->offset >= code->segment->file_offset)
			return range_between(from, end);
	}
	return (struct range){ 0 };
}

/* perf lists only the executable mappings of a running task, so we infer the others. */
static const struct mapping *infer_data(struct simulation *simulation,
					const struct process *process, const struct mapping *code)
{
	struct range offsets = data_below(simulation->filter->binary, code, process->listed_until);

	if (!offsets.size || offsets.size > code->start)
		return NULL;

	struct segment *segment = arena_one(&simulation->model->arena, struct segment);
	struct mapping *data = arena_one(&simulation->model->arena, struct mapping);

	*segment = (struct segment){ .path = code->segment->path,
				     .file_offset = offsets.start,
				     .size = offsets.size };
	*data = *code;
	data->segment = segment;
	data->start -= offsets.size;
	return data;
}

static void attach(struct binding *binding, struct range offsets, const struct mapping *mapping)
{
	if (!mapping || !matches(offsets, mapping))
		return;
	binding->on_attach = true;
	if (!binding->mapping || mapping->start < binding->mapping->start)
		move_to(binding, offsets, mapping);
	else
		displace(binding, offsets, mapping);
}

static void on_existing_mapping(struct simulation *simulation, const struct mapping *mapping)
{
	struct process *process = process_of(simulation, mapping->pid);
	const struct file_filter *filter = simulation->filter;
	bool infers = !simulation->lists_data;

	if (infers)
		attach(&process->on_attach, filter->offsets,
		       infer_data(simulation, process, mapping));
	attach(&process->on_attach, filter->offsets, mapping);
	if (infers && !filter->binary && !process->listed_until &&
	    process->on_attach.mapping == mapping &&
	    filter->offsets.start - mapping->segment->file_offset <= SMALLEST_PAGE)
		simulation->model->ambiguous_mapping = mapping;
	process->listed_until = range_end(mapping_offsets(mapping));
	process->wanted = process->on_attach.addresses;
}

/* Without sample IDs, a mapping from an exec can look like one that perf synthesized. */
static bool existed_before(const struct sideband *sideband, const struct mapping *mapping)
{
	return mapping->synthesized && !sideband_follows_exec(sideband, mapping);
}

static void on_mapping(struct simulation *simulation, const struct mapping *mapping)
{
	const struct file_filter *filter = simulation->filter;

	if (existed_before(filter->sideband, mapping)) {
		on_existing_mapping(simulation, mapping);
		return;
	}
	if (!mapping->segment->executable || !matches(filter->offsets, mapping))
		return;

	struct task_id mapper = { mapping->pid, sideband_mapper(filter->sideband, mapping) };
	struct thread *thread = thread_of(simulation, mapper);

	if (!thread)
		return;

	struct binding *binding = &thread->context->binding;
	struct process *process = process_of(simulation, mapper.pid);

	/*
	 * A range from another address space held no code of this one, so replacing it loses
	 * nothing.
	 */
	if (!range_overlap(binding->addresses, process->wanted) && binding->mapping &&
	    binding->mapping->pid != mapper.pid)
		*binding = (struct binding){ 0 };
	move_to(binding, filter->offsets, mapping);
	binding->on_attach = binding->inherited = false;
	thread->context->is_foreign = false;
	process->wanted = binding->addresses;
	note_addresses(simulation->model, binding);
	if (mapper.tid != mapper.pid)
		map_set(&simulation->mapped_by_thread, (uint32_t)mapper.pid, (void *)mapping);
}

/* A process's mappings end at an exec, or when its id is used again. */
static void end_process(struct simulation *simulation, struct task_id id)
{
	struct process *process = map_get(&simulation->processes, (uint32_t)id.pid);
	struct binding binding = binding_of(simulation, id);

	if (!binding.inherited)
		count_binding(simulation, &binding);
	if (process) {
		note_addresses(simulation->model, &process->on_attach);
		*process = (struct process){ 0 };
	}
	map_remove(&simulation->mapped_by_thread, (uint32_t)id.pid);
}

static void on_exec(struct simulation *simulation, struct task_id id)
{
	struct thread *thread = thread_of(simulation, id);

	/* What a child does between its fork and its exec is of no interest. */
	if (thread) {
		thread->context->binding = (struct binding){ 0 };
		thread->lost_range = false;
	}
}

static void on_fork(struct simulation *simulation, struct task_id id, struct task_id creator)
{
	struct thread *parent = thread_of(simulation, creator);

	if (!parent)
		return;

	struct thread *child =
		map_get(&simulation->threads, (uint32_t)id.tid) ?: add_thread(simulation, id.tid);
	struct context *original = parent->context->original;
	struct range wanted = wanted_by(simulation, creator.pid);

	if (!child)
		return;
	/* The id may be that of an earlier thread, whose context others may still copy. */
	*child = (struct thread){ .context = arena_one(&simulation->arena, struct context) };
	child->context->original = simulation->filter->inherited ? original : child->context;
	if (!simulation->filter->inherited)
		return;
	child->context->binding = original->binding;
	child->context->binding.inherited = true;
	if (wanted.size)
		process_of(simulation, id.pid)->wanted = wanted;
	child->context->is_foreign = !has_wanted_range(simulation, child->context, id.pid);
	if (!restarts_show_swaps(&simulation->filter->sideband->restarts))
		on_run(simulation, child, id.pid);
}

static void on_task_event(struct simulation *simulation, const struct task_event *event)
{
	bool is_fork = event->type == RECORD_FORK && !event->exec;

	if (!is_fork && !(event->type == RECORD_COMM && event->exec))
		return;
	if (event->task.tid == event->task.pid)
		end_process(simulation, event->task);
	if (is_fork)
		on_fork(simulation, event->task, event->parent);
	else
		on_exec(simulation, event->task);
}

static void on_switch_in(struct simulation *simulation, const struct switch_in *in)
{
	struct thread *from = map_get(&simulation->threads, (uint32_t)in->from.tid);
	struct thread *to = map_get(&simulation->threads, (uint32_t)in->task.tid);

	if (!to)
		return;
	if (from && from->context->original == to->context->original) {
		struct context *running = from->context;

		from->context = to->context;
		to->context = running;
		if (in->from.pid != in->task.pid) {
			from->context->is_foreign = to->context->is_foreign = true;
			from->context->swapped_with = in->task.tid;
			to->context->swapped_with = in->from.tid;
		}
	}
	on_run(simulation, to, in->task.pid);
}

static void take_switches(struct simulation *simulation, uint64_t until)
{
	const struct restarts *restarts = &simulation->filter->sideband->restarts;

	while (simulation->switches_taken < restarts->switch_ins.count &&
	       restarts->switch_ins.items[simulation->switches_taken].time <= until)
		on_switch_in(simulation, &restarts->switch_ins.items[simulation->switches_taken++]);
}

static void on_step(void *context, const struct task_event *event, const struct mapping *mapping)
{
	struct simulation *simulation = context;

	take_switches(simulation, event ? event->time : mapping->time);
	if (event)
		on_task_event(simulation, event);
	else if (mapping->segment->path == simulation->filter->path && !mapping->segment->guest)
		on_mapping(simulation, mapping);
}

/* Whether another thread of its process mapped the file while this one lived. */
static bool missed_mapping(const struct simulation *simulation, const struct task *task)
{
	const struct mapping *mapping =
		map_get(&simulation->mapped_by_thread, (uint32_t)task->pid)
			?: binding_of(simulation, (struct task_id){ task->pid, task->pid }).mapping;

	const struct sideband *sideband = simulation->filter->sideband;

	if (!mapping || !task->ran)
		return false;
	/* A data mapping was made before the recording, and may not be in the list. */
	return !task->exits.count || !mapping->segment->executable ||
	       mapping < sideband->mappings.items + task->mappings_before_exit;
}

static void finish_task(struct simulation *simulation, const struct task *task)
{
	struct filter_model *model = simulation->model;
	struct binding binding = binding_of(simulation, (struct task_id){ task->pid, task->tid });
	const struct thread *thread = map_get(&simulation->threads, (uint32_t)task->tid);

	if (thread && thread->lost_range && task->ran && !model->lost.count++) {
		model->lost.first = task;
		model->lost.swapped_with = thread->swapped_with;
	}
	count_binding(simulation, &binding);
	if (binding.mapping && binding.inherited) {
		model->inheriting_task = model->inheriting_task ?: task;
		model->inheriting_trace_starts += task->trace_starts.count;
	}
	if (!binding.mapping && !model->task_without_range && missed_mapping(simulation, task))
		model->task_without_range = task;
}

void filter_model_init(struct filter_model *model, const struct file_filter *filter)
{
	struct simulation simulation = { filter, .model = model };
	CLEANUP(replay_deinit) struct replay replay = { 0 };

	*model = (struct filter_model){ 0 };
	vector_for_each(mapping, &filter->sideband->mappings)
		simulation.lists_data |= mapping->synthesized &&
					 mapping->segment->path == filter->path &&
					 !mapping->segment->executable;
	replay_until(&replay, filter->sideband, END_OF_TIME, on_step, &simulation);
	take_switches(&simulation, END_OF_TIME);
	vector_for_each(task, &filter->sideband->tasks)
		finish_task(&simulation, *task);
	model->lost.is_seen = restarts_show_swaps(&filter->sideband->restarts);
	if (model->lost.count)
		model->task_without_range = NULL;
	map_for_each(entry, &simulation.processes)
		note_addresses(model, &((struct process *)entry->value)->on_attach);
	map_deinit(&simulation.threads);
	map_deinit(&simulation.mapped_by_thread);
	map_deinit(&simulation.processes);
	arena_deinit(&simulation.arena);
	ranges_join(&model->held);
}

void filter_model_deinit(struct filter_model *model)
{
	vector_deinit(&model->held);
	arena_deinit(&model->arena);
}

/* ---- Filters that work */

/* The larger part of `offsets` that does not even touch `taken`. */
static struct range clear_of(struct range offsets, struct range taken)
{
	struct range below = range_between(offsets.start, taken.start - !!taken.start);
	struct range above = range_between(add_saturating(range_end(taken), 1), range_end(offsets));

	return below.size > above.size ? below : above;
}

bool filter_model_fit(struct file_filter *filter)
{
	filter->task_limit = TASKS_TO_FIT;
	for (int trims = 0; trims < MAX_TRIMS && filter->offsets.size; trims++) {
		CLEANUP(filter_model_deinit) struct filter_model model;
		struct range rest = { 0 };

		filter_model_init(&model, filter);
		if (model.ambiguous_mapping)
			rest = clear_of(
				filter->offsets,
				(struct range){ model.ambiguous_mapping->segment->file_offset,
						SMALLEST_PAGE });
		if (model.misplaced)
			rest = clear_of(filter->offsets,
					mapping_offsets(model.first_misplaced.mapping));
		else if (!rest.size)
			return model.correct;
		filter->offsets = rest;
	}
	return false;
}
