/*
 * Filters that were set correctly, but whose range may not hold the code that ran.
 */
#include <inttypes.h>

#include "report/rules/filter_case.h"

#define SEE_WHAT_RAN \
	"Record once without the filter, and see where the branches go with ptinspect targets."
#define START_IT_DIRECTLY \
	"Start the program directly, or with exec in the script. If it runs beside other " \
	"processes, start it first and attach to it with -p. A wider filter does not help."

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
		/*
		 * Each exec maps the loader again, so mappings before it belong to an earlier
		 * program.
		 */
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
				 "%s was loaded before it, as with LD_PRELOAD, so its functions "
				 "replace those of the same name",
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
		finding_evidence(finding, unseen->offset,
				 "or it ran without being traced, since %s", unseen->clause);
	if (unseen &&
	    facts_blind_spot(subject->facts, BIT(BLIND_SNAPSHOT) | BIT(BLIND_AUX_SAMPLING)))
		finding_advise(finding, ADVICE({ "Drop -S: a filtered trace is small.",
						 .when = BY_PERF | SNAPSHOTS },
					       { "Drop --aux-sample: a filtered trace is small.",
						 .when = BY_PERF | AUX_SAMPLES },
					       { .text = "If the trace is still empty, find out "
							 "which code runs. " SEE_WHAT_RAN }));
	else if (!unseen && !filter_covers_nearly_all(filter) && !filter->model.ambiguous_mapping)
		suggest_range(subject, finding, ACTION_FILTER, filter_largest_mapping(filter),
			      arena_format(finding->arena,
					   "The function may be inlined or replaced%s. To see what "
					   "did run, widen the filter and use ptinspect targets:",
					   observations->ending
						   ? ""
						   : ", or the program may have failed before it "
						     "got there (check its exit status)"));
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
				 "thread %" PRId32 " inherited its range from the task that the "
				 "recorder started, and not from its own program",
				 lost->first->tid);
	if (by_address) {
		finding_advice(
			finding,
			"Filter by address. Every new thread and child keeps such a filter:");
		finding_command(finding, "%s", by_address);
	} else if (record_can_use_addresses(subject) && !facts_are_attached(subject->facts)) {
		finding_advice(finding, START_IT_DIRECTLY
			       " You can also attach with ptinspect record and a filter by "
			       "address, which every new thread and child keeps:");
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
	.cause = "A new thread or child copies its range from the task that the recorder started, "
		 "and not from the task that created it. So if a script starts a program, the "
		 "program has the range, but its threads have none. Also, when the CPU switches "
		 "directly from one related task to another, the two swap their events, and their "
		 "ranges with them. The trace is then empty or short.",
	.recognised = "ptinspect replays the forks, execs, mappings and context switches, and "
		      "finds a thread that ran with no range on the file. The finding is a warning "
		      "if the records show every switch. Otherwise it is a note, or a candidate if "
		      "the trace is empty.",
	.look_alikes = "Such a thread may never have entered the range, and then nothing is lost.",
	.fix = START_IT_DIRECTLY,
	.advice = ADVICE({ "Filter by address, with no file. Every new thread and child keeps such "
			   "a filter. A wider filter does not help.",
			   .when = ATTACHED }),
};

static const struct rule filter_ifunc_resolver_rule = {
	.id = "filter-ifunc-resolver",
	.severity = SEVERITY_WARNING,
	.check_filter = check_ifunc,
	.title = "the filter names an IFUNC",
	.cause = "The symbol of an IFUNC, such as glibc's memcpy, points to a small resolver "
		 "function. The loader runs it once, and all calls then go to the implementation "
		 "that it picked.",
	.recognised = "The range starts at a symbol of the type STT_GNU_IFUNC, and holds no more "
		      "than that. It needs the binary: give --sysroot, or use ptinspect probe or "
		      "ptinspect record.",
	.look_alikes = "Without the binary this cannot be seen. The trace then looks good, but is "
		       "very short.",
	.fix = "Name the implementation that this CPU uses. To find it, record once without the "
	       "filter and run ptinspect targets.",
};

static const struct rule filter_code_not_run_rule = {
	.id = "filter-code-not-run",
	.stage = STAGE_CODE,
	.is_general = true,
	.check_filter = check_not_run,
	.title = "the code in the filter's range did not run",
	.cause = "The filter is correct, but the workload never entered its range while it was "
		 "traced. The function may be inlined into its callers, be replaced by that of "
		 "another library, or have run before tracing began. Or the program failed first.",
	.recognised = "The tracer ran, no fault was found in the filter, and the trace has no "
		      "branch. This is the likely cause if every other stage passed. Otherwise it "
		      "is a candidate. With --sysroot, it is ruled out if the range holds the "
		      "program's entry point.",
	.look_alikes = "A filter that never bound leaves the same trace: see filter-not-bound.",
	.fix = SEE_WHAT_RAN,
};

const struct rule_group filter_code_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_lost_in_child_rule, &filter_ifunc_resolver_rule,
		       &filter_code_not_run_rule),
};
