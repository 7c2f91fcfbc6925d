#include "report/rules/filter_case.h"

#include <ctype.h>
#include <inttypes.h>

#include "report/facts/filter_bugs.h"

struct filter_case filter_case_of(const struct facts *facts, const struct filters *filters,
				  const struct filter *filter, struct findings *findings)
{
	return (struct filter_case){
		.facts = facts,
		.filters = filters,
		.filter = filter,
		.findings = findings,
		.text = quote_terms(findings, filter_text(filter)),
		.path = filter->path ? quote_path(findings, filter->path) : NULL,
	};
}

void blame_filter(const struct filter_case *subject, struct finding *finding)
{
	if (!subject->filter->may_be_cause)
		return;
	if (subject->facts->recording || finding->certainty > POSSIBLE)
		finding_blame(finding);
	else
		finding->severity = SEVERITY_WARNING;
}

const char *range_words(struct findings *findings, struct range range)
{
	if (range.size <= 1)
		return address_words(findings, range.start);
	return arena_format(&findings->arena, "%s to %s", address_words(findings, range.start),
			    address_words(findings, range_end(range)));
}

static const char *coverage_words(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	uint64_t covered = filter_covered_size(filter), size = filter_code_size(filter);

	if (!filter_has_range(filter))
		return "but the filter's range cannot be checked without the binary (--sysroot)";
	if (filter->match == MATCH_NAMELESS || !covered)
		return "but the recording does not show which mappings are its code";
	if (filter->action == ACTION_START)
		return "and the filter's address lies in its code";
	/* What is left may be no more than the rest of the first and last pages. */
	if (filter_covers_nearly_all(filter))
		return size - covered < 4 * KIB ? "and the filter covers all of its code"
						: "and the filter covers nearly all of its code";
	return arena_format(
		&subject->findings->arena, "and the filter covers %s of the %s of its code",
		number(subject->findings, covered), counted(subject->findings, size, "byte"));
}

void cite_coverage(const struct filter_case *subject, struct finding *finding)
{
	const struct filter *filter = subject->filter;
	const struct mapping *mapping = filter->met.count ? filter->met.items[0] : NULL;
	bool ran = filter_program_ran(subject->facts, filter);
	const char *alias = "";
	uint64_t entry;

	if (!filter->mapped.count) {
		if (mapping)
			finding_evidence(finding, mapping->offset, "%s overlaps the code of %s",
					 subject->text,
					 quote_path(subject->findings, mapping->segment->path));
		return;
	}
	if (filter->match != MATCH_EXACT)
		alias = arena_format(finding->arena, " (%sas %s)",
				     filter->match == MATCH_ALIAS ? "" : "probably ",
				     quote_path(subject->findings, filter->mapped_path));
	finding_evidence(finding, (mapping ?: filter->mapped.items[0])->offset,
			 "%s was mapped%s%s, %s", subject->path, alias, ran ? " and ran" : "",
			 coverage_words(subject));
	if (ran && filter_covers_entry(filter, &entry))
		finding_evidence(finding, NO_OFFSET,
				 "the range holds the entry point (offset 0x%" PRIx64
				 "), so code in it did run",
				 entry);
	cite_binary_problem(subject, finding);
}

void cite_binary_problem(const struct filter_case *subject, struct finding *finding)
{
	const char *problem = subject->filter->binary_problem ?: subject->filter->unresolved;

	if (problem)
		finding_evidence(finding, NO_OFFSET,
				 "the copy of %s under --sysroot could not be used: %s",
				 subject->path, problem);
}

static bool is_whole_mapping(const struct file_filter *filter)
{
	code_mappings_for_each(mapping, filter->sideband)
		if (mapping->segment->path == filter->path &&
		    range_overlap(mapping_offsets(mapping), filter->offsets) ==
			    mapping->segment->size)
			return true;
	return false;
}

