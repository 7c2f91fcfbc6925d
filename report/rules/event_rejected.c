/*
 * Whether perf and the kernel will accept the trace event.
 */
#include <errno.h>
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* What a term needs of the files in the PMU's caps/ folder, where the PMU has them. */
static const struct capability {
	const char *term;
	const char *file;
	enum {
		CAPABILITY_FLAG,   /* the file must not hold 0 */
		CAPABILITY_VALUES, /* it has a bit for each value that the term may have */
		CAPABILITY_BITS,   /* it has the bits that the term may set */
	} kind;
} capabilities[] = {
	{ "cyc", "psb_cyc", CAPABILITY_FLAG },
	{ "cyc_thresh", "cycle_thresholds", CAPABILITY_VALUES },
	{ "psb_period", "psb_periods", CAPABILITY_VALUES },
	{ "mtc", "mtc", CAPABILITY_FLAG },
	{ "mtc_period", "mtc_periods", CAPABILITY_VALUES },
	{ "ptw", "ptwrite", CAPABILITY_FLAG },
	{ "pwr_evt", "power_event_trace", CAPABILITY_FLAG },
	{ "event", "event_trace", CAPABILITY_FLAG },
	{ "notnt", "tnt_disable", CAPABILITY_FLAG },
	{ "event_filter", "event_filter", CAPABILITY_BITS },
	{ "inv_event_filter", "event_filter", CAPABILITY_BITS },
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

static bool is_offered(const struct capability *capability, uint64_t offered, uint64_t number)
{
	if (capability->kind == CAPABILITY_VALUES)
		return number < 64 && offered & BIT(number);
	return capability->kind == CAPABILITY_BITS ? !(number & ~offered) : offered;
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

		if (!is_offered(capability, offered, number))
			return arena_format(
				arena,
				"asks for more than this CPU can do: caps/%s is %#" PRIx64 "%s",
				capability->file, offered,
				capability->kind == CAPABILITY_VALUES
					? ", a mask of the values allowed"
				: capability->kind == CAPABILITY_BITS ? ", the bits that may be set"
								      : "");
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

	uint64_t largest = term_field_largest(term_field_parse(format));

	if (!event_term_number(term, &number))
		fault = "takes a number";
	else if (number > largest)
		fault = arena_format(arena, "is at most %" PRIu64, largest);
	else
		fault = incapability(facts, term->name, number, arena);
	if (fault)
		reject(facts, findings,
		       arena_format(arena, "%s %s", quote_name(findings, term->name), fault));
}

/* What pt_event_valid() asks of Intel PT's terms together. No other PMU has these names. */
static void check_combination(const struct facts *facts, struct findings *findings)
{
	const struct probe_event *event = &facts->request->event;

	if (probe_event_term(event, "fup_on_ptw") && !probe_event_term(event, "ptw"))
		finding_advice(reject(facts, findings,
				      "the driver takes fup_on_ptw only together with ptw"),
			       "Add the term ptw, or drop fup_on_ptw.");
	/* perf overrides pt=0, so only a program that opens the event itself is refused. */
	if (probe_traces_itself(facts->request) && probe_event_find(event, "pt") &&
	    !probe_event_term(event, "pt") && !event->branches_off)
		finding_advice(
			reject(facts, findings, "the driver takes branch only together with pt"),
			"Drop pt=0.");
}

static void check_trial(const struct facts *facts, struct findings *findings)
{
	int error = facts->trial.event_error;

	if (error == EINVAL || error == EOPNOTSUPP)
		reject(facts, findings,
		       arena_format(&findings->arena, "in a trial, perf_event_open failed: %s",
				    strerror(error)));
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
	check_combination(facts, findings);
	check_trial(facts, findings);
}

static const struct rule event_rejected_rule = {
	.id = "event-rejected",
	.severity = SEVERITY_ERROR,
	.time = BEFORE_RECORDING,
	.check = check_event,
	.title = "perf or the kernel will refuse the event",
	.cause = "perf refuses bad syntax, a term that is not in the PMU's format/ folder, a value "
		 "that does not fit its field, and an unknown sink. The Intel PT driver refuses a "
		 "term that the CPU lacks, which its caps/ folder shows, and fup_on_ptw without "
		 "ptw. The Arm SPE driver refuses a frequency, the modifier I, and bits in an "
		 "event filter that the CPU lacks.",
	.recognised = "Only ptinspect probe and the check that ptinspect record makes before it "
		      "starts report this. They read those folders, and open the event for a "
		      "moment. The finding is proven.",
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
