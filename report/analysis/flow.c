#include "report/analysis/flow.h"

#include "decoder/trace/tracer.h"
#include "report/analysis/flow_code.h"
#include "report/analysis/function_table.h"
#include "report/analysis/range_sums.h"

struct flow_state {
	struct flow_code_sink code;
	struct flow *flow;
	struct map stops; /* struct flow_stop, by reason, doubt and DSO */
	struct map edges; /* struct flow_edge, by a hash, where all are kept */
	struct range_sums sums;
	bool is_finished;
	struct arena arena;
};

static struct flow_state *state_of(struct flow_sink *sink)
{
	return container_of(sink, struct flow_state, code.sink);
}

static int32_t id_or_unknown(int32_t id)
{
	return id == NO_TASK ? UNKNOWN_ID : id;
}

/* ---- Counts */

static struct group_key task_key(uint64_t keys, int32_t pid, int32_t tid, const char *comm)
{
	return (struct group_key){
		.comm = keys & BIT(KEY_COMM) ? comm : NULL,
		.pid = keys & (BIT(KEY_PID) | BIT(KEY_COMM)) ? id_or_unknown(pid) : UNKNOWN_ID,
		.tid = keys & BIT(KEY_TID) ? id_or_unknown(tid) : UNKNOWN_ID,
	};
}

static struct group_key key_of(const struct flow_state *state, struct code_address place)
{
	const struct code_origin *origin = place.origin;
	struct group_key key = task_key(state->code.sink.find_shared ? 0 : state->flow->keys,
					origin->pid, origin->tid, origin->comm);

	key.location = code_origin_locate(origin, place.address);
	key.address = state->flow->by_address ? place.address : 0;
	return key;
}

static void take_range(struct flow_sink *sink, const struct range_count *range)
{
	struct flow_state *state = state_of(sink);
	struct flow *flow = state->flow;
	struct group_key key = key_of(state, range->start);
	uint64_t last = key.location.offset;

	range_sums_add(&state->sums, key, range);
	flow->total += range->length * range->count;
	if (flow->keeps_edges != FLOW_ALL_EDGES)
		return;
	for (unsigned int i = 0; i + 1 < range->length; i++)
		last += range->sizes[i];
	*vector_push(&flow->ranges) =
		(struct flow_straight_range){ key.location, last, range->count };
}

static void take_thread_count(struct flow_sink *sink, const struct flow_identity *identity,
			      const struct code_origin *origin, uint64_t count)
{
	struct flow *flow = state_of(sink)->flow;
	struct group_key key =
		identity->pid != NO_TASK
			? task_key(flow->keys, identity->pid, identity->tid, identity->comm)
			: task_key(flow->keys, origin->pid, origin->tid, origin->comm);

	key.location.dso = origin->dso;
	groups_add(&flow->task_groups, &key, count);
}

/* ---- Edges and ranges */

static int compare_edges(const void *left, const void *right)
{
	const struct flow_edge *a = left, *b = right;

	return dso_offset_compare(a->from, b->from)
		       ?: dso_offset_compare(a->to.location, b->to.location)
		       ?: compare_u64(a->taken, b->taken)
		       ?: compare_u64(a->branch, b->branch) ?: memcmp(&a->to, &b->to, sizeof(a->to));
}

static int compare_ranges(const void *left, const void *right)
{
	const struct flow_straight_range *a = left, *b = right;

	return dso_offset_compare(a->first, b->first) ?: compare_u64(a->last, b->last);
}

/*
 * The edge of an indirect branch can be reported any number of times, so edges are added up as they
 * come.
 */
static void take_edge(struct flow_sink *sink, const struct edge_count *counted)
{
	struct flow_state *state = state_of(sink);
	struct flow_edge edge = { code_origin_locate(counted->from.origin, counted->from.address),
				  key_of(state, counted->to), counted->branch, counted->taken,
				  counted->count };

	if (edge.branch <= BRANCH_CONDITIONAL) {
		*vector_push(&state->flow->edges) = edge;
		return;
	}

	uint64_t hash = hash_bytes(edge.from.offset, &edge.to, sizeof(edge.to));
	struct flow_edge *known;

	/* If two edges have the same hash, the second is stored under the next key. */
	while ((known = map_get(&state->edges, hash)) && compare_edges(known, &edge))
		hash++;
	if (known)
		known->count += edge.count;
	else
		map_set(&state->edges, hash, arena_copy(&state->arena, &edge, sizeof(edge)));
}

static void finish_edges(struct flow_state *state)
{
	struct flow *flow = state->flow;

	if (flow->keeps_edges != FLOW_ALL_EDGES)
		return;
	map_for_each(entry, &state->edges)
		*vector_push(&flow->edges) = *(struct flow_edge *)entry->value;
	vector_merge_counts(&flow->edges, compare_edges);
	vector_merge_counts(&flow->ranges, compare_ranges);
}

/* ---- Stops */

static bool comes_first(const struct decode_errors *errors, const struct flow_stop *stop)
{
	return errors->occurrences.count &&
	       (!stop->count || (compare_u64(errors->occurrences.offset, stop->offset)
					 ?: compare_u64(errors->address, stop->address)) < 0);
}