bool suggest_filter(const struct filter_case *subject, struct finding *finding,
		    enum filter_action action, struct range offsets, const char *path,
		    const char *introduction)
{
	unsigned int traits = subject->findings->recorder.traits;
	struct file_filter filter = filters_on_file(
		subject->filters, path, (struct range){ offsets.start, offsets.size ?: 1 });

	if (traits & CPU_WIDE || !filter_model_fit(&filter))
		return false;
	/*
	 * The filter's own path is known to lead to the file, while a mapping's name may be cut
	 * short.
	 */
	if (path == subject->filter->mapped_path)
		path = subject->filter->path;

	const char *text = filter_format(finding->arena, action, filter.offsets.start,
					 offsets.size ? filter.offsets.size : 0, path);

	if (traits & BY_SIMPLEPERF)
		text = filter_for_simpleperf(finding->arena, action, filter.offsets, path,
					     filter.binary);
	if (!text && is_whole_mapping(&filter))
		text = arena_format(finding->arena, "filter %s", path);
	if (!text || strpbrk(path, " ,\n"))
		return false;
	text = quote_terms(subject->findings, text);
	if (traits & BY_RAW) {
		finding_advice(finding, "Change the string of PERF_EVENT_IOC_SET_FILTER. %s",
			       introduction);
		finding_command(finding, "%s", text);
	} else {
		finding_advice(finding, "%s", introduction);
		finding_command(finding, "%s %s",
				traits & BY_SIMPLEPERF ? "--addr-filter" : "--filter", text);
	}
	return true;
}

bool suggest_range(const struct filter_case *subject, struct finding *finding,
		   enum filter_action action, struct range offsets, const char *introduction)
{
	return subject->filter->mapped_path &&
	       suggest_filter(subject, finding, action, offsets, subject->filter->mapped_path,
			      introduction);
}

const char *filter_by_address(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	const struct filters *filters = subject->filters;
	unsigned int traits = subject->findings->recorder.traits;
	const struct mapping *code = NULL;

	vector_for_each(each, &filter->met)
		if (!code || range_overlap(filter_extent(filter), mapping_offsets(*each)) >
				     range_overlap(filter_extent(filter), mapping_offsets(code)))
			code = *each;
	/* Only a program that is not position-independent is loaded at so low an address. */
	if (!subject->facts->recording || !code || traits & BY_SIMPLEPERF ||
	    filter->action != ACTION_FILTER ||
	    !(traits & BY_RAW || (traits & ATTACHED && code->synthesized) ||
	      code->start < SMALL_NUMBER) ||
	    (filters->excludes_kernel && filters->kernel.major &&
	     !kernel_at_least(filters->kernel, 5, 18, 0)))
		return NULL;

	struct arena *arena = &subject->findings->arena;
	struct range offsets = range_shared(filter_extent(filter), mapping_offsets(code));
	const char *text = filter_format(arena, ACTION_FILTER,
					 code->start + (offsets.start - code->segment->file_offset),
					 offsets.size, NULL);

	return arena_format(arena, "%s%s", traits & BY_RAW ? "" : "--filter ",
			    quote_terms(subject->findings, text));
}

/* `-p PID ` where the recorder attached to a task that is known, or else "". */
static const char *attach_option(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	if (!(subject->findings->recorder.traits & ATTACHED))
		return "";
	if (!subject->facts->recording)
		return arena_format(&subject->findings->arena, "-p %s ",
				    subject->facts->request->task);
	if (!filter->mapped.count || filter->mapped.items[0]->pid <= 0)
		return "";
	return arena_format(&subject->findings->arena, "-p %" PRId32 " ",
			    filter->mapped.items[0]->pid);
}

bool record_would_help(const struct filter_case *subject)
{
	const struct facts *facts = subject->facts;
	unsigned int traits = subject->findings->recorder.traits;

	return traits & BY_PERF && !(traits & CPU_WIDE) && subject->path &&
	       !facts_observations(facts)->present &&
	       !(facts->request && facts->request->by_record);
}

