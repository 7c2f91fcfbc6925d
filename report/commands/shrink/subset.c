#include "report/commands/shrink/subset.h"

#define CITED_TASKS 8
#define ANCESTORS 4
#define FILTER_MAPPINGS 2
#define STREAMS_OF_A_KIND 4

static void cite(struct subset *subset, uint64_t offset)
{
	if (offset != NO_OFFSET)
		map_set(&subset->cited, offset, subset);
}

static bool is_cited(const struct subset *subset, struct occurrences records)
{
	return records.count && map_get(&subset->cited, records.offset);
}

/* ---- Tasks */

/* With its process and its nearest ancestors, from which it has its mappings. */
static void add_task(struct subset *subset, int32_t tid)
{
	for (uint64_t n = 0; tid != NO_TASK && n < ANCESTORS * subset->quota; n++) {
		const struct task *task = sideband_task(&subset->facts->sideband, tid);

		map_set(&subset->tasks, (uint32_t)tid, subset);
		if (!task || (task->pid == tid && !task->forks.count))
			return;
		tid = task->pid == tid ? task->parent_pid : task->pid;
	}
}

static uint64_t task_kind(const struct task *task)
{
	return KIND(task->pid == task->tid, task->pid <= 0, task->ran, task->traced,
		    task->last_mapping != 0, task->pid_namespace == ROOT_PID_NAMESPACE,
		    task->pid_namespace != 0, task->execs.count != 0, task->forks.count != 0,
		    task->exits.count != 0, task->trace_starts.count != 0);
}

/*
 * All records inside one compressed record have the same offset, so even the cited tasks need a
 * limit.
 */
static void choose_tasks(struct subset *subset)
{
	const struct sideband *sideband = &subset->facts->sideband;
	uint64_t limit = CITED_TASKS * subset->quota;
	CLEANUP(map_deinit) struct map counts = { 0 };

	vector_for_each(mapping, &sideband->mappings)
		if (map_get(&subset->cited, mapping->offset) &&
		    !map_get(&subset->tasks, (uint32_t)mapping->pid) && subset->tasks.count < limit)
			add_task(subset, mapping->pid);
	vector_for_each(each, &sideband->tasks) {
		const struct task *task = *each;
		bool cited =
			is_cited(subset, task->execs) || is_cited(subset, task->forks) ||
			is_cited(subset, task->exits) || is_cited(subset, task->trace_starts) ||
			(task->pid_namespace && map_get(&subset->cited, task->namespaces_offset));

		if (among_first(&counts, task_kind(task), subset->quota))
			map_set(&subset->typical_tasks, (uint32_t)task->tid, subset);
		if (cited && among_first(&counts, 0, limit))
			add_task(subset, task->tid);
	}
}

static void add_mapping(struct subset *subset, const struct mapping *mapping)
{
	if (!mapping)
		return;
	cite(subset, mapping->offset);
	add_task(subset, mapping->pid);
}

static void choose_for_filter(struct subset *subset, const struct filter *filter)
{
	const struct filter_model *model = &filter->model;
	uint64_t limit = FILTER_MAPPINGS * subset->quota;

	for (size_t i = 0; i < min_u64(filter->met.count, limit); i++)
		add_mapping(subset, filter->met.items[i]);
	for (size_t i = 0; i < min_u64(filter->mapped.count, limit); i++)
		add_mapping(subset, filter->mapped.items[i]);
	add_mapping(subset, model->first_correct.mapping);
	add_mapping(subset, model->first_misplaced.mapping);
	add_mapping(subset, model->first_misplaced.displaced);
	add_mapping(subset, model->ambiguous_mapping);
	cite(subset, filter->attachment.offset);
	add_task(subset, model->lost.first ? model->lost.first->tid : NO_TASK);
	add_task(subset, model->inheriting_task ? model->inheriting_task->tid : NO_TASK);
	add_task(subset, model->task_without_range ? model->task_without_range->tid : NO_TASK);
}