static void take_errors(struct flow_sink *sink, const struct decode_errors *errors)
{
	static const struct code_origin nowhere = { .pid = NO_TASK };
	struct flow_state *state = state_of(sink);
	const struct code_origin *origin = errors->origin ?: &nowhere;
	uint64_t key = ((uintptr_t)origin->dso * STOP_REASON_COUNT + errors->reason) * DOUBT_COUNT +
		       origin->doubt;
	struct flow_stop *stop = map_get(&state->stops, key);

	if (!stop) {
		stop = arena_one(&state->arena, struct flow_stop);
		*stop = (struct flow_stop){ errors->reason, (enum doubt)origin->doubt,
					    .location.dso = origin->dso, .pid = UNKNOWN_ID };
		map_set(&state->stops, key, stop);
	}
	if (comes_first(errors, stop)) {
		stop->location = code_origin_locate(origin, errors->address);
		stop->pid = id_or_unknown(origin->pid);
		stop->has_address = errors->origin;
		stop->address = errors->address;
		stop->offset = errors->occurrences.offset;
	}
	stop->count += errors->occurrences.count;
	stop->skipped += errors->skipped;
	stop->is_own_fault |= errors->is_own_fault;
	state->flow->skipped += errors->skipped;
}

static int by_cost(const void *left, const void *right)
{
	const struct flow_stop *a = left;
	const struct flow_stop *b = right;

	return compare_u64(b->skipped, a->skipped) ?: compare_u64(a->offset, b->offset) ?:
	       compare_u64(a->reason, b->reason)   ?: compare_u64(a->address, b->address);
}

/*
 * Once a DSO is proven to be the wrong build, it is blamed for the mismatches that it may have
 * caused.
 */
static void charge_mismatches(struct flow *flow)
{
	struct flow_stop *root_cause = NULL;
	size_t kept = 0;

	vector_for_each(stop, &flow->stops)
		if (stop->is_own_fault && (!root_cause || by_cost(stop, root_cause) < 0))
			root_cause = stop;
	vector_for_each(stop, &flow->stops) {
		if (root_cause && stop->reason == STOP_MISMATCH && !stop->is_own_fault) {
			root_cause->count += stop->count;
			root_cause->skipped += stop->skipped;
			stop->count = stop->skipped = 0;
		}
	}
	vector_for_each(stop, &flow->stops)
		if (stop->count || stop->skipped)
			flow->stops.items[kept++] = *stop;
	flow->stops.count = kept;
}

/* ---- The observer */

static struct flow_function function_at(struct flow_sink *sink, struct code_address address)
{
	struct code_place place =
		function_table_find(state_of(sink)->flow->functions,
				    code_origin_locate(address.origin, address.address));

	return (struct flow_function){
		.number = place.function->number,
		.is_plain_start = code_place_is_plain_start(place),
		.is_thunk = place.function->kind == FUNCTION_THUNK,
		.is_fragment = place.function->kind == FUNCTION_FRAGMENT,
		.may_have_fragments =
			place.function->kind == FUNCTION_ORDINARY && place.is_in_stripped_file,
	};
}

static void on_stream(void *context, struct stream *stream)
{
	struct flow_state *state = context;

	if (stream->decoder && stream->tracer->follow)
		stream->tracer->follow(stream, &state->code.sink);
}

struct stream_observer flow_observer(struct flow *flow)
{
	struct flow_state *state = flow->state = alloc_one(struct flow_state);
	struct flow_sink *sink = &state->code.sink;

	state->flow = flow;
	state->sums = (struct range_sums){ &flow->groups, .by_address = flow->by_address };
	flow_code_init(&state->code, flow->sideband, flow->code, flow->filters,
		       flow->keys | (flow->by_address ? BIT(KEY_ADDRESS) : 0));
	sink->take_range = take_range;
	sink->take_errors = take_errors;
	sink->take_edge = flow->keeps_edges ? take_edge : NULL;
	sink->wants_all_edges = flow->keeps_edges == FLOW_ALL_EDGES;
	if (sink->find_shared && flow->keys & KEYS_OF_WHO_RAN)
		sink->take_thread_count = take_thread_count;
	if (flow->keeps_order)
		sink->ordered = flow->ordered = ordered_create();
	sink->abridgement = flow->abridgement;
	sink->function_at = function_at;
	return (struct stream_observer){ .created = on_stream,
					 .context = state,
					 .concurrent = true };
}

void flow_finish(struct flow *flow)
{
	struct flow_state *state = flow->state;

	if (!state || state->is_finished)
		return;
	state->is_finished = true;
	flow_sink_finish(&state->code.sink);
	flow->followed = state->code.sink.followed;
	flow->exits_without_address = state->code.sink.exits_without_address;
	map_for_each(entry, &state->stops)
		*vector_push(&flow->stops) = *(struct flow_stop *)entry->value;
	charge_mismatches(flow);
	vector_sort(&flow->stops, by_cost);
	finish_edges(state);
	range_sums_finish(&state->sums);
}

struct groups *flow_groups_by_keys(struct flow *flow)
{
	return flow->state->code.sink.take_thread_count ? &flow->task_groups : &flow->groups;
}

static void state_destroy(struct flow_state *state)
{
	if (!state)
		return;
	flow_code_deinit(&state->code);
	map_deinit(&state->stops);
	map_deinit(&state->edges);
	arena_deinit(&state->arena);
	free(state);
}

void flow_deinit(struct flow *flow)
{
	flow_finish(flow);
	ordered_destroy(flow->ordered);
	state_destroy(flow->state);
	groups_deinit(&flow->groups);
	groups_deinit(&flow->task_groups);
	vector_deinit(&flow->edges);
	vector_deinit(&flow->ranges);
	vector_deinit(&flow->stops);
}