bool record_can_use_addresses(const struct filter_case *subject)
{
	return record_would_help(subject) && filters_may_use_addresses(subject->filters);
}

void suggest_record(const struct filter_case *subject, struct finding *finding)
{
	const char *task = attach_option(subject);

	finding_command(finding, "ptinspect record %s--filter %s%s", task, subject->text,
			*task ? "" : " -- COMMAND");
}

void suggest_probe(const struct filter_case *subject, struct finding *finding)
{
	const struct filter *filter = subject->filter;
	const char *text = filter_text(filter);

	/* probe takes perf's syntax, and may be run from a different directory. */
	if (subject->filters->simpleperf && !filter->resolved)
		text = arena_format(finding->arena, "filter * @%s",
				    filter->match == MATCH_ALIAS ? filter->mapped_path
								 : filter->path);
	finding_command(finding, "ptinspect probe %s--filter %s", attach_option(subject),
			quote_terms(subject->findings, text));
}

void advise_moving_the_file(const struct filter_case *subject, struct finding *finding,
			    const char *how)
{
	bool by_address = record_can_use_addresses(subject);

	finding_advise(
		finding,
		ADVICE({ .text = how },
		       { "Or let ptinspect filter by address, so that no inode has to match:",
			 .skip = !by_address }));
	if (by_address)
		suggest_record(subject, finding);
}

bool filter_was_tried(const struct filter_case *subject)
{
	return !subject->facts->recording &&
	       subject->filter->attachment.state != ATTACHMENT_UNKNOWN;
}

struct finding *add_failed_trial(const struct filter_case *subject, const char *how)
{
	const struct filter *filter = subject->filter;
	struct kernel_version kernel = subject->filters->kernel;
	bool is_proven = filter->attachment_is_proven ||
			 (overlayfs_bug(kernel) == BUG_PRESENT && !kernel.hides_patch);
	struct finding *finding = finding_add(subject->findings, is_proven ? PROVEN : LIKELY,
					      "the filter will not attach to %s", subject->path);

	finding_evidence(finding, NO_OFFSET, "%s", filter->attachment.evidence);
	advise_moving_the_file(subject, finding, how);
	blame_filter(subject, finding);
	return finding;
}

bool may_attach_from_outside(const struct facts *facts)
{
	return facts_are_attached(facts) && facts->container.likelihood == CONTAINER_PROVEN &&
	       facts->container.signs.count == 1 && !facts->stats.foreign_tasks.count;
}

/* If the file is known to be mapped, it does not matter that some tasks were not followed. */
static const struct blind_spot *missing_mappings(const struct filter_case *subject)
{
	uint64_t ignored = subject->filter->mapped.count ? HIDES_TASKS : 0;

	return subject->facts->recording
		       ? facts_blind_spot(subject->facts, HIDES_MAPPINGS & ~ignored)
		       : NULL;
}

enum certainty absence_certainty(const struct filter_case *subject, enum certainty certainty)
{
	if (subject->filter->must_have_matched)
		return POSSIBLE;
	if (certainty > POSSIBLE && missing_mappings(subject))
		return (enum certainty)(certainty - 1);
	return certainty;
}

void conclude_absence(const struct filter_case *subject, struct finding *finding)
{
	const struct blind_spot *doubt = missing_mappings(subject);

	if (subject->filter->must_have_matched)
		finding_evidence(finding, NO_OFFSET,
				 "but the trace holds branches, so the filter did match; the file "
				 "may have been mapped under another name");
	else if (doubt)
		finding_evidence(finding, doubt->offset, "but %s, so a mapping may be missing",
				 doubt->clause);
	blame_filter(subject, finding);
}

bool filter_seems_correct(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;

	/* A file that cannot be checked has a finding of its own. */
	return subject->facts->recording && filter->may_be_cause &&
	       (filter->state == FILTER_CORRECT ||
		(filter->state == FILTER_UNCHECKED && !filter->path)) &&
	       !filter_file_stopped_trace(subject->facts, filter);
}
