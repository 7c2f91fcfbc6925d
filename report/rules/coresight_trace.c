/*
 * CoreSight: what is wrong with the bytes that were saved, from frames down to packets.
 */
#include <inttypes.h>

#include "decoder/etm/summary.h"
#include "decoder/etm/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* Newer versions of perf set this bit in a stored ID that the kernel may replace. */
#define STORED_ID_IS_GUESS (1U << 31)

static bool is_unowned(const struct stream *stream)
{
	return stream->cpu == NO_CPU && stream->trace_id != NO_TRACE_ID;
}

static bool anything_decoded(const struct facts *facts)
{
	vector_for_each(stream, &facts->trace->streams)
		if ((*stream)->tally.decoded)
			return true;
	return false;
}

static void check_unowned_ids(const struct facts *facts, struct findings *findings)
{
	struct finding *finding = NULL;
	bool owned_bytes = false;

	vector_for_each(each, &facts->trace->streams) {
		const struct stream *stream = *each;

		owned_bytes |= !is_unowned(stream) && stream->nonzero;
		if (!is_unowned(stream))
			continue;
		finding = finding_add(findings, PROVEN,
				      "some trace has an ID that belongs to no CPU");
		finding_evidence(finding, stream->offset, "%s under the trace ID %" PRId32,
				 counted(findings, stream->bytes, "byte"), stream->trace_id);
	}
	if (finding && !owned_bytes && facts->verdict == VERDICT_UNKNOWN)
		finding_blame(finding);
}

static bool was_traced(const struct facts *facts, const struct etm_cpu *cpu)
{
	if (etm_trace_cpus(facts->trace)->with_hw_id)
		return cpu->hw_ids.count;
	return cpu->starts.count || etm_cpu_buffer(facts->trace, cpu->unit.cpu);
}

static void check_reserved_id(struct findings *findings, const struct etm_cpu *cpu)
{
	uint32_t id = cpu->hw_ids.count ? cpu->trace_id
					: cpu->unit.registers.trace_id & ~STORED_ID_IS_GUESS;

	if (etm_trace_id_is_valid(id))
		return;
	finding_evidence(finding_add(findings, PROVEN,
				     "a CPU was given a trace ID that frames cannot carry"),
			 cpu->hw_ids.count ? cpu->hw_ids.offset : cpu->unit.offset,
			 "CPU %" PRId32 " has the ID %" PRIu32 ", and the highest valid ID is %d",
			 cpu->unit.cpu, id, ETM_FIRST_RESERVED_ID - 1);
}

static void check_shared_id(const struct facts *facts, struct findings *findings,
			    const struct etm_cpu *cpu, bool framed)
{
	for (const struct etm_cpu *other = etm_cpus_first(etm_trace_cpus(facts->trace));
	     other < cpu; other++) {
		bool apart = cpu->has_sink && other->has_sink && cpu->sink != other->sink;

		if (other->trace_id != cpu->trace_id || !was_traced(facts, other) ||
		    (facts->trace->per_cpu && (apart || !framed)))
			continue;
		finding_evidence(
			finding_add(findings, PROVEN, "two CPUs share a trace ID"),
			cpu->hw_ids.count ? cpu->hw_ids.offset : cpu->unit.offset,
			"CPUs %" PRId32 " and %" PRId32 " both have the ID %d%s", other->unit.cpu,
			cpu->unit.cpu, cpu->trace_id,
			apart ? ", on different sinks, which perf refuses with --per-thread" : "");
		return;
	}
}

/* Without HW_ID records perf makes a decoder for every CPU in the metadata, traced or not. */
static void check_stored_ids(const struct etm_cpus *cpus, struct findings *findings)
{
	const struct etm_cpu *owners[ETM_TRACE_ID_MASK + 1] = { 0 };

	vector_for_each(cpu, &cpus->list) {
		uint32_t id = cpu->unit.registers.trace_id & ETM_TRACE_ID_MASK;

		if (!owners[id]) {
			owners[id] = cpu;
			continue;
		}

		struct finding *finding = finding_add(
			findings, PROVEN,
			"perf will refuse this file: two of its CPUs have the same trace ID");

		finding_evidence(finding, cpu->unit.offset,
				 "the metadata lists %s, and in 7 bits CPUs %" PRId32
				 " and %" PRId32 " both have the ID %" PRIu32,
				 counted(findings, cpus->list.count, "CPU"), owners[id]->unit.cpu,
				 cpu->unit.cpu, id);
		finding_evidence(
			finding, NO_OFFSET,
			"perf fails with \"failed to process type: 70\", whichever CPUs ran");
		return;
	}
}

