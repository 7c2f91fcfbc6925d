/*
 * Filters with nothing wrong in how they were set, whose range may not hold the code that ran.
 */
#include <inttypes.h>

#include "report/rules/filter_case.h"

#define SEE_WHAT_RAN \
	"Record once without the filter, and see where the branches go with ptinspect targets."

/* The loader takes each function from the first library that has it. */
static const struct mapping *earlier_library(const struct filter_case *subject)
{
	const struct sideband *sideband = &subject->facts->sideband;
	const struct mapping *own = subject->filter->mapped.items[0], *first = NULL;
	const struct task *process = sideband_task(sideband, own->pid);

	if (!process || own->synthesized || !path_is_library(own->segment->path))
		return NULL;
	process_mappings_for_each(each, sideband, process) {
		if (each->time >= own->time || !each->segment->executable)
			continue;
		/* Each exec maps the loader anew. */
		if (workload_is_loader(each->segment->path))
			break;
		if (path_is_library(each->segment->path) &&
		    !workload_is_support_file(each->segment->path))
			first = each;
	}
	return first;
}

static void cite_other_code(const struct filter_case *subject, struct finding *finding)
{
	const struct mapping *library =
		subject->filter->mapped.count ? earlier_library(subject) : NULL;

	if (library)
		finding_evidence(finding, library->offset,
				 "%s was loaded before it, as with LD_PRELOAD, and replaces any "
				 "function that both have",
				 quote_path(subject->findings, library->segment->path));
	code_mappings_for_each(mapping, &subject->facts->sideband) {
		if (string_starts_with(mapping->segment->path, "/memfd:")) {
			finding_evidence(finding, mapping->offset,
					 "code also ran from %s, which may be a copy of the file",
					 quote_path(subject->findings, mapping->segment->path));
			break;
		}
	}
}

static void check_not_run(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	if (!filter_seems_correct(subject) || filter->attachment.state == ATTACHMENT_FAILED ||
	    filter_entry_ran(subject->facts, filter))
		return;

	const struct observations *observations = facts_observations(subject->facts);
	bool failed = subject->facts->chain.stages[STAGE_CODE].state == STAGE_FAILED;
	const struct blind_spot *unseen = facts_blind_spot(subject->facts, HIDES_CODE);
	struct finding *finding =
		finding_add(subject->findings, failed ? LIKELY : POSSIBLE,
			    "the code in the filter's range %s while it was traced",
			    failed ? "did not run" : "may not have run");

	finding_evidence(finding, filter->offset, "the filter is %s", subject->text);
	cite_coverage(subject, finding);
	if (filter->attachment.state == ATTACHMENT_BOUND)
		finding_evidence(finding, filter->attachment.offset, "%s",
				 filter->attachment.evidence);
	if (observations->ending == ENDING_EXITED && !observations->code)
		finding_evidence(finding, observations->offset, "the command exited with status 0");
	cite_other_code(subject, finding);
	if (unseen)
		finding_evidence(finding, unseen->offset, "or it ran unseen, since %s",
				 unseen->clause);
	if (unseen &&
	    facts_blind_spot(subject->facts, BIT(BLIND_SNAPSHOT) | BIT(BLIND_AUX_SAMPLING)))
		finding_advise(finding,
			       ADVICE({ "Drop -S: a filtered trace is small.",
					.when = BY_PERF | SNAPSHOTS },
				      { "Drop --aux-sample: a filtered trace is small.",
					.when = BY_PERF | AUX_SAMPLES },
				      { .text = "If the trace stays empty: " SEE_WHAT_RAN }));
	else if (!unseen && !filter_covers_nearly_all(filter) && !filter->model.ambiguous_mapping)
		suggest_range(subject, finding, ACTION_FILTER, filter_largest_mapping(filter),
			      arena_format(finding->arena,
					   "The function may be inlined or replaced%s. To see what "
					   "did run, widen the filter and use ptinspect targets:",
					   observations->ending
						   ? ""
						   : ", or the program may have failed before it: "
						     "check the program's exit status"));
	finding_blame(finding);
}

static void check_ifunc(const struct filter_case *subject)
{
	const struct elf_symbol *ifunc = subject->filter->ifunc;

	if (!ifunc)
		return;

	const char *name = quote_name(subject->findings, ifunc->name);
	struct finding *finding =
		finding_add(subject->findings, PROVEN,
			    "the filter covers only the resolver of %s, and not the code that does "
			    "its work",
			    name);
	CLEANUP(text_deinit) struct text names = { 0 };
	size_t listed = 0;

	finding_evidence(
		finding, subject->filter->offset,
		"in %s, %s is an IFUNC: the loader runs it once, to pick an implementation",
		subject->path, name);
	if (!subject->filter->binary)
		return;
	vector_for_each(symbol, &subject->filter->binary->symbols) {
		if (symbol->function && !symbol->ifunc && symbol->address != ifunc->address &&
		    strstr(symbol->name, ifunc->name) && listed++ < MAX_LISTED) {
			text_separate(&names, ", ");
			text_append(&names, quote_name(subject->findings, symbol->name));
		}
	}
	if (listed)
		finding_evidence(finding, NO_OFFSET,
				 "by their names, these may be implementations: %s", names.bytes);
}

