/*
 * Why are there no samples? workload.c has the causes that can also empty a trace.
 */
#include <inttypes.h>

#include "reader/base/format.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* A program that only starts and exits runs about this many operations. */
#define FEW_OPERATIONS 1000000
/* The fewest general counters that a common CPU has. */
#define FEWEST_COUNTERS 4

#define SAMPLE_WITH_A_TIMER \
	"Sample with a timer, -e cpu-clock, which needs no counter. For hardware events, record " \
	"on bare metal or on a virtual machine with a full PMU."

static void advise_on_rare_events(const struct facts *facts, struct finding *finding)
{
	bool has_counter = false;

	vector_for_each(event, &facts->recording->events.list) {
		const struct attr *attr = &(*event)->attr;

		if (!facts_event_samples(facts, *event))
			continue;
		has_counter |= attr_is_hardware(attr);
		if (event_excludes_itself(*event) || facts_first_period(facts, *event) != 1)
			return;
	}
	/* It may have occurred where the events did not look. */
	if (facts_blind_spot(facts, BIT(BLIND_SOME_CPUS) | BIT(BLIND_DELAY)))
		return;
	finding_evidence(finding, NO_OFFSET,
			 "even the first occurrence would have been sampled, so the event never "
			 "occurred while it was recorded");
	finding_advise(finding,
		       ADVICE({ .text = "Check that the workload does what the event counts." },
			      { "If that happens in another task or in an interrupt, record all "
				"CPUs with -a.",
				.unless = CPU_WIDE },
			      { "In many virtual machines no counter gives samples. To check for "
				"that, record cycles too.",
				.skip = !has_counter || facts_short_period_event(facts) }));
}

static void check_no_samples(const struct facts *facts, struct findings *findings)
{
	const struct events *events = &facts->recording->events;

	if (!facts_lack_samples(facts) && (!facts_want_no_samples(facts) || !events->list.count))
		return;

	struct finding *finding = finding_add(findings, PROVEN, "the recording has no samples");

	if (facts_want_no_samples(facts)) {
		finding->message = "there are no samples, since no event asks for any";
		finding->severity = SEVERITY_NOTE;
		finding_evidence(finding, events_first(events)->offset, "%s never samples",
				 quote_terms(findings, events_first(events)->name));
		finding_advice(finding, "If you want samples, add an event such as -e cpu-clock.");
		return;
	}
	finding_evidence(finding, NO_OFFSET, "there is no SAMPLE record");
	advise_on_rare_events(facts, finding);
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
}

/* A group counts only while all its members have a counter, and the NMI watchdog may hold one. */
static bool has_large_group(const struct facts *facts)
{
	size_t counters = 0;

	vector_for_each(event, &facts->recording->events.list)
		counters += attr_is_hardware(&(*event)->attr);
	return counters >= FEWEST_COUNTERS && (command_line_event_has(&facts->command_line, "{") ||
					       !setup_lacks(&facts->setup, "group"));
}

static void check_pmu(const struct facts *facts, struct findings *findings)
{
	const struct event *short_period = facts_short_period_event(facts);
	const struct event *event = short_period ?: facts_long_period_event(facts);

	if (!event || !facts_events_could_sample(facts) || facts_guest_excluded(facts))
		return;

	/* A chosen CPU may have run nothing but the idle task, which has no user code. */
	bool sees_any_code =
		facts_are_cpu_wide(facts) && !attr_flag(&event->attr, ATTR_EXCLUDE_KERNEL);

	if (!sees_any_code &&
	    (!facts->workload.ran || facts_blind_spot(facts, BIT(BLIND_SOME_CPUS))))
		return;

	struct finding *finding =
		finding_add(findings, short_period ? LIKELY : POSSIBLE,
			    "the CPU's counters raise no interrupts, as in many virtual machines");

	finding_evidence(finding, event->offset, "%s would have given a sample %s",
			 quote_terms(findings, event->name),
			 short_period ? "within microseconds" : "unless the run was nearly idle");
	finding_evidence(finding, NO_OFFSET, "%s",
			 sees_any_code ? "it covers whole CPUs, and some code always runs there"
				       : "the recorded tasks did run");
	finding_advise(
		finding,
		ADVICE({ "Try with fewer events in the group.", .skip = !has_large_group(facts) },
		       { "The event is precise. A virtual machine may accept such an event and "
			 "then give no samples, so try it with no p or P modifier.",
			 .skip = !event->attr.precise_ip },
		       { .text = SAMPLE_WITH_A_TIMER }));
	if (has_large_group(facts))
		finding_lower_certainty(finding,
					&(struct blind_spot){ "there may never have been enough "
							      "free counters for this large group",
							      facts->setup.offset });
	finding_lower_certainty(finding,
				facts_blind_spot(facts, HIDES_RECORDS | BIT(BLIND_UNSEEN_OPTIONS)));
	finding_blame(finding);
}

