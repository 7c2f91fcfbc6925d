#include "report/rules/filter_wording.h"

#include <ctype.h>
#include <inttypes.h>

#include "report/facts/filter_bugs.h"

void judge_each_filter(const struct facts *facts, struct findings *findings,
		       void (*judge)(const struct filter_case *subject))
{
	vector_for_each(filter, &facts->filters->list) {
		judge(&(struct filter_case){
			.facts = facts,
			.filter = filter,
			.findings = findings,
			.state = filter_state(facts, filter),
			.suspect = filter_is_suspect(facts, filter),
			.text = quote(findings, filter_text(filter)),
			.path = filter->path ? quote(findings, filter->path) : NULL,
		});
	}
}

const char *range_words(struct findings *findings, struct range range)
{
	if (range.size <= 1)
		return arena_format(&findings->arena, "0x%" PRIx64, range.start);
	return arena_format(&findings->arena, "0x%" PRIx64 " to 0x%" PRIx64, range.start,
			    range_end(range));
}

const char *release_words(struct findings *findings, const char *release)
{
	for (const char *c = release; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-+_~", *c))
			return quote(findings, release);
	return release;
}

static const char *coverage_words(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	uint64_t covered = filter_covered_size(filter), size = filter_code_size(filter);

	if (!filter_has_range(filter))
		return "but the filter's range cannot be checked without the binary (--sysroot)";
	if (filter->match == MATCH_NAMELESS || !covered)
		return "but its code cannot be told from that of other files";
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

void tell_coverage(const struct filter_case *subject, struct finding *finding)
{
	const struct filter *filter = subject->filter;
	const struct mapping *mapping = filter->met.count ? filter->met.items[0] : NULL;
	bool ran = filter_program_run(subject->facts, filter);
	const char *alias = "";
	uint64_t entry;

	if (!filter->mapped.count) {
		if (mapping)
			finding_evidence(finding, mapping->offset, "%s meets the code of %s",
					 subject->text, quote(subject->findings, mapping->path));
		return;
	}
	if (filter->match != MATCH_EXACT)
		alias = arena_format(finding->arena, " (%sas %s)",
				     filter->match == MATCH_ALIAS ? "" : "it seems, ",
				     quote(subject->findings, filter->mapped_path));
	finding_evidence(finding, (mapping ?: filter->mapped.items[0])->offset,
			 "%s was mapped%s%s, %s", subject->path, alias, ran ? " and ran" : "",
			 coverage_words(subject));
	if (ran && filter_covers_entry(filter, &entry))
		finding_evidence(finding, NO_OFFSET,
				 "the range holds the entry point (offset 0x%" PRIx64
				 "), so code in it did run",
				 entry);
	tell_binary_problem(subject, finding);
}

void tell_overlayfs_bug(struct findings *findings, struct finding *finding, const char *release,
			uint64_t offset)
{
	struct kernel_version kernel = kernel_version_parse(release);
	/* The fix was not taken to any kernel below 6.8. */
	bool may_be_backported = kernel.hides_patch && kernel_at_least(kernel, 6, 8, 0);
	const char *subject = "the kernel's version is unknown, and most cannot";

	if (kernel.major)
		subject = arena_format(finding->arena, "Linux %s %s",
				       release_words(findings, release),
				       overlayfs_bug(kernel) == BUG_PRESENT
					       ? "cannot"
					       : "hides its patch level, and may be unable to");
	finding_evidence(finding, offset,
			 "%s match a filter to a file on overlayfs (fixed in " OVERLAYFS_FIXED_IN
			 "%s)",
			 subject, may_be_backported ? "; a vendor may have backported that" : "");
}

void tell_binary_problem(const struct filter_case *subject, struct finding *finding)
{
	if (subject->filter->binary_problem)
		finding_evidence(finding, NO_OFFSET, "the sysroot's copy of %s did not help: %s",
				 subject->path, subject->filter->binary_problem);
}

void suggest_filter(struct findings *findings, struct finding *finding, enum filter_action action,
		    struct range range, const char *path)
{
	const char *filter = filter_format(finding->arena, action, range.start, range.size, path);

	finding_command(finding, "--filter %s", quote(findings, filter));
}

void suggest_probe(const struct filter_case *subject, struct finding *finding)
{
	const struct filter *filter = subject->filter;
	const char *text = filter_text(filter);

	/* probe speaks perf's grammar, and need not run in the recorder's directory. */
	if (subject->facts->filters->simpleperf && !filter->resolved)
		text = arena_format(finding->arena, "filter * @%s",
				    filter->match == MATCH_ALIAS ? filter->mapped_path
								 : filter->path);
	finding_command(finding, "ptinspect probe --filter %s", quote(subject->findings, text));
}

enum certainty weigh_absence(const struct filter_case *subject, enum certainty certainty)
{
	uint64_t offset;

	if (filter_must_have_matched(subject->facts, subject->filter))
		return POSSIBLE;
	if (certainty > POSSIBLE && facts_missing_mappings(subject->facts, &offset))
		return (enum certainty)(certainty - 1);
	return certainty;
}

void conclude_absence(const struct filter_case *subject, struct finding *finding)
{
	uint64_t offset;
	const char *doubt = facts_missing_mappings(subject->facts, &offset);

	if (filter_must_have_matched(subject->facts, subject->filter))
		finding_evidence(finding, NO_OFFSET,
				 "yet the trace holds branches, so the filter "
				 "did match: one file can have several names");
	else if (doubt)
		finding_evidence(finding, offset, "but %s, so a mapping may be missing", doubt);
	if (subject->suspect)
		finding_blame(finding);
}

bool maps_user_file(const struct mapping *mapping)
{
	return !mapping->kernel && !mapping->guest && mapping->path[0] == '/' &&
	       mapping->path[1] != '/';
}
