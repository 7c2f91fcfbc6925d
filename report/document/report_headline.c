/*
 * The words that follow the verdict.
 */
#include "reader/base/format.h"
#include "reader/base/text.h"
#include "report/document/report_parts.h"
#include "report/rules/cause.h"
#include "report/rules/rule.h"

static const char *describe_good_trace(const struct facts *facts, const struct findings *findings,
				       struct arena *arena)
{
	const struct trace *trace = facts->trace;
	const char *contents = facts->classes[CLASS_FLOW] ? "control flow" : "data packets";

	if (trace->tracer->driver.is_sampler)
		contents = format_plural(arena, facts->classes[CLASS_DATA], "sample record");
	if (findings_reach(findings, SEVERITY_WARNING))
		return arena_format(arena, "The trace holds %s, but see the warning.", contents);
	if (trace->sampled || trace->info.snapshot)
		return arena_format(arena, "The %s hold %s.",
				    trace->sampled ? "samples" : "snapshots", contents);
	return arena_format(arena, "The trace holds %s, and shows no loss.%s", contents,
			    facts->classes[CLASS_FLOW] && !facts->followed
				    ? " It was not checked against the code; use --follow for that."
				    : "");
}

static const char *describe_empty_trace(const struct facts *facts)
{
	if (!facts->trace_bytes && facts->recording->layout == LAYOUT_RAW)
		return "The buffer holds nothing.";
	if (!facts->trace_bytes &&
	    !(facts->trace->tracer->driver.is_sampler && facts_tracer_ran_idle(facts)))
		return "A trace was asked for, but the file holds none.";
	if (facts->trace->tracer->driver.is_sampler)
		return "The profiler ran, but wrote no sample records.";
	return facts_trace_is_zeros(facts) ? "The trace is nothing but zeros."
					   : "The tracer ran, but recorded no branches.";
}

static const char *describe_undecoded_trace(const struct facts *facts, struct arena *arena)
{
	const struct protocol *protocol = facts->trace->protocol;

	if (facts_useful_packets(facts))
		return "There is trace, but the file exceeds a limit, so the trace may be "
		       "incomplete.";
	if (damage_hides_records(&facts->recording->damage))
		return facts->trace->tracer->driver.is_sampler
			       ? "The readable part of the file has no sample records."
			       : "The readable part of the file has no branches.";
	if (!protocol->kind_count)
		return "ptinspect measures this kind of trace, but does not decode it.";
	if (protocol->missing_decoder)
		return arena_format(arena, "This build has no %s, so it cannot decode %s trace.",
				    protocol->missing_decoder, protocol->title);
	return "There is trace that could not be decoded.";
}

static const char *describe_samples(const struct facts *facts, struct arena *arena)
{
	const char *samples =
		format_plural(arena, recording_count(facts->recording, RECORD_SAMPLE), "sample");

	if (damage_hides_records(&facts->recording->damage))
		return arena_format(
			arena, "The readable part of the file holds %s, and no hardware trace.",
			samples);
	if (facts_trace_was_decoded(facts))
		return facts->command_line.decoded_file
			       ? arena_format(arena, "The trace was already decoded, into %s.",
					      samples)
			       : "The trace was already decoded, into branch lists.";
	vector_for_each(event, &facts->recording->events.list)
		if (tracer_by_pmu((*event)->name, strcspn((*event)->name, "/:")))
			return arena_format(arena, "It holds %s, but no data from its trace event.",
					    samples);
	return arena_format(arena, "It holds %s; no hardware trace was asked for.", samples);
}

static const char *describe_verdict(const struct facts *facts, const struct findings *findings,
				    struct arena *arena)
{
	bool whole = !damage_hides_records(&facts->recording->damage);

	switch (facts->verdict) {
	case VERDICT_OK:
		return describe_good_trace(facts, findings, arena);
	case VERDICT_LOSSY:
		return whole ? "The trace has holes."
			     : "There is trace, but not all of the recording could be read.";
	case VERDICT_EMPTY:
		return describe_empty_trace(facts);
	case VERDICT_NO_TRACE:
		return describe_samples(facts, arena);
	default:
		return describe_undecoded_trace(facts, arena);
	}
}

/* Whether trace or samples are lacking, and neither a cause nor damage accounts for that. */
static bool lacks_cause(const struct findings *findings)
{
	if (findings_have(findings, ROLE_CAUSE) ||
	    findings->chain.stages[STAGE_FILE].state == STAGE_FAILED)
		return false;
	vector_for_each(finding, &findings->list)
		if ((*finding)->rule->is_symptom && (*finding)->severity > SEVERITY_NOTE)
			return true;
	return false;
}

const char *summary_headline(const struct facts *facts, const struct findings *findings,
			     struct arena *arena)
{
	const char *verdict = describe_verdict(facts, findings, arena);
	enum stage_id failed = chain_first(&findings->chain, STAGE_FAILED);
	CLEANUP(text_deinit) struct text open = { 0 };

	if (!lacks_cause(findings))
		return verdict;
	stages_for_each(id) {
		if (findings->chain.stages[id].state != STAGE_UNKNOWN)
			continue;
		text_append(&open, open.length ? ", " : " Stages not ruled out: ");
		text_append(&open, stage_name(id));
	}
	/* If no stage is undecided, the finding about the missing trace already explains it. */
	if (!open.length && !failed && !findings_have(findings, ROLE_CANDIDATE))
		return verdict;
	return arena_format(
		arena, "%s The file does not show why%s.%s%s", verdict,
		failed ? arena_format(arena, ", though the %s stage failed", stage_name(failed))
		       : "",
		text_string(&open), open.length ? "." : "");
}
