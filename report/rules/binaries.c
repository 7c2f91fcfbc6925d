/*
 * Are the binaries that ran here, and of the recorded builds?
 */
#include <errno.h>

#include "report/analysis/code_uses.h"
#include "report/facts/facts.h"
#include "report/rules/engine.h"
#include "report/rules/stops.h"

#define MOST_NAMED 3

static struct finding *report_other_build(const struct search *search, struct findings *findings)
{
	const char *name = quote_path(findings, search->name);
	bool cached = search->status == BINARY_VERIFIED;
	struct finding *finding =
		finding_add(findings, PROVEN,
			    "%s is not the build that was recorded, so it was not used", name);

	finding_evidence(finding, search->wanted_offset, "%s was recorded as %s and is now %s%s",
			 name, build_id_words(findings, &search->wanted),
			 search->rejected_id.size ? build_id_words(findings, &search->rejected_id)
						  : "without a build-id",
			 cached ? "; the copy in perf's build-id cache was used instead" : "");
	if (cached)
		finding->severity = SEVERITY_NOTE;
	return finding;
}

static struct finding *report_other_file(const struct search *search, struct findings *findings)
{
	const char *name = quote_path(findings, search->name);
	struct finding *finding = finding_add(
		findings, LIKELY, "%s is not the file that was recorded, so it was not used", name);

	finding_evidence(finding, search->wanted_offset,
			 "the recording has no build-id for %s, but %s", name, search->objection);
	finding_advise(
		finding,
		ADVICE({ .text = "Copy the file that ran to the same path under another "
				 "directory, and give that as --sysroot." },
		       { "Record with --buildid-mmap, so that the build-id identifies the file.",
			 .when = BY_PERF }));
	return finding;
}

static struct finding *report_several_builds(const struct search *search, struct findings *findings)
{
	const char *name = quote_path(findings, search->name);
	struct finding *finding = finding_add(
		findings, PROVEN, "%s was recorded with several build-ids, so none was used", name);

	finding_evidence(finding, search->wanted_offset,
			 "the mappings of %s do not say which build each one is", name);
	finding_advise(
		finding,
		ADVICE({ "Record with --buildid-mmap, which saves a build-id with each mapping.",
			 .when = BY_PERF }));
	return finding;
}

static void check_builds_used(const struct facts *facts UNUSED, const struct code_uses *code,
			      struct findings *findings)
{
	vector_for_each(use, &code->list) {
		const struct profile_stop *stop = find_stop(code, STOP_NO_CODE, use->dso);

		if (use->search.objection)
			finding_cite_stop(report_other_file(&use->search, findings), findings, code,
					  stop);
		else if (use->search.rejected)
			finding_cite_stop(report_other_build(&use->search, findings), findings,
					  code, stop);
		else if (use->search.name && use->search.status == BINARY_AMBIGUOUS)
			finding_cite_stop(report_several_builds(&use->search, findings), findings,
					  code, stop);
	}
}

/* `seen` maps a path's hash to the first build-id that was given for it. */
static void compare_build_id(struct findings *findings, struct map *seen, const char *path,
			     const struct build_id *id, uint64_t offset)
{
	static const struct build_id none;

	/* Names such as [vdso] stand for different code in different processes. */
	if (build_id_equals(id, &none) || path[0] != '/' || path[1] == '/')
		return;

	uint64_t key = hash_string(path);
	const struct build_id *first = map_get(seen, key);

	if (!first)
		map_set(seen, key, (void *)id);
	else if (!build_id_equals(first, id))
		finding_evidence(finding_add(findings, PROVEN, "%s names more than one build",
					     quote_path(findings, path)),
				 offset, "%s has the build-ids %s and %s",
				 quote_path(findings, path), build_id_words(findings, first),
				 build_id_words(findings, id));
}

static bool is_missing(const struct code_uses *code, const struct search *search)
{
	return search->name && !search->rejected && search->status == BINARY_MISSING &&
	       !code_has_other_names(code, search);
}

