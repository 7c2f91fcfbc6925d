/*
 * Filters that name the right code, but whose one range in a task is somewhere else.
 */
#include <inttypes.h>

#include "report/rules/filter_case.h"

static const char *offsets_words(const struct filter_case *subject, const struct mapping *mapping)
{
	return range_words(subject->findings, mapping_offsets(mapping));
}

static const char *outcome_words(const struct filter_case *subject, enum misplacement misplacement)
{
	switch (misplacement) {
	case MISPLACED_ON_DATA:
		return "goes to a mapping that holds no code";
	case MISPLACED_AT_EDGE:
		return subject->filter->open_ended
			       ? "gets a range of size 0, so all code above it is traced"
			       : "gets a range of size 0";
	case MISPLACED_ON_OTHER_CODE:
		return "covers only one of the file's code mappings";
	default:
		return "covers only one of two mappings of the same code";
	}
}

static void cite_binding(const struct filter_case *subject, struct finding *finding,
			 const struct binding *binding)
{
	const struct mapping *mapping = binding->mapping, *code = binding->displaced;

	finding_evidence(finding, subject->filter->offset, "the filter is %s", subject->text);
	finding_evidence(finding, NO_OFFSET, "the kernel keeps one range for it, in %s",
			 binding->on_attach ? "the lowest mapping that it overlaps, executable or "
					      "not, because the task was already running"
					    : "the last executable mapping that it overlaps");
	finding_evidence(finding, mapping->offset, "that is the %s at offsets %s%s",
			 mapping->segment->executable ? "code" : "mapping of headers or data",
			 offsets_words(subject, mapping),
			 binding->addresses.size ? "" : ", whose edge the filter only touches");
	if (code)
		finding_evidence(finding, code->offset, "it misses the %s at offsets %s",
				 mapping->segment->executable ? "other mapping, of the code"
							      : "code",
				 offsets_words(subject, code));
}

static void advise_range(const struct filter_case *subject, struct finding *finding,
			 const struct mapping *code)
{
	const struct filter *filter = subject->filter;
	struct range wanted = code ? range_shared(filter_extent(filter), mapping_offsets(code))
				   : filter_largest_mapping(filter);

	if (suggest_range(subject, finding, filter->action, wanted,
			  "Give a range that starts inside the code and touches no other mapping "
			  "of the file:"))
		return;
	if (filter_by_address(subject)) {
		finding_advice(finding,
			       "Another mapping of the file holds the same offsets. Give "
			       "the address that the code has in this process, with no file:");
		finding_command(finding, "%s", filter_by_address(subject));
		return;
	}
	if (subject->filters->simpleperf && !filter->binary && code &&
	    !filter->model.first_misplaced.mapping->segment->executable) {
		finding_advice(
			finding,
			"Start the program under simpleperf instead of attaching to it. Or give "
			"--addr-filter a range of link addresses that starts past the first page "
			"of the code; with --sysroot, this report prints such a range.");
		return;
	}
	finding_advise(finding,
		       ADVICE({ .text = "Another mapping of the file holds the same offsets, so "
					"every range in the file also matches that mapping." },
			      { "Start the program under the recorder instead of attaching to it.",
				.when = ATTACHED },
			      { "Give the code's address in /proc/PID/maps, with no @file; this "
				"needs Linux 5.18 or later. Or record without the filter.",
				.unless = BY_SIMPLEPERF },
			      { "Record without the filter.", .when = BY_SIMPLEPERF }));
}

/* The trace has branches, though no filter should have let any through. */
static bool trace_denies_the_model(const struct filter_case *subject)
{
	vector_for_each(filter, &subject->filters->list)
		if (filter_selects(filter) && (filter->state != FILTER_MISPLACED ||
					       filter->open_ended || filter->model.held.count))
			return false;
	return subject->facts->recording && subject->facts->classes[CLASS_FLOW];
}

static void report_misplaced(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	const struct binding *binding = &filter->model.first_misplaced;
	enum misplacement misplacement = binding_misplacement(binding, filter_extent(filter));
	bool is_sure = !filter_may_be_reloaded(filter) &&
		       (filter->state == FILTER_MISPLACED || !filter->may_be_cause);
	struct finding *finding =
		finding_add(subject->findings, is_sure ? LIKELY : POSSIBLE, "the filter on %s %s",
			    subject->path, outcome_words(subject, misplacement));

	cite_binding(subject, finding, binding);
	if (filter_may_be_reloaded(filter))
		finding_evidence(finding, NO_OFFSET,
				 "but the library may have been unloaded in between, which leaves "
				 "no record");
	if (binding->on_attach && subject->facts->recording &&
	    subject->findings->recorder.traits & BY_RAW)
		finding_evidence(
			finding, NO_OFFSET,
			"this does not apply if the filter was set before the program's exec");
	if (filter->model.correct)
		finding_evidence(finding, NO_OFFSET, "in %s the range is on the code",
				 counted(subject->findings, filter->model.correct, "other task"));
	advise_range(subject, finding, binding->displaced);
	if (!is_sure)
		finding->severity = SEVERITY_NOTE;
	/* In a probe, a range on other code or on all code does not predict an empty trace. */
	if (subject->facts->recording || !(filter->open_ended || filter->model.held.count))
		blame_filter(subject, finding);
}

