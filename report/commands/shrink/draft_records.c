/*
 * A draft's records. Each buffer gets one AUXTRACE record at the end, and its AUX records are
 * renumbered to cover just that: the first with bytes gets the excerpts, and the others padding.
 */
#include "reader/record_pack.h"
#include "report/commands/shrink/draft.h"

#define WORD sizeof(uint64_t)
#define ID_INDEX_ENTRY_SIZE (4 * WORD)
#define TIME_CONV_SIZE (6 * WORD) /* the clock's rate and origin, as far as we know them */
#define AUX_FORMAT 0xff00
#define MAX_LIST 512 /* bytes of a list in a record, times the quota */

struct drafted_buffer {
	const struct buffer *buffer;
	struct packer payload;
	bool has_excerpts;
	struct record aux; /* the last of each, or of type 0 */
	struct record auxtrace;
};

struct drafted_buffers {
	VECTOR(struct drafted_buffer *) list;
	struct map by_buffer;
};

void draft_add_packed(struct draft *draft, const struct record *record)
{
	CLEANUP(packer_deinit) struct packer body = { .big_endian = draft->writer.big_endian };

	if (record_pack(record, &body))
		writer_add_record(&draft->writer, record->type, record->misc, packer_cursor(&body));
}

/* ---- The trace */

static struct drafted_buffer *drafted_buffer_of(struct drafted_buffers *buffers,
						const struct buffer *buffer)
{
	struct drafted_buffer *drafted = map_get(&buffers->by_buffer, (uintptr_t)buffer);

	if (!drafted) {
		drafted = *vector_push(&buffers->list) = alloc_one(struct drafted_buffer);
		drafted->buffer = buffer;
		map_set(&buffers->by_buffer, (uintptr_t)buffer, drafted);
	}
	return drafted;
}

stream_parts draft_parts(struct draft *draft, const struct buffer *buffer)
{
	const struct subset *subset = draft->subset;
	stream_parts parts = { 0 };

	for (size_t n = 0; n < subset->streams.count; n++)
		if (buffer_of_stream(subset->facts->trace, subset->streams.items[n]) == buffer)
			*vector_push(&parts) =
				(struct stream_bytes){ subset->streams.items[n],
						       excerpts_bytes(draft->excerpts, n) };
	return parts;
}

void draft_pack_parts(const struct draft *draft, const struct aux_record *aux,
		      const stream_parts *parts, struct packer *payload)
{
	const struct trace *trace = draft->subset->facts->trace;
	size_t before = payload->bytes.length;

	if (!trace->tracer->writers.pack_frames ||
	    !trace->tracer->writers.pack_frames(trace, aux, parts->items, parts->count, payload))
		vector_for_each(part, parts)
			pack_rest(payload, part->bytes);
	if (payload->bytes.length == before)
		pack_u64(payload, 0);
}

/* Appends the bytes of one AUX record or sample. */
static void add_piece(struct draft *draft, struct drafted_buffer *drafted,
		      const struct aux_record *aux)
{
	stream_parts parts =
		drafted->has_excerpts ? (stream_parts){ 0 } : draft_parts(draft, drafted->buffer);

	draft_pack_parts(draft, aux, &parts, &drafted->payload);
	drafted->has_excerpts = true;
	vector_deinit(&parts);
}

static void renumber_aux(struct draft *draft, struct drafted_buffer *drafted, struct record *record)
{
	struct aux_record *aux = &record->aux;
	uint64_t start = drafted->payload.bytes.length;

	if (aux->size)
		add_piece(draft, drafted, aux);
	aux->size = drafted->payload.bytes.length - start;
	aux->position = aux->flags & AUX_OVERWRITE ? start + aux->size : start;
	drafted->aux = *record;
}

static void pad(struct packer *payload)
{
	pack_repeated(payload, 0, -payload->bytes.length % WORD);
}

static void finish_buffer(struct draft *draft, struct drafted_buffer *drafted)
{
	struct record *auxtrace = &drafted->auxtrace;

	if (!auxtrace->type)
		return;
	if (!drafted->has_excerpts && auxtrace->auxtrace.size)
		add_piece(draft, drafted, NULL);
	pad(&drafted->payload);
	if (drafted->aux.type && drafted->buffer && drafted->buffer->unsaved.count) {
		drafted->aux.aux =
			(struct aux_record){ drafted->payload.bytes.length,
					     (drafted->buffer->unsaved.bytes + 15) & ~UINT64_C(15),
					     drafted->aux.aux.flags & AUX_FORMAT };
		draft_add_packed(draft, &drafted->aux);
	}
	auxtrace->auxtrace.position = 0;
	auxtrace->auxtrace.size = drafted->payload.bytes.length;
	draft_add_packed(draft, auxtrace);
	writer_add_payload(&draft->writer, packer_cursor(&drafted->payload));
}

/* ---- Other records */

static void trim(struct cursor *list, uint64_t limit)
{
	if (list->left > limit)
		list->left = 0;
}

static void add_sample(struct draft *draft, struct drafted_buffers *buffers,
		       const struct kept_record *kept, struct record *record)
{
	uint64_t limit = MAX_LIST * draft->subset->quota;
	struct sample *sample = &record->sample;
	struct drafted_buffer *drafted =
		kept->buffer ? drafted_buffer_of(buffers, kept->buffer) : NULL;

	trim(&sample->callchain, limit);
	trim(&sample->raw, limit);
	trim(&sample->user_stack, limit);
	trim(&sample->branches, limit);
	trim(&sample->branch_counters, sample->branches.left);
	trim(&sample->aux, 0);
	if (drafted && drafted->has_excerpts)
		return;
	if (drafted) {
		add_piece(draft, drafted, NULL);
		pad(&drafted->payload);
		sample->aux = packer_cursor(&drafted->payload);
	}
	draft_add_packed(draft, record);
}

