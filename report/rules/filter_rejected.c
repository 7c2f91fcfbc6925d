/*
 * Whether perf and the kernel will accept the filters.
 */
#include <errno.h>
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/facts/filter_bugs.h"
#include "report/rules/filter_case.h"

/* All refusals are folded into one finding, so each gives its reason and its fix as evidence. */
static struct finding *reject(struct findings *findings, enum certainty certainty,
			      const char *filter, const char *reason)
{
	struct finding *finding = finding_add(findings, certainty, "the filter will be refused");

	finding_evidence(finding, NO_OFFSET, "%s: %s", quote_terms(findings, filter), reason);
	return finding;
}

static const char *driver_objection(const struct filter_refusals *refuses,
				    const struct filter *filter)
{
	enum filter_action action = filter->spec.action;

	if (action == ACTION_FILTER)
		return filter->range.size ? NULL : "a range needs a size, as in 0x1000/0x100";
	if (action == ACTION_START)
		return filter->range.size ? refuses->start_range : refuses->start_address;
	return filter->range.size ? refuses->stop_range : refuses->stop_address;
}

static void report_unresolved(const struct filter *filter, struct findings *findings)
{
	/* perf has more places to look for a symbol than we do. */
	struct finding *finding = reject(findings, filter->binary ? LIKELY : PROVEN,
					 filter->spec.text, filter->unresolved);

	for (size_t i = 0; i < filter->lookup.candidate_count; i++) {
		const struct candidate *candidate = &filter->lookup.candidates[i];

		finding_evidence(finding, NO_OFFSET, "#%zu is %s, %s, at %s", i + 1,
				 quote_name(findings, candidate->name),
				 candidate->global ? "global" : "not global",
				 range_words(findings, candidate->range));
	}
}

/* We resolved it, but perf's own lookup will not. Other recorders are given numbers. */
static void check_spelling(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	const char *objection = filter->spec.lacks_space ? "perf needs a space after a symbol or *"
							 : filter->lookup.objection;

	if (!objection || !(subject->findings->recorder.traits & BY_PERF))
		return;

	struct finding *finding =
		reject(subject->findings, filter->spec.lacks_space ? PROVEN : LIKELY,
		       filter->spec.text, objection);

	suggest_range(subject, finding, filter->action, filter->range,
		      "Correct that, or give the numbers:");
}

static void check_old_kernel(const struct facts *facts, const struct filter *filter,
			     struct findings *findings)
{
	enum bug_presence presence = facts->filters->excludes_kernel
					     ? kernel_only_addresses(facts->filters->kernel)
					     : pt_kernel_only_ranges(facts->filters->kernel);
	/* The driver that now takes any range used to insist on a kernel address. */
	bool by_driver =
		!filter->in_kernel && facts->filters->tracer->driver.empty_range_is_endless;

	if (filter->path || presence == BUG_ABSENT ||
	    !(facts->filters->excludes_kernel || by_driver))
		return;
	finding_advice(
		reject(findings, presence == BUG_PRESENT ? PROVEN : LIKELY, filter->spec.text,
		       "before Linux 5.18, a filter with no @file must be for kernel code, on "
		       "an event that traces the kernel"),
		filter->in_kernel
			? (findings->recorder.traits & MAY_TRACE_KERNEL
				   ? "Add the modifier k to the event."
				   : "Trace the kernel, which needs CAP_PERFMON.")
			: "Give a range in a file, followed by @ and its path. For code that "
			  "has no file, use a newer kernel or record without the filter.");
}

static void check_acceptance(const struct facts *facts, const struct filter *filter,
			     struct findings *findings)
{
	const struct filter_spec *spec = &filter->spec;
	struct filter_case subject = filter_case_of(facts, facts->filters, filter, findings);

	if (!filter->resolved) {
		report_unresolved(filter, findings);
		return;
	}
	check_spelling(&subject);
	check_old_kernel(facts, filter, findings);

	const char *objection =
		driver_objection(&facts->machine->pmu.tracer->driver.refuses, filter);

	if (objection)
		reject(findings, PROVEN, spec->text, objection);
	if (filter->path && (strpbrk(filter->path, " ,\n") || strpbrk(spec->path, " ,")))
		reject(findings, PROVEN, spec->text,
		       "the path may not contain a space or a comma; make a hard link or a bind "
		       "mount whose path has neither");
	if (filter->path && facts_are_cpu_wide(facts))
		reject(findings, PROVEN, spec->text,
		       "a filter on a file needs a task to follow; drop -a and -C");
}

