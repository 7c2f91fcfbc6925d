#include "decoder/trace/aux_buffers.h"

#include "decoder/trace/coverage.h"
#include "reader/limits.h"

#define MAX_HELD_RECORDS 65536

struct owner {
	int32_t cpu;
	int32_t tid;
};

struct buffer_state {
	struct buffer buffer;
	/* It is in the trace's list of buffers, because it has records other than ITRACE_START. */
	bool listed;
	struct coverage coverage;

	uint64_t since;	    /* the earliest time of the next AUX record's bytes */
	bool seen_to_start; /* by an ITRACE_START record */
	bool switched_out;
	bool stopped_by_switch;
};

/* The fields that we need of an AUX, ITRACE_START or SWITCH record. */
struct sideband_record {
	uint32_t type;
	uint16_t misc;
	struct owner owner;
	uint64_t offset;
	uint64_t time;
	struct aux_record aux;
};

struct aux_buffers {
	struct trace *trace;
	struct map states;
	bool knows_per_cpu;
	VECTOR(struct sideband_record) held;
};

struct aux_buffers *aux_buffers_create(struct trace *trace)
{
	struct aux_buffers *aux_buffers = alloc_one(struct aux_buffers);

	aux_buffers->trace = trace;
	return aux_buffers;
}

void aux_buffers_destroy(struct aux_buffers *aux_buffers)
{
	map_for_each(slot, &aux_buffers->states)
		coverage_deinit(&((struct buffer_state *)slot->value)->coverage);
	map_deinit(&aux_buffers->states);
	vector_deinit(&aux_buffers->held);
	free(aux_buffers);
}

/*
 * Prefer ID_INDEX, because the sample_id may lack the CPU, and lacks the thread once that has
 * exited.
 */
static struct owner owner_of(const struct aux_buffers *aux_buffers, const struct sample_id *id)
{
	const struct event_id *event_id =
		events_find_id(&aux_buffers->trace->recording->events, id->id);

	if (!event_id || !event_id->indexed)
		return (struct owner){ id->cpu, id->tid };
	return (struct owner){ event_id->cpu >= 0 ? event_id->cpu : id->cpu,
			       event_id->cpu < 0 && event_id->tid > 0 ? event_id->tid : id->tid };
}

static struct owner narrow(struct owner owner, bool per_cpu)
{
	return (struct owner){ per_cpu && owner.cpu >= 0 ? owner.cpu : NO_CPU,
			       !per_cpu && owner.tid >= 0 ? owner.tid : NO_TASK };
}

static uint64_t key_of(struct owner owner)
{
	return (uint64_t)(uint32_t)owner.cpu << 32 | (uint32_t)owner.tid;
}

static struct buffer_state *open_state(struct aux_buffers *aux_buffers, struct owner owner,
				       uint64_t offset)
{
	struct buffer_state *state = map_get(&aux_buffers->states, key_of(owner));

	if (state)
		return state;
	if (aux_buffers->states.count >= MAX_STREAMS) {
		damage_note_limit(&aux_buffers->trace->recording->damage, offset, MAX_STREAMS,
				  "trace streams");
		return NULL;
	}
	state = arena_one(&aux_buffers->trace->arena, struct buffer_state);
	state->buffer.cpu = owner.cpu;
	state->buffer.tid = owner.tid;
	map_set(&aux_buffers->states, key_of(owner), state);
	return state;
}

static struct buffer *list_buffer(struct aux_buffers *aux_buffers, struct buffer_state *state)
{
	if (!state->listed)
		*vector_push(&aux_buffers->trace->buffers) = &state->buffer;
	state->listed = true;
	return &state->buffer;
}

static void note_loss(struct loss *loss, const struct sideband_record *sideband, uint64_t flag)
{
	if ((sideband->aux.flags & flag) && loss->count++ == 0) {
		loss->offset = sideband->offset;
		loss->time = sideband->time;
	}
}

static void count_aux(struct buffer *buffer, const struct sideband_record *sideband)
{
	buffer->aux_records++;
	buffer->written = add_saturating(buffer->written, sideband->aux.size);
	note_loss(&buffer->truncated, sideband, AUX_TRUNCATED);
	note_loss(&buffer->partial, sideband, AUX_PARTIAL);
	note_loss(&buffer->collision, sideband, AUX_COLLISION);
	if ((sideband->aux.flags & AUX_TRUNCATED) && !buffer->written)
		buffer->truncated_before_data++;
}