bool is_filtered_file(const struct subset *subset, struct slice path)
{
	vector_for_each(filter, &subset->facts->filters->list)
		if (filter->mapped_path && strlen(filter->mapped_path) == path.length &&
		    memcmp(filter->mapped_path, path.chars, path.length) == 0)
			return true;
	return false;
}

/* ---- The trace */

const struct buffer *buffer_of_stream(const struct trace *trace, const struct stream *stream)
{
	const struct buffer *best = NULL;
	int best_score = -1;

	/* Where CPUs share a sink, a stream may lie in any buffer. */
	vector_for_each(each, &trace->buffers) {
		const struct buffer *buffer = *each;
		int score = 2 * (buffer->tid == stream->tid) + (buffer->cpu == stream->cpu);

		if ((buffer->saved || trace->sampled) && score > best_score) {
			best = buffer;
			best_score = score;
		}
	}
	return best;
}

static uint64_t stream_kind(const struct stream *stream)
{
	const struct tally *tally = &stream->tally;
	uint64_t kind = KIND((uintptr_t)stream->protocol, stream->decoder != NULL, stream->nonzero,
			     stream->cpu == NO_CPU, tally->decoded != 0,
			     tally_class(tally, stream->protocol, CLASS_FLOW) != 0,
			     tally_class(tally, stream->protocol, CLASS_DATA) != 0);

	/*
	 * Use the number of digits, so that a few stray bytes and a long stretch are different
	 * kinds.
	 */
	kind = KIND(kind,
		    (uint64_t)__builtin_clzll(tally->undecoded[UNDECODED_BEFORE_SYNC] | 1) / 6);
	array_for_each(anomaly, tally->anomalies)
		kind = KIND(kind, anomaly->count != 0);
	return kind;
}

static uint64_t buffer_kind(const struct buffer *buffer)
{
	return KIND(buffer->aux_records != 0, buffer->written != 0, buffer->saved != 0,
		    buffer->truncated.count != 0, buffer->truncated_before_data != 0,
		    buffer->truncated.count > buffer->truncated_before_data,
		    buffer->partial.count != 0, buffer->collision.count != 0,
		    buffer->unsaved.count != 0);
}

static void choose_trace(struct subset *subset)
{
	const struct trace *trace = subset->facts->trace;
	uint64_t limit = STREAMS_OF_A_KIND * subset->quota;
	CLEANUP(map_deinit) struct map counts = { 0 };

	vector_for_each(stream, &trace->streams) {
		if (among_first(&counts, stream_kind(*stream), limit)) {
			*vector_push(&subset->streams) = *stream;
			map_set(&subset->buffers, (uintptr_t)buffer_of_stream(trace, *stream),
				subset);
		}
	}
	vector_for_each(buffer, &trace->buffers)
		if (among_first(&counts, buffer_kind(*buffer), limit))
			map_set(&subset->buffers, (uintptr_t)*buffer, subset);
}

void subset_init(struct subset *subset, const struct facts *facts, const struct run *run,
		 uint64_t quota)
{
	*subset = (struct subset){ .facts = facts, .quota = quota };
	vector_for_each(finding, &run->findings.list)
		if ((*finding)->severity > SEVERITY_NOTE || (*finding)->explains_stops)
			vector_for_each(evidence, &(*finding)->evidence)
				cite(subset, evidence->offset);
	vector_for_each(stop, &run->following.stops)
		if (must_keep_stop(stop))
			cite(subset, stop->offset);
	array_for_each(spot, facts->blind_spots)
		if (spot->clause)
			cite(subset, spot->offset);
	vector_for_each(sign, &facts->container.signs)
		cite(subset, sign->offset);
	vector_for_each(filter, &facts->filters->list)
		choose_for_filter(subset, filter);
	choose_tasks(subset);
	choose_trace(subset);
}

void subset_deinit(struct subset *subset)
{
	map_deinit(&subset->cited);
	map_deinit(&subset->tasks);
	map_deinit(&subset->typical_tasks);
	map_deinit(&subset->buffers);
	vector_deinit(&subset->streams);
}
