/*
 * Do the records say that records or samples were dropped, or that an earlier decoder failed?
 */
#include "report/facts/facts.h"
#include "report/rules/rule.h"

static void check_records_lost(const struct facts *facts, struct findings *findings)
{
	const struct record_stats *stats = &facts->stats;
	const struct sample_id *first = &stats->first_loss;

	if (!stats->lost.count)
		return;

	struct finding *finding = finding_add(
		findings, PROVEN, "the kernel dropped %s, since %s did not read them in time",
		counted(findings, max_u64(stats->lost_count, stats->repeated_loss_count), "record"),
		recorder_name(&findings->recorder));

	finding->count = stats->lost.count;
	finding_evidence(finding, stats->lost.offset, "%s%s%s%s",
			 counted(findings, stats->lost.count, "LOST record"),
			 first_at(findings, first->time), first->cpu != NO_CPU ? " on " : "",
			 first->cpu != NO_CPU ? buffer_name(findings, first->cpu, NO_TASK) : "");
	finding_evidence(finding, NO_OFFSET,
			 "they may have been samples, mappings, context switches or AUX records");
}

static void check_samples_lost(const struct facts *facts, struct findings *findings)
{
	const struct record_stats *stats = &facts->stats;
	uint64_t count = stats->lost_samples_count;

	/* At exit, perf restates the sum of the LOST records as LOST_SAMPLES. */
	if (stats->lost.count)
		count -= count == stats->lost_count ? count : stats->repeated_loss_count;
	if (!count)
		return;

	struct finding *finding = finding_add(findings, PROVEN, "%s could not be recorded",
					      counted(findings, count, "sample"));

	finding->count = stats->lost_samples.count;
	finding_evidence(finding, stats->lost_samples.offset, "%s",
			 counted(findings, stats->lost_samples.count, "LOST_SAMPLES record"));
}

static void note_records(const struct facts *facts, struct findings *findings,
			 enum record_type type, const char *message)
{
	const struct record_count *records = recording_find_count(facts->recording, type);

	if (!records)
		return;

	struct finding *finding = finding_add(findings, PROVEN, "%s", message);

	finding->count = records->count;
	finding_evidence(finding, records->offset, "%s of type %s",
			 counted(findings, records->count, "record"), record_type_name(type));
}

static void check_throttled(const struct facts *facts, struct findings *findings)
{
	note_records(facts, findings, RECORD_THROTTLE,
		     "the kernel capped the sample rate at times");
}

static void check_earlier_errors(const struct facts *facts, struct findings *findings)
{
	note_records(facts, findings, RECORD_AUXTRACE_ERROR,
		     "there were errors when this trace was decoded earlier");
}

#define SAMPLE_LESS_OFTEN \
	{ "Lower the sampling frequency.", .when = HIGH_FREQUENCY }, \
	{ \
		"Lengthen the sampling period.", .when = FIXED_PERIOD \
	}

#define ENLARGE_THE_RING \
	{ "Enlarge the ring buffer with the first value of -m, as in -m 16M." TAKES_LOCKED_MEMORY, \
	  .when = BY_PERF, .unless = LARGE_RING | PRIVILEGED }, \
		{ "Enlarge the ring buffer with the first value of -m, as in -m 16M.", \
		  .when = BY_PERF | PRIVILEGED, .unless = LARGE_RING }, \
		{ "Enlarge the ring buffer further with -m.", .when = LARGE_RING }, \
	{ \
		"Enlarge the ring buffer with -m, in pages, as in -m 4096.", \
			.when = BY_SIMPLEPERF, .unless = LARGE_RING \
	}

static const struct rule records_lost_rule = {
	.id = "records-lost",
	.severity = SEVERITY_WARNING,
	.check = check_records_lost,
	.loses_data = true,
	.title = "the kernel dropped records",
	.cause = "The ordinary ring buffer was full. Mappings, context switches and AUX records go "
		 "through it too, so every finding that depends on the absence of a record becomes "
		 "less certain.",
	.recognised = "There are LOST records. The LOST_SAMPLES record in which perf repeats their "
		      "sum is not counted again.",
	.perf_messages =
		MESSAGES("Processed * events and lost * chunks!", "Check IO/CPU overload!"),
	.look_alikes =
		"aux-truncated concerns the trace buffer, whose size is the second value of -m.",
	.fix = "Enlarge the ring buffer with the first value of -m (as in -m 16M), or sample less "
	       "often.",
	.advice = ADVICE(ENLARGE_THE_RING, SAMPLE_LESS_OFTEN,
			 { "Copy less of the stack, with --call-graph dwarf,4096, or none, with "
			   "--call-graph fp.",
			   .when = COPIES_STACKS }),
};

static const struct rule samples_lost_rule = {
	.id = "samples-lost",
	.severity = SEVERITY_WARNING,
	.check = check_samples_lost,
	.title = "samples were dropped",
	.cause = "The hardware or the kernel had to discard samples, as when several PEBS events "
		 "fire together.",
	.recognised = "There are LOST_SAMPLES records that do not just repeat the sum of the LOST "
		      "records.",
	.perf_messages = MESSAGES("Processed * samples and lost"),
	.look_alikes = "Samples that a BPF filter dropped on purpose are not reported.",
	.fix = "Sample less often or with fewer precise events, and enlarge the ring buffer with "
	       "-m.",
	.advice = ADVICE(SAMPLE_LESS_OFTEN, { "Use fewer precise events.", .when = PRECISE },
			 ENLARGE_THE_RING),
};

static const struct rule samples_throttled_rule = {
	.id = "samples-throttled",
	.severity = SEVERITY_NOTE,
	.check = check_throttled,
	.title = "the sample rate was capped",
	.cause = "An event fired more often than kernel.perf_event_max_sample_rate allows, so the "
		 "kernel stopped it until the next tick. Busy periods then have too few samples.",
	.recognised = "There are THROTTLE records.",
	.look_alikes = "In records-lost the samples were taken, and then dropped.",
	.fix = "Sample less often, or raise kernel.perf_event_max_sample_rate.",
	.advice = ADVICE(SAMPLE_LESS_OFTEN, { .text = "If the gaps matter, raise the sysctl "
						      "kernel.perf_event_max_sample_rate." }),
};

static const struct rule earlier_decode_errors_rule = {
	.id = "earlier-decode-errors",
	.severity = SEVERITY_NOTE,
	.check = check_earlier_errors,
	.title = "perf inject found errors in the trace",
	.cause = "'perf inject' decoded the trace to make this file, and kept its errors as "
		 "records.",
	.recognised = "There are AUXTRACE_ERROR records.",
	.look_alikes = "pt-bad-packet is about ptinspect's own reading of the trace.",
	.fix = "Read the errors with 'ptinspect dump --records auxtrace_error', and run ptinspect "
	       "on the original file.",
};

const struct rule_group lost_records_rules = {
	.title = "Holes",
	.rules = RULES(&records_lost_rule, &samples_lost_rule, &samples_throttled_rule,
		       &earlier_decode_errors_rule),
};
