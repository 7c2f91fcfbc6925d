/*
 * Snapshots and AUX sampling: the modes in which perf saves only excerpts of the trace.
 */
#include <inttypes.h>

#include "reader/base/format.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

#define PSB_MARGIN 256
#define LARGEST_AUX_SAMPLE 61440

static bool announces_only_empty_buffers(const struct facts *facts)
{
	vector_for_each(buffer, &facts->trace->buffers)
		if ((*buffer)->written)
			return false;
	return recording_count(facts->recording, RECORD_AUX);
}

static void check_snapshot_not_taken(const struct facts *facts, struct findings *findings)
{
	const struct trace *trace = facts->trace;

	if (facts->verdict != VERDICT_EMPTY || !trace->info.snapshot || trace->sampled ||
	    !facts_tracer_started(facts) || recording_count(facts->recording, RECORD_AUXTRACE) ||
	    facts_snapshot_at_exit(facts))
		return;

	/* A snapshot of an empty buffer leaves no record either. */
	bool may_be_empty =
		!facts->command_line.is_record || facts->partial ||
		(trace->tracer->driver.silent_when_filtered && facts->filters->list.count);
	struct finding *finding =
		finding_add(findings, may_be_empty ? LIKELY : PROVEN,
			    "perf ran in snapshot mode, and no snapshot was taken");

	if (!facts->setup.line && announces_only_empty_buffers(facts))
		finding_lower_certainty(
			finding,
			&(struct blind_spot){ "the file does not say whether -Se was given, and a "
					      "snapshot at exit would have been empty",
					      NO_OFFSET });
	finding_evidence(finding, trace->info.offset,
			 "in snapshot mode (-S), trace is saved only when asked for");
	finding_evidence(finding, facts_record_offset(facts, RECORD_ITRACE_START),
			 "the tracer started, but there is no AUXTRACE record");
	finding_blame(finding);
}

static void cite_gaps(const struct stream *stream, struct findings *findings,
		      struct finding *finding)
{
	const struct snapshots *snapshots = &stream->snapshots;
	uint64_t longest = 0, offset = NO_OFFSET, gap;

	vector_for_each(snapshot, &snapshots->listed) {
		if (snapshots_gap_before(snapshots, snapshot, &gap) && gap > longest) {
			longest = gap;
			offset = snapshot->offset;
		}
	}
	if (longest)
		finding_evidence(finding, offset, "%s: %s, with a gap of %s before this one",
				 stream_name(findings, stream),
				 counted(findings, snapshots->count, "snapshot"),
				 format_duration(&findings->arena, longest));
}

static void check_snapshot_window(const struct facts *facts, struct findings *findings)
{
	uint64_t snapshots = recording_count(facts->recording, RECORD_AUXTRACE);

	if (!facts->trace->info.snapshot || !snapshots)
		return;

	struct finding *finding = finding_add(
		findings, PROVEN, "snapshot mode keeps only the trace just before each snapshot");

	finding_evidence(finding, facts_record_offset(facts, RECORD_AUXTRACE), "%s saved",
			 counted(findings, snapshots, "buffer"));
	if (facts->undecoded[UNDECODED_OVERLAP])
		finding_evidence(finding, NO_OFFSET, "%s are in two snapshots, and count once",
				 counted(findings, facts->undecoded[UNDECODED_OVERLAP], "byte"));
	vector_for_each(stream, &facts->trace->streams)
		cite_gaps(*stream, findings, finding);
}

static void advise_larger_samples(const struct facts *facts, struct finding *finding)
{
	if (!facts->trace->tracer->driver.sync_period || !facts->trace_event)
		return;

	uint64_t period = facts->trace->tracer->driver.sync_period(&facts->trace_event->attr);

	const char *sync =
		recorder_has_term(finding->recorder, "psb_period") ? " Or set psb_period=0." : "";

	if (period + PSB_MARGIN < LARGEST_AUX_SAMPLE)
		finding_advice(finding,
			       "Make --aux-sample larger than %" PRIu64
			       " bytes; the limit is %d.%s",
			       period + PSB_MARGIN, LARGEST_AUX_SAMPLE, sync);
	else
		finding_advice(finding, "Set psb_period=0. With the current value, the sync points "
					"are further apart than the largest possible sample.");
}

