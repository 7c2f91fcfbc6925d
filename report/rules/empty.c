/*
 * Is the trace empty, and did the tracer ever run?
 */
#include "report/facts/facts.h"
#include "report/rules/filter_case.h"

static void suggest_plain_recording(const struct facts *facts, struct finding *finding)
{
	const struct tracer_ops *tracer = facts->trace->tracer;
	unsigned int traits = finding->recorder->traits;

	finding_advise(
		finding,
		ADVICE({ "There is no sample if the run has fewer operations than the period, or "
			 "if it runs on a CPU that is not in the PMU's cpumask.",
			 .when = SAMPLER },
		       { "If a plain recording is empty too, firmware or a hypervisor may forbid "
			 "tracing.",
			 .unless = SAMPLER },
		       { .text = "Start from a plain recording, add your options back one at a "
				 "time, and compare the runs with 'ptinspect diff':" }));
	if (traits & BY_SIMPLEPERF && tracer->alias)
		finding_command(finding, "simpleperf record -e %s:u ls", tracer->alias);
	else if (traits & BY_PERF && tracer->pmu)
		finding_command(finding, "perf record -e %s//u -- true && ptinspect report",
				tracer->pmu);
}

/* Returns false if no command can show more about the filters. */
static bool suggest_filter_test(const struct facts *facts, struct findings *findings,
				struct finding *finding)
{
	if (facts->filters->unknown) {
		finding_advice(finding, "The file does not say whether there was an address "
					"filter. If there was one, give it as it was typed:");
		finding_command(finding, "ptinspect report --filter 'FILTER' %s",
				quote_path(findings, facts->path));
		return true;
	}
	vector_for_each(filter, &facts->filters->list) {
		if (!filter->path || !filter_selects(filter) ||
		    filter->attachment.state == ATTACHMENT_BOUND)
			continue;

		struct filter_case subject =
			filter_case_of(facts, facts->filters, filter, findings);

		finding_advice(finding, "%s",
			       record_would_help(&subject)
				       ? "To learn more, run ptinspect on the machine that made "
					 "the recording. 'ptinspect record' records again, and "
					 "also saves the facts that this file lacks. 'ptinspect "
					 "probe' only tests whether the filter can bind:"
				       : "To see whether the filter can bind, run 'ptinspect "
					 "probe' where the recording was made:");
		if (record_would_help(&subject))
			suggest_record(&subject, finding);
		suggest_probe(&subject, finding);
		return true;
	}
	return false;
}

/* Advises one experiment, for the earliest open stage that an experiment can decide. */
static void advise_experiment(const struct facts *facts, struct findings *findings,
			      struct finding *finding)
{
	if (finding->recorder->traits & BY_RAW) {
		finding_advice(
			finding, "%s",
			facts->trace_bytes && !facts_trace_is_zeros(facts)
				? "In the attr for perf_event_open, check that exclude_user and "
				  "exclude_kernel let your code through, and that the config does "
				  "not turn branches off. If the program sets a filter, run it "
				  "once without the filter, or give the filter and its mappings to "
				  "ptinspect."
				: "Check that the event from perf_event_open was enabled while the "
				  "code ran, and that the program disables it before it saves the "
				  "AUX area, from aux_tail up to aux_head.");
	} else if (facts_blind_spot(facts, BIT(BLIND_OVERFLOW))) {
		finding_advice(finding, "First get rid of the overflows, which may have dropped "
					"the branches.");
	} else if (facts->chain.stages[STAGE_FILTER].state != STAGE_UNKNOWN ||
		   !suggest_filter_test(facts, findings, finding)) {
		suggest_plain_recording(facts, finding);
	}
}

