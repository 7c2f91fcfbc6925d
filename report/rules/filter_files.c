/*
 * Filters that name the wrong file.
 */
#include "report/rules/filter_case.h"
#include "report/rules/run.h"

#define NAME_THE_FILE "Name the file that really runs, by the path that it is mapped from. "

static void cite_mapped_files(const struct filter_case *subject, struct finding *finding)
{
	CLEANUP(text_deinit) struct text list = { 0 };
	CLEANUP(map_deinit) struct map seen = { 0 };
	uint64_t offset = NO_OFFSET;

	code_mappings_for_each(mapping, &subject->facts->sideband) {
		if (!mapping_is_of_user_file(mapping) ||
		    map_get(&seen, (uintptr_t)mapping->segment->path))
			continue;
		map_set(&seen, (uintptr_t)mapping->segment->path, &seen);
		offset = min_u64(offset, mapping->offset);
		if (seen.count <= MAX_LISTED) {
			text_separate(&list, ", ");
			text_append(&list, quote_path(subject->findings, mapping->segment->path));
		}
	}
	if (seen.count > MAX_LISTED)
		text_format(&list, " and %zu more", seen.count - MAX_LISTED);
	if (seen.count)
		finding_evidence(finding, offset, "the files with code mapped are %s", list.bytes);
}

/*
 * The mapped file with the most similar name. If no name is similar, the first program that is
 * worth tracing. NULL if there is neither.
 */
static const struct mapping *closest_file(const struct filter_case *subject)
{
	const struct mapping *closest = NULL;
	size_t best = strlen("lib");

	code_mappings_for_each(mapping, &subject->facts->sideband) {
		if (!mapping_is_of_user_file(mapping))
			continue;
		if (string_equals(path_basename(mapping->segment->path),
				  path_basename(subject->filter->path)))
			return mapping;
		if (workload_is_support_file(mapping->segment->path))
			continue;

		size_t likeness = path_likeness(mapping->segment->path, subject->filter->path);

		if (likeness > best || (!closest && !path_is_library(mapping->segment->path))) {
			closest = mapping;
			best = max_u64(best, likeness);
		}
	}
	return closest;
}

static void suggest_file(const struct filter_case *subject, struct finding *finding,
			 const struct mapping *mapping, bool has_same_name)
{
	const struct filter *filter = subject->filter;
	const char *path = mapping->segment->path;
	struct range code = mapping_offsets(mapping);

	if (has_same_name && filter->resolved && range_overlap(code, filter_extent(filter)) &&
	    suggest_filter(subject, finding, filter->action, filter->range, path,
			   NAME_THE_FILE "The closest match is:"))
		return;
	if (filter_selects(filter))
		suggest_filter(subject, finding, ACTION_FILTER, code, path,
			       NAME_THE_FILE
			       "This filter covers the code of the most likely file:");
}

static bool ran_no_program(const struct workload *workload)
{
	return workload->outcome == WORKLOAD_NOT_LAUNCHED ||
	       workload->outcome == WORKLOAD_BARE_SHELL ||
	       workload->outcome == WORKLOAD_NOT_LOADED || workload->outcome == WORKLOAD_IDLE;
}

static void report_unmapped(const struct filter_case *subject)
{
	const struct filter *filter = subject->filter;
	const struct mapping *closest = closest_file(subject);
	bool has_same_name = closest && string_equals(path_basename(closest->segment->path),
						      path_basename(filter->path));
	bool may_be_link =
		filter->form == PATH_TYPED_AND_RUN || (filter->form == PATH_TYPED && has_same_name);
	const char *client = subject->facts->workload.client;
	bool may_lack_mappings = facts_blind_spot(subject->facts, HIDES_MAPPINGS);
	struct finding *finding = finding_add(
		subject->findings, absence_certainty(subject, may_be_link ? POSSIBLE : LIKELY),
		may_lack_mappings
			? "the filter names %s, but no mapping by that name was recorded"
			: "the filter names %s, but no traced process mapped code by that name",
		subject->path);

	finding_evidence(finding, filter->offset, "the filter is %s", subject->text);
	cite_mapped_files(subject, finding);
	if (has_same_name)
		finding_evidence(finding, closest->offset,
				 "%s has the same name, but a filter matches only the same inode",
				 quote_path(subject->findings, closest->segment->path));
	if (may_be_link)
		finding_evidence(finding, filter->offset,
				 "the path is as it was typed, and may be a symbolic link to one "
				 "of those files; give --sysroot to check that");
	if (client && !has_same_name)
		finding_advice(finding,
			       "%s only asks a server to run the program, so the program is not a "
			       "child of the recorder. Record where the program runs, for example "
			       "inside its container.",
			       quote_name(subject->findings, client));
	else if (ran_no_program(&subject->facts->workload) && !has_same_name)
		finding_advice(finding,
			       "The filter may be right, since nothing but %s ran. Check that the "
			       "command starts the program, or attach to the program with -p.",
			       quote_name(subject->findings, subject->facts->workload.name));
	else if (may_lack_mappings && !has_same_name)
		finding_advice(finding,
			       "The filter may be right. Record again so that no mapping is "
			       "missing, and see whether this finding is still reported.");
	else if (closest)
		suggest_file(subject, finding, closest, has_same_name);
	conclude_absence(subject, finding);
}

