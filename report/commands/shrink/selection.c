#include "report/commands/shrink/selection.h"

#include "decoder/trace/aux_buffers.h"
#include "report/document/vocabulary.h"

#define MAX_KEPT_BYTES (16 * MIB)
#define MAPPINGS_OF_A_TASK 8
#define EXECS_OF_A_TASK 3
#define AUX_ALIGNMENT 16
#define LEAD_IN_RECORDS \
	3 /* a switch out, the AUX record of that switch, and the switch back in \
	   */
#define LEAD_IN_BODY 96

/* The AUX and SWITCH records that came last in a ring buffer and were not kept, oldest first. */
struct lead_in {
	size_t count;
	struct held_record {
		struct kept_record record;
		uint8_t body[LEAD_IN_BODY];
	} held[LEAD_IN_RECORDS];
};

void selection_deinit(struct selection *selection)
{
	vector_deinit(&selection->records);
	map_deinit(&selection->counts);
	map_deinit(&selection->followed);
	map_deinit(&selection->written);
	map_deinit(&selection->last_loss);
	map_deinit(&selection->lead_ins);
	arena_deinit(&selection->arena);
}

static bool is_left_out(uint32_t type)
{
	switch (type) {
	/* These belong to one layout, or repeat what the header and the features will say. */
	case RECORD_ATTR:
	case RECORD_EVENT_TYPE:
	case RECORD_EVENT_UPDATE:
	case RECORD_TRACING_DATA:
	case RECORD_BUILD_ID:
	case RECORD_FEATURE:
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
	case RECORD_FINISHED_ROUND:
	/*
	 * Without the sections on BPF programs, these would suggest that perf failed to save them.
	 */
	case RECORD_BPF_EVENT:
	case RECORD_BPF_METADATA:
		return true;
	default:
		return type >= RECORD_SIMPLEPERF_KERNEL_SYMBOL && record_type_name(type);
	}
}

static bool is_mmap(const struct record *record)
{
	return record->type == RECORD_MMAP || record->type == RECORD_MMAP2;
}

/* The thread that a record is about, or for a mapping its process. */
static int32_t subject_of(const struct record *record)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return record->mmap.task.pid;
	case RECORD_COMM:
		return record->comm.task.tid;
	case RECORD_FORK:
	case RECORD_EXIT:
		return record->fork.task.tid;
	case RECORD_NAMESPACES:
		return record->namespaces.task.tid;
	case RECORD_ITRACE_START:
		return record->task.tid;
	default:
		return record->id.tid;
	}
}

/* The start of a name or a path, as a string. */
struct name_start {
	char chars[32];
};

static struct name_start start_of(struct slice name)
{
	struct name_start start = { "" };

	memcpy(start.chars, name.chars, min_u64(name.length, sizeof(start.chars) - 1));
	return start;
}

/* A rule can tell only public names apart: sleep, or "CPU 3/KVM" from "CPU 3/TCG". */
static uint64_t name_kind(const char *name)
{
	size_t stem = strcspn(name, " /0123456789");

	stem -= stem && name[stem - 1] == '-';
	if (!vocabulary_has_name(name, stem))
		return KIND(vocabulary_prefix(name, strlen(name)),
			    vocabulary_suffix(name, strlen(name)));
	return KIND(hash_bytes(0, name, stem), (uint8_t)*path_basename(name));
}

/* What tells records of one type apart, beside their flags and their event. */
static uint64_t subkind_of(struct selection *selection, const struct record *record,
			   const struct buffer *buffer)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return KIND(user_dso_kind(start_of(record->mmap.path).chars),
			    record->mmap.start != 0, record->mmap.executable);
	case RECORD_COMM:
		return name_kind(start_of(record->comm.name).chars);
	case RECORD_AUX:
		/* If the buffer has had bytes, it was full. If not, the tracer failed to start. */
		if (record->aux.size)
			map_set(&selection->written, (uintptr_t)buffer, selection);
		return KIND(record->aux.flags, record->aux.size != 0,
			    record->aux.size % AUX_ALIGNMENT != 0,
			    map_get(&selection->written, (uintptr_t)buffer) != NULL);
	case RECORD_AUX_OUTPUT_HW_ID:
		return KIND(record->hw_id, (uint32_t)record->id.cpu);
	case RECORD_LOST:
	case RECORD_LOST_SAMPLES:
		return record->lost.count != 0;
	case RECORD_ID_INDEX:
		return selection->records.count;
	default:
		return 0;
	}
}

