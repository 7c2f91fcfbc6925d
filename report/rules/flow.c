/*
 * Findings that come only from following the instructions.
 */
#include "reader/base/format.h"
#include "report/facts/filters.h"
#include "report/facts/shrunk.h"
#include "report/rules/engine.h"
#include "report/rules/stops.h"

#define MINOR_FRACTION 10 /* a file with a tenth of the leading file's stops is not named */

/* ---- Mismatches */

static const struct remedy *const other_build =
	ADVICE({ .text = "Point --sysroot at the root that holds the build that ran." },
	       { "Record with --buildid-mmap, so that a build-id tells the builds apart.",
		 .when = BY_PERF });

static const struct remedy *const patched_kernel =
	ADVICE({ .text = "The kernel patches its code as it boots and runs, so a vmlinux does not "
			 "hold what ran." },
	       SAVE_THE_KERNEL_CODE);

static const struct remedy *const patched_file =
	ADVICE({ .text = "Remove any uprobes and debugger breakpoints from it, and record again. "
			 "If the program patches its own code, no file holds the code that ran." });

static bool may_be_other_build(const struct code_use *use)
{
	return dso_in_kernel(use->dso) ||
	       (use->search.name && use->search.status == BINARY_UNVERIFIED);
}

static void report_mismatch(const struct facts *facts, const struct code_uses *code,
			    const struct code_use *use, struct findings *findings)
{
	const char *name = quote_path(findings, use->dso->name);
	struct finding *finding = finding_add(
		findings, PROVEN,
		"the trace contradicts the code of %s, so its counts are not reliable", name);

	finding_cite_stop(finding, findings, code, find_stop(code, STOP_MISMATCH, use->dso));
	if (dso_in_kernel(use->dso)) {
		finding_advise(finding, patched_kernel);
	} else if (may_be_other_build(use)) {
		finding_evidence(
			finding, use->dso->record_offset,
			"the recording has no build-id for %s, so the file may be another build",
			name);
		finding_advise(finding, other_build);
	} else {
		finding_evidence(
			finding, use->dso->record_offset,
			"%s has the recorded build-id, so its code may have been patched in memory",
			name);
		finding_advise(finding, patched_file);
	}
	finding_lower_certainty(finding,
				facts_blind_spot(facts, HIDES_RECORDS | BIT(BLIND_UNDECODED)));
}

/* Wrong code also causes mismatches in the code that it calls, which is then not at fault. */
static void cite_others(const struct code_uses *code, const struct code_use *lead,
			struct findings *findings)
{
	uint64_t leading = find_stop(code, STOP_MISMATCH, lead->dso)->all.count;
	uint64_t count = 0, skipped = 0;

	vector_for_each(use, &code->list) {
		const struct profile_stop *stop = find_stop(code, STOP_MISMATCH, use->dso);

		if (!stop || use == lead)
			continue;
		if (may_be_other_build(use) && stop->all.count > leading / MINOR_FRACTION) {
			finding_cite_stop(findings->draft, findings, code, stop);
		} else {
			count += stop->all.count;
			skipped += stop->all.skipped;
		}
	}
	if (count)
		finding_evidence(
			findings->draft, NO_OFFSET,
			"%s in other files cost %s, and may only be a result of the stops above",
			counted(findings, count, "more stop"),
			format_share(&findings->arena, profile_share(code->profile, skipped)));
}

/* The finding names the file with the costliest stops, among those that may be another build. */
static void check_mismatches(const struct facts *facts, const struct code_uses *code,
			     struct findings *findings)
{
	const struct code_use *lead = NULL;
	uint64_t lead_cost = 0;

	vector_for_each(use, &code->list) {
		const struct profile_stop *stop = find_stop(code, STOP_MISMATCH, use->dso);
		uint64_t cost = stop ? stop->all.skipped + stop->all.count : 0;

		if (stop &&
		    (!lead || (compare_u64(may_be_other_build(use), may_be_other_build(lead))
				       ?: compare_u64(cost, lead_cost)) > 0)) {
			lead = use;
			lead_cost = cost;
		}
	}
	if (!lead)
		return;
	report_mismatch(facts, code, lead, findings);
	cite_others(code, lead, findings);
}