static void advise_shorter_period(const struct facts *facts, struct finding *finding,
				  const struct event *event)
{
	bool by_frequency = attr_flag(&event->attr, ATTR_FREQ);
	const char *term = by_frequency ? "freq=" : "period=";
	const char *change = by_frequency ? "Raise" : "Lower";

	if (finding->recorder->traits & BY_PERF &&
	    (strstr(event->name, term) || command_line_event_has(&facts->command_line, term)))
		finding_advice(finding, "%s the event's own %s term, which overrides -c and -F.",
			       change, term);
	else if (by_frequency)
		finding_advise(finding,
			       ADVICE({ "Raise the frequency with -F, or record more work.",
					.when = BY_PERF },
				      { "Raise the frequency with -f, or record more work.",
					.when = BY_SIMPLEPERF }));
}

static void check_sampler_period(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;

	if (!event || !facts->trace->tracer->driver.is_sampler || !facts_tracer_ran_idle(facts) ||
	    event->attr.sample_period < FEW_OPERATIONS)
		return;

	struct finding *finding = finding_add(
		findings, POSSIBLE, "the run ended before the first sampling period was over");

	finding_evidence(finding, event->offset, "%s takes a sample every %s",
			 quote_terms(findings, event->name),
			 counted(findings, event->attr.sample_period, "operation"));
	advise_shorter_period(facts, finding, event);
	finding_blame(finding);
}

static void check_period(const struct facts *facts, struct findings *findings)
{
	uint64_t span = facts_time_span(facts);
	bool fits_best = facts->workload.ran && facts->workload.outcome == WORKLOAD_NORMAL &&
			 !facts->workload.outliving_child && !facts_long_period_event(facts);

	check_sampler_period(facts, findings);
	if (!facts_events_could_sample(facts) || facts_short_period_event(facts) ||
	    facts_guest_excluded(facts) || facts->workload.outcome == WORKLOAD_NOT_LAUNCHED ||
	    facts->workload.outcome == WORKLOAD_WAITED)
		return;
	vector_for_each(each, &facts->recording->events.list) {
		const struct event *event = *each;
		const struct attr *attr = &event->attr;
		uint64_t period =
			facts_event_samples(facts, event) ? facts_first_period(facts, event) : 0;
		bool is_estimate = !event_fixed_period(event);
		bool outlasts = attr_is_clock(attr) && facts->workload.ran && span && period > span;

		if (period <= 1 || event_excludes_itself(event) ||
		    (attr_flag(attr, ATTR_FREQ) && !is_estimate && !outlasts) ||
		    attr_flag(attr, ATTR_EXCLUDE_HOST))
			continue;

		struct finding *finding =
			finding_add(findings, fits_best && !is_estimate ? LIKELY : POSSIBLE,
				    "the run %s before the first sampling period was over",
				    is_estimate ? "may have ended" : "ended");

		finding_evidence(
			finding, event->offset, "%s takes %s %s",
			quote_terms(findings, event->name),
			is_estimate ? "its first sample, by the estimate of Intel's driver, after"
				    : "a sample every",
			counted(findings, period, attr_is_clock(attr) ? "nanosecond" : "event"));
		if (outlasts)
			finding_evidence(finding, NO_OFFSET, "the records span only %s",
					 counted(findings, span, "nanosecond"));
		advise_shorter_period(facts, finding, event);
		finding_lower_certainty(finding,
					facts_blind_spot(facts, HIDES_RECORDS | HIDES_TASKS |
									BIT(BLIND_UNSEEN_OPTIONS)));
		finding_blame(finding);
	}
}

/* perf opens an event once for each type of core, as cpu_core/cycles/ and cpu_atom/cycles/. */
static bool has_twin_with_samples(const struct events *events, const struct event *event)
{
	const char *terms = strchr(event->name, '/');

	vector_for_each(other, &events->list)
		if (terms && (*other)->samples && string_equals(strchr((*other)->name, '/'), terms))
			return true;
	return false;
}

