#include "decoder/pt/context.h"

#include "decoder/pt/codes.h"
#include "decoder/pt/tracer.h"

#define MTC_LOOKAHEAD (2 * KIB)
#define MAX_LOOKAHEAD (256 * KIB)
#define NEVER_TOLD UINT64_MAX

bool pt_ahead_read(struct pt_ahead *ahead, struct pt_payload *payload)
{
	if (ahead->next >= ahead->end)
		return false;

	struct pt_shape shape = pt_measure_by_code(ahead->next);

	*payload = pt_payload_of(shape.kind, ahead->next, &ahead->last_ip);
	ahead->next += shape.size;
	return true;
}

static bool tnt_has_room(const uint8_t *tnt)
{
	return !(tnt[tnt[0] == PT_ESCAPE ? 7 : 0] & 0x80);
}

bool pt_next_tip_not_deferred(struct pt_ahead ahead)
{
	const uint8_t *tnt = ahead.next;
	struct pt_payload payload;

	ahead.end = ahead.next + min_u64((size_t)(ahead.end - ahead.next), MTC_LOOKAHEAD);
	if (!tnt_has_room(tnt) || !pt_ahead_read(&ahead, &payload) || payload.kind != PT_TNT)
		return false;
	while (pt_ahead_read(&ahead, &payload))
		if (payload.kind != PT_TIP && payload.kind != PT_PAD && payload.kind != PT_CYC)
			return payload.kind == PT_TNT;
	return false;
}

bool pt_next_tip_is_last(struct pt_ahead ahead)
{
	struct pt_payload payload;

	pt_ahead_read(&ahead, &payload);
	while (pt_ahead_read(&ahead, &payload))
		if (payload.kind != PT_PAD && payload.kind != PT_CYC)
			return payload.kind != PT_TIP;
	return true;
}

void pt_context_init(struct pt_context *context, const struct flow_sink *sink, int32_t cpu,
		     int32_t tid)
{
	const struct trace_setup *setup = sink->setup;
	uint64_t sync_period = 2 * KIB << config_field(setup->config, PT_CONFIG_PSB_PERIOD);

	*context = (struct pt_context){ .exec = { .cpu = cpu, .tid = tid },
					.lookahead = MTC_LOOKAHEAD };
	pt_clock_init(&context->clock, setup);
	if (setup->info.pt.tsc_usable && setup->config & PT_CONFIG_TSC && !context->clock.has_mtc)
		context->lookahead = min_u64(2 * sync_period, MAX_LOOKAHEAD);
	pt_context_reset(context);
}

static void expire(struct pt_context *context)
{
	context->told = NEVER_TOLD;
	context->task_due = context->due = 0;
	context->has_next_tsc = false;
}

void pt_context_reset(struct pt_context *context)
{
	pt_clock_reset(&context->clock);
	context->clock.core_ratio = 0;
	expire(context);
}

void pt_context_advance(struct pt_context *context, const struct pt_payload *payload)
{
	pt_clock_advance(&context->clock, payload);
	if (payload->kind != PT_MTC)
		expire(context);
}

/* Reads on after any PADs and short TNTs, which are the even bytes other than the escape. */
static bool read_past_bits(struct pt_ahead *ahead, struct pt_payload *payload)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t others = 0;

	while (!others && ahead->next < ahead->end) {
		uint64_t word = pt_load(ahead->next);
		uint64_t unescaped = word ^ PT_ESCAPE * ones;

		others = (word & ones) | ((unescaped - ones) & ~unescaped & ones << 7);
		ahead->next += others ? (size_t)__builtin_ctzll(others) / 8 : sizeof(word);
	}
	return pt_ahead_read(ahead, payload);
}