/* ---- The vDSO */

/*
 * perf fills its cache when it lists the build-ids at the end of a file. It makes no such list for
 * a pipe, or with -z, -B, --buildid-mmap or --switch-output, whatever --buildid-all says.
 */
static void advise_perf_on_vdso(const struct facts *facts, struct finding *finding,
				bool has_build_id)
{
	const struct recording *recording = facts->recording;
	const struct setup *setup = &facts->setup;
	bool is_pipe = recording->layout == LAYOUT_PIPE;
	bool ids_in_mappings = events_any_flag(&recording->events, ATTR_BUILD_ID);
	bool is_compressed = recording->features.by_id[FEATURE_COMPRESSED].present;
	bool was_cached = has_build_id && !is_pipe && !setup_has(setup, "no-buildid-cache") &&
			  recording->features.by_id[FEATURE_BUILD_ID].present;

	if (was_cached) {
		finding_advice(finding,
			       "Run perf archive on the recorded machine, and unpack its output in "
			       "~/.debug, or where --buildid-dir points.");
		return;
	}
	finding_advise(
		finding,
		ADVICE({ .text = "Record again, so that perf keeps a copy in ~/.debug." },
		       { "Write to a file, since perf keeps no copies for a pipe.",
			 .skip = !is_pipe },
		       { "Record without compression (-z), which turns build-ids off.",
			 .skip = !is_compressed },
		       { "Drop --no-buildid (-B).", .option = "no-buildid" },
		       { "Drop --no-buildid-cache (-N).", .option = "no-buildid-cache" },
		       { "Add --no-no-buildid and --no-no-buildid-cache, since --switch-output "
			 "turns both off.",
			 .option = "switch-output", .skip = setup_has(setup, "no-no-buildid") },
		       { "Drop --buildid-mmap.", .option = "buildid-mmap" },
		       { "Add --no-buildid-mmap.",
			 .skip = !ids_in_mappings || setup_has(setup, "buildid-mmap") },
		       { "Add --buildid-all.", .skip = !setup_lacks(setup, "buildid-all") },
		       { .text = "To move the copy to another machine, use perf archive." }));
}

static void check_vdso(const struct facts *facts, const struct code_uses *code,
		       struct findings *findings)
{
	vector_for_each(use, &code->list) {
		const struct profile_stop *stop = find_stop(code, STOP_NO_CODE, use->dso);

		if (!stop || stop->absence != CODE_NO_VDSO)
			continue;

		struct search search = code_store_search(code->profile->flow.code, use->dso);
		struct finding *finding =
			finding_add(findings, PROVEN,
				    "the trace enters the vDSO, and there is no copy of its code");

		finding_cite_stop(finding, findings, code, stop);
		if (search.wanted.size)
			finding_evidence(finding, search.wanted_offset,
					 "its build-id, %s, is not in perf's build-id cache",
					 build_id_words(findings, &search.wanted));
		else if (facts->recording->layout != LAYOUT_RAW)
			finding_evidence(finding, use->dso->record_offset,
					 "the recording has no build-id for the vDSO, so no copy "
					 "can be looked up");
		if (findings->recorder.traits & BY_PERF)
			advise_perf_on_vdso(facts, finding, search.wanted.size);
	}
}

/* ---- Filters */