static void check_empty(const struct facts *facts, struct findings *findings)
{
	if (facts->verdict != VERDICT_EMPTY)
		return;

	bool is_sampler = facts->trace->tracer->driver.is_sampler;
	struct finding *finding = finding_add(findings, PROVEN, "the trace holds no %s",
					      is_sampler ? "sample records" : "control flow");
	uint64_t offset =
		facts->trace->streams.count ? facts->trace->streams.items[0]->offset : NO_OFFSET;

	if (facts_trace_is_zeros(facts))
		finding_evidence(finding, offset, "all %s of trace are zeros",
				 counted(findings, facts->trace_bytes, "byte"));
	else if (facts->trace_bytes && is_sampler)
		finding_evidence(finding, offset, "%s of trace hold no operation",
				 counted(findings, facts->trace_bytes, "byte"));
	else if (facts->trace_bytes)
		finding_evidence(finding, offset, "%s of trace hold %s, %s and no branch",
				 counted(findings, facts->trace_bytes, "byte"),
				 counted(findings, facts->classes[CLASS_SYNC], "sync packet"),
				 counted(findings, facts->classes[CLASS_TIMING], "timing packet"));
	else if (findings->recorder.traits & BY_RAW)
		finding_evidence(finding, NO_OFFSET, "the buffer has 0 bytes");
	else
		finding_evidence(finding, facts->trace->info.offset,
				 "a trace event was opened, but the file holds no trace bytes");
	advise_experiment(facts, findings, finding);
}

static void check_not_decoded(const struct facts *facts, struct findings *findings)
{
	const struct trace *trace = facts->trace;
	const char *library = trace->protocol ? trace->protocol->missing_decoder : NULL;

	if (facts->verdict != VERDICT_UNKNOWN || !trace->protocol || !facts->trace_bytes ||
	    (trace->protocol->kind_count && !library))
		return;

	const char *title = trace->protocol->title;
	struct finding *finding =
		library ? finding_add(findings, PROVEN,
				      "%s trace was not decoded, since this build has no %s", title,
				      library)
			: finding_add(findings, PROVEN,
				      "%s trace was not decoded; only its size is reported", title);

	finding_evidence(finding, trace->streams.items[0]->offset, "%s in %s",
			 counted(findings, facts->trace_bytes, "byte"),
			 counted(findings, trace->streams.count, "stream"));
	if (library)
		finding_advice(finding, "Install %s, and build ptinspect again.", library);
	else
		finding_advise(
			finding,
			ADVICE({ "To see its packets, use 'perf report -D'.", .when = BY_PERF },
			       { "To get its bytes for another decoder, use 'ptinspect extract'.",
				 .unless = BY_PERF }));
}

static void check_never_started(const struct facts *facts, struct findings *findings)
{
	if (facts->verdict != VERDICT_EMPTY || facts_tracer_started(facts) ||
	    facts_stayed_paused(facts) || findings->recorder.traits & BY_RAW)
		return;

	struct finding *finding = finding_add(findings, LIKELY, "the tracer never started");

	finding_evidence(
		finding, facts->trace->info.offset,
		"a trace event was opened, but there is no ITRACE_START, AUX or AUXTRACE record");
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
	finding_blame(finding);
}

static const struct event *find_aux_action(const struct facts *facts, uint64_t action)
{
	if (!facts->recording)
		return NULL;
	vector_for_each(event, &facts->recording->events.list)
		if ((*event)->attr.aux_action & action)
			return *event;
	return NULL;
}

static void check_paused(const struct facts *facts, struct findings *findings)
{
	const struct event *pauser = find_aux_action(facts, AUX_START_PAUSED | AUX_PAUSE);
	const struct event *trigger = find_aux_action(facts, AUX_RESUME);
	struct finding *finding;

	if (!facts_stayed_paused(facts) || (facts->recording && facts->verdict != VERDICT_EMPTY)) {
		if (!facts->trace_event || !pauser)
			return;
		finding = finding_add(
			findings, LIKELY,
			"the tracer can be paused, and the trace does not show when it was");
		finding_evidence(finding, pauser->offset, "event %zu has an aux-action",
				 pauser->index);
		finding_advice(finding, "For an unbroken trace, record with no aux-action.");
		return;
	}
	finding = finding_add(findings, trigger ? LIKELY : PROVEN,
			      "the tracer starts paused, and nothing resumes it");
	finding_evidence(finding, facts->trace_event ? facts->trace_event->offset : NO_OFFSET,
			 "the trace event has aux-action=start-paused");
	if (trigger) {
		finding_evidence(finding, trigger->offset, "%s would resume it, but has no samples",
				 quote_terms(findings, trigger->name));
		finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
	} else {
		finding_evidence(finding, NO_OFFSET, "no event has aux-action=resume");
		finding_advice(finding, "Add an event with aux-action=resume to the trace event's "
					"group, or drop start-paused.");
	}
	finding_blame(finding);
}

