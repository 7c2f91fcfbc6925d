#include "decoder/pt/detour.h"

#include "decoder/pt/context.h"

static void begin(struct pt_detour *detour, const struct graph *graph, unsigned int kind)
{
	const struct flow_identity *identity = &graph->worker->state.identity;

	detour->kind = identity->certain ? kind : DETOUR_NONE;
	detour->tid = identity->tid;
	detour->has_stopped = false;
	detour->bit_count = 0;
	graph_save_returns(graph, &detour->returns);
}

static bool is_same_thread(const struct pt_detour *detour, const struct graph *graph)
{
	const struct flow_identity *identity = &graph->worker->state.identity;

	return identity->certain && identity->tid == detour->tid;
}

void pt_detour_enter_kernel(struct pt_detour *detour, const struct graph *graph, uint64_t address)
{
	begin(detour, graph, DETOUR_KERNEL);
	detour->resume_address = address;
}

void pt_detour_stop(struct pt_detour *detour, struct graph *graph, uint64_t address)
{
	const struct flow_code *code = worker_code_at(graph->worker, address);

	if (!is_user_address(address) && detour->kind == DETOUR_KERNEL) {
		detour->has_stopped = true;
	} else if (!code->present && code->origin->is_vdso && address != detour->fresh_start &&
		   graph->cursor.stack.depth) {
		begin(detour, graph, DETOUR_VDSO);
		detour->vdso = code->origin;
	} else {
		detour->kind = DETOUR_NONE;
	}
}

void pt_detour_skip(struct pt_detour *detour, uint64_t bits)
{
	if (detour->kind != DETOUR_VDSO)
		return;
	if (detour->bit_count + bits_count(bits) > MAX_DETOUR_BITS) {
		detour->kind = DETOUR_NONE;
		return;
	}
	for (; bits != NO_BITS; bits = bits_after_oldest(bits))
		detour->bits[detour->bit_count++] = bits_oldest(bits);
}

void pt_detour_arrive(struct pt_detour *detour, struct graph *graph, uint64_t address)
{
	bool resumes = detour->kind == DETOUR_KERNEL && address == detour->resume_address &&
		       is_same_thread(detour, graph);

	detour->fresh_start = resumes ? 0 : address;
	if (detour->kind == DETOUR_KERNEL && is_user_address(address)) {
		if (resumes && detour->has_stopped)
			graph_restore_returns(graph, &detour->returns);
		detour->kind = DETOUR_NONE;
	} else if (detour->kind == DETOUR_VDSO) {
		detour->bit_count = 0;
		if (worker_code_at(graph->worker, address)->origin != detour->vdso ||
		    !is_same_thread(detour, graph))
			detour->kind = DETOUR_NONE;
	}
}

/* Puts the graph where the vDSO returns to. */
static void return_to_caller(const struct pt_detour *detour, struct graph *graph)
{
	uint64_t address = 0;

	graph_restore_returns(graph, &detour->returns);
	graph_pop_return(graph, &address);
	graph_go_to(graph, address);
}

/*
 * Returns the index of the TNT bit that follows the vDSO's return. Returns 0 unless exactly one bit
 * is possible, and that bit certainly fits.
 */
static size_t find_return(const struct pt_detour *detour, struct graph *graph)
{
	size_t found = 0;

	for (size_t next = 1; next <= detour->bit_count; next++) {
		if (!detour->bits[next - 1])
			continue;
		return_to_caller(detour, graph);

		enum graph_fit fit =
			graph_try_out(graph, detour->bits + next, detour->bit_count - next);

		if (fit == FIT_UNKNOWN || (fit == FIT_YES && found))
			return 0;
		if (fit == FIT_YES)
			found = next;
	}
	return found;
}

bool pt_detour_leave_vdso(struct pt_detour *detour, struct graph *graph, uint64_t target)
{
	const struct return_addresses *returns = &detour->returns;

	/* A TIP to the caller is the return itself, and one into the kernel is a system call. */
	if (detour->kind != DETOUR_VDSO || target == returns->addresses[returns->depth - 1] ||
	    !is_user_address(target) ||
	    worker_code_at(graph->worker, target)->origin == detour->vdso)
		return false;
	detour->kind = DETOUR_NONE;

	size_t next = find_return(detour, graph);

	if (!next) {
		graph_forget_place(graph);
		graph_reset(graph);
		return false;
	}
	return_to_caller(detour, graph);
	worker_unskip(graph->worker, detour->bit_count - next);
	for (; next < detour->bit_count; next++)
		graph_take_bits(graph, &(uint64_t){ NO_BITS << 1 | detour->bits[next] });
	return true;
}
