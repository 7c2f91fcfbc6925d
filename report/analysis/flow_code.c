#include "report/analysis/flow_code.h"

/*
 * Tasks are interned, so equal ones have equal addresses. They are compared as bytes, so this has
 * no padding.
 */
struct flow_task {
	struct candidate_pids candidates;
	const char *comms[MAX_CANDIDATE_PIDS];
	uint64_t in_guest;

	/* A task that stands for a mapped part of a file. Its addresses are the offsets. */
	const struct dso *file;
	struct address_range offsets;
};

static struct flow_code_sink *code_of(const struct flow_sink *sink)
{
	return container_of(sink, struct flow_code_sink, sink);
}

static const void *intern(struct map *known, struct arena *arena, const void *object, size_t size)
{
	uint64_t key = hash_bytes(0, object, size);
	void *copy;

	/* If two objects have the same hash, the second is stored under the next key. */
	while ((copy = map_get(known, key)) && memcmp(copy, object, size) != 0)
		key++;
	if (!copy)
		map_set(known, key, copy = arena_copy(arena, object, size));
	return copy;
}

/* ---- Tasks */

static struct time_range time_range_of(const struct flow_sink *sink,
				       const struct exec_context *exec)
{
	return trace_sideband_time_range(code_of(sink)->sideband, exec->timed ? &exec->when : NULL);
}

static bool is_one_thread(const struct candidate_pids *candidates)
{
	return candidates->count == 1 && candidates->tids[0] != NO_TASK;
}

/* The time range may reach a little beyond the thread's turn, at either end. */
static struct time_range turn_of(const struct sideband *model, int32_t cpu, int32_t tid,
				 struct time_range when)
{
	const uint64_t ends[] = { when.to, when.from };
	struct candidate_pids running;

	array_for_each(time, ends)
		if (schedule_running(&model->schedule, cpu, (struct time_range){ *time, *time },
				     &running) &&
		    running.tids[0] == tid)
			return running.valid;
	return ALL_TIME;
}

static struct flow_identity identify(struct flow_sink *sink, const struct exec_context *exec,
				     struct time_range when)
{
	struct flow_code_sink *code = code_of(sink);
	const struct sideband *model = code->sideband->model;
	struct candidate_pids candidates =
		trace_sideband_candidates(code->sideband, exec->cpu, exec->tid, when);
	struct flow_identity identity = {
		.certain = is_one_thread(&candidates),
		.valid = candidates.valid,
		.pid = candidates.count == 1 ? candidates.pids[0] : NO_TASK,
		.tid = candidates.count == 1 ? candidates.tids[0] : NO_TASK,
		.on_cpu = ALL_TIME,
	};
	/* A raw buffer's maps are those of whatever was traced, in a guest too. */
	struct flow_task task = { .candidates.count = candidates.count,
				  .in_guest = exec->in_guest && !code->sideband->raw };
	/* Where code is shared, origins name a thread only if the identity cannot. */
	uint64_t keys = sink->find_shared && candidates.count == 1 ? 0 : code->keys;

	for (size_t i = 0; i < candidates.count; i++) {
		int32_t tid = candidates.tids[i];
		const char *comm =
			tid != NO_TASK && (code->keys & BIT(KEY_COMM) || sink->ordered)
				? trace_sideband_comm(code->sideband, tid, when, &identity.valid)
				: NULL;

		task.candidates.pids[i] = candidates.pids[i];
		task.candidates.tids[i] = keys & BIT(KEY_TID) ? tid : NO_TASK;
		task.comms[i] = keys & BIT(KEY_COMM) ? comm : NULL;
		identity.comm = identity.certain ? comm : NULL;
	}
	if (sink->ordered && identity.certain && exec->timed && exec->tid <= 0)
		identity.on_cpu = turn_of(model, exec->cpu, identity.tid, when);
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
	origin.in_kernel = origin.dso ? dso_in_kernel(origin.dso) : (address & BIT(63)) != 0;
	origin.is_vdso = origin.dso && origin.dso->kind == DSO_SPECIAL &&
			 string_starts_with(origin.dso->name, "[vdso");
	for (size_t i = 0; i < task->candidates.count; i++) {
		if (task->candidates.pids[i] == origin.pid) {
			origin.tid = task->candidates.tids[i];
			origin.comm = task->comms[i];
		}
	}
	return origin;
}

/*
 * Reads bytes from the piece's start that do not change during the time range. If the first byte
 * changes, reads only that one.
 */
static struct code_read read_unchanged(struct code_store *store, struct dso_offset location,
				       struct time_range when, struct flow_code *piece)
{
	struct code_read read = { .size = 2 * piece->size };