static bool any_counter_has_samples(const struct events *events)
{
	vector_for_each(event, &events->list)
		if ((*event)->samples && attr_is_hardware(&(*event)->attr))
			return true;
	return false;
}

/* Text output shows only the message of a note, so the message must say what to do. */
static const char *hint_for_silence(const struct facts *facts, const struct event *event,
				    unsigned int traits)
{
	if (facts_event_has_short_period(facts, event) &&
	    !any_counter_has_samples(&facts->recording->events))
		return "the counters may raise no interrupts, as in many virtual machines, so try "
		       "cpu-clock";
	if (event_excludes_itself(event) && setup_has(&facts->setup, "all-user"))
		return "it occurs in the kernel, so drop --all-user";
	if (event_excludes_itself(event))
		return traits & MAY_TRACE_KERNEL
			       ? "it occurs in the kernel, so record it with no u modifier"
		       : traits & AS_ROOT ? "it occurs in the kernel, so record with CAP_PERFMON "
					    "and with no u modifier"
					  : "it occurs in the kernel, so record as root and with "
					    "no u modifier";
	if (facts_first_period(facts, event) > 1)
		return "if you expected some, shorten the period";
	return "if you expected some, check that the recorded tasks do what it counts";
}

static void check_silent_events(const struct facts *facts, struct findings *findings)
{
	const struct events *events = &facts->recording->events;
	const struct event *named = NULL;
	struct finding *finding = NULL;

	/* Under a leader that reads its group, the members have no samples of their own. */
	if (!recording_count(facts->recording, RECORD_SAMPLE) ||
	    events_any_samples(events, SAMPLE_READ) || facts_trace_was_decoded(facts))
		return;
	vector_for_each(each, &events->list) {
		const struct event *event = *each;

		if (event->samples || !facts_event_samples(facts, event))
			continue;
		if (finding)
			finding->count++;
		else
			finding = finding_add(findings, PROVEN, "one type of core has no samples");

		bool is_core_type = !named && has_twin_with_samples(events, event);

		named = named ?: (is_core_type ? NULL : event);
		finding_evidence(finding, event->offset, "%s has none%s",
				 quote_terms(findings, event->name),
				 is_core_type ? ", as when nothing ran on that type of core" : "");
	}
	if (!finding)
		return;
	finding->is_routine = !named;
	if (named)
		finding->message = arena_format(
			finding->arena, "%s has no samples, %s; %s",
			quote_terms(findings, named->name),
			finding->count > 1
				? arena_format(finding->arena, "like %s",
					       counted(findings, finding->count - 1, "other event"))
				: "although another event has some",
			hint_for_silence(facts, named, findings->recorder.traits));
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
}

static void check_decoded(const struct facts *facts, struct findings *findings)
{
	const struct command_line *line = &facts->command_line;
	struct finding *finding;

	if (!facts_trace_was_decoded(facts))
		return;
	if (facts_lack_samples(facts)) {
		finding = finding_add(
			findings, PROVEN,
			"perf inject decoded the trace, but produced no samples from it");
		finding_advice(finding,
			       "Check the file that perf inject read: its trace may be empty, its "
			       "code may be missing, or it may be shorter than the period of "
			       "--itrace.");
		finding_command(finding, "ptinspect report --follow %s",
				quote_path(findings, line->decoded_file));
		finding_blame(finding);
	} else if (line->decoded_file) {
		finding = finding_add(findings, PROVEN,
				      "perf inject turned the trace into samples; to check the "
				      "trace, report on %s",
				      quote_path(findings, line->decoded_file));
	} else {
		finding = finding_add(findings, PROVEN,
				      "simpleperf decoded the trace on the device; to check the "
				      "trace, record without --decode-etm");
		finding_advice(finding, "Read the branch lists with 'simpleperf inject'.");
	}
	finding_evidence(finding, line->offset, "%s",
			 line->decoded_file ? "the command line has --itrace"
					    : "the file holds branch lists in place of trace");
}