static void apply_aux(struct aux_buffers *aux_buffers, struct buffer_state *state,
		      const struct sideband_record *sideband)
{
	struct assembler *assembler = aux_buffers->trace->assembler;
	struct buffer *buffer = list_buffer(aux_buffers, state);
	bool collision_loses = !aux_buffers->trace->tracer->driver.collision.leaves_no_hole;
	uint64_t losses = AUX_TRUNCATED | AUX_PARTIAL | (collision_loses ? AUX_COLLISION : 0);
	struct aux_event aux_event = {
		.position = sideband->aux.position,
		.size = sideband->aux.size,
		.flags = sideband->aux.flags,
		.offset = sideband->offset,
		.mark.start = state->since ? min_u64(state->since, sideband->time) : sideband->time,
		.mark.end = sideband->time,
		.mark.empty = !sideband->aux.size,
		.mark.lost = sideband->aux.flags & losses,
	};

	if (!buffer->aux_records && !state->seen_to_start && !(aux_event.flags & AUX_OVERWRITE))
		buffer->began_earlier = aux_event.position > 0;
	count_aux(buffer, sideband);
	state->since = sideband->time;
	state->stopped_by_switch = state->switched_out;
	if (aux_event.size && !(aux_event.flags & AUX_OVERWRITE))
		coverage_add_aux(&state->coverage, &aux_event);
	if (assembler)
		assembler->aux(assembler, buffer, &aux_event);
}

/*
 * A tracer that follows a task stops at a switch, and then writes an AUX record. One that follows
 * a CPU runs on through all of its switches, which then say nothing about when its bytes began.
 */
static void apply_switch(struct buffer_state *state, const struct sideband_record *sideband)
{
	state->switched_out = sideband->misc & MISC_SWITCH_OUT;
	if (!state->switched_out && (sideband->type == RECORD_SWITCH || state->stopped_by_switch))
		state->since = sideband->time;
}

static bool is_switch(const struct sideband_record *sideband)
{
	return sideband->type == RECORD_SWITCH || sideband->type == RECORD_SWITCH_CPU_WIDE;
}

static void apply(struct aux_buffers *aux_buffers, const struct sideband_record *sideband)
{
	struct owner owner = narrow(sideband->owner, aux_buffers->trace->per_cpu);
	struct buffer_state *state = is_switch(sideband)
					     ? map_get(&aux_buffers->states, key_of(owner))
					     : open_state(aux_buffers, owner, sideband->offset);

	if (!state)
		return;
	state->seen_to_start |= sideband->type == RECORD_ITRACE_START;
	if (is_switch(sideband))
		apply_switch(state, sideband);
	else if (sideband->type == RECORD_AUX)
		apply_aux(aux_buffers, state, sideband);
	else
		state->since = sideband->time;
}

static void set_per_cpu(struct aux_buffers *aux_buffers, bool per_cpu)
{
	aux_buffers->knows_per_cpu = true;
	aux_buffers->trace->per_cpu = per_cpu;
	vector_for_each(sideband, &aux_buffers->held)
		apply(aux_buffers, sideband);
	vector_deinit(&aux_buffers->held);
}

static bool guess_per_cpu(const struct aux_buffers *aux_buffers, int32_t cpu_seen)
{
	const struct trace *trace = aux_buffers->trace;

	if (trace->has_info && trace->tracer->is_per_cpu)
		return trace->tracer->is_per_cpu(&trace->info);
	vector_for_each(event, &trace->recording->events.list) {
		const uint64_t *id = vector_last(&(*event)->ids);
		const struct event_id *event_id =
			id ? events_find_id(&trace->recording->events, *id) : NULL;

		if (event_id && event_id->indexed)
			return event_id->cpu >= 0;
	}
	return cpu_seen >= 0;
}

void aux_buffers_add_sideband(struct aux_buffers *aux_buffers, const struct record *record)
{
	struct sideband_record sideband = {
		.type = record->type,
		.misc = record->misc,
		.owner = { record->id.cpu, record->id.tid },
		.offset = record->offset,
		.time = record->id.time,
	};

	if (!is_switch(&sideband))
		sideband.owner = owner_of(aux_buffers, &record->id);
	if (record->type == RECORD_AUX)
		sideband.aux = record->aux;
	if (aux_buffers->knows_per_cpu) {
		apply(aux_buffers, &sideband);
	} else if (aux_buffers->held.count || !is_switch(&sideband)) {
		*vector_push(&aux_buffers->held) = sideband;
		if (aux_buffers->held.count == MAX_HELD_RECORDS)
			set_per_cpu(aux_buffers, guess_per_cpu(aux_buffers, sideband.owner.cpu));
	}
}