static void check_number(const struct facts *facts, struct findings *findings)
{
	const struct trace_pmu *pmu = &facts->machine->pmu;
	int64_t count = (int64_t)facts->filters->list.count, ranges = 0;

	vector_for_each(filter, &facts->filters->list)
		ranges += filter->spec.action == ACTION_FILTER;
	if (pmu->ranges.known && count > pmu->ranges.value) {
		reject(findings, PROVEN, facts->request->filter,
		       arena_format(&findings->arena, "this machine's %s takes %s, not %" PRId64,
				    pmu->name,
				    counted(findings, (uint64_t)pmu->ranges.value, "filter"),
				    count));
	} else if (pmu->tracer->driver.refuses.mixed && ranges && ranges < count) {
		reject(findings, PROVEN, facts->request->filter, pmu->tracer->driver.refuses.mixed);
	}
}

static void check_filters(const struct facts *facts, struct findings *findings)
{
	const struct trace_pmu *pmu = &facts->machine->pmu;

	if (facts->request->filter && pmu->tracer->driver.is_sampler) {
		finding_advice(reject(findings, PROVEN, facts->request->filter,
				      arena_format(&findings->arena, "%s takes no address filter",
						   pmu->name)),
			       "Record without the filter. 'ptinspect samples --by symbol' then "
			       "sorts the samples by their code.");
		return;
	}
	if (facts->request->filter_error)
		finding_advice(reject(findings, PROVEN, facts->request->filter,
				      facts->request->filter_error),
			       facts->filters->simpleperf
				       ? "Write it as: filter FILE, filter START-END[@FILE], or "
					 "start|stop ADDRESS[@FILE], with link addresses."
				       : "Write it as: filter|start|stop|tracestop START [/ SIZE] "
					 "[@ FILE], where START and SIZE are numbers or symbols, "
					 "or START is * for a whole file.");
	if (facts->request->filter && facts->request->event.has_other_events &&
	    !facts->request->event.by_alias)
		finding_advice(reject(findings, PROVEN, facts->request->event.text,
				      "perf applies --filter to every event of the -e before it"),
			       "Give the trace event an -e of its own, followed by the filter.");
	check_number(facts, findings);
	vector_for_each(filter, &facts->filters->list)
		check_acceptance(facts, filter, findings);
	if (facts->trial.filter_error == EINVAL || facts->trial.filter_error == EOPNOTSUPP)
		reject(findings, PROVEN, facts->request->filter,
		       arena_format(&findings->arena, "in a trial, the kernel refused it: %s",
				    strerror(facts->trial.filter_error)));
}

static const struct rule filter_rejected_rule = {
	.id = "filter-rejected",
	.severity = SEVERITY_ERROR,
	.time = BEFORE_RECORDING,
	.check = check_filters,
	.title = "perf or the kernel will refuse the filter",
	.cause = "perf refuses bad syntax, a missing file, a mangled name, and a symbol that is "
		 "unknown or not unique. A symbol that is in both symbol tables counts twice. The "
		 "kernel gives only EINVAL or EOPNOTSUPP as its reason. It refuses more ranges "
		 "than the PMU has, a range of size 0, a path with a space or a comma, anything "
		 "that is not a regular file, and a filter on a file for an event on whole CPUs. "
		 "Before Linux 5.18 it also refuses a user address with no file. Intel PT has no "
		 "start filter, and its stop filter needs a size. CoreSight takes either ranges or "
		 "single start and stop addresses, but never both.",
	.recognised = "Only ptinspect probe and the check that ptinspect record makes before it "
		      "starts report this, since perf makes no recording. The finding is proven, "
		      "except for a symbol that was not found: perf looks in more places than "
		      "ptinspect does, such as debuginfod.",
	.perf_messages =
		MESSAGES("failed to set filter", "Failed to parse address filter",
			 "Multiple symbols with name", "Symbol * not found",
			 "Cannot determine size of symbol", "not found or has no symbols",
			 "This CPU does not support address filtering",
			 "--filter option should follow a -e tracepoint or HW tracer option"),
	.look_alikes = "CoreSight accepts more ranges than a CPU has comparators for, and then "
		       "fails with etm-start-failed.",
	.fix = "Correct the filter, and probe again. A range is written 'filter START/SIZE@FILE' "
	       "or 'filter SYMBOL @FILE', and nm lists a file's symbols.",
	.advice = ADVICE({ "Correct the filter, and probe again.", .unless = BY_PERF }),
};

const struct rule_group filter_rejected_rules = {
	.title = "Before recording",
	.rules = RULES(&filter_rejected_rule),
};