static void report_deleted(const struct filter_case *subject)
{
	struct finding *finding = finding_add(subject->findings, POSSIBLE,
					      "%s was deleted or replaced, so the filter may name "
					      "a newer file than the one that ran",
					      subject->path);

	finding_evidence(finding, subject->filter->mapped.items[0]->offset,
			 "the mapping is named %s",
			 quote_path(subject->findings, subject->filter->mapped_path));
	finding_advice(finding,
		       "Restart the program, so that it runs the file that has this name now.");
	conclude_absence(subject, finding);
}

static void report_unchecked(const struct filter_case *subject)
{
	struct finding *finding =
		finding_add(subject->findings, POSSIBLE, "nothing shows whether %s was ever mapped",
			    subject->path);

	finding_evidence(finding, subject->filter->offset,
			 "there is no mapping to check %s against", subject->text);
	finding_advise(
		finding,
		ADVICE({ "Copy /proc/PID/maps while the traced process runs, and give the "
			 "copy with --maps.",
			 .when = BY_RAW },
		       { "Drop --synth.", .option = "synth" },
		       { "Record again, and let the recorder run to its end, so that the file "
			 "lists the mappings.",
			 .unless = BY_RAW }));
	finding_blame(finding);
}

static void report_not_elf(const struct filter_case *subject)
{
	struct finding *finding = finding_add(subject->findings, LIKELY,
					      "%s will not be mapped as code", subject->path);

	finding_evidence(finding, NO_OFFSET, "it is not an ELF file");
	finding_advice(finding,
		       "If it is a script, name the interpreter or the program that it starts.");
	blame_filter(subject, finding);
}

static void report_not_in_task(const struct filter_case *subject)
{
	struct finding *finding = finding_add(subject->findings, POSSIBLE,
					      "the task has not mapped %s", subject->path);

	finding_evidence(
		finding, NO_OFFSET,
		"/proc/PID/maps lists no code from that inode, so the filter attaches only "
		"if the task or a child maps it later");
	finding_advice(finding, "If the task is in a container, record from inside its mount "
				"namespace, where the path leads to the file that it runs.");
	blame_filter(subject, finding);
}

static void report_kernel_file(const struct filter_case *subject)
{
	struct finding *finding = finding_add(
		subject->findings, absence_certainty(subject, LIKELY),
		"the filter names %s, but no process maps the kernel's code from a file",
		subject->path);

	finding_evidence(finding, subject->filter->offset, "the filter is %s", subject->text);
	finding_advice(
		finding, "For kernel code, give the address from /proc/kallsyms with no @file%s.%s",
		subject->findings->recorder.traits & BY_PERF ? ", or the symbol's name alone" : "",
		subject->filters->excludes_kernel ? " The event must also trace the kernel." : "");
	blame_filter(subject, finding);
}

static void check_file(const struct filter_case *subject)
{
	const struct facts *facts = subject->facts;
	const struct filter *filter = subject->filter;

	if (filter->state == FILTER_KERNEL_FILE)
		report_kernel_file(subject);
	if (filter->not_elf)
		report_not_elf(subject);
	if (filter->not_in_task)
		report_not_in_task(subject);
	/* A limit made us drop some mappings, and the filter's file may be among them. */
	if (!facts->recording || facts->sideband.history.of_mappings.is_set)
		return;
	if (filter->state == FILTER_UNCHECKED && filter->path && filter->may_be_cause)
		report_unchecked(subject);

	/* If the tracer never started, the workload may not have started either. */
	if (filter->state != FILTER_NOT_MAPPED ||
	    (facts->verdict == VERDICT_EMPTY && !facts_tracer_ran_idle(facts) &&
	     !recording_count(facts->recording, RECORD_ITRACE_START)))
		return;
	if (filter->match != MATCH_DELETED)
		report_unmapped(subject);
	else if (filter->may_be_cause)
		report_deleted(subject);
}

static void compare_files(const struct run *run, const struct run *other, struct findings *findings,
			  struct finding *finding)
{
	vector_for_each(filter, &run->filters) {
		if (!filter->path || filter->is_mapped)
			continue;
		vector_for_each(twin, &other->filters)
			if (string_equals(twin->path, filter->path) && twin->meets_mapping)
				finding_evidence(finding, NO_OFFSET, "only %s maps %s, at %s",
						 other->name, quote_path(findings, filter->path),
						 address_words(findings, twin->mapping_start));
	}
}

static const struct rule filter_file_not_mapped_rule = {
	.id = "filter-file-not-mapped",
	.stage = STAGE_FILTER,
	.check_filter = check_file,
	.compare = compare_files,
	.title = "the filter names a file that never ran",
	.cause = "A filter attaches when a traced process maps code from the inode that the filter "
		 "names. If no process does, the range stays empty and the kernel reports no "
		 "error. The path may name a wrapper script, another copy of the program, or the "
		 "host's file while a container runs its own.",
	.recognised = "No executable mapping in the recording has the filter's path. If the trace "
		      "is empty, this is the likely cause. It is only a candidate if records were "
		      "lost, or if the path may be a symbolic link. If the trace has branches, it "
		      "is a note. ptinspect probe reports a file that is not an ELF file, or that "
		      "the running task has not mapped.",
	.look_alikes = "A hard link or a bind mount gives the same inode another name, and then "
		       "the filter works. If a mapping's name is only the last part of the path, "
		       "see mmap-path-backing-file.",
	.fix = "Name the file by the path that /proc/PID/maps shows, in the mount namespace of the "
	       "traced process.",
};

const struct rule_group filter_files_rules = {
	.title = "Address filters",
	.rules = RULES(&filter_file_not_mapped_rule),
};
