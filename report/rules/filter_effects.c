/*
 * Filters that attached, and left out more than the user may expect.
 */
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/facts/filter_bugs.h"
#include "report/rules/filter_case.h"

static bool is_open_to_early_bugs(const struct filter_case *subject)
{
	return early_filter_bugs(subject->filters->kernel) != BUG_ABSENT &&
	       subject->filter->state == FILTER_CORRECT && subject->filter->mapped.count &&
	       filter_selects(subject->filter);
}

static void cite_early_kernel(const struct filter_case *subject, struct finding *finding)
{
	finding_evidence(finding, subject->filters->kernel_offset,
			 "Linux %s %s older than the fix, which came in " EARLY_BUGS_FIXED_IN,
			 quote_release(subject->findings, subject->filters->kernel_release),
			 early_filter_bugs(subject->filters->kernel) == BUG_PRESENT ? "is"
										    : "may be");
}

static void check_offset(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	const struct filter_model *model = &filter->model;
	const struct mapping *mapping =
		model->first_correct.mapping ?: model->first_misplaced.mapping;

	if (!is_open_to_early_bugs(subject) || !mapping || !mapping->segment->file_offset)
		return;
	/*
	 * A range from the file's start to beyond its code still covers the code when it is
	 * shifted.
	 */
	if (filter_extent(filter).start == 0 && filter_covers_nearly_all(filter))
		return;

	bool sure = subject->facts->recording && subject->filter->may_be_cause &&
		    early_filter_bugs(subject->filters->kernel) == BUG_PRESENT;
	struct finding *finding = finding_add(subject->findings, sure ? LIKELY : POSSIBLE,
					      "this kernel may have put the filter 0x%" PRIx64
					      " bytes too far into %s",
					      mapping->segment->file_offset, subject->path);

	finding_evidence(finding, mapping->offset,
			 "the code of %s is mapped from offset 0x%" PRIx64 ", not from 0",
			 subject->path, mapping->segment->file_offset);
	cite_early_kernel(subject, finding);
	blame_filter(subject, finding);
}

static uint64_t streams_with_flow(const struct facts *facts)
{
	uint64_t count = 0;

	vector_for_each(stream, &facts->trace->streams)
		count += !!tally_class(&(*stream)->tally, (*stream)->protocol, CLASS_FLOW);
	return count;
}

/* A task writes one ITRACE_START for each buffer that it ever uses. */
static bool inheriting_tasks_have_flow(const struct facts *facts, const struct filter_model *model)
{
	uint64_t starts = recording_count(facts->recording, RECORD_ITRACE_START);

	return model->inheriting_trace_starts && !facts_blind_spot(facts, HIDES_RECORDS) &&
	       streams_with_flow(facts) > starts - model->inheriting_trace_starts;
}

static void check_inheritance(const struct filter_case *subject)
{
	const struct facts *facts = subject->facts;
	const struct task *inheriting_task = subject->filter->model.inheriting_task;

	if (!facts->recording || !inheriting_task || !is_open_to_early_bugs(subject) ||
	    inheriting_tasks_have_flow(facts, &subject->filter->model))
		return;

	bool sure = facts->classes[CLASS_FLOW] && early_filter_bugs(facts->kernel) == BUG_PRESENT;
	struct finding *finding =
		finding_add(subject->findings, sure ? LIKELY : POSSIBLE,
			    "this kernel does not trace threads that start after %s is mapped; use "
			    "Linux 5.1 or later%s",
			    subject->path,
			    subject->findings->recorder.traits & (BY_RAW | ATTACHED)
				    ? ""
				    : ", or attach with -p once they exist");

	finding_evidence(finding, inheriting_task->forks.offset,
			 "thread %" PRId32 " started after that, and did not map it again",
			 inheriting_task->tid);
	cite_early_kernel(subject, finding);
	blame_filter(subject, finding);
}

/* Likely if some filter could have matched a child's code and none of its parent's. */
static enum certainty children_certainty(const struct facts *facts, bool *is_cause)
{
	enum certainty certainty = POSSIBLE;

