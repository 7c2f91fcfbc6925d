#include "report/analysis/flow_code.h"

#include "report/analysis/keys.h"

/* Equal ones have equal addresses. Compared as bytes, so it has no padding. */
struct flow_task {
	struct candidate_pids candidates;
	const char *comms[MAX_CANDIDATE_PIDS];
	uint64_t in_guest;
};

static struct flow_code_sink *code_of(const struct flow_sink *sink)
{
	return container_of(sink, struct flow_code_sink, sink);
}

static const void *intern(struct map *known, struct arena *arena, const void *object, size_t size)
{
	uint64_t key = hash_bytes(0, object, size);
	void *copy;

	/* On a collision, the next key takes the object. */
	while ((copy = map_get(known, key)) && memcmp(copy, object, size) != 0)
		key++;
	if (!copy)
		map_set(known, key, copy = arena_copy(arena, object, size));
	return copy;
}

/* ---- Tasks */

static struct period period_of(const struct flow_sink *sink, const struct exec_context *moment)
{
	return trace_sideband_period(code_of(sink)->sideband,
				     moment->timed ? &moment->period : NULL);
}

/* NULL unless the thread had one name throughout the period. */
static const char *comm_of(const struct sideband *model, int32_t tid, struct period period,
			   struct period *valid)
{
	const struct task_state *first = history_task_state(model, tid, period.from);
	const struct task_state *last = history_task_state(model, tid, period.to);

	history_narrow_to_state(model, tid, period.to, valid);
	return last && (!first || !first->comm || first->comm == last->comm) ? last->comm : NULL;
}

static struct flow_identity identify(struct flow_sink *sink, const struct exec_context *moment,
				     struct period period)
{
	struct flow_code_sink *code = code_of(sink);
	struct candidate_pids candidates =
		trace_sideband_candidates(code->sideband, moment->cpu, moment->tid, period);
	struct flow_identity identity = {
		.certain = candidates.count == 1 && candidates.tids[0] != NO_TASK,
		.valid = candidates.valid,
	};
	/* A raw buffer's maps are those of whatever was traced, in a guest too. */
	struct flow_task task = { .candidates.count = candidates.count,
				  .in_guest = moment->in_guest && !code->sideband->raw };

	for (size_t i = 0; i < candidates.count; i++) {
		int32_t tid = candidates.tids[i];

		task.candidates.pids[i] = candidates.pids[i];
		task.candidates.tids[i] = code->keys & BIT(KEY_TID) ? tid : NO_TASK;
		if (code->keys & BIT(KEY_COMM) && tid != NO_TASK)
			task.comms[i] =
				comm_of(code->sideband->model, tid, period, &identity.valid);
	}
	identity.task = intern(&code->tasks, &code->arena, &task, sizeof(task));
	return identity;
}

/* ---- Code */

static struct code_origin origin_of(const struct flow_task *task, struct attribution attribution,
				    uint64_t address)
{
	struct code_origin origin = { .pid = attribution.pid, .tid = NO_TASK };

	if (attribution.location.dso && attribution.location.offset == UNKNOWN_OFFSET) {
		origin.doubt = DOUBT_AMBIGUOUS;
	} else {
		origin.dso = attribution.location.dso;
		origin.bias = origin.dso ? address - attribution.location.offset : 0;
		origin.doubt = attribution.doubt;
	}
	for (size_t i = 0; i < task->candidates.count; i++) {
		if (task->candidates.pids[i] == origin.pid) {
			origin.tid = task->candidates.tids[i];
			origin.comm = task->comms[i];
		}
	}
	return origin;
}

/* From the piece's start: bytes that stay the same throughout the period, or one that does not. */
static struct code_read read_steady(struct code_store *store, struct dso_offset location,
				    struct period period, struct flow_code *piece)
{
	struct code_read read = { .size = 2 * piece->size };

	do
		read = code_store_read(store, location, period.to, piece->bytes, read.size / 2);
	while (read.size > 1 && !period_covers(read.valid, period));
	return read;
}

/* Shortens the piece to what is like its first byte. */
static void read_piece(struct code_store *store, struct period period, struct flow_code *piece)
{
	struct dso_offset location = code_origin_locate(piece->origin, piece->start);
	struct code_read read = read_steady(store, location, period, piece);
	uint64_t size = read.size;

	period_narrow(&piece->valid, read.valid);
	piece->present = size && period_covers(read.valid, period);
	piece->lack = size ? STOP_NO_TASK : STOP_NO_CODE;
	while (!read.size && ++size < piece->size) {
		location.offset++;
		read = code_store_read(store, location, period.to, piece->bytes, 1);
		period_narrow(&piece->valid, read.valid);
	}
	piece->size = size;
}

static void read_code(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
		      struct period period, struct flow_code *piece)
{
	struct flow_code_sink *code = code_of(sink);
	const struct candidate_pids *candidates = &task->candidates;
	struct extent extent = trace_sideband_extent(code->sideband, candidates, address, period);
	struct attribution attribution = trace_sideband_attribute(
		code->sideband, candidates, address,
		period_covers(extent.valid, period) ? extent.valid : period);
	uint64_t start = max_u64(extent.addresses.first, address - address % FLOW_CODE_SIZE);
	uint64_t last = min_u64(extent.addresses.last, address | (FLOW_CODE_SIZE - 1));

	if (task->in_guest) {
		attribution = attribute_to_guest(candidates);
		attribution.location.offset = address;
	}

	struct code_origin origin = origin_of(task, attribution, address);

	piece->origin = intern(&code->origins, &code->arena, &origin, sizeof(origin));
	piece->present = false;
	piece->lack = origin.doubt == DOUBT_UNMAPPED ? STOP_NO_CODE : STOP_NO_TASK;
	do {
		piece->start = start;
		piece->size = last - start + 1;
		piece->valid = extent.valid;
		if (origin.dso)
			read_piece(code->store, period, piece);
		start += piece->size;
	} while (address - piece->start >= piece->size);
}

static bool filters_out(const struct flow_sink *sink, const struct code_origin *origin,
			uint64_t address)
{
	return !filters_name_code(code_of(sink)->filters, code_origin_locate(origin, address),
				  address);
}

void flow_code_init(struct flow_code_sink *code, const struct trace_sideband *sideband,
		    struct code_store *store, const struct filters *filters, uint64_t keys)
{
	*code = (struct flow_code_sink){
		.sink = { period_of, identify, read_code,
			  filters_confine_trace(filters) ? filters_out : NULL,
			  .setup = &sideband->setup,
			  .has_excerpts = sideband->setup.info.snapshot || sideband->sampled },
		.sideband = sideband,
		.store = store,
		.filters = filters,
		.keys = keys,
	};
	flow_sink_init(&code->sink);
}

void flow_code_deinit(struct flow_code_sink *code)
{
	map_deinit(&code->tasks);
	map_deinit(&code->origins);
	arena_deinit(&code->arena);
}