static void check_lost(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	const struct lost_ranges *lost = &filter->model.lost;

	if (!subject->facts->recording || !lost->count || filter->state != FILTER_CORRECT ||
	    filter->attachment.state == ATTACHMENT_FAILED || !filter_selects(filter))
		return;

	bool is_seen = lost->is_seen && filter->attachment.state == ATTACHMENT_BOUND;
	const char *by_address = filter_by_address(subject);
	struct finding *finding = finding_add(subject->findings, is_seen ? LIKELY : POSSIBLE,
					      "%s %s without the filter's range on %s",
					      counted(subject->findings, lost->count, "thread"),
					      is_seen ? "ran" : "may have run", subject->path);

	if (filter->attachment.state == ATTACHMENT_BOUND)
		finding_evidence(finding, filter->attachment.offset, "%s",
				 filter->attachment.evidence);
	if (lost->swapped_with)
		finding_evidence(finding, NO_OFFSET,
				 "thread %" PRId32 " got the event of thread %" PRId32
				 " at a context switch, and with it the range of another process",
				 lost->first->tid, lost->swapped_with);
	else
		finding_evidence(finding, lost->first->forks.offset,
				 "thread %" PRId32 " ran with a copy of the range of the task that "
				 "the recorder started, not with that of its own program",
				 lost->first->tid);
	if (by_address) {
		finding_advice(finding, "Filter by address, which no new task loses:");
		finding_command(finding, "%s", by_address);
	} else if (record_can_use_addresses(subject) && !facts_are_attached(subject->facts)) {
		finding_advice(finding,
			       "%s ptinspect record attaches with a filter by address, which "
			       "no new task loses:",
			       finding->advice);
		finding_command(finding, "ptinspect record --by-address --filter %s -p PID",
				subject->text);
	}
	if (!is_seen)
		finding->severity = SEVERITY_NOTE;
	blame_filter(subject, finding);
}

static const struct rule filter_lost_in_child_rule = {
	.id = "filter-lost-in-child",
	.stage = STAGE_FILTER,
	.severity = SEVERITY_WARNING,
	.check_filter = check_lost,
	.explains_counts = true,
	.title = "threads or children ran without the filter's range",
	.cause = "A new thread or child copies the range of the task that the recorder started, "
		 "not that of its creator. So a program that a script starts has the range, and "
		 "its threads have none. Related tasks also swap their events, ranges included, "
		 "when one switches straight to the other. The trace is then empty or short.",
	.recognised = "Replaying the forks, execs, mappings and context switches leaves a running "
		      "thread with no range on the file. That is a warning where the records show "
		      "every switch, and a note where they do not.",
	.look_alikes = "Such a thread may never have entered the range, and then nothing is lost.",
	.fix = "Start the program directly, or with exec in the script. If it runs beside other "
	       "processes, start it first and attach to it with -p. A wider filter does not help.",
	.advice = ADVICE({ "Filter by address, with no file, which no new task loses. A wider "
			   "filter does not help.",
			   .when = ATTACHED }),
};

static const struct rule filter_ifunc_resolver_rule = {
	.id = "filter-ifunc-resolver",
	.severity = SEVERITY_WARNING,
	.check_filter = check_ifunc,
	.title = "the filter names an IFUNC",
	.cause = "The symbol of an IFUNC, such as glibc's memcpy, is that of a small resolver. The "
		 "loader runs it once, and all calls then go to the implementation that it picked.",
	.recognised = "The range starts at a symbol of the type STT_GNU_IFUNC, and holds no more "
		      "than that. It needs the binary: give --sysroot, or use ptinspect probe or "
		      "ptinspect record.",
	.look_alikes = "Without the binary, the trace looks good, but is very short.",
	.fix = "Name the implementation that this CPU uses. To find it, record once without the "
	       "filter and run ptinspect targets.",
};

static const struct rule filter_code_not_run_rule = {
	.id = "filter-code-not-run",
	.stage = STAGE_CODE,
	.is_general = true,
	.check_filter = check_not_run,
	.title = "the code in the filter's range did not run",
	.cause = "The filter is right, and the workload never entered its range while it was "
		 "traced. The function may be inlined into its callers, be replaced by that of "
		 "another library, or have run before tracing began. Or the program failed first.",
	.recognised =
		"The tracer ran, nothing is seen to be wrong with the filter, and there is no "
		"branch. It is the likely cause where every other stage passed, and "
		"otherwise a candidate. With --sysroot, an entry point inside the range "
		"rules it out.",
	.look_alikes = "A filter that never bound leaves the same trace: see filter-not-bound.",
	.fix = SEE_WHAT_RAN,
};

const struct rule_group filter_code_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_lost_in_child_rule, &filter_ifunc_resolver_rule,
		       &filter_code_not_run_rule),
};