	vector_for_each(filter, &facts->filters->list) {
		if (!filter->may_be_cause ||
		    (filter->state != FILTER_CORRECT && filter->state != FILTER_UNCHECKED &&
		     filter->state != FILTER_NOT_MAPPED))
			continue;
		*is_cause = true;
		if (!filter_range_ran(facts, filter))
			certainty = LIKELY;
	}
	return *is_cause ? certainty : PROVEN;
}

static void check_children(const struct facts *facts, struct findings *findings)
{
	const struct blind_spot *spot = facts_blind_spot(facts, BIT(BLIND_NO_INHERIT));
	bool is_cause = false;
	uint64_t born = 0;

	if (spot && !facts->recording)
		finding_evidence(finding_add(findings, PROVEN,
					     "new threads and child processes will not be traced"),
				 spot->offset, "%s", spot->clause);
	if (!spot || (!facts->trace_event && !facts_lack_samples(facts)))
		return;

	enum certainty certainty = children_certainty(facts, &is_cause);

	/* With no filter, the first task should have left something by itself. */
	if (!is_cause && (facts_lack_samples(facts) ||
			  (facts->verdict == VERDICT_EMPTY && !facts->filters->list.count))) {
		certainty = POSSIBLE;
		is_cause = true;
	}

	struct finding *finding =
		finding_add(findings, certainty, "new threads and child processes were not traced");

	vector_for_each(task, &facts->sideband.tasks)
		born += (*task)->forks.count;
	finding_evidence(finding, facts->trace_event ? facts->trace_event->offset : NO_OFFSET,
			 "the event is not inherited");
	finding_evidence(finding, spot->offset,
			 "%s started, with no trace and no mappings recorded",
			 counted(findings, born, "task"));
	if (!is_cause)
		return;
	finding_evidence(finding, NO_OFFSET,
			 "the code that you wanted to trace may have run in those tasks");
	finding_blame(finding);
}

static void check_never_started(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	/* A tracer that can stop at one address has start/stop logic, which begins stopped. */
	if (subject->filters->tracer->driver.refuses.stop_address || filter->spec.ranged ||
	    (subject->facts->recording && subject->facts->verdict != VERDICT_EMPTY))
		return;
	vector_for_each(other, &subject->filters->list)
		if (filter_selects(other))
			return;

	struct finding *finding = finding_add(subject->findings, PROVEN,
					      "the filter stops the tracer, but nothing starts it");

	finding_evidence(finding, filter->offset, "there is no start filter to go with %s",
			 subject->text);
	finding_evidence(finding, NO_OFFSET,
			 "with a start or a stop filter, the tracer is off at first, and only a "
			 "start address turns it on");
	finding_blame(finding);
}

static void check_stop(const struct filter_case *subject)
{
	const struct occurrences *stops =
		subject->facts->recording ? &subject->facts->anomalies[ANOMALY_TRACE_STOP] : NULL;

	if (filter_selects(subject->filter) || !stops || !stops->count)
		return;

	struct finding *finding = finding_add(
		subject->findings, PROVEN, "tracing stopped where execution entered a stop region");

	finding->count = stops->count;
	finding_evidence(finding, stops->offset, "the trace holds %s",
			 counted(subject->findings, stops->count, "TraceSTOP packet"));
	finding_evidence(finding, subject->filter->offset, "%s defines such a region",
			 subject->text);
	if (facts_tracer_ran_idle(subject->facts))
		finding_blame(finding);
}

static const struct rule filter_old_offset_bug_rule = {
	.id = "filter-old-offset-bug",
	.stage = STAGE_FILTER,
	.check_filter = check_offset,
	.title = "an old kernel misplaces the filter",
	.cause = "Early kernels added a filter's offset to the start of the mapping, as if every "
		 "mapping began at the start of its file. Where code is mapped from further in, as "
		 "current linkers arrange, the wrong range is traced. It was fixed "
		 "in " EARLY_BUGS_FIXED_IN ".",
	.recognised =
		"The kernel is that old, and the filter meets a mapping whose file offset is not "
		"0. If the trace is empty, this is the likely cause. Otherwise it is a note.",
	.look_alikes = "filter-code-not-run leaves the same trace. A vendor's kernel may have the "
		       "fix under an older version.",
	.fix = "Use a newer kernel, or record without the filter.",
};

