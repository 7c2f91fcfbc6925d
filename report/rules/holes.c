/*
 * Was trace lost between the hardware and the file?
 */
#include <inttypes.h>

#include "reader/base/format.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"
#include "report/rules/run.h"

static struct finding *add_loss(struct findings *findings, const struct buffer *buffer,
				struct loss loss, const char *message, const char *flag)
{
	if (!loss.count)
		return NULL;

	struct finding *finding = finding_add(findings, PROVEN, "%s", message);

	finding->count += loss.count - 1;
	finding_evidence(finding, loss.offset, "%s: %s flagged %s%s",
			 buffer_name(findings, buffer->cpu, buffer->tid),
			 counted(findings, loss.count, "AUX record"), flag,
			 first_at(findings, loss.time));
	return finding;
}

/* If there is no trace at all, the loss is also the cause of that. */
static void blame_loss(const struct facts *facts, const struct buffer *buffer,
		       struct finding *finding)
{
	if (facts->verdict == VERDICT_EMPTY && !facts->trace_bytes && !buffer->unsaved.count)
		finding_blame(finding);
}

/* perf sets the watermark to a quarter of the buffer. 0 if the size is not known. */
static uint64_t buffer_size(const struct facts *facts)
{
	if (!facts->trace->tracer->driver.watermark_gives_size || !facts->trace_event)
		return 0;
	return 4 * (uint64_t)facts->trace_event->attr.aux_watermark;
}

static void advise_on_full_buffer(const struct facts *facts, struct findings *findings,
				  struct finding *finding, enum sink_kind sink)
{
	uint64_t size = buffer_size(facts);
	const char *enlarge =
		advice_for(finding->recorder, ADVICE(ENLARGE_THE_TRACE_BUFFER("")), finding->arena);

	if (size)
		enlarge = arena_format(
			finding->arena, "Enlarge the buffer with -m,%" PRIu64 "M.%s",
			max_u64(4, 4 * size / MIB),
			findings->recorder.traits & PRIVILEGED ? "" : TAKES_LOCKED_MEMORY);
	if (size)
		finding_evidence(finding, facts->trace_event->offset,
				 "the watermark shows that each buffer holds %s KiB%s",
				 number(findings, size / KIB),
				 findings->recorder.traits & UNPRIVILEGED
					 ? ", which is the default for a user without privileges"
					 : "");
	if (sink == SINK_WRAPS_ON_CHIP)
		finding_advise(finding,
			       ADVICE({ .text = "This sink is a small RAM on the chip, and no "
						"option can make it larger. Use an ETR sink, if "
						"/sys/bus/coresight/devices lists one." },
				      ADD_A_FILTER));
	else
		finding_advise(
			finding,
			ADVICE({ enlarge ?: "", .when = BY_PERF },
			       { "Enlarge --aux-buffer-size.", .when = BY_SIMPLEPERF },
			       ADD_A_FILTER,
			       { "Or write to a faster disk.", .skip = sink != SINK_STOPS }));
}

static void check_truncated(const struct facts *facts, struct findings *findings)
{
	const struct tracer_ops *tracer = facts->trace->tracer;

	vector_for_each(buffer, &facts->trace->buffers) {
		struct loss loss = (*buffer)->truncated;
		enum sink_kind sink = tracer->driver.sink_of
					      ? tracer->driver.sink_of(*buffer, facts->trace_event)
					      : SINK_STOPS;

		loss.count -= facts_failed_starts(facts, *buffer);

		struct finding *finding = add_loss(
			findings, *buffer, loss,
			sink == SINK_STOPS
				? "the trace buffer filled up, and trace was lost until it was "
				  "drained"
				: "the sink's buffer wrapped around, and its oldest trace was "
				  "overwritten",
			"TRUNCATED");

		if (!finding)
			continue;
		advise_on_full_buffer(facts, findings, finding, sink);
		blame_loss(facts, *buffer, finding);
	}
}

/* perf sets the watermark to a quarter of the buffer. */
static void compare_buffers(const struct run *run, const struct run *other,
			    struct findings *findings, struct finding *finding)
{
	if (run->aux_watermark && other->aux_watermark > run->aux_watermark)
		finding_evidence(finding, NO_OFFSET,
				 "%s had a larger buffer: its aux_watermark is %s, against %s",
				 other->name, format_bytes(&findings->arena, other->aux_watermark),
				 format_bytes(&findings->arena, run->aux_watermark));
}

static void check_partial(const struct facts *facts, struct findings *findings)
{
	const struct aux_flag_meaning *meaning = &facts->trace->tracer->driver.partial;

	vector_for_each(buffer, &facts->trace->buffers) {
		struct finding *finding =
			add_loss(findings, *buffer, (*buffer)->partial,
				 meaning->message ?: "the driver marked some trace as incomplete",
				 "PARTIAL");

		if (finding && (meaning->advice || !meaning->message))
			finding_advice(finding, "%s",
				       meaning->advice
					       ?: "Look in the kernel's log for messages of the "
						  "trace driver.");
		if (finding && facts->verdict == VERDICT_EMPTY)
			finding_blame(finding);
	}
}

static void check_collision(const struct facts *facts, struct findings *findings)
{
	const struct aux_flag_meaning *meaning = &facts->trace->tracer->driver.collision;

	vector_for_each(buffer, &facts->trace->buffers) {
		struct finding *finding = add_loss(
			findings, *buffer, (*buffer)->collision,
			meaning->message ?: "a little trace was dropped where the buffer wrapped",
			"COLLISION");

		if (finding && meaning->advice)
			finding_advice(finding, "%s", meaning->advice);
		if (finding && !meaning->leaves_no_hole)
			blame_loss(facts, *buffer, finding);
	}
}