static void check_hw_ids(struct findings *findings, const struct occurrences *records,
			 const char *fault)
{
	if (records->count)
		finding_evidence(
			finding_add(findings, PROVEN,
				    "the trace IDs that the kernel announced cannot be used"),
			records->offset, "%s %s",
			counted(findings, records->count, "AUX_OUTPUT_HW_ID record"), fault);
}

static void check_trace_ids(const struct facts *facts, struct findings *findings)
{
	const struct etm_cpus *cpus = etm_trace_cpus(facts->trace);

	if (!cpus->list.count)
		return;

	struct etm_formats formats = etm_trace_formats(facts->trace);
	bool framed = formats.framed.count || !formats.raw.count;

	check_hw_ids(findings, &cpus->hw_ids_too_new, "of a major version above 0");
	check_hw_ids(findings, &cpus->hw_ids_without_cpu, "with no CPU that the metadata lists");
	check_hw_ids(findings, &cpus->hw_ids_changed, "with a second ID for one CPU");
	vector_for_each(cpu, &cpus->list) {
		if (!was_traced(facts, cpu))
			continue;
		if (framed)
			check_reserved_id(findings, cpu);
		check_shared_id(facts, findings, cpu, framed);
	}
	if (framed && !cpus->with_hw_id && facts->trace_bytes &&
	    findings->recorder.traits & BY_PERF)
		check_stored_ids(cpus, findings);
	check_unowned_ids(facts, findings);
}

static void check_frames(const struct facts *facts, struct findings *findings)
{
	struct occurrences ragged = etm_trace_formats(facts->trace).ragged;

	if (ragged.count)
		finding_evidence(finding_add(findings, PROVEN,
					     "formatted trace is not a whole number of frames"),
				 ragged.offset, "%s with a size that is not a multiple of 16",
				 counted(findings, ragged.count, "AUX record"));
}

static void check_formats(const struct facts *facts, struct findings *findings)
{
	vector_for_each(each, &facts->trace->buffers) {
		const struct buffer *buffer = *each;
		struct etm_formats formats = etm_buffer_formats(buffer);

		if (formats.raw.count && formats.framed.count)
			finding_evidence(finding_add(findings, PROVEN,
						     "a buffer mixes raw and formatted trace, "
						     "which perf refuses"),
					 max_u64(formats.raw.offset, formats.framed.offset),
					 "%s: %s raw, %s formatted",
					 buffer_name(findings, buffer->cpu, buffer->tid),
					 counted(findings, formats.raw.count, "AUX record"),
					 number(findings, formats.framed.count));
	}
}

static struct finding *add_no_async(const struct facts *facts, struct findings *findings)
{
	struct finding *finding =
		finding_add(findings, PROVEN, "trace with no sync point cannot be decoded");

	if (!anything_decoded(facts))
		finding_blame(finding);
	return finding;
}

static void check_sync(const struct facts *facts, struct findings *findings)
{
	struct occurrences unlabelled = etm_unlabelled_bytes(facts->trace);
	bool anything_fed = false;

	vector_for_each(each, &facts->trace->streams) {
		const struct stream *stream = *each;
		uint64_t size = stream->tally.undecoded[UNDECODED_BEFORE_SYNC];

		anything_fed |= stream->nonzero;
		if (stream->decoder && stream->nonzero && !stream->tally.decoded)
			finding_evidence(add_no_async(facts, findings), stream->offset,
					 "%s: no A-sync in %s", stream_name(findings, stream),
					 counted(findings, size, "byte"));
	}
	if (unlabelled.count && !anything_fed)
		finding_evidence(add_no_async(facts, findings), unlabelled.offset,
				 "the frames hold data, but no trace ID comes before it");
}

static void check_overflow(const struct facts *facts, struct findings *findings)
{
	report_anomaly(facts->trace, findings, ANOMALY_OVERFLOW, PROVEN,
		       "the tracer dropped packets that it could not send out in time", "overflow");
}

static void check_packets(const struct facts *facts, struct findings *findings)
{
	bool is_raw = facts->recording->layout == LAYOUT_RAW;
	struct finding *finding =
		report_anomaly(facts->trace, findings, ANOMALY_BAD_PACKET, is_raw ? LIKELY : PROVEN,
			       "the trace has invalid bytes, and each time decoding skipped to the "
			       "next sync point",
			       "bad packet");

	if (finding && is_raw)
		finding_advice(finding, "A raw buffer does not say how its packets are laid out. "
					"Check --framing, and give --registers the values in "
					"/sys/bus/coresight/devices/etm0/trcidr.");
}