static void report_first_page(const struct filter_case *subject)
{
	const struct mapping *code = subject->filter->model.ambiguous_mapping;
	struct finding *finding = finding_add(
		subject->findings, POSSIBLE,
		"the filter on %s goes to a mapping that holds no code, if lld linked that file",
		subject->path);

	finding_evidence(finding, code->offset,
			 "the task was already running, and the filter starts in the first page of "
			 "the code at offsets %s",
			 offsets_words(subject, code));
	finding_evidence(finding, NO_OFFSET,
			 "lld maps that page twice, and the kernel puts the filter on the lower "
			 "mapping; give --sysroot to check the file");
	finding_advise(
		finding,
		ADVICE({ .text = "Start the program under the recorder instead of attaching to it, "
				 "or filter code that lies past that page." }));
	if (filter_by_address(subject)) {
		finding_advice(finding, "Give the address that the code has in this process, with "
					"no file:");
		finding_command(finding, "%s", filter_by_address(subject));
	}
	if (range_end(filter_extent(subject->filter)) >= range_end(mapping_offsets(code)) &&
	    code->segment->size > SMALLEST_PAGE)
		suggest_range(subject, finding, subject->filter->action, mapping_offsets(code),
			      "Start the program under the recorder instead of attaching to it, or "
			      "leave that page out:");
	finding->severity = SEVERITY_NOTE;
	/* With such a linker, only a small program has its code at offset 0. */
	if (!code->segment->file_offset)
		finding_blame(finding);
}

static void report_task_without_range(const struct filter_case *subject)
{
	const struct task *thread = subject->filter->model.task_without_range;
	struct finding *finding = finding_add(
		subject->findings, POSSIBLE,
		"threads that were running when %s was mapped got no range for it", subject->path);

	finding_evidence(finding, subject->filter->model.first_correct.mapping->offset,
			 "the kernel sets the range only in the thread that maps the file");
	finding_evidence(finding, thread->forks.count ? thread->forks.offset : NO_OFFSET,
			 "thread %" PRId32 " already existed", thread->tid);
	finding_advise(finding, ADVICE({ .text = "Load the library before the threads start, as "
						 "with LD_PRELOAD, or "
						 "start recording once it is loaded." }));
	finding->severity = SEVERITY_NOTE;
	blame_filter(subject, finding);
}

static void check_mapping(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	if ((filter->state != FILTER_CORRECT && filter->state != FILTER_MISPLACED) ||
	    trace_denies_the_model(subject))
		return;
	if (filter->model.misplaced)
		report_misplaced(subject);
	else if (filter->model.ambiguous_mapping && filter->may_be_cause)
		report_first_page(subject);
	else if (filter->model.task_without_range && filter->model.correct)
		report_task_without_range(subject);
}

static const struct rule filter_other_mapping_rule = {
	.id = "filter-other-mapping",
	.stage = STAGE_FILTER,
	.severity = SEVERITY_WARNING,
	.check_filter = check_mapping,
	.explains_counts = true,
	.title = "the filter's range is on another mapping of its file",
	.cause = "In each task, the kernel keeps only one range for a filter. It clips that range "
		 "to one mapping that the filter overlaps or touches. If the task is already "
		 "running, it uses the lowest such mapping; for a filter on a whole file, that is "
		 "the mapping of the ELF header. Later, each new executable mapping that matches "
		 "replaces the range in the thread that made the mapping. So if there are two code "
		 "segments or two copies of the file, only the last one is traced. If the filter "
		 "only touches the edge of the mapping, the range has size 0. Intel PT, from Linux "
		 "5.18 or 5.15.76, then traces all code above it, and CoreSight traces nothing.",
	.recognised = "ptinspect applies these rules to each task's forks, execs and mappings, and "
		      "finds that the range misses code that the filter names. The finding is "
		      "likely, or only possible if other tasks have the right range. perf does not "
		      "list data mappings, so ptinspect infers the mapping below the code, from "
		      "the binary if --sysroot has it.",
	.look_alikes = "filter-overlayfs leaves the same trace, but only on overlayfs. A library "
		       "that was unloaded and loaded again is traced correctly.",
	.fix = "Give a range that starts inside the code and stays within one segment, such as a "
	       "function's.",
};

const struct rule_group filter_mappings_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_other_mapping_rule),
};