static const struct rule filter_not_inherited_rule = {
	.id = "filter-not-inherited",
	.stage = STAGE_FILTER,
	.check_filter = check_inheritance,
	.title = "an old kernel does not pass the filter on to new threads",
	.cause = "In early kernels, a new thread or process inherited a filter but not the place "
		 "where its file was mapped, so it traced nothing. Commit 18736eef1213 fixed that "
		 "in " EARLY_BUGS_FIXED_IN ".",
	.recognised =
		"The kernel is that old, and a task started after its parent had mapped the file. "
		"None of the streams that were written only by such tasks has a branch. The "
		"finding is likely if other streams have branches, and otherwise possible.",
	.look_alikes = "A thread that never enters the filter's range also has no branches.",
	.fix = "Use a newer kernel, or attach with -p once the threads exist.",
	.advice =
		ADVICE({ "Use a newer kernel, or open an event in each thread.", .when = BY_RAW }),
};

static const struct rule children_not_traced_rule = {
	.id = "children-not-traced",
	.stage = STAGE_EVENT,
	.check = check_children,
	.time = AT_ANY_TIME,
	.explains_counts = true,
	.title = "threads and children of the traced task were not followed",
	.cause = "With --per-thread, -t or -i the event is not inherited. Threads and processes "
		 "that start later leave no trace and no mappings, so a program that a shell "
		 "starts, or work that is done in a thread, is missing.",
	.recognised =
		"The trace event does not have the inherit flag, and there are FORK records. The "
		"finding is usually a note. If a filtered trace is empty, it is the likely cause, "
		"or only a candidate if the first task must also have run the filter's code. It is "
		"a candidate too if an unfiltered trace is empty, or if there are no samples.",
	.look_alikes = "filter-file-not-mapped and filter-code-not-run leave the same trace, and "
		       "such a recording cannot confirm either of them. An exec does not start a "
		       "new task, so tracing continues after it.",
	.fix = "Record so that the event is inherited, or attach to the task that runs the code.",
	.advice = ADVICE({ "Drop --per-thread.", .option = "per-thread" },
			 { "Drop --no-inherit.", .when = BY_SIMPLEPERF, .option = "no-inherit" },
			 { "Drop -i (--no-inherit).", .when = BY_PERF, .option = "no-inherit" },
			 { "Give the process with -p, in place of -t.", .option = "tid" }),
};

static const struct rule filter_never_started_rule = {
	.id = "filter-never-started",
	.stage = STAGE_FILTER,
	.severity = SEVERITY_ERROR,
	.check_filter = check_never_started,
	.title = "a stop filter has no start",
	.cause = "Given a start or a stop address, the CoreSight driver begins with the tracer "
		 "stopped, and only a start address turns it on. A stop alone traces nothing.",
	.recognised = "Every filter is a stop at a single address, and there is no trace. This "
		      "proves the finding.",
	.look_alikes = "Intel PT's tracestop needs no start: see tracestop-hit.",
	.fix = "Add a start filter at code that runs earlier, or filter a range instead.",
};

static const struct rule tracestop_hit_rule = {
	.id = "tracestop-hit",
	.stage = STAGE_TRACER,
	.check_filter = check_stop,
	.explains_counts = true,
	.title = "a stop region ended the trace",
	.cause = "Intel PT stops when execution enters the range of a tracestop or stop filter. "
		 "Tracing may resume after the next context switch.",
	.recognised = "The filter has a stop region, and the trace holds a TraceSTOP packet. This "
		      "proves the finding.",
	.look_alikes = "aux-truncated also ends a trace early, but leaves no such packet.",
	.fix = "If you wanted more trace, move the stop region or drop it.",
};

const struct rule_group filter_effects_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_old_offset_bug_rule, &filter_not_inherited_rule,
		       &children_not_traced_rule, &filter_never_started_rule, &tracestop_hit_rule),
};
