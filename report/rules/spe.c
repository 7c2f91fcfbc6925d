/*
 * Did Arm SPE keep any sample, and can its packets be read?
 */
#include <inttypes.h>

#include "decoder/spe/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

#define LEAST_PERIOD 256

static void check_filtered_out(const struct facts *facts, struct findings *findings)
{
	CLEANUP(text_deinit) struct text terms = { 0 };
	const struct event *event = facts->trace_event;
	struct value *words = value_create(&findings->arena, VALUE_LIST);

	if (!event || !facts_tracer_ran_idle(facts) || event->attr.config & SPE_DISCARD)
		return;
	spe_describe_filters(&event->attr, &terms, words);
	if (!terms.length)
		return;

	struct finding *finding =
		finding_add(findings, LIKELY, "no sampled operation passed the event's filters: %s",
			    text_string(&terms));

	finding_evidence(finding, facts_record_offset(facts, RECORD_ITRACE_START),
			 "the event started, but wrote no sample record");
	value_for_each(meaning, words)
		finding_evidence(finding, event->offset, "%s", value_text(meaning, ""));
	finding_evidence(finding, NO_OFFSET,
			 "filters see only the operations that were sampled, one in each period");
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
	finding_blame(finding);
}

static void check_discard(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;

	if (facts->recording
		    ? !event || !(event->attr.config & SPE_DISCARD) || facts_useful_packets(facts)
		    : !probe_event_term(&facts->request->event, "discard"))
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "the event discards every sample record");

	finding_evidence(finding, event ? event->offset : NO_OFFSET, "it has the term discard");
	finding_blame(finding);
}

static void check_physical_addresses(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;

	if (!event || !attr_samples(&event->attr, SAMPLE_PHYS_ADDR) ||
	    event->attr.config & SPE_PA_ENABLE)
		return;
	finding_evidence(finding_add(findings, PROVEN,
				     "physical addresses were asked for, but not recorded"),
			 event->offset,
			 "the event's sample_type has PHYS_ADDR, and its config lacks pa_enable");
}

static void check_bad_packets(const struct facts *facts, struct findings *findings)
{
	static const char message[] = "some bytes are not valid Arm SPE";
	const struct trace *trace = facts->trace;
	struct finding *finding =
		report_anomaly(trace, findings, ANOMALY_BAD_PACKET, PROVEN, message, "bad byte");

	if (finding)
		suggest_dump(facts, findings, finding);
	if (facts->verdict != VERDICT_UNKNOWN || facts_useful_packets(facts) ||
	    damage_hides_records(&facts->recording->damage))
		return;
	finding = finding ?: finding_add(findings, PROVEN, "%s", message);
	finding_evidence(finding, NO_OFFSET, "%s hold no operation",
			 counted(findings, facts->trace_bytes, "byte"));
	finding_blame(finding);
}

static void check_least_period(const struct facts *facts, struct findings *findings)
{
	const struct trace_pmu *pmu = &facts->machine->pmu;
	bool by_pmu = pmu->min_interval.value > LEAST_PERIOD && facts->kernel.major &&
		      !kernel_at_least(facts->kernel, 6, 17, 0);
	uint64_t least = by_pmu ? (uint64_t)pmu->min_interval.value : LEAST_PERIOD;
	uint64_t period = probe_event_term(&facts->request->event, "period");

	if (!period || period >= least)
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "the driver will raise the period from %s to %s",
			    number(findings, period), number(findings, least));

	if (by_pmu)
		finding_evidence(finding, NO_OFFSET, "caps/min_interval of %s is %" PRIu64,
				 pmu->name, least);
	else
		finding_evidence(finding, NO_OFFSET, "the CPU counts the period in steps of %d",
				 LEAST_PERIOD);
	finding_advice(finding,
		       "Give period=%" PRIu64 " or more, so that the file states the "
		       "period that was used.",
		       least);
}