static void check_sampling(const struct facts *facts, struct findings *findings)
{
	const struct trace *trace = facts->trace;
	uint64_t useless = trace->empty_samples.count + trace->unsynced_samples.count;
	bool all_useless = useless == trace->aux_samples && !facts_useful_packets(facts) &&
			   !damage_hides_records(&facts->recording->damage);
	const char *message = "the trace is inside the samples, a short piece in each";

	if (!trace->sampled || !trace->protocol)
		return;
	if (all_useless)
		message = !trace->aux_samples
				  ? "trace is saved only with samples, and there are none"
				  : "no sample holds trace that can be decoded";

	struct finding *finding = finding_add(findings, PROVEN, "%s", message);

	finding_evidence(finding, facts_record_offset(facts, RECORD_SAMPLE), "%s asked for trace",
			 counted(findings, trace->aux_samples, "sample"));
	if (!trace->aux_samples)
		finding_advice(
			finding, "%s",
			facts_short_period_event(facts)
				? "That event should get samples from any running code. The "
				  "counters may be unable to raise interrupts, as in many virtual "
				  "machines. Record without --aux-sample."
				: "Lower the period of the sampled event, or run for longer.");
	if (trace->empty_samples.count) {
		finding_evidence(
			finding, trace->empty_samples.offset,
			"%s had no trace, which happens when the trace event is not active",
			number(findings, trace->empty_samples.count));
		finding_advice(finding, "Put the sampled event in the trace event's group, with "
					"the same privilege levels.");
	}
	if (trace->unsynced_samples.count) {
		finding_evidence(finding, trace->unsynced_samples.offset, "%s had no sync point",
				 number(findings, trace->unsynced_samples.count));
		advise_larger_samples(facts, finding);
	}
	if (all_useless && facts_tracer_started(facts))
		finding_blame(finding);
}

static const struct rule snapshot_not_taken_rule = {
	.id = "snapshot-not-taken",
	.stage = STAGE_SAVED,
	.severity = SEVERITY_ERROR,
	.check = check_snapshot_not_taken,
	.title = "snapshot mode, but no snapshot",
	.cause = "With -S the tracer keeps overwriting its buffer, and perf saves the buffer only "
		 "on request. By default, perf does not save it when the workload ends.",
	.recognised = "AUXTRACE_INFO says snapshot mode, the tracer started, there is no AUXTRACE "
		      "record, and the command line asks for no snapshot at exit.",
	.look_alikes = "In never-started there is no ITRACE_START. With aux-sampling there is no "
		       "AUXTRACE record either, and that is normal.",
	.fix = "Record with -Se to take a snapshot at exit, or send perf SIGUSR2 (or the control "
	       "command 'snapshot') at the moment of interest.",
};

static const struct rule snapshot_window_rule = {
	.id = "snapshot-window",
	.severity = SEVERITY_NOTE,
	.check = check_snapshot_window,
	.explains_counts = true,
	.title = "snapshots hold only the latest trace",
	.cause = "In snapshot mode older trace is overwritten by design. Snapshots that are taken "
		 "close together overlap, and the overlap is counted once.",
	.recognised = "AUXTRACE_INFO says snapshot mode, and there are AUXTRACE records.",
	.look_alikes =
		"In aux-truncated, trace was lost by accident. Here it is overwritten on purpose.",
	.fix = "For more history, enlarge the buffer, as in -m,64M; a snapshot takes all of it "
	       "unless -S gives a size." TAKES_LOCKED_MEMORY,
	.advice = ADVICE({ "For more history, raise the second value of -m further; a snapshot "
			   "takes all of the buffer unless -S gives a size.",
			   .when = LARGE_TRACE_BUFFER },
			 { "For more history, enlarge the buffer, as in -m,64M; a snapshot takes "
			   "all of it unless -S gives a size.",
			   .when = PRIVILEGED }),
};

static const struct rule aux_sampling_rule = {
	.id = "aux-sampling",
	.stage = STAGE_SAVED,
	.severity = SEVERITY_NOTE,
	.check = check_sampling,
	.explains_counts = true,
	.title = "the trace is inside the samples",
	.cause = "With --aux-sample, each sample of another event carries the last few KiB of "
		 "trace. So there is no trace if there are no samples, or if the trace event was "
		 "not active. A piece that holds no sync point cannot be decoded.",
	.recognised = "An event has PERF_SAMPLE_AUX. It is the cause of an empty trace if no "
		      "sample has usable trace.",
	.look_alikes = "The lack of AUXTRACE records is normal here, and is not aux-not-saved.",
	.fix = "If the pieces of trace are too short, raise --aux-sample (up to 61440 bytes) or "
	       "set psb_period=0.",
	.advice = ADVICE({ .text = "If the pieces of trace are too short, raise --aux-sample (up "
				   "to 61440 bytes)." },
			 { "Or set psb_period=0.", .term = "psb_period" }),
};

const struct rule_group snapshots_rules = {
	.title = "Snapshots and AUX sampling",
	.rules = RULES(&snapshot_not_taken_rule, &snapshot_window_rule, &aux_sampling_rule),
};