	do
		read = code_store_read(store, location, when.to, piece->bytes, read.size / 2);
	while (read.size > 1 && !time_range_covers(read.valid, when));
	return read;
}

/* Shortens the piece so that its bytes are all present or all missing, like the first one. */
static void read_piece(struct code_store *store, struct time_range when, struct flow_code *piece)
{
	struct dso_offset location = code_origin_locate(piece->origin, piece->start);
	struct code_read read = read_unchanged(store, location, when, piece);
	uint64_t size = read.size;

	time_range_narrow(&piece->valid, read.valid);
	piece->present = size && time_range_covers(read.valid, when);
	piece->lack = size ? STOP_NO_TASK : STOP_NO_CODE;
	while (!read.size && ++size < piece->size) {
		location.offset++;
		read = code_store_read(store, location, when.to, piece->bytes, 1);
		time_range_narrow(&piece->valid, read.valid);
	}
	piece->size = size;
}

/* Returns what a task has mapped at an address, and for which addresses and times that is true. */
static struct attribution attribute(const struct flow_code_sink *code, const struct flow_task *task,
				    uint64_t address, struct time_range when, struct extent *extent)
{
	const struct candidate_pids *candidates = &task->candidates;

	if (task->file) {
		bool inside = address >= task->offsets.first && address <= task->offsets.last;

		*extent = (struct extent){ { address, address }, ALL_TIME };
		if (!inside)
			return (struct attribution){ NO_TASK, .doubt = DOUBT_UNMAPPED };
		extent->addresses = task->offsets;
		return (struct attribution){ NO_TASK, { task->file, address }, DOUBT_NONE };
	}
	*extent = trace_sideband_extent(code->sideband, candidates, address, when);
	if (task->in_guest) {
		struct attribution attribution = attribute_to_guest(candidates);

		attribution.location.offset = address;
		return attribution;
	}
	return trace_sideband_attribute(code->sideband, candidates, address,
					time_range_covers(extent->valid, when) ? extent->valid
									       : when);
}

static void read_code(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
		      struct time_range when, struct flow_code *piece)
{
	struct flow_code_sink *code = code_of(sink);
	struct extent extent;
	struct attribution attribution = attribute(code, task, address, when, &extent);
	uint64_t start = max_u64(extent.addresses.first, address - address % FLOW_CODE_SIZE);
	uint64_t last = min_u64(extent.addresses.last, address | (FLOW_CODE_SIZE - 1));
	struct code_origin origin = origin_of(task, attribution, address);

	piece->origin = intern(&code->origins, &code->arena, &origin, sizeof(origin));
	piece->present = false;
	piece->lack = origin.doubt == DOUBT_UNMAPPED ? STOP_NO_CODE : STOP_NO_TASK;
	do {
		piece->start = start;
		piece->size = last - start + 1;
		piece->valid = extent.valid;
		if (origin.dso)
			read_piece(code->store, when, piece);
		start += piece->size;
	} while (address - piece->start >= piece->size);
}

/* With several candidates, the address may tell which one ran, and only an origin can keep that. */
static bool find_shared(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
			struct time_range when, struct shared_mapping *mapping)
{
	struct flow_code_sink *code = code_of(sink);
	struct flow_task shared = { 0 };

	if (task->in_guest || (task->candidates.count > 1 && sink->take_thread_count))
		return false;
	if (address >> 63 && !code->sideband->raw) {
		*mapping = (struct shared_mapping){ .first = BIT(63), UINT64_MAX, 0, ALL_TIME };
	} else {
		struct extent extent;
		struct dso_offset location = attribute(code, task, address, when, &extent).location;
		uint64_t bias = address - location.offset;

		if (!location.dso || !dso_has_offsets(location.dso) ||
		    location.offset == UNKNOWN_OFFSET || bias % FLOW_PAGE_SIZE ||
		    !time_range_covers(extent.valid, when) ||
		    extent.addresses.first - bias > extent.addresses.last - bias)
			return false;
		*mapping = (struct shared_mapping){
			NULL, location.dso, extent.addresses.first, extent.addresses.last,
			bias, extent.valid
		};
		shared.file = location.dso;
		shared.offsets =
			(struct address_range){ mapping->first - bias, mapping->last - bias };
	}
	mapping->task = intern(&code->tasks, &code->arena, &shared, sizeof(shared));
	return true;
}

static bool can_share(uint64_t keys)
{
	return !(keys & (BIT(KEY_ADDRESS) | BIT(KEY_FILTER))) &&
	       !(keys & KEYS_OF_WHO_RAN && keys & KEYS_OF_NAMES);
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
		.sink = { time_range_of, identify, read_code, can_share(keys) ? find_shared : NULL,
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