static void check_version(const struct facts *facts, struct findings *findings)
{
	report_anomaly(facts->trace, findings, ANOMALY_UNSUPPORTED, LIKELY,
		       "the trace has packets that ptinspect does not know, and each time decoding "
		       "skipped to the next sync point",
		       "unknown packet");
}

static const struct rule etm_trace_id_rule = {
	.id = "etm-trace-id",
	.stage = STAGE_DECODED,
	.severity = SEVERITY_WARNING,
	.check = check_trace_ids,
	.title = "trace IDs do not match the CPUs",
	.cause = "When tracers share a sink, each one marks its trace with a 7-bit ID. Old kernels "
		 "derive the ID from the CPU's number, and have no valid IDs from CPU 48 on. Newer "
		 "kernels allocate the IDs and announce them in records, which an older perf does "
		 "not understand.",
	.recognised = "There are three signs. The frames hold an ID that belongs to no CPU. A "
		      "traced CPU has a reserved ID, or has the same ID as another CPU on its "
		      "sink. Or an AUX_OUTPUT_HW_ID record names no CPU, changes an ID, or has an "
		      "unknown version. If the IDs are derived from CPU numbers, perf also refuses "
		      "any file that lists more than 64 CPUs.",
	.perf_messages = MESSAGES("failed to process type: 70"),
	.look_alikes = "A source other than a CPU, such as an STM, may write to the same sink "
		       "under its own ID. The CPUs' trace is then whole.",
	.fix = "Record with a perf at least as new as the kernel, and Linux 6.3 or later. "
	       "Otherwise trace fewer CPUs, all below 48, and leave out --per-thread.",
	.advice = ADVICE(
		{ "Record with Linux 6.3 or later, and a perf at least as new as the kernel.",
		  .when = BY_PERF },
		{ "Otherwise record only CPUs below 48, as with -C 0-47, and pin the workload to "
		  "them with taskset.",
		  .when = BY_PERF },
		{ "With -C, a filter cannot name a file.", .when = BY_PERF | FILTERED },
		{ "Drop --per-thread, which lists every CPU.", .option = "per-thread" },
		{ "Record with a simpleperf as new as the kernel, or only on CPUs below "
		  "48, with --cpu.",
		  .when = BY_SIMPLEPERF },
		{ "Check --framing, and that each source on the sink has a trace ID of its own.",
		  .when = BY_RAW }),
};

static const struct rule etm_bad_frames_rule = {
	.id = "etm-bad-frames",
	.severity = SEVERITY_WARNING,
	.check = check_frames,
	.title = "formatted trace ends within a frame",
	.cause = "Every sink except TRBE writes frames of 16 bytes. Any other size means that the "
		 "trace is damaged, or that it is raw and was not flagged as such.",
	.recognised = "An AUX record without the raw flag has a size that is not a multiple of 16.",
	.look_alikes = "Raw trace may have any size, and perf pads it to 8 bytes.",
	.fix = "Record again with one kind of sink, and a kernel and perf that both know it.",
	.advice = ADVICE(
		{ "Record again with a simpleperf as new as the kernel.", .when = BY_SIMPLEPERF }),
};

static const struct rule etm_format_mixed_rule = {
	.id = "etm-format-mixed",
	.severity = SEVERITY_WARNING,
	.check = check_formats,
	.title = "one buffer holds both raw and formatted trace",
	.cause = "TRBE writes raw trace, and other sinks write frames. A thread that moves between "
		 "CPUs with different sinks gets both in its buffer. ptinspect reads each piece as "
		 "its record says, but perf refuses the file.",
	.recognised = "A buffer has AUX records both with and without the raw flag.",
	.look_alikes = "With a buffer for each CPU, the buffers may have different formats, and "
		       "that is no problem.",
	.fix = "Name one sink, as in cs_etm/@tmc_etr0/, or pin the task to CPUs with one kind of "
	       "sink.",
	.advice = ADVICE(
		{ "Record only CPUs with one kind of sink, with --cpu.", .when = BY_SIMPLEPERF }),
};