static const struct rule no_samples_rule = {
	.id = "no-samples",
	.severity = SEVERITY_WARNING,
	.check = check_no_samples,
	.is_symptom = true,
	.title = "a sampling run has no samples",
	.cause = "No event ever reached the end of its period. This finding is the symptom. If the "
		 "file has evidence of a cause, another finding names it. Otherwise the report "
		 "lists the candidates.",
	.recognised =
		"The file is whole, has no trace event, and has no SAMPLE record. The finding is "
		"only a note if no event can take samples, as with the dummy event.",
	.perf_messages = MESSAGES("data has no samples!"),
	.look_alikes = "Files of 'perf stat record' and of --no-samples have none by design, and "
		       "are not reported.",
	.fix = "A task is sampled only while it runs, so check that the workload uses the CPU "
	       "while it is recorded, and at a privilege level that the event does not exclude.",
};

static const struct rule pmu_not_sampling_rule = {
	.id = "pmu-not-sampling",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_WARNING,
	.check = check_pmu,
	.title = "the counters never interrupt",
	.cause = "Many hypervisors offer counters that count, so that 'perf stat' works, but never "
		 "raise the interrupt that takes a sample. The same happens on Arm boards whose "
		 "firmware gives the wrong interrupt for the PMU.",
	.recognised = "An event counts cycles, instructions or branches, and its first period is "
		      "short: it has a short fixed period, or a frequency, which starts with a "
		      "tiny one. Code ran, but there is no sample. The finding is then likely, and "
		      "never proven. It is only a candidate if the period is longer, but the run "
		      "should still have reached it.",
	.perf_messages = MESSAGES("PMU Hardware doesn't support sampling/overflow-interrupts",
				  "No hardware sampling interrupt available"),
	.look_alikes = "In clock-fallback there is no PMU at all. In guest-excluded the counter "
		       "works, but is set to leave out the guest's work. An event for one cgroup "
		       "or one type of core may see no code at all, and on Intel's hybrid CPUs an "
		       "event that names no PMU counts only on the P-cores. From Linux 6.14, and "
		       "in 6.12.y, Intel's first period is 500,000,000 cycles divided by the "
		       "frequency, which a short program may not reach.",
	.fix = SAMPLE_WITH_A_TIMER,
};

static const struct rule period_too_long_rule = {
	.id = "period-too-long",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_WARNING,
	.check = check_period,
	.title = "the period was never reached",
	.cause = "An event with a fixed period takes its first sample only after that many "
		 "occurrences, counted separately for each task and each CPU. A period= term in "
		 "the event overrides -c and -F. On Intel, from Linux 6.14 and in 6.12.y, an event "
		 "with a frequency also starts with a long period.",
	.recognised = "There are no samples, and an event has a fixed period above 1, or is a "
		      "clock whose period is longer than the run. For Arm SPE, nothing was "
		      "written, and the period is a million or more.",
	.look_alikes = "The file does not hold the event's count, so it is also possible that the "
		       "event never occurred.",
	.fix = "Lower the period with -c, or record more work.",
};

static const struct rule event_silent_rule = {
	.id = "event-silent",
	.severity = SEVERITY_NOTE,
	.check = check_silent_events,
	.title = "one event has no samples",
	.cause = "The event never occurred in the recorded tasks, or never reached its period. On "
		 "a hybrid CPU that is normal for the type of core that the workload did not use.",
	.recognised = "An event that can sample has no samples, while another has some.",
	.look_alikes = "In a group whose leader takes the samples (the modifier S), the members "
		       "have no samples of their own. That is not reported.",
	.fix = "If you expected some, check that the workload does what the event counts, and "
	       "that its period is short enough.",
};

static const struct rule trace_already_decoded_rule = {
	.id = "trace-already-decoded",
	.stage = STAGE_SAVED,
	.severity = SEVERITY_NOTE,
	.check = check_decoded,
	.explains_counts = true,
	.title = "the trace was decoded, and is no longer in the file",
	.cause = "'perf inject --itrace' replaces the trace with samples, and simpleperf's "
		 "--decode-etm replaces it with branch lists. If perf inject made no samples, the "
		 "finding is a warning.",
	.recognised = "There is no trace, and the command line is that of perf inject with "
		      "--itrace, or the file has simpleperf's branch lists.",
	.look_alikes = "Without --itrace, perf inject copies the trace as it is.",
	.fix = "To check the trace itself, run 'ptinspect report --follow' on the original.",
};

const struct rule_group no_samples_rules = {
	.title = "Why there are no samples",
	.rules = RULES(&no_samples_rule, &pmu_not_sampling_rule, &period_too_long_rule,
		       &event_silent_rule, &trace_already_decoded_rule),
};