/* The first few are named, since text shows only the message of a note. */
static const char *name_missing(const struct code_uses *code, struct findings *findings,
				uint64_t *count)
{
	CLEANUP(text_deinit) struct text names = { 0 };
	const char *last = NULL;

	vector_for_each(use, &code->list) {
		if (!is_missing(code, &use->search) || ++*count > MOST_NAMED)
			continue;
		if (last) {
			text_separate(&names, ", ");
			text_append(&names, last);
		}
		last = quote_path(findings, use->search.name);
	}
	if (*count > MOST_NAMED)
		return arena_format(&findings->arena, "%s, %s and %s", names.bytes, last,
				    counted(findings, *count - MOST_NAMED, "more file"));
	return names.length ? arena_format(&findings->arena, "%s and %s", names.bytes, last) : last;
}

static void report_missing(const struct code_uses *code, struct findings *findings)
{
	uint64_t count = 0;
	const char *names = name_missing(code, findings, &count);

	if (!count)
		return;

	struct finding *finding =
		finding_add(findings, PROVEN, "%s %s not found, so %s code %s", names,
			    count == 1 ? "was" : "were", count == 1 ? "its" : "their",
			    code->profile ? "cannot be followed" : "has no names");
	bool cache_can_help = false;

	finding->count = count;
	vector_for_each(use, &code->list) {
		const struct search *search = &use->search;

		if (!is_missing(code, search))
			continue;
		/* The stop already names the file, and a finding has little room for evidence. */
		if (!code->profile || !string_equals(search->reason, strerror(ENOENT)))
			finding_evidence(
				finding, search->wanted_offset, "%s: %s%s",
				quote_path(findings, search->name), search->reason ?: "not a path",
				search->wanted.size ? "; nor is it in perf's build-id cache" : "");
		finding_cite_stop(finding, findings, code, find_stop(code, STOP_NO_CODE, use->dso));
		cache_can_help |= search->wanted.size && findings->recorder.traits & BY_PERF;
	}
	if (code->profile)
		finding_advice(finding, "Give --sysroot a root that has the file at that path%s.",
			       cache_can_help ? ", or unpack the output of perf archive in ~/.debug"
					      : "");
}

static void report_too_short(const struct code_uses *code, struct findings *findings)
{
	vector_for_each(use, &code->list) {
		const struct profile_stop *stop = find_stop(code, STOP_NO_CODE, use->dso);

		if (stop && stop->absence == CODE_OUTSIDE_FILE)
			finding_cite_stop(finding_add(findings, PROVEN,
						      "%s ends before code that ran in it, so it "
						      "is cut short or is a different file",
						      quote_path(findings, use->dso->name)),
					  findings, code, stop);
	}
}

static void check_binaries(const struct facts *facts UNUSED, const struct code_uses *code,
			   struct findings *findings)
{
	report_missing(code, findings);
	report_too_short(code, findings);
	vector_for_each(use, &code->list) {
		enum dso_kind kind = use->dso->kind;

		if (code->lacks_kernel_symbols && use->count && !use->search.embedded &&
		    (kind == DSO_KERNEL || kind == DSO_MODULE || kind == DSO_UNKNOWN_KERNEL))
			finding_evidence(finding_add(findings, PROVEN,
						     "the kernel's symbols were not found"),
					 use->dso->record_offset,
					 "%s in %s, and no --kallsyms was given to name them",
					 counted(findings, use->count, code->unit),
					 quote_path(findings, use->dso->name));
	}
}

/*
 * Searches for each mapped file. It does nothing without a sysroot, since this machine need not
 * have the files, or if the command looks for the binaries itself, since it knows which of them
 * matter.
 */
static struct code_uses search_sysroot(const struct facts *facts, struct finder *finder)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	struct code_uses files = { 0 };

	if (!facts->options.sysroot || facts->followed || facts->finds_binaries)
		return files;
	finder_init(finder, &facts->recording->features, facts->options.sysroot, NULL);
	file_evidence_init(&finder->evidence, facts->recording, &facts->sideband);
	code_mappings_for_each(mapping, &facts->sideband) {
		uint64_t key = hash_bytes((uintptr_t)mapping->segment->path,
					  mapping->segment->build_id.bytes,
					  sizeof(mapping->segment->build_id.bytes));

		if (mapping->segment->kernel || mapping->segment->guest || map_get(&seen, key) ||
		    user_dso_kind(mapping->segment->path) != DSO_FILE)
			continue;
		map_set(&seen, key, &seen);

		struct search search = finder_begin(finder, mapping->segment->path,
						    &mapping->segment->build_id, mapping->offset);

		elf_file_close(finder_open(finder, &search));
		if (search.status != BINARY_AMBIGUOUS)
			vector_push(&files.list)->search = search;
	}
	return files;
}

