/*
 * Whether perf and the kernel will accept the trace event.
 */
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* What a term needs of the files in the PMU's caps/ folder, where the PMU has them. */
static const struct capability {
	const char *term;
	const char *file;
	bool is_mask; /* of the values that the term may have; else it must not be 0 */
} capabilities[] = {
	{ "cyc", "psb_cyc", false },
	{ "cyc_thresh", "cycle_thresholds", true },
	{ "psb_period", "psb_periods", true },
	{ "mtc", "mtc", false },
	{ "mtc_period", "mtc_periods", true },
	{ "ptw", "ptwrite", false },
	{ "pwr_evt", "power_event_trace", false },
	{ "event", "event_trace", false },
	{ "notnt", "tnt_disable", false },
};

static struct finding *reject(const struct facts *facts, struct findings *findings,
			      const char *reason)
{
	struct finding *finding = finding_add(findings, PROVEN, "the event will be refused");

	finding_evidence(finding, NO_OFFSET, "%s: %s",
			 quote_terms(findings, facts->request->event.text), reason);
	return finding;
}

static void reject_unlisted(const struct facts *facts, struct findings *findings, const char *name,
			    const char *kind, const char *folder)
{
	struct arena *arena = &findings->arena;
	const char *listed = machine_pmu_list(facts->machine, folder, arena);

	if (!listed)
		return;

	struct finding *finding =
		reject(facts, findings,
		       arena_format(arena, "this machine's %s has no %s %s",
				    facts->machine->pmu.name, kind, quote_name(findings, name)));

	finding_evidence(finding, NO_OFFSET, "its %s/ folder lists %s", folder,
			 quote_terms(findings, listed));
}

/* A format reads "config:14-17", or lists several such fields. */
static uint64_t largest_value(const char *format)
{
	uint64_t bits = 0;

	for (char *next = strchr(format, ':'); next && *next;) {
		uint64_t low = strtoull(next + 1, &next, 10);
		uint64_t high = *next == '-' ? strtoull(next + 1, &next, 10) : low;

		bits += high - low + 1;
	}
	return bits && bits < 64 ? BIT(bits) - 1 : UINT64_MAX;
}

/* Why the CPU cannot do what this term asks, as the end of a clause. Or NULL. */
static const char *incapability(const struct facts *facts, const char *term, uint64_t number,
				struct arena *arena)
{
	array_for_each(capability, capabilities) {
		if (!number || !string_equals(capability->term, term))
			continue;

		const char *text =
			machine_pmu_file(facts->machine, "caps", capability->file, arena);
		uint64_t offered = text ? strtoull(text, NULL, 16) : UINT64_MAX;

		if (capability->is_mask ? number >= 64 || !(offered & BIT(number)) : !offered)
			return arena_format(
				arena,
				"asks for more than this CPU can do: caps/%s is %#" PRIx64 "%s",
				capability->file, offered,
				capability->is_mask ? ", a mask of the values allowed" : "");
	}
	return NULL;
}

static void check_driver(const struct facts *facts, const struct event_term *term,
			 struct findings *findings)
{
	const struct tracer_ops *tracer = facts->machine->pmu.tracer;
	uint64_t number;
	const char *fault = tracer->driver.term_refusal && event_term_number(term, &number)
				    ? tracer->driver.term_refusal(term->name, number)
				    : NULL;

	if (fault)
		reject(facts, findings,
		       arena_format(&findings->arena, "%s %s", quote_name(findings, term->name),
				    fault));
}

static void check_term(const struct facts *facts, const struct event_term *term,
		       struct findings *findings)
{
	const struct machine *machine = facts->machine;
	struct arena *arena = &findings->arena;
	const char *format = machine_pmu_file(machine, "format", term->name, arena);
	const char *fault;
	uint64_t number;

	if (term->name[0] == '@') {
		if (!machine_pmu_file(machine, "sinks", term->name + 1, arena))
			reject_unlisted(facts, findings, term->name + 1, "sink", "sinks");
		return;
	}
	if (!format) {
		if (!event_term_is_generic(term) &&
		    !machine_pmu_file(machine, "events", term->name, arena))
			reject_unlisted(facts, findings, term->name, "term", "format");
		return;
	}
	if (!event_term_number(term, &number))
		fault = "takes a number";
	else if (number > largest_value(format))
		fault = arena_format(arena, "is at most %" PRIu64, largest_value(format));
	else
		fault = incapability(facts, term->name, number, arena);
	if (fault)
		reject(facts, findings,
		       arena_format(arena, "%s %s", quote_name(findings, term->name), fault));
}

static void check_event(const struct facts *facts, struct findings *findings)
{
	if (facts->request->event.syntax_error) {
		reject(facts, findings, facts->request->event.syntax_error);
		return;
	}
	for (size_t i = 0; i < facts->request->event.term_count; i++) {
		check_term(facts, &facts->request->event.terms[i], findings);
		check_driver(facts, &facts->request->event.terms[i], findings);
	}
	if (facts->request->event.excludes_idle &&
	    facts->machine->pmu.tracer->driver.refuses_exclude_idle)
		reject(facts, findings, "its driver does not take the modifier I (exclude_idle)");
}

static const struct rule event_rejected_rule = {
	.id = "event-rejected",
	.severity = SEVERITY_ERROR,
	.time = BEFORE_RECORDING,
	.check = check_event,
	.title = "perf or the kernel will refuse the event",
	.cause = "perf refuses bad syntax, a term that is not in the PMU's format/ folder, a value "
		 "that does not fit its field, and an unknown sink. The Intel PT driver refuses a "
		 "term that the CPU lacks, which its caps/ folder shows. Arm SPE's refuses a "
		 "frequency, the modifier I, and reserved bits in an event filter.",
	.recognised = "Only by ptinspect probe, which reads those folders. Proven.",
	.perf_messages = MESSAGES("event syntax error", "unknown term", "value too big for format",
				  "The sys_perf_event_open() syscall returned with"),
	.look_alikes = "A perf older than the kernel may refuse a term that perf itself must know, "
		       "such as aux-action.",
	.fix = "Correct the event, and probe again. It is written PMU/TERM,TERM=VALUE/MODIFIERS.",
	.advice = ADVICE(
		{ "Write the event as cs-etm, cs-etm:u or cs-etm:k.", .when = BY_SIMPLEPERF }),
};

const struct rule_group event_rejected_rules = {
	.title = "Before recording",
	.rules = RULES(&event_rejected_rule),
};