static void check_not_saved(const struct facts *facts, struct findings *findings)
{
	vector_for_each(each, &facts->trace->buffers) {
		const struct buffer *buffer = *each;

		if (!buffer->unsaved.count)
			continue;

		struct finding *finding = finding_add(
			findings, PROVEN, "the hardware wrote trace that is not in the file");

		finding_evidence(
			finding, buffer->unsaved.offset,
			"%s: %s of the %s that AUX records announce are in no AUXTRACE record%s",
			buffer_name(findings, buffer->cpu, buffer->tid),
			number(findings, buffer->unsaved.bytes),
			counted(findings, buffer->written, "byte"),
			first_at(findings, buffer->unsaved.time));
		if (facts->verdict == VERDICT_EMPTY &&
		    !damage_hides_records(&facts->recording->damage))
			finding_blame(finding);
	}
}

static const struct rule aux_truncated_rule = {
	.id = "aux-truncated",
	.stage = STAGE_SAVED,
	.severity = SEVERITY_WARNING,
	.check = check_truncated,
	.compare = compare_buffers,
	.loses_data = true,
	.title = "the trace buffer filled up",
	.cause = "The hardware wrote trace faster than perf could save it. The kernel then stops "
		 "the event until perf has emptied the buffer. The buffer positions show no gap, "
		 "so the time of the loss is known, but not its size. CoreSight's ETR, ETF and ETB "
		 "sinks do not stop: they wrap around and overwrite their oldest trace. An ETF or "
		 "ETB is RAM on the chip, and has a fixed size.",
	.recognised = "An AUX record has the flag TRUNCATED. The lost trace comes after that "
		      "record, or before it if a sink wrapped around.",
	.perf_messages = MESSAGES("AUX data lost", "Lost trace data"),
	.look_alikes = "In pt-overflow and etm-overflow the loss is inside the CPU. With "
		       "CoreSight, a TRUNCATED record of size 0 before any data is reported as "
		       "etm-start-failed. file-truncated means that the file itself was cut short.",
	.fix = "Enlarge the buffer (as in -m,64M, which needs CAP_IPC_LOCK or a higher ulimit -l), "
	       "write to a faster disk, or trace less with a filter or snapshots. In place of an "
	       "ETF or ETB, use an ETR.",
};

static const struct rule aux_partial_rule = {
	.id = "aux-partial",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_WARNING,
	.check = check_partial,
	.loses_data = true,
	.title = "tracing was off while VMX was on",
	.cause =
		"Some CPUs, such as Broadwell, cannot trace once a hypervisor has turned VMX on. "
		"The kernel stops the tracer for that time. Arm SPE sets the flag, with TRUNCATED, "
		"when the hardware lost data and left its last sample record incomplete.",
	.recognised = "An AUX record has the flag PARTIAL, perhaps with size 0.",
	.perf_messages = MESSAGES("AUX data had gaps in it"),
	.look_alikes = "In aux-truncated the buffer was full; here a larger one does not help.",
	.fix = "For Intel PT, stop all virtual machines and unload kvm_intel, or use a newer CPU. "
	       "For Arm SPE, look in the kernel's log for a buffer fault.",
	.advice = ADVICE(
		{ .text = "Stop all virtual machines and unload kvm_intel, or use a newer CPU." }),
};

static const struct rule aux_collision_rule = {
	.id = "aux-collision",
	.stage = STAGE_SAVED,
	.severity = SEVERITY_WARNING,
	.check = check_collision,
	.loses_data = true,
	.title = "trace was dropped at a buffer wrap, or samples collided",
	.cause = "When Arm's TRBE reaches the end of its buffer, it drops trace until the driver "
		 "has restarted it. Tracing goes on afterwards. Arm SPE follows one sampled "
		 "operation at a time, and skips any sample that is due during that time. That "
		 "leaves no hole in the trace, so the verdict stays ok.",
	.recognised = "An AUX record has the flag COLLISION.",
	.perf_messages = MESSAGES("AUX data detected collision"),
	.look_alikes = "In aux-truncated the buffer was full. Intel PT never sets this flag.",
	.fix = "Enlarge the buffer (as in -m,64M), so that it wraps less often. For Arm SPE, "
	       "lengthen the sampling period.",
	.advice = ADVICE(ENLARGE_THE_TRACE_BUFFER(", so that it wraps less often"),
			 { "Enlarge --aux-buffer-size, so that the buffer wraps less often.",
			   .when = BY_SIMPLEPERF }),
};

static const struct rule aux_not_saved_rule = {
	.id = "aux-not-saved",
	.stage = STAGE_SAVED,
	.is_general = true,
	.severity = SEVERITY_WARNING,
	.check = check_not_saved,
	.loses_data = true,
	.title = "trace was written but not saved",
	.cause = "The kernel announced trace that the recorder never copied to the file. The "
		 "recorder was stopped too early, or its own buffer was full, or a tool that "
		 "processed the file later dropped the bytes.",
	.recognised = "AUX records announce a part of the buffer that is in no AUXTRACE record of "
		      "the same CPU or thread.",
	.look_alikes =
		"In snapshot mode and with AUX sampling, most trace is never saved by design, and "
		"that is not reported. With --switch-output, a file's first AUX record can "
		"announce bytes that are in the previous file, and that is not reported either.",
	.fix = "Let perf exit by itself or on SIGINT. If the file went through 'perf inject', look "
	       "at the original.",
	.advice = ADVICE({ "Enlarge simpleperf's --user-buffer-size.", .when = BY_SIMPLEPERF }),
};

const struct rule_group holes_rules = {
	.title = "Holes",
	.rules = RULES(&aux_truncated_rule, &aux_partial_rule, &aux_collision_rule,
		       &aux_not_saved_rule),
};