/* Most records are samples, so their kind is made without hashing. */
static uint64_t sample_kind(const struct record *record, const struct buffer *buffer)
{
	const struct event *event = record->id.event;
	uint64_t kind = event->index << 32 | (uint64_t)record->misc << 16 |
			(record->id.pid == 0 ? 2U : 0U) | record->sample.ip >> 63;

	if (unlikely(attr_samples(&event->attr, SAMPLE_AUX)))
		return KIND(kind, (uintptr_t)buffer, record->sample.aux.left != 0);
	return kind;
}

static uint64_t kind_of(struct selection *selection, const struct record *record,
			const struct buffer *buffer)
{
	if (record->type == RECORD_SAMPLE)
		return sample_kind(record, buffer);
	return KIND(record->type, record->misc, record->id.event ? record->id.event->index : 0,
		    record->id.time != 0, subject_of(record) == 0, (uintptr_t)buffer,
		    subkind_of(selection, record, buffer));
}

/* The limits on a task's records count from its last exec. */
static bool is_of_kept_task(struct selection *selection, const struct record *record)
{
	if (record->type == RECORD_SAMPLE || record->type >= RECORD_ATTR)
		return false;

	const struct subset *subset = selection->subset;
	uint32_t tid = (uint32_t)subject_of(record);
	const struct kept_record *since = map_get(&selection->followed, tid);
	uint64_t limit = subset->quota;
	bool is_cited = map_get(&subset->tasks, tid);

	if (!since && !is_cited && !map_get(&subset->typical_tasks, tid))
		return false;
	if (!is_mmap(record))
		return among_first(&selection->counts, KIND(record->type, record->misc, tid),
				   record->type == RECORD_COMM ? limit * EXECS_OF_A_TASK : limit);
	return among_first(&selection->counts,
			   KIND(record->misc, tid, (uintptr_t)since,
				is_filtered_file(subset, record->mmap.path)),
			   is_cited ? limit * MAPPINGS_OF_A_TASK : limit + 1);
}

static bool is_evidence(struct selection *selection, const struct record *record, uint64_t kind)
{
	return map_get(&selection->subset->cited, record->offset) &&
	       among_first(&selection->counts, KIND(kind, record->offset),
			   selection->subset->quota);
}

/* False for the trace of a buffer outside the subset. An ITRACE_START may be kept for its task. */
static bool find_buffer(const struct selection *selection, const struct record *record,
			const struct buffer **buffer)
{
	const struct subset *subset = selection->subset;
	bool has_trace = record->type == RECORD_SAMPLE &&
			 attr_samples(&record->id.event->attr, SAMPLE_AUX) &&
			 record->sample.aux.left;

	*buffer = NULL;
	if (!has_trace && record->type != RECORD_AUX && record->type != RECORD_AUXTRACE &&
	    record->type != RECORD_ITRACE_START)
		return true;
	*buffer = aux_buffers_find(subset->facts->trace->aux_buffers, record);
	if (!*buffer || map_get(&subset->buffers, (uintptr_t)*buffer))
		return true;
	*buffer = NULL;
	return record->type == RECORD_ITRACE_START;
}

static struct kept_record *keep(struct selection *selection, struct kept_record record)
{
	struct kept_record *kept = arena_one(&selection->arena, struct kept_record);

	*kept = record;
	kept->body.next =
		(const uint8_t *)arena_copy(&selection->arena, record.body.next, record.body.left);
	return *vector_push(&selection->records) = kept;
}

static bool is_exec(const struct record *record)
{
	return record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC;
}

