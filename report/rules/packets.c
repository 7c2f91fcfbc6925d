/*
 * Can the Intel PT packets be read from end to end?
 */
#include <inttypes.h>

#include "decoder/pt/counter.h"
#include "decoder/pt/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* The longest that the CPUs with MTC packets support. */
#define LONGEST_MTC_PERIOD 9

static uint64_t overflows_at_frequency_changes(const struct trace *trace)
{
	uint64_t count = 0;

	vector_for_each(stream, &trace->streams)
		if ((*stream)->decoder)
			count += pt_counter_frequency_changes((*stream)->decoder);
	return count;
}

static bool mtc_period_can_rise(const struct facts *facts)
{
	uint64_t config = facts->trace_event ? facts->trace_event->attr.config : 0;

	return config & PT_CONFIG_MTC && (config & PT_CONFIG_MTC_PERIOD) >>
						 __builtin_ctzll(PT_CONFIG_MTC_PERIOD) <
						 LONGEST_MTC_PERIOD;
}

static void check_overflow(const struct facts *facts, struct findings *findings)
{
	struct finding *finding = report_anomaly(
		facts->trace, findings, ANOMALY_OVERFLOW, PROVEN,
		"the CPU made packets faster than it could write them, and dropped some",
		"OVF packet");

	if (!finding)
		return;

	uint64_t at_changes = overflows_at_frequency_changes(facts->trace);

	if (at_changes)
		finding_evidence(
			finding, NO_OFFSET, "the core's frequency (CBR) changed at %s of the %s",
			number(findings, at_changes),
			counted(findings, facts->anomalies[ANOMALY_OVERFLOW].count, "overflow"));
	/* In a buffer that threads share, only MTC packets show where one thread's trace ends. */
	finding_advise(finding,
		       ADVICE({ "Try a fixed frequency, with turbo and deep C-states turned off.",
				.skip = !at_changes },
			      { "Drop cyc from the event.", .term = "cyc" },
			      { "Drop noretcomp from the event.", .term = "noretcomp" },
			      { "Raise mtc_period, up to mtc_period=9.",
				.skip = !mtc_period_can_rise(facts) },
			      { "If you need no fine timing, set mtc=0.", .when = PER_THREAD,
				.term = "mtc" },
			      { "In the config for perf_event_open, leave the cyc and noretcomp "
				"bits clear.",
				.when = BY_RAW },
			      ADD_A_FILTER, { .text = "A larger buffer does not help." }));
}

static void check_no_psb(const struct facts *facts, struct findings *findings)
{
	vector_for_each(each, &facts->trace->streams) {
		const struct stream *stream = *each;

		if (!stream->nonzero || stream->tally.decoded)
			continue;

		struct finding *finding =
			finding_add(findings, PROVEN,
				    "%s trace has no sync point (PSB), so it cannot be decoded",
				    facts->classes[CLASS_SYNC] ? "some" : "the");

		finding_evidence(finding, stream->offset, "%s: no PSB in %s",
				 stream_name(findings, stream),
				 counted(findings, stream->bytes, "byte"));
		if (facts->verdict == VERDICT_UNKNOWN &&
		    !damage_hides_records(&facts->recording->damage))
			finding_blame(finding);
	}
}

static void check_bad_packets(const struct facts *facts, struct findings *findings)
{
	struct finding *finding = report_anomaly(facts->trace, findings, ANOMALY_BAD_PACKET, PROVEN,
						 "some bytes are not valid Intel PT", "bad packet");

	if (!finding)
		return;
	finding_evidence(finding, NO_OFFSET, "%s skipped on the way to the next PSB",
			 counted(findings, facts->undecoded[UNDECODED_SKIPPED], "byte"));
	suggest_dump(facts, findings, finding);
	if (facts->verdict == VERDICT_UNKNOWN)
		finding_blame(finding);
}

static const struct rule pt_overflow_rule = {
	.id = "pt-overflow",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_WARNING,
	.check = check_overflow,
	.loses_data = true,
	.title = "packets were dropped inside the CPU",
	.cause = "The CPU's internal queue overflowed before the packets reached memory. It marks "
		 "the place with an OVF packet and goes on.",
	.recognised = "The trace has OVF packets. ptinspect finds them by decoding, because the "
		      "same bytes can also occur inside an address.",
	.perf_messages = MESSAGES("Overflow packet"),
	.look_alikes = "In aux-truncated the buffer in memory was full.",
	.fix = "Produce less trace: drop cyc and noretcomp, raise mtc_period, or add a filter. If "
	       "the core's frequency changes at the overflows, as CBR packets show, try turning "
	       "off turbo and deep C-states. A larger buffer does not help.",
};

static const struct rule no_psb_rule = {
	.id = "no-psb",
	.stage = STAGE_DECODED,
	.is_general = true,
	.severity = SEVERITY_WARNING,
	.check = check_no_psb,
	.loses_data = true,
	.title = "Intel PT data with no sync point",
	.cause = "Decoding can start only at a PSB packet, which comes about every "
		 "2^(psb_period+11) bytes: 16 KiB by default. A shorter snapshot or sample may "
		 "hold none.",
	.recognised =
		"A stream has bytes other than zeros, and no PSB even when its pieces are joined. "
		"If nothing else shows control flow, this is an error and the verdict is unknown.",
	.look_alikes = "A buffer that holds only zeros is reported as trace-empty. Bytes before a "
		       "stream's first PSB are normal, and are counted as before_sync.",
	.fix = "Take larger snapshots or samples, or record with psb_period=0.",
	.advice = ADVICE(
		{ "Check that this is an Intel PT buffer, and save all of it. For more sync "
		  "points, leave the psb_period bits clear in the config for perf_event_open.",
		  .when = BY_RAW },
		{ "Take larger snapshots.", .when = SNAPSHOTS },
		{ "Raise the size of --aux-sample.", .when = AUX_SAMPLES },
		{ "Drop --switch-output, which can leave the sync point in an earlier file.",
		  .option = "switch-output" },
		{ "Record for longer.", .unless = BY_RAW | SNAPSHOTS | AUX_SAMPLES },
		{ "Or get more sync points with psb_period=0.", .term = "psb_period" }),
};

static const struct rule pt_bad_packet_rule = {
	.id = "pt-bad-packet",
	.stage = STAGE_DECODED,
	.severity = SEVERITY_WARNING,
	.check = check_bad_packets,
	.loses_data = true,
	.title = "bytes that are not Intel PT",
	.cause = "The trace was cut or overwritten in the middle of a packet, the file is corrupt, "
		 "or the CPU is newer than this version. The file does not show which. Counting "
		 "resumes at the next PSB.",
	.recognised = "A packet has an invalid opcode, or a PSB has no PSBEND.",
	.perf_messages = MESSAGES("Bad packet"),
	.look_alikes = "'perf report -D' also shows bad packets when a record starts in the middle "
		       "of a packet, but those are not real errors.",
	.fix = "If this happens again in new recordings, try a newer ptinspect. 'ptinspect dump' "
	       "shows the place.",
	.advice = ADVICE(
		{ "Check that the program disables the event from perf_event_open before it copies "
		  "the AUX area, and that it saves the older part first if the buffer has wrapped.",
		  .when = BY_RAW }),
};

const struct rule_group packets_rules = {
	.title = "Intel PT packets",
	.tracer = &pt_tracer,
	.rules = RULES(&pt_overflow_rule, &no_psb_rule, &pt_bad_packet_rule),
};