/* The time of the next timing packet. With `in_user`, only if user code runs until then. */
static bool find_next_time(const struct pt_context *context, struct pt_ahead ahead, bool in_user,
			   uint64_t *time)
{
	struct pt_clock clock = context->clock;
	struct pt_payload payload;

	ahead.end = ahead.next + min_u64((size_t)(ahead.end - ahead.next), context->lookahead);
	while (read_past_bits(&ahead, &payload)) {
		if (payload.kind == PT_TSC ||
		    (payload.kind == PT_MTC && in_user && clock.has_mtc)) {
			pt_clock_advance(&clock, &payload);
			*time = pt_clock_time(&clock);
			return *time >= pt_clock_time(&context->clock);
		}
		if (payload.kind == PT_PSB && ahead.end - ahead.next > PT_PSB_LOOKAHEAD / 2)
			ahead.end = ahead.next + PT_PSB_LOOKAHEAD / 2;
		if (in_user && (payload.kind == PT_TIP_PGD || payload.kind == PT_OVF ||
				!is_user_address(ahead.last_ip)))
			return false;
	}
	return false;
}

static void read_clock(struct pt_context *context, const struct pt_here *here)
{
	struct exec_context *exec = &context->exec;

	exec->offset = here->offset;
	exec->timed = context->clock.known;
	context->told = context->clock.ticks;
	if (!exec->timed)
		return;
	exec->when = (struct time_range){ pt_clock_time(&context->clock),
					  pt_clock_next_tick(&context->clock) };
	if (exec->when.to == END_OF_TIME) {
		if (!context->has_next_tsc &&
		    !find_next_time(context, here->ahead, false, &context->next_tsc_time))
			context->next_tsc_time = END_OF_TIME;
		context->has_next_tsc = true;
		exec->when.to = context->next_tsc_time;
	}
	exec->when.to = max_u64(exec->when.to, exec->when.from);
}

/*
 * Returns the count of ticks up to which an answer stays right, given the times for which it is
 * `valid`.
 */
static uint64_t due_for(const struct pt_context *context, const struct flow_worker *worker,
			struct time_range valid)
{
	if (!context->exec.timed)
		return UINT64_MAX;
	if (!time_range_covers(valid, worker->state.when) ||
	    !time_range_equals(context->exec.when, worker->state.when))
		return 0;
	return pt_clock_ticks_until(&context->clock, valid.to);
}

static bool keeps_task(const struct pt_context *context, const struct flow_worker *worker)
{
	return context->in_user && worker->state.identity.certain;
}

static void identify(struct pt_context *context, const struct pt_here *here)
{
	const struct flow_worker *worker = here->graph->worker;
	uint64_t time;

	read_clock(context, here);
	graph_enter(here->graph, &context->exec, context->decode, false);
	/* If there is a context switch in this time range, take the task that runs at its end. */
	if (context->in_user && context->exec.timed && !worker->state.identity.certain &&
	    !time_range_covers(worker->state.identity.valid, worker->state.when) &&
	    find_next_time(context, here->ahead, true, &time)) {
		struct exec_context then = context->exec;

		then.when = (struct time_range){ time, time };
		graph_enter(here->graph, &then, context->decode, false);
		graph_enter(here->graph, &context->exec, context->decode, true);
	}
	context->task_due = due_for(context, worker, worker->state.identity.valid);
	pt_context_log_time(context, here->graph);
}

void pt_context_catch_up(struct pt_context *context, const struct pt_here *here)
{
	if (context->told == context->clock.ticks)
		return;
	if (context->clock.ticks >= context->task_due &&
	    !keeps_task(context, here->graph->worker)) {
		identify(context, here);
		return;
	}
	read_clock(context, here);
	graph_enter(here->graph, &context->exec, context->decode, true);
}

void pt_context_arrive(struct pt_context *context, const struct pt_here *here, uint64_t address,
		       instruction_decoder *decode, bool in_guest)
{
	bool changed = decode != context->decode || in_guest != context->exec.in_guest;

	context->decode = decode;
	context->exec.in_guest = in_guest;
	context->in_user = is_user_address(address);
	if (changed || context->clock.ticks >= context->task_due)
		identify(context, here);
	else
		pt_context_catch_up(context, here);
	pt_context_log_time(context, here->graph);
}

void pt_context_plan(struct pt_context *context, const struct graph *graph)
{
	if (context->told != context->clock.ticks)
		return;

	uint64_t due = due_for(context, graph->worker, graph->worker->spaces->source.valid);

	if (!keeps_task(context, graph->worker))
		due = min_u64(due, context->task_due);
	context->due = max_u64(due, context->clock.ticks + 1);
}