static const struct rule trace_empty_rule = {
	.id = "trace-empty",
	.severity = SEVERITY_ERROR,
	.check = check_empty,
	.is_symptom = true,
	.title = "the trace holds no control flow",
	.cause = "A trace event was recorded, but nothing in the trace says what code ran. This "
		 "finding is the symptom. The report's chain of stages shows how far the trace "
		 "got. If the file has evidence of a cause, another finding names it. Otherwise "
		 "the report lists the stages that are still open, and their candidates.",
	.recognised = "No flow packet was decoded (for Intel PT: TNT, TIP, TIP.PGE, TIP.PGD; for "
		      "CoreSight: atoms, branch addresses, exceptions), and there is no PTWRITE or "
		      "PEBS data. For Arm SPE, no sampled operation was decoded.",
	.look_alikes =
		"The file's size says nothing: timing packets alone can make an empty trace larger "
		"than a good one. A trace with no TNT packets is not empty if it has other flow "
		"packets. Trace that could not be decoded gets the verdict unknown.",
	.fix = "If no other finding names a cause, record again with ptinspect record, which saves "
	       "more evidence than perf does. Or start from a plain recording, add your options "
	       "back one at a time, and compare the runs with 'ptinspect diff'.",
};

static const struct rule trace_not_decoded_rule = {
	.id = "trace-not-decoded",
	.severity = SEVERITY_NOTE,
	.check = check_not_decoded,
	.title = "there is no decoder for this trace",
	.cause = "ptinspect decodes Intel PT, Arm SPE, ETMv4 and ETE and, if it was built with "
		 "OpenCSD, ETMv3 and PTM. For other AUX data, such as Intel BTS, it reports only "
		 "the streams and their sizes.",
	.recognised = "The kind of trace is known from AUXTRACE_INFO, and this build has no "
		      "decoder for it.",
	.look_alikes =
		"In no-psb and etm-no-async there is a decoder, but it finds no place to start.",
	.fix = "For ETMv3 or PTM, install OpenCSD and build ptinspect again. For other kinds, use "
	       "'perf report -D'.",
};

static const struct rule aux_paused_rule = {
	.id = "aux-paused",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_NOTE,
	.check = check_paused,
	.time = AT_ANY_TIME,
	.explains_counts = true,
	.title = "the tracer was paused by an aux-action",
	.cause = "With aux-action, one event's samples pause or resume the tracer. A tracer that "
		 "starts paused records nothing until such an event fires. Pausing writes no "
		 "record and no flag.",
	.recognised =
		"An event has an aux-action that pauses the tracer, which is a note. If the trace "
		"event has start-paused and the trace is empty, this is the cause. It is proven if "
		"no event can resume the tracer, and likely if the event that would resume it has "
		"no samples. ptinspect probe reports the first case before recording.",
	.look_alikes = "A filter that matches nothing leaves a similar trace.",
	.fix = "Check that the event with aux-action=resume fires, and that it is in the trace "
	       "event's group. Or drop start-paused.",
};

static const struct rule never_started_rule = {
	.id = "never-started",
	.stage = STAGE_EVENT,
	.is_general = true,
	.severity = SEVERITY_ERROR,
	.check = check_never_started,
	.title = "the trace event never ran",
	.cause = "The event was opened, but the kernel never scheduled it on a CPU. For example, a "
		 "delay was longer than the run, the attached task slept, or the workload ran on "
		 "other CPUs.",
	.recognised = "There is no ITRACE_START, AUX or AUXTRACE record, so it is likely that the "
		      "event never ran. This does not say why. The options that could be the "
		      "reason are listed as candidates.",
	.look_alikes = "The records may have been lost: see records-lost. In snapshot-not-taken "
		       "there is an ITRACE_START. If the command could not be run, exec-failed is "
		       "given as the cause.",
	.fix = "Check that the workload ran while the events were enabled, and on the CPUs that "
	       "were recorded.",
	.advice = ADVICE({ "Check that the workload ran while the events were enabled, and on a "
			   "CPU in the PMU's cpumask in /sys/bus/event_source/devices: small cores "
			   "often have no Arm SPE.",
			   .when = SAMPLER }),
};

const struct rule_group empty_rules = {
	.title = "Nothing was traced",
	.rules = RULES(&trace_empty_rule, &trace_not_decoded_rule, &aux_paused_rule,
		       &never_started_rule),
};