static void check_sysroot(const struct facts *facts, struct findings *findings)
{
	CLEANUP(finder_deinit) struct finder finder = { 0 };
	struct code_uses files = search_sysroot(facts, &finder);

	report_missing(&files, findings);
	vector_deinit(&files.list);
}

static void check_builds(const struct facts *facts, struct findings *findings)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	CLEANUP(finder_deinit) struct finder finder = { 0 };
	struct code_uses files = search_sysroot(facts, &finder);

	vector_for_each(known, &facts->recording->features.build_ids)
		if (!known->guest)
			compare_build_id(findings, &seen, known->path, &known->id, known->offset);
	code_mappings_for_each(mapping, &facts->sideband)
		if (!mapping->segment->guest)
			compare_build_id(findings, &seen, mapping->segment->path,
					 &mapping->segment->build_id, mapping->offset);
	check_builds_used(facts, &files, findings);
	vector_deinit(&files.list);
}

static const struct rule build_id_mismatch_rule = {
	.id = "build-id-mismatch",
	.severity = SEVERITY_WARNING,
	.check = check_builds,
	.check_code = check_builds_used,
	.title = "a binary is not the one that was recorded",
	.cause = "A file was rebuilt or replaced, or one path names different files in different "
		 "containers. Symbols and code from the wrong build would mislead, so ptinspect "
		 "never uses them.",
	.recognised =
		"The recording gives two build-ids for one path, or the build-id of a file under "
		"--sysroot differs from the recorded one. If the recording has no build-id for a "
		"file, there are other signs: the file does not fit its mappings or, on the "
		"machine that made the recording, it has a different inode or was modified later.",
	.perf_messages = MESSAGES("build id mismatch for", "Mismatching build id"),
	.look_alikes = "It is normal to have no build-id with -B or -z, and for files in which no "
		       "sample fell.",
	.fix = "Keep the recorded binaries with 'perf archive', or point --sysroot at the root in "
	       "which they ran.",
	.advice = ADVICE({ "Point --sysroot at a copy of the files that ran.", .unless = BY_PERF }),
};

static const struct rule binary_missing_rule = {
	.id = "binary-missing",
	.severity = SEVERITY_NOTE,
	.check = check_sysroot,
	.check_code = check_binaries,
	.title = "a recorded binary is not here",
	.cause =
		"A recording holds the paths of the code that ran, not the code. The recording was "
		"made on another machine or in a container, or the file has since been removed.",
	.recognised =
		"The file is neither at its path, under --sysroot if that is given, nor in "
		"perf's build-id cache. `samples` and `targets` look when asked for symbols "
		"or lines, `report` when given --sysroot, and `flow` wherever the trace goes.",
	.perf_messages = MESSAGES("Failed to get instruction", "CS ETM Trace: Missing DSO",
				  "CS ETM Trace: Debug data not found for address",
				  "with build id * not found"),
	.look_alikes =
		"A stripped binary is found, but has names only for the symbols that it exports. A "
		"file that exists but is a different build is reported as build-id-mismatch.",
	.fix = "Give the recorded root with --sysroot, or unpack the output of perf archive in "
	       "~/.debug. For the kernel, give a copy of /proc/kallsyms with --kallsyms.",
	.advice = ADVICE({ "Give a copy of the recorded root with --sysroot. For the kernel, give "
			   "a copy of /proc/kallsyms with --kallsyms.",
			   .unless = BY_PERF }),
};

const struct rule_group binaries_rules = {
	.title = "The code that ran",
	.rules = RULES(&build_id_mismatch_rule, &binary_missing_rule),
};