static const struct rule spe_filtered_out_rule = {
	.id = "spe-filtered-out",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_ERROR,
	.check = check_filtered_out,
	.title = "Arm SPE's filters discarded every sample",
	.cause = "Arm SPE picks one operation in each period, and only then applies its filters. A "
		 "sample is written only if it passes all of them. The operation must be of a kind "
		 "that branch_filter, load_filter, store_filter, simd_filter or float_filter "
		 "selects, and must match each of their _mask terms. It must have every event in "
		 "event_filter, and no event in inv_event_filter. Its data source must not be in "
		 "inv_data_src_filter. It must take at least min_latency cycles.",
	.recognised =
		"The event started, has one of those terms, and wrote no sample record. The "
		"finding is likely and not proven, because a very short run also gives no samples.",
	.look_alikes = "In never-started there is no ITRACE_START. In snapshot-not-taken, samples "
		       "were written but never saved.",
	.fix = "Relax or drop the filter terms, shorten the sampling period, or record for longer.",
	.advice =
		ADVICE({ "Lower min_latency, or drop it.", .term = "min_latency" },
		       { "Ask for fewer events in event_filter: a sample needs all of them.",
			 .term = "event_filter" },
		       { "Name fewer events in inv_event_filter.", .term = "inv_event_filter" },
		       { "Clear some bits of inv_data_src_filter.", .term = "inv_data_src_filter" },
		       { .text = "Record once with no filter term, to see which operations there "
				 "are. For rare ones, shorten the period or record for longer." }),
};

static const struct rule spe_discard_rule = {
	.id = "spe-discard",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_ERROR,
	.time = AT_ANY_TIME,
	.check = check_discard,
	.title = "Arm SPE is in discard mode",
	.cause = "With the term discard, the CPU samples operations so that perf stat can count "
		 "the SAMPLE_ events of its PMU, and writes nothing to the buffer.",
	.recognised =
		"The event has that term, and there is no sample record. This proves the finding.",
	.look_alikes = "If you want only those counts, an empty trace is the correct result.",
	.fix = "To get sample records, drop the term discard.",
};

static const struct rule spe_physical_addresses_rule = {
	.id = "spe-no-physical-addresses",
	.severity = SEVERITY_NOTE,
	.check = check_physical_addresses,
	.title = "Arm SPE was not told to record physical addresses",
	.cause = "perf record --phys-data sets a flag that Arm SPE's driver ignores. Only the term "
		 "pa_enable makes the CPU write physical addresses, and without it perf shows 0.",
	.recognised = "The event's sample_type has PHYS_ADDR, and its config lacks pa_enable. This "
		      "proves the finding.",
	.look_alikes =
		"With pa_enable, operations other than loads and stores still have no address.",
	.fix = "Add pa_enable=1 to the event. This needs CAP_PERFMON, which root has outside a "
	       "container.",
};

static const struct rule spe_bad_packet_rule = {
	.id = "spe-bad-packet",
	.stage = STAGE_DECODED,
	.severity = SEVERITY_WARNING,
	.check = check_bad_packets,
	.loses_data = true,
	.title = "bytes that are not Arm SPE",
	.cause = "The data was cut or overwritten in the middle of a packet, the file is corrupt, "
		 "or the CPU is newer than this version. Counting goes on at the next byte, as in "
		 "perf, so a few packets after it may be misread.",
	.recognised = "A packet should start at a byte that is not a valid packet header.",
	.look_alikes = "A snapshot may begin inside a packet. Bad bytes among the first 128 after "
		       "such a start are counted as before_sync, and are not reported.",
	.fix = "If this happens again in new recordings, try a newer ptinspect. 'ptinspect dump' "
	       "shows the place.",
};

static const struct rule spe_period_raised_rule = {
	.id = "spe-period-raised",
	.severity = SEVERITY_NOTE,
	.time = BEFORE_RECORDING,
	.check = check_least_period,
	.title = "the period is below the minimum of Arm SPE",
	.cause = "If the period is below 256, the driver raises it to 256 and reports no error. "
		 "Before Linux 6.17 it raises the period to the PMU's min_interval; in later "
		 "kernels that value is only a recommendation. The file still states the period "
		 "that was asked for.",
	.recognised = "Only ptinspect probe reports this. It is proven by the event's period term, "
		      "the kernel's version and the PMU's caps/min_interval.",
	.look_alikes = "If the event gives a frequency in place of a period, the driver refuses "
		       "it: see event-rejected.",
	.fix = "Give a period of at least 256, or before Linux 6.17 of at least min_interval.",
};

const struct rule_group spe_rules = {
	.title = "Arm SPE",
	.tracer = &spe_tracer,
	.rules = RULES(&spe_filtered_out_rule, &spe_discard_rule, &spe_physical_addresses_rule,
		       &spe_bad_packet_rule, &spe_period_raised_rule),
};