struct buffer *aux_buffers_add_auxtrace(struct aux_buffers *aux_buffers,
					const struct record *record)
{
	const struct auxtrace_record *auxtrace = &record->auxtrace;
	struct owner owner = { auxtrace->cpu, auxtrace->tid };

	if (!aux_buffers->knows_per_cpu)
		set_per_cpu(aux_buffers, owner.cpu >= 0);

	struct buffer_state *state =
		open_state(aux_buffers, narrow(owner, owner.cpu >= 0), record->offset);

	if (!state)
		return NULL;
	state->buffer.saved = add_saturating(state->buffer.saved, auxtrace->size);
	coverage_add_auxtrace(&state->coverage, auxtrace->position, auxtrace->size);
	return list_buffer(aux_buffers, state);
}

struct buffer *aux_buffers_sampled_buffer(struct aux_buffers *aux_buffers,
					  const struct record *record)
{
	struct owner owner = owner_of(aux_buffers, &record->id);

	if (!aux_buffers->knows_per_cpu)
		set_per_cpu(aux_buffers, guess_per_cpu(aux_buffers, owner.cpu));

	struct buffer_state *state =
		open_state(aux_buffers, narrow(owner, aux_buffers->trace->per_cpu), record->offset);

	return state ? list_buffer(aux_buffers, state) : NULL;
}

const struct buffer *aux_buffers_find(const struct aux_buffers *aux_buffers,
				      const struct record *record)
{
	const struct auxtrace_record *auxtrace = &record->auxtrace;
	struct owner owner =
		record->type == RECORD_AUXTRACE
			? narrow((struct owner){ auxtrace->cpu, auxtrace->tid }, auxtrace->cpu >= 0)
			: narrow(owner_of(aux_buffers, &record->id), aux_buffers->trace->per_cpu);
	const struct buffer_state *state = map_get(&aux_buffers->states, key_of(owner));

	return state && state->listed ? &state->buffer : NULL;
}

static bool is_anonymous(const struct buffer *buffer)
{
	return buffer->cpu == NO_CPU && buffer->tid == NO_TASK;
}

/*
 * Returns the position from which this file must hold the buffer's bytes. perf reads a ring's
 * records first and its trace second. So the previous output file may hold bytes whose AUX record
 * is in this one.
 */
static uint64_t start_of_part(const struct buffer *buffer, const struct coverage *coverage)
{
	if (!buffer->began_earlier)
		return 0;
	if (coverage->saved.count)
		return coverage->saved.items[0].start;
	return buffer->aux_records == 1 ? UINT64_MAX : 0;
}

static void find_unsaved(struct trace *trace)
{
	bool any_saved = false;
	bool any_without_aux = false;

	vector_for_each(buffer, &trace->buffers) {
		any_saved |= (*buffer)->saved > 0;
		any_without_aux |= (*buffer)->saved && !(*buffer)->aux_records;
	}
	vector_for_each(item, &trace->buffers) {
		struct buffer *buffer = *item;

		/*
		 * Its AUX records may be about bytes that were saved under another CPU or thread.
		 */
		if (!buffer->saved && (any_without_aux || (any_saved && is_anonymous(buffer))))
			continue;

		struct coverage *coverage =
			&container_of(buffer, struct buffer_state, buffer)->coverage;

		buffer->unsaved = coverage_unsaved(coverage, start_of_part(buffer, coverage));
	}
}

void aux_buffers_finish(struct aux_buffers *aux_buffers)
{
	struct trace *trace = aux_buffers->trace;
	int32_t cpu_seen = aux_buffers->held.count ? aux_buffers->held.items[0].owner.cpu : NO_CPU;

	if (!aux_buffers->knows_per_cpu)
		set_per_cpu(aux_buffers, guess_per_cpu(aux_buffers, cpu_seen));
	if (!trace->info.snapshot && !trace->sampled)
		find_unsaved(trace);
}
