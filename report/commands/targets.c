#include "report/analysis/targets.h"

#include "reader/base/schema.h"
#include "report/cli/messages.h"
#include "report/commands/breakdown.h"
#include "report/document/breakdown.h"
#include "report/facts/filters.h"

/* Why the recording cannot answer, or NULL. */
static const char *why_unanswerable(const struct facts *facts, uint64_t keys, struct arena *arena)
{
	if (facts->verdict == VERDICT_NO_TRACE || !facts->trace->protocol)
		return why_no_trace(facts, arena);
	if (facts->verdict == VERDICT_UNKNOWN)
		return why_not_decoded(facts, arena);
	if (facts->recording->layout == LAYOUT_RAW && keys & KEYS_OF_TASKS)
		return "a raw buffer does not record which process ran";
	return keys & KEYS_OF_CODE ? why_no_mappings(facts) : NULL;
}

static void note_trace(struct query *query, const struct facts *facts)
{
	if (facts->verdict == VERDICT_LOSSY)
		query_note(query, "The trace has holes, so the counts may be low.");
	if (facts->verdict != VERDICT_EMPTY && facts_branches_disabled(facts))
		query_note(query, "It was recorded with branch=0, so it has no branches.");
}

static void note_filters(struct query *query, const struct filters *filters)
{
	const struct blind_spot *unseen = facts_blind_spot(&query->facts, HIDES_CODE);

	if (unseen && filters->list.count)
		query_note(query, "A filter with no targets may still have been entered: %s.",
			   unseen->clause);
	if (!filters->list.count)
		query_note(query, "The recording shows no address filter.");
	vector_for_each(filter, &filters->list) {
		if (!filter_has_range(filter))
			query_note(query,
				   "The range of %s is unknown, so it has no row. Give "
				   "--sysroot to look it up.",
				   quote_terms(&query->findings, filter_text(filter)));
		else if (filter->model.misplaced)
			query_note(query,
				   "The range that the kernel uses for %s is not the range that "
				   "was asked for.",
				   quote_terms(&query->findings, filter_text(filter)));
		else if (filter->path && !filter->mapped.count && query->breakdown.total)
			query_note(query,
				   "No mapping is called %s. If it ran under another name, such as "
				   "a hard link's, its targets are not counted under any filter.",
				   quote_path(&query->findings, filter->path));
	}
}

/* By the same keys as the targets, and by address. */
static bool add_ptwrites(struct query *query, struct groups *groups)
{
	CLEANUP(breakdown_deinit)
	struct breakdown breakdown = { &query->facts, query->breakdown.keys,
				       .uses.unit = "ptwrite" };

	if (!groups->list.count)
		return true;
	keys_add(&breakdown.keys, key_typed_name(KEY_ADDRESS), KEYS_OF_TRACES);
	if (!input_fill_breakdown(query->arguments, &breakdown, groups))
		return false;
	query->ptwrites = value_create(&query->arena, VALUE_OBJECT);
	value_add_text(query->ptwrites, KEY(unit), breakdown.uses.unit);
	breakdown_describe(&breakdown, query->top, query->ptwrites);
	vector_for_each(group, &groups->list) {
		if ((*group)->key.address == UNKNOWN_ADDRESS) {
			query_note(query, "A PTWRITE has an address only if the event has the term "
					  "fup_on_ptw, and the trace continues after it.");
			break;
		}
	}
	return true;
}

static enum status output_targets(struct query *query, struct target_counter *counter)
{
	struct facts *facts = &query->facts;
	const char *reason = why_unanswerable(facts, counter->keys, &query->arena);

	if (reason)
		return query_refuse(query, reason);
	target_counter_add_to_bpf(counter, facts->bpf);
	query->breakdown.uses.of_trace = true;
	query->breakdown.uses.exits_without_address = counter->exits_without_address;
	if (!query_fill(query, &counter->groups) ||
	    !add_ptwrites(query, &counter->ptwrites->groups))
		return STATUS_TROUBLE;
	query_note_doubts(query, counter->doubts);
	note_trace(query, facts);
	if (query->breakdown.total && facts->trace->tracer->driver.is_sampler)
		query_note(query, "Each target is the PC of one sampled operation. To rank them by "
				  "their misses or their latency, use ptinspect samples --sort.");
	else if (query->breakdown.total)
		query_note(query,
			   "Direct calls and jumps leave no address in a trace, so they are not "
			   "counted here. ptinspect flow follows the code and counts them.");
	if (counter->keys & BIT(KEY_FILTER))
		note_filters(query, facts->filters);
	return query_output(query);
}

/*
 * This takes two passes, because a stream's bytes may come long before the records that name their
 * task.
 */
static enum status answer(struct query *query)
{
	struct facts *facts = &query->facts;
	CLEANUP(trace_sideband_deinit)
	struct trace_sideband sideband = { 0 };
	CLEANUP(target_counter_deinit)
	struct target_counter ptwrites = { .sideband = &sideband,
					   .keys = query->breakdown.keys.set | BIT(KEY_ADDRESS) };
	CLEANUP(target_counter_deinit)
	struct target_counter counter = { .sideband = &sideband,
					  .keys = query->breakdown.keys.set,
					  .ptwrites = &ptwrites };

	if (!input_read_sideband(query->arguments, facts, &sideband, (struct read_plan){ 0 }) ||
	    !input_rewind(facts->path, facts->recording))
		return STATUS_TROUBLE;

	struct stream_observer observer = target_counter_start(&counter);
	struct read_plan second = { .needs = NEED_TRACE | NEED_BPF, .trace.observer = &observer };

	if (!input_read(query->arguments, facts, second))
		return STATUS_TROUBLE;
	target_counter_finish(&counter);
	return output_targets(query, &counter);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(query_deinit) struct query query;

	if (!query_init(&query, arguments, "target", KEYS_OF_TRACES, "dso"))
		return STATUS_TROUBLE;
	if (!input_options_agree(arguments))
		return STATUS_TROUBLE;
	query.facts.recording = input_open_with(arguments, query.facts.path,
						(struct recording_options){ .seekable = true });
	return query.facts.recording ? answer(&query) : STATUS_TROUBLE;
}

static const struct option_spec options[] = {
	{ OPT_BY, 0, "KEYS",
	  "group by pid, tid, comm, dso, symbol, line, address or filter (default: dso)", NULL },
	OPTION_TOP,
	OPTIONS_FOR_SYMBOLS,
	OPTION_RAW,
	OPTION_MAPS,
	OPTION_FILTER,
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_FORMAT("text|json|html"),
	OPTION_REDACT,
	OPTION_JOBS,
	{ 0 },
};

const struct command targets_command = {
	.name = "targets",
	.operands = "[FILE]",
	.question = "Where did the traced jumps go?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