static bool is_stop_or_switch(const struct record *record)
{
	return record->type == RECORD_AUX || record->type == RECORD_SWITCH ||
	       record->type == RECORD_SWITCH_CPU_WIDE;
}

static void hold(struct lead_in *lead_in, struct kept_record record)
{
	if (lead_in->count == LEAD_IN_RECORDS)
		memmove(lead_in->held, lead_in->held + 1,
			--lead_in->count * sizeof(*lead_in->held));

	struct held_record *held = &lead_in->held[lead_in->count++];

	held->record = record;
	memcpy(held->body, record.body.next, record.body.left);
}

static void keep_held(struct selection *selection, struct lead_in *lead_in)
{
	for (size_t i = 0; i < lead_in->count; i++) {
		lead_in->held[i].record.body.next = lead_in->held[i].body;
		keep(selection, lead_in->held[i].record);
	}
}

/* Call it before the record itself is kept, so that each ring buffer stays in order. */
static void follow_ring(struct selection *selection, const struct record *record,
			struct kept_record copy, bool is_wanted)
{
	if (!selection->subset->facts->filters->list.count || record->type == RECORD_SAMPLE ||
	    record->type == RECORD_ITRACE_START || record->type >= RECORD_ATTR)
		return;

	struct lead_in *lead_in = map_get(&selection->lead_ins, record_ring(record));

	if (!lead_in) {
		lead_in = arena_one(&selection->arena, struct lead_in);
		map_set(&selection->lead_ins, record_ring(record), lead_in);
	}
	if (!is_wanted && is_stop_or_switch(record) && record->body.left <= LEAD_IN_BODY) {
		hold(lead_in, copy);
		return;
	}
	if (is_wanted && (is_exec(record) || record->type == RECORD_EXIT ||
			  (is_mmap(record) && map_get(&selection->subset->cited, record->offset))))
		keep_held(selection, lead_in);
	lead_in->count = 0;
}

void selection_offer(struct selection *selection, const struct record *record)
{
	const struct buffer *buffer;

	if (record->malformed || is_left_out(record->type) ||
	    selection->arena.size > MAX_KEPT_BYTES || !find_buffer(selection, record, &buffer))
		return;

	uint64_t kind = kind_of(selection, record, buffer);
	bool is_first = among_first(&selection->counts, kind, selection->subset->quota);
	bool is_wanted = is_of_kept_task(selection, record) || is_first ||
			 is_evidence(selection, record, kind);
	struct kept_record copy = { record->type, record->misc, record->body, buffer, 0 };

	follow_ring(selection, record, copy, is_wanted);

	struct kept_record *kept = is_wanted ? keep(selection, copy) : NULL;

	/* Without what follows, a FORK or an exec would suggest a task that did nothing. */
	if (kept && (record->type == RECORD_FORK || is_exec(record)))
		map_set(&selection->followed, (uint32_t)subject_of(record), kept);
	if (record->type != RECORD_LOST && record->type != RECORD_LOST_SAMPLES)
		return;
	/* perf repeats the sum of the LOST records in LOST_SAMPLES, so the sums must not change. */
	kept = kept ?: map_get(&selection->last_loss, kind);
	kept->lost = add_saturating(kept->lost, record->lost.count);
	map_set(&selection->last_loss, kind, kept);
}

struct record kept_record_parse(const struct kept_record *kept, const struct events *events)
{
	struct record record = {
		.type = kept->type, .misc = kept->misc, .body = kept->body, .id = NO_SAMPLE_ID
	};
	struct cursor fields = kept->body;

	if (record.type != RECORD_SAMPLE)
		record_parse_sideband(&record, events, &fields);
	else if ((record.id.event = sample_find_event(events, fields, &record.id.id)))
		sample_parse(&record.sample, &record.id, &fields);
	record.malformed =
		!cursor_ok(&fields) || (record.type == RECORD_SAMPLE && !record.id.event);
	if (record.type == RECORD_LOST || record.type == RECORD_LOST_SAMPLES)
		record.lost.count = kept->lost;
	return record;
}
