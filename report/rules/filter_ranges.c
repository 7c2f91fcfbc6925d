/*
 * Filters that name the right file, but none of its code.
 */
#include <inttypes.h>

#include "report/rules/filter_case.h"

static void cite_code(const struct filter_case *subject, struct finding *finding)
{
	const struct filter *filter = subject->filter;
	CLEANUP(text_deinit) struct text list = { 0 };

	for (size_t i = 0; i < min_u64(filter->code.count, MAX_LISTED); i++) {
		text_separate(&list, ", ");
		text_append(&list, range_words(subject->findings, filter->code.items[i]));
	}
	finding_evidence(finding, filter->offset, "the filter names offset%s %s",
			 filter->range.size > 1 ? "s" : "",
			 range_words(subject->findings, filter->range));
	if (!filter->mapped.count)
		return;
	finding_evidence(finding, filter->mapped.items[0]->offset,
			 "the code of %s is at offsets %s%s", subject->path, text_string(&list),
			 filter->code.count > MAX_LISTED ? " and more" : "");
}

static void report_outside(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	enum certainty certainty = filter->match == MATCH_EXACT ? PROVEN : LIKELY;
	struct finding *finding =
		finding_add(subject->findings, absence_certainty(subject, certainty),
			    "the filter's range holds none of the code of %s", subject->path);

	cite_code(subject, finding);
	cite_binary_problem(subject, finding);
	if (filter->open_ended)
		finding_evidence(finding, NO_OFFSET,
				 "the range only touches the edge of a mapping, so it gets size 0, "
				 "and then all code above it is traced");
	if (filter_selects(filter))
		suggest_range(subject, finding, ACTION_FILTER, filter_largest_mapping(filter),
			      "Give a range inside the code. The widest that works is:");
	conclude_absence(subject, finding);
}

static void report_unmapped_address(const struct filter_case *subject)
{
	struct finding *finding = finding_add(subject->findings, absence_certainty(subject, LIKELY),
					      "no code was mapped at the filter's addresses");

	finding_evidence(finding, subject->filter->offset,
			 "%s names no file, so it means addresses in memory", subject->text);
	finding_advise(
		finding,
		ADVICE({ .text = "Addresses change from run to run." },
		       { "Give an offset or a symbol, followed by @ and the file's path.",
			 .when = BY_PERF, .unless = CPU_WIDE },
		       { "Give the range within its file, followed by @ and the file's path.",
			 .unless = BY_PERF | CPU_WIDE },
		       { "Take the addresses from /proc/PID/maps while the process runs.",
			 .when = CPU_WIDE }));
	conclude_absence(subject, finding);
}

static void report_clipped(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	uint64_t covered = filter_covered_size(filter);

	/* A range that is wider than the code, as `*` is, loses nothing. */
	if (filter->spec.whole_file || !covered || covered >= filter->range.size ||
	    filter_covers_nearly_all(filter))
		return;

	struct finding *finding =
		finding_add(subject->findings, LIKELY, "only %s of the filter's %s are code of %s",
			    number(subject->findings, covered),
			    counted(subject->findings, filter->range.size, "byte"), subject->path);

	cite_code(subject, finding);
}

static void check_range(const struct filter_case *subject)
{
	if (subject->filters->sideband->history.of_mappings.is_set)
		return;
	if (subject->filter->state == FILTER_OUTSIDE && subject->path)
		report_outside(subject);
	else if (subject->filter->state == FILTER_OUTSIDE)
		report_unmapped_address(subject);
	else if (subject->filter->state == FILTER_CORRECT && subject->filter->match >= MATCH_ALIAS)
		report_clipped(subject);
}

static void check_address(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	struct range meant = filter->range;
	const struct mapping *mapping;

	if (subject->filter->state != FILTER_LINK_ADDRESS ||
	    !filter_meant_offset(filter, &meant.start, &mapping))
		return;

	struct finding *finding = finding_add(
		subject->findings, LIKELY,
		"the filter gives an address in %s where a file offset belongs", subject->path);

	cite_code(subject, finding);
	finding_evidence(finding, mapping ? mapping->offset : NO_OFFSET,
			 "%s is %s the code at offset 0x%" PRIx64,
			 address_words(subject->findings, filter->range.start),
			 mapping && subject->facts->recording
				 ? "where the process had mapped"
				 : "the link address, as nm prints it, of",
			 meant.start);
	suggest_range(subject, finding, filter->action, meant, "Give the offset:");
	blame_filter(subject, finding);
}

static const struct rule filter_outside_exec_rule = {
	.id = "filter-outside-exec",
	.stage = STAGE_FILTER,
	.check_filter = check_range,
	.title = "the filter's range holds no code",
	.cause = "The kernel clips a filter to the executable mapping that it overlaps. A range in "
		 "a file's headers or data, or past its end, overlaps no such mapping. Then "
		 "nothing is traced, and no error is reported. This often happens when the offsets "
		 "come from an earlier build.",
	.recognised = "The file is mapped, and the range overlaps none of its executable mappings. "
		      "This proves the finding, unless mappings may be missing from the recording. "
		      "If only a part of the range is code, the finding is a note.",
	.look_alikes = "If the number is inside the mapping when it is read as an address, see "
		       "filter-vaddr-not-offset.",
	.fix = "Give a symbol, or offsets inside an executable segment; readelf -l lists them.",
	.advice = ADVICE({ "Give addresses inside an executable segment; readelf -l lists them.",
			   .when = BY_SIMPLEPERF },
			 { "Give PERF_EVENT_IOC_SET_FILTER offsets inside an executable segment; "
			   "readelf -l lists them.",
			   .when = BY_RAW }),
};

static const struct rule filter_vaddr_not_offset_rule = {
	.id = "filter-vaddr-not-offset",
	.stage = STAGE_FILTER,
	.check_filter = check_address,
	.title = "the filter gives an address where a file offset belongs",
	.cause = "With @file, a filter's number is an offset in that file. nm, objdump and "
		 "debuggers print addresses, which differ: a program that is not "
		 "position-independent usually has address 0x401000 at offset 0x1000.",
	.recognised =
		"Read as an offset, the range holds no code, but read as an address, it lies in "
		"the file's mapping. With --sysroot, ptinspect also finds a link address that "
		"differs only a little from its offset: a function starts at that address, and "
		"none starts at that offset. The finding is likely, and never proven.",
	.look_alikes = "In filter-outside-exec the number holds no code, whether it is read as an "
		       "offset or as an address.",
	.fix = "Give the symbol and let perf convert it, or subtract the segment's address and add "
	       "its offset.",
	.advice = ADVICE(
		{ "Subtract the segment's address and add its offset; readelf -l lists both.",
		  .unless = BY_PERF }),
};

const struct rule_group filter_ranges_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_outside_exec_rule, &filter_vaddr_not_offset_rule),
};