/* perf fails on an ID that no event has. */
static void pack_id_index(const struct draft *draft, struct cursor old, struct packer *body)
{
	CLEANUP(packer_deinit) struct packer kept = { 0 };
	uint64_t count = cursor_u64(&old);
	struct cursor entries = cursor_take_array(&old, count, ID_INDEX_ENTRY_SIZE);

	while (entries.left) {
		struct cursor entry = cursor_take(&entries, ID_INDEX_ENTRY_SIZE), id = entry;

		if (map_get(&draft->ids, cursor_u64(&id)))
			pack_rest(&kept, entry);
	}
	pack_u64(body, kept.bytes.length / ID_INDEX_ENTRY_SIZE);
	pack_rest(body, packer_cursor(&kept));
}

/* For types whose fields we do not parse. False if the record cannot be made safe. */
static bool pack_safely(struct draft *draft, const struct record *record, struct packer *body)
{
	const struct auxtrace_info *info = &draft->subset->facts->trace->info;

	switch (record->type) {
	case RECORD_AUXTRACE_INFO:
		auxtrace_info_pack(info, redact_text(draft->redaction, PRIVATE_TERMS, info->filter),
				   body);
		return true;
	case RECORD_THROTTLE:
	case RECORD_UNTHROTTLE:
		pack_u64(body, record->id.time);
		pack_u64(body, record->id.id);
		pack_u64(body, record->id.stream_id);
		sample_id_pack(&record->id, body);
		return true;
	case RECORD_TIME_CONV:
		pack_bytes(body, record->body.next, min_u64(record->body.left, TIME_CONV_SIZE));
		return true;
	/* That there is such a record is all that the diagnosis needs. */
	case RECORD_FINISHED_INIT:
	case RECORD_AUXTRACE_ERROR:
	case RECORD_STAT_CONFIG:
	case RECORD_SCHEDSTAT_CPU:
		pack_repeated(body, 0, record->body.left);
		return true;
	default:
		return false;
	}
}

/*
 * The first entry of a THREAD_MAP, without its name, still shows whether whole CPUs or tasks were
 * recorded.
 */
static void pack_first_thread(struct cursor map, struct packer *body)
{
	uint64_t count = cursor_u64(&map);
	bool has_first = count && cursor_holds(&map, count, sizeof(uint64_t) + COMM_SIZE);

	pack_u64(body, has_first);
	if (has_first) {
		pack_u64(body, cursor_u64(&map));
		pack_repeated(body, 0, COMM_SIZE);
	}
}

static void add_other(struct draft *draft, const struct record *record)
{
	CLEANUP(packer_deinit) struct packer body = { .big_endian = draft->writer.big_endian };

	if (record->type == RECORD_ID_INDEX)
		pack_id_index(draft, record->body, &body);
	else if (record->type == RECORD_THREAD_MAP &&
		 (draft->redaction || record->body.left > MAX_LIST * draft->subset->quota))
		pack_first_thread(record->body, &body);
	else if (!draft->redaction)
		pack_rest(&body, record->body);
	else if (!record_pack(record, &body) && !pack_safely(draft, record, &body))
		return;
	writer_add_record(&draft->writer, record->type, record->misc, packer_cursor(&body));
}

static void add_record(struct draft *draft, struct drafted_buffers *buffers,
		       const struct kept_record *kept)
{
	struct record record = kept_record_parse(kept, &draft->reading->recording->events);

	if (record.malformed)
		return;
	if (record.type == RECORD_MMAP || record.type == RECORD_MMAP2)
		map_set(&draft->paths,
			hash_bytes(0, record.mmap.path.chars, record.mmap.path.length), draft);
	redact_record(draft->redaction, &record);
	switch (record.type) {
	case RECORD_SAMPLE:
		add_sample(draft, buffers, kept, &record);
		break;
	case RECORD_AUXTRACE:
		if (!drafted_buffer_of(buffers, kept->buffer)->auxtrace.auxtrace.size)
			drafted_buffer_of(buffers, kept->buffer)->auxtrace = record;
		break;
	case RECORD_AUX:
		if (kept->buffer && kept->buffer->saved)
			renumber_aux(draft, drafted_buffer_of(buffers, kept->buffer), &record);
		draft_add_packed(draft, &record);
		break;
	case RECORD_LOST:
	case RECORD_LOST_SAMPLES:
		draft_add_packed(draft, &record);
		break;
	default:
		add_other(draft, &record);
		break;
	}
}

void draft_add_records(struct draft *draft)
{
	struct drafted_buffers buffers = { 0 };
	const struct trace *trace = draft->subset->facts->trace;
	const struct kept_record *late_info = NULL; /* it has to stay behind the trace */

	vector_for_each(kept, &draft->selection->records) {
		if (!late_info && (*kept)->type == RECORD_AUXTRACE_INFO &&
		    trace_info_is_late(trace))
			late_info = *kept;
		else
			add_record(draft, &buffers, *kept);
	}
	vector_for_each(drafted, &buffers.list) {
		finish_buffer(draft, *drafted);
		packer_deinit(&(*drafted)->payload);
		free(*drafted);
	}
	if (late_info)
		add_record(draft, &buffers, late_info);
	vector_deinit(&buffers.list);
	map_deinit(&buffers.by_buffer);
	writer_add_record(&draft->writer, RECORD_FINISHED_ROUND, 0, (struct cursor){ 0 });
}