static const struct rule etm_no_async_rule = {
	.id = "etm-no-async",
	.stage = STAGE_DECODED,
	.severity = SEVERITY_WARNING,
	.check = check_sync,
	.loses_data = true,
	.title = "CoreSight trace has no sync point",
	.cause = "Decoding can begin only at an A-sync, which a tracer writes when it starts and "
		 "then every few thousand bytes. A small buffer that wraps can overwrite every "
		 "A-sync of a CPU.",
	.recognised = "A trace ID has bytes other than zeros, but no A-sync. An A-sync is eleven "
		      "zero bytes followed by 0x80; before ETMv4 it has five zero bytes.",
	.look_alikes =
		"Some bytes before the first A-sync are normal after a loss and in a snapshot.",
	.fix = "Use a larger buffer or snapshot (-m,SIZE and -SSIZE).",
	.advice = ADVICE(ENLARGE_THE_TRACE_BUFFER(""),
			 { "If -S gives a size, raise that too.", .when = SNAPSHOTS | BY_PERF },
			 { "Enlarge --aux-buffer-size.", .when = BY_SIMPLEPERF },
			 { "Check --framing, and save more of the buffer, from its oldest byte on.",
			   .when = BY_RAW }),
};

static const struct rule etm_overflow_rule = {
	.id = "etm-overflow",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_WARNING,
	.check = check_overflow,
	.loses_data = true,
	.title = "the CoreSight tracer overflowed",
	.cause = "The tracer made packets faster than the trace bus took them, and dropped some. "
		 "This happens inside the chip, so no AUX record reports it.",
	.recognised = "The trace has an Overflow packet or, before ETMv4, an I-sync that gives an "
		      "overflow as its reason.",
	.look_alikes = "A full buffer is reported as aux-truncated.",
	.fix = "Trace less: drop cycacc, branch_broadcast and timestamp, or add a filter. A larger "
	       "buffer does not help.",
	.advice = ADVICE({ "Drop cycacc from the event.", .when = BY_PERF, .term = "cycacc" },
			 { "Drop branch_broadcast from the event.", .when = BY_PERF,
			   .term = "branch_broadcast" },
			 { "Drop timestamp from the event.", .when = BY_PERF | PER_THREAD,
			   .term = "timestamp" },
			 { "Drop --record-cycles.", .option = "record-cycles" },
			 { "Drop --record-timestamp.", .option = "record-timestamp" }, ADD_A_FILTER,
			 { .text = "A larger buffer does not help." }),
};

static const struct rule etm_bad_packet_rule = {
	.id = "etm-bad-packet",
	.stage = STAGE_DECODED,
	.severity = SEVERITY_WARNING,
	.check = check_packets,
	.loses_data = true,
	.title = "CoreSight trace has invalid bytes",
	.cause = "The trace is corrupt, or the tracer was not set up as the recording says.",
	.recognised =
		"After a sync point, there is a reserved header, a malformed packet, or a packet "
		"that does not end. Everything up to the next A-sync is counted as skipped.",
	.look_alikes = "A packet that is cut off at the end of a piece of trace is not an error. "
		       "Neither is a run of zeros before an A-sync.",
	.fix = "Record again with a perf as new as the kernel. If this happens again, see the "
	       "bytes with ptinspect dump --at OFFSET.",
	.advice = ADVICE({ "Record again with a simpleperf as new as the kernel. If this happens "
			   "again, see the bytes with ptinspect dump --at OFFSET.",
			   .when = BY_SIMPLEPERF }),
};

static const struct rule etm_packet_too_new_rule = {
	.id = "etm-packet-too-new",
	.severity = SEVERITY_NOTE,
	.check = check_version,
	.loses_data = true,
	.title = "the tracer is newer than ptinspect",
	.cause = "ptinspect knows the packets of ETE up to version 1.3. A later version may add "
		 "packets, so the recording is probably not damaged.",
	.recognised = "TRCDEVARCH gives a later version, and after a sync point there is a "
		      "reserved header or a malformed packet. Everything up to the next A-sync is "
		      "counted as skipped.",
	.look_alikes = "If the tracer is older, the same bytes are reported as etm-bad-packet.",
	.fix = "Use a newer ptinspect.",
};

const struct rule_group coresight_trace_rules = {
	.title = "CoreSight: the trace",
	.tracer = &etm_tracer,
	.rules = RULES(&etm_trace_id_rule, &etm_bad_frames_rule, &etm_format_mixed_rule,
		       &etm_no_async_rule, &etm_overflow_rule, &etm_bad_packet_rule,
		       &etm_packet_too_new_rule),
};