static void check_idle_filters(const struct facts *facts, const struct code_uses *code,
			       struct findings *findings)
{
	/* shrink drops most of the trace, and with it perhaps all that ran in a range. */
	if (!code->profile || !facts->classes[CLASS_FLOW] ||
	    shrunk_without_follow(facts->recording))
		return;
	vector_for_each(idle, &code->profile->idle_filters) {
		const char *text =
			quote_terms(findings, idle->filter->typed ?: filter_text(idle->filter));
		const char *name =
			idle->start.symbol ? quote_name(findings, idle->start.symbol) : NULL;
		struct finding *finding =
			finding_add(findings, PROVEN, "the trace has flow, but none in %s%s",
				    name ? "the filter at " : "the range of ", name ?: text);

		finding_evidence(finding, idle->filter->offset,
				 "%s%s%s: none of the %s that were followed lies in its range",
				 text, name ? " starts in " : "", name ?: "",
				 counted(findings, code->profile->flow.total, "instruction"));
		finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_CODE));
	}
}

static const struct rule code_mismatch_rule = {
	.id = "code-mismatch",
	.severity = SEVERITY_WARNING,
	.check_code = check_mismatches,
	.title = "the trace contradicts a file's code",
	.cause = "The file is not the code that ran: either a different build is at its path and "
		 "there is no build-id to detect that, or the code was patched in memory. perf "
		 "prints \"Trace doesn't match instruction\" for each place.",
	.recognised =
		"The trace has a packet that the next branch in the file cannot have written. "
		"`flow` and `report --follow` report it.",
	.perf_messages = MESSAGES("Trace doesn't match instruction"),
	.look_alikes = "If the code is missing, the finding is binary-missing, jit-code or "
		       "vdso-missing. A file whose build-id differs is never used, and is reported "
		       "as build-id-mismatch.",
	.fix = "Point --sysroot at the root that holds the build that ran. For the kernel, record "
	       "with --kcore.",
};

static const struct rule vdso_missing_rule = {
	.id = "vdso-missing",
	.severity = SEVERITY_NOTE,
	.check_code = check_vdso,
	.advice = ADVICE(
		{ "ptinspect takes the vDSO only from perf's build-id cache, so calls such as "
		  "clock_gettime cannot be followed in this recording.",
		  .when = BY_SIMPLEPERF },
		{ "Save the vDSO from /proc/PID/mem to a file, and give its path in place "
		  "of [vdso] in the maps file.",
		  .when = BY_RAW }),
	.title = "the vDSO's code is not here",
	.cause = "The kernel maps the vDSO into every process, for calls such as clock_gettime. No "
		 "file backs it, so its code can come only from perf's build-id cache.",
	.recognised = "Decoding stops in [vdso], and the cache has no copy with the recorded "
		      "build-id. `flow` and `report --follow` report it.",
	.perf_messages = MESSAGES("Debug data not found for address * in [vdso]"),
	.look_alikes = "Most programs map the vDSO and never call it, which costs nothing.",
	.fix = "Record to a plain file with --buildid-all, and take the copy along with perf "
	       "archive. perf keeps no copy for a pipe, with -z, -B or -N, or with --buildid-mmap, "
	       "which newer versions use unless they are given --no-buildid-mmap.",
};

static const struct rule filter_never_hit_rule = {
	.id = "filter-never-hit",
	.severity = SEVERITY_WARNING,
	.check_code = check_idle_filters,
	.title = "nothing ran in one filter's range",
	.cause = "The trace is not empty, but all of it lies in other ranges. The code was not "
		 "called, or the compiler inlined it into its callers, or the kernel did not "
		 "attach this filter. A test such as flow>0 still passes.",
	.recognised = "The range is mapped, no decoded instruction lies in it, and decoding never "
		      "had to stop in its file. `flow` and `report --follow` report it.",
	.look_alikes =
		"If no range at all was entered, the trace is empty. Snapshots and lost trace can "
		"hide a run through the range, which makes the finding less certain.",
	.fix = "Check that the workload calls this code and that it was not inlined, or drop the "
	       "filter. In CI, test for the function with --expect 'symbol:NAME>0'.",
};

const struct rule_group flow_rules = {
	.title = "Following the instructions",
	.rules = RULES(&code_mismatch_rule, &vdso_missing_rule, &filter_never_hit_rule),
};
