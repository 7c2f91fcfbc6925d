/*
 * Code that no file holds in the form in which it ran: the kernel's, and a JIT compiler's. Also an
 * erratum that affects decoding.
 */
#include "decoder/bpf/programs.h"
#include "decoder/pt/cpu.h"
#include "decoder/pt/tracer.h"
#include "reader/base/schema.h"
#include "report/analysis/code_uses.h"
#include "report/facts/facts.h"
#include "report/facts/filters.h"
#include "report/rules/engine.h"
#include "report/rules/stops.h"

static void check_generated(const struct facts *facts UNUSED, const struct code_uses *code,
			    struct findings *findings)
{
	vector_for_each(use, &code->list) {
		if (use->search.name || !dso_is_generated(use->dso) ||
		    code_has_other_names(code, &use->search))
			continue;

		struct finding *finding = finding_add(findings, PROVEN,
						      "generated code ran, and the recording has "
						      "no copy of it and no names for it");

		if (code->profile)
			finding_cite_stop(finding, findings, code,
					  find_stop(code, STOP_NO_CODE, use->dso));
		else
			finding_evidence(
				finding, use->dso->record_offset,
				"%s in %s of pid %d, which is not backed by a file on disk",
				counted(findings, use->count, code->unit),
				quote_path(findings, use->dso->name), use->dso->pid);
	}
}

/* A filter that names a file keeps all other code out of the trace. */
static bool traces_only_files(const struct facts *facts)
{
	bool any = false;

	vector_for_each(filter, &facts->filters->list) {
		if (filter->action == ACTION_FILTER && !filter->path)
			return false;
		any |= filter->action == ACTION_FILTER;
	}
	return any;
}

static void check_anonymous_code(const struct facts *facts, struct findings *findings)
{
	/* Text output shows only the message of a note, so the message must say what to do. */
	const struct remedy *hints =
		ADVICE({ "have the runtime write a jitdump with JITDUMP_USE_ARCH_TIMESTAMP=1 and "
			 "run perf inject --jit, or",
			 .when = BY_PERF, .tracer = &pt_tracer },
		       { .text = "turn the JIT compiler off while you trace" });
	struct finding *finding = NULL;

	if (facts->followed || !facts->classes[CLASS_FLOW] || traces_only_files(facts) ||
	    (facts->trace_event && attr_flag(&facts->trace_event->attr, ATTR_EXCLUDE_USER)))
		return;
	code_mappings_for_each(mapping, &facts->sideband) {
		const struct segment *segment = mapping->segment;
		const struct task *process = sideband_task(&facts->sideband, mapping->pid);

		if (!dso_is_generated(segment->dso) ||
		    history_copied_file(&facts->sideband, mapping) ||
		    (facts_are_cpu_wide(facts) && process && !process->traced))
			continue;
		finding = finding
				  ?: finding_add(findings, POSSIBLE,
						 "a traced process has generated code, which no "
						 "decoder can follow without a copy; %s",
						 advice_for(&findings->recorder, hints,
							    &findings->arena));
		finding_evidence(finding, mapping->offset,
				 "%s is executable, and is not backed by a file on disk",
				 quote_path(findings, segment->path));
		if (finding->evidence.count > 2)
			return;
	}
}

/* `used` has the address of each DSO that matters, or is NULL if all do. */
static void report_remapped(const struct facts *facts, const struct map *used,
			    struct findings *findings)
{
	struct finding *finding = NULL;

	code_mappings_for_each(mapping, &facts->sideband) {
		const struct dso *file = history_copied_file(&facts->sideband, mapping);

		if (!file || (used && !map_get(used, (uintptr_t)file)))
			continue;

		const char *name = quote_path(findings, file->name);

		finding = finding
				  ?: finding_add(findings, LIKELY,
						 "code of %s was moved to anonymous memory, as for "
						 "huge pages; ptinspect still reads it from the "
						 "file, but perf will show no names for it",
						 name);
		finding_evidence(finding, mapping->offset,
				 "pid %d mapped executable anonymous memory over code of %s",
				 mapping->pid, name);
		if (finding->evidence.count > 2)
			return;
	}
}

static void check_remapped(const struct facts *facts, struct findings *findings)
{
	if (!facts->followed)
		report_remapped(facts, NULL, findings);
}

static void check_remapped_uses(const struct facts *facts, const struct code_uses *code,
				struct findings *findings)
{
	CLEANUP(map_deinit) struct map used = { 0 };

	vector_for_each(use, &code->list)
		map_set(&used, (uintptr_t)use->dso, &used);
	report_remapped(facts, &used, findings);
}

/* A sampler's records hold each address in full, so nothing has to read the code. */
static bool needs_kernel_code(const struct facts *facts)
{
	/* In a trace of user code, a kernel address is only the vector of an exception. */
	return facts->trace_event && !facts->trace->tracer->driver.is_sampler &&
	       !attr_flag(&facts->trace_event->attr, ATTR_EXCLUDE_KERNEL);
}

static bool bpf_code_was_saved(const struct facts *facts)
{
	vector_for_each(program, &facts->bpf->all)
		if (bpf_program_was_entered(*program) && !(*program)->has_info)
			return false;
	return true;
}

static bool code_is_missing(const struct facts *facts, const struct dso *dso, bool bpf_saved)
{
	if (!dso_in_kernel(dso) || facts->recording->has_kcore)
		return false;
	if (dso->kind == DSO_BPF)
		return !bpf_saved;
	/* With TEXT_POKE records, a decoder can bring a later copy of the kernel up to date. */
	return !events_any_flag(&facts->recording->events, ATTR_TEXT_POKE);
}

static void report_kernel_stops(const struct facts *facts, const struct code_uses *code,
				struct findings *findings)
{
	vector_for_each(use, &code->list) {
		const struct profile_stop *stop = find_stop(code, STOP_NO_CODE, use->dso);

		if (!stop || !dso_in_kernel(use->dso))
			continue;

		struct finding *finding = finding_add(
			findings, PROVEN,
			"the trace enters kernel code, and there is no copy of that code");

		finding_cite_stop(finding, findings, code, stop);
		if (facts->recording->has_kcore)
			finding_advise(finding,
				       ADVICE({ .text = "The kcore holds only the kernel and the "
							"modules that were loaded when it was "
							"copied. Load modules before recording." },
					      { "Record as root, so that BPF code is saved.",
						.unless = AS_ROOT }));
	}
}

static void check_kernel_code(const struct facts *facts, const struct code_uses *uses,
			      struct findings *findings)
{
	if (!uses->of_trace || !needs_kernel_code(facts))
		return;
	if (uses->profile) {
		report_kernel_stops(facts, uses, findings);
		return;
	}

	bool bpf_saved = bpf_code_was_saved(facts);

	vector_for_each(use, &uses->list) {
		if (!code_is_missing(facts, use->dso, bpf_saved))
			continue;

		struct finding *finding =
			finding_add(findings, LIKELY,
				    "the trace enters kernel code, and the recording has no copy "
				    "of that code as it was when it ran");

		finding_evidence(finding, use->dso->record_offset, "%s in %s",
				 counted(findings, use->count, uses->unit),
				 quote_path(findings, use->dso->name));
	}
}

static void check_text_pokes(const struct facts *facts, struct findings *findings)
{
	if (!needs_kernel_code(facts) || !facts_useful_packets(facts) ||
	    events_any_flag(&facts->recording->events, ATTR_TEXT_POKE))
		return;

	struct finding *finding = finding_add(
		findings, LIKELY,
		"changes to the kernel's code were not recorded, so perf may fail to follow it");

	finding_evidence(finding, facts->trace_event->offset,
			 "kernel code is traced, and no event has text_poke");
	if (facts->recording->has_kcore)
		finding_advice(finding, "Record with perf and a kernel of 5.9 or later, which "
					"record changes to kernel code.");
}

static void check_erratum(const struct facts *facts, const struct code_uses *code,
			  struct findings *findings)
{
	struct occurrences exits = code->exits_without_address;

	if (!exits.count)
		return;

	const char *cpuid = features_text(&facts->recording->features, FEATURE_CPUID, KEY(cpuid));
	bool filtered = false;

	vector_for_each(filter, &facts->filters->list)
		filtered |= filter->action == ACTION_FILTER;
	if (!filtered || !pt_cpu_has_skl014(pt_cpu_id_parse(cpuid)))
		return;

	struct finding *finding =
		finding_add(findings, POSSIBLE,
			    "this CPU can omit where a jump out of a filter's range went (SKL014)");

	finding_evidence(finding, exits.offset,
			 "%s with no address, and no interrupt to explain it",
			 counted(findings, exits.count, "TIP.PGD packet"));
	finding_evidence(finding, facts_feature_offset(facts, FEATURE_CPUID),
			 "the CPU, %s, has that erratum", quote_version(findings, cpuid));
}

static const struct rule kernel_code_missing_rule = {
	.id = "kernel-code-missing",
	.severity = SEVERITY_NOTE,
	.check = check_text_pokes,
	.check_code = check_kernel_code,
	.title = "the kernel code that ran was not saved",
	.cause = "The kernel patches itself and generates code as it runs. A decoder that reads "
		 "different bytes from those that the CPU ran cannot follow the trace.",
	.recognised = "'report' finds that kernel code was traced, but no event asked for "
		      "text_poke records. 'targets' finds branches into generated kernel code that "
		      "was not saved. 'flow' has to stop because kernel code is missing. Arm SPE "
		      "does not need the code, so it never gets this finding.",
	.perf_messages =
		MESSAGES("Failed to get instruction", "No kallsyms or vmlinux with build-id"),
	.look_alikes = "In kptr-restricted the kernel's addresses are missing, not its code.",
	.fix = "Record as root with --kcore, using perf and a kernel of 5.9 or later. Without a "
	       "kcore, ptinspect flow can take --vmlinux, which lacks modules and what the kernel "
	       "patched at boot.",
	.advice = ADVICE(SAVE_THE_KERNEL_CODE,
			 { "Without a kcore, ptinspect flow can take --vmlinux, which lacks "
			   "modules and what the kernel patched at boot.",
			   .when = BY_PERF },
			 { "simpleperf does not save the kernel's code as it ran. If user code is "
			   "enough, end the event in :u.",
			   .when = BY_SIMPLEPERF }),
};

static const struct rule jit_code_rule = {
	.id = "jit-code",
	.severity = SEVERITY_NOTE,
	.check = check_anonymous_code,
	.check_code = check_generated,
	.title = "generated code ran",
	.cause =
		"A JIT compiler writes code to memory that no file backs. It has no symbols, and "
		"a trace decoder that reaches it will probably fail because its bytes are missing.",
	.recognised = "Samples or branch targets lie in an executable mapping that is anonymous, a "
		      "memfd or shared memory. Plain `report` sees only that a traced process has "
		      "such a mapping.",
	.perf_messages = MESSAGES("Failed to get instruction"),
	.look_alikes = "A program that runs from a memfd looks the same. A program that moves its "
		       "own code to huge pages is reported as code-remapped. An executable stack "
		       "is not reported.",
	.fix = "To get only names, have the runtime write /tmp/perf-PID.map. On another machine, "
	       "put that file in tmp/ under --sysroot. To get the code too, have the runtime write "
	       "a jitdump file, and run perf inject --jit on the recording. For samples, this "
	       "needs a recording with -k mono. perf refuses that option with a trace, so for "
	       "Intel PT the runtime must support JITDUMP_USE_ARCH_TIMESTAMP=1.",
	.advice = ADVICE(
		{ "Have the runtime write /tmp/perf-PID.map, from which names are taken. Or have "
		  "it write a jitdump file, record with -k mono, and run perf inject --jit on the "
		  "result.",
		  .when = BY_PERF, .unless = TRACING },
		{ "On another machine, put the map in tmp/ under --sysroot.", .when = BY_PERF,
		  .unless = TRACING },
		{ "Run the runtime with JITDUMP_USE_ARCH_TIMESTAMP=1, if it supports that. Have it "
		  "write a jitdump file, and run perf inject --jit on the recording.",
		  .when = BY_PERF, .tracer = &pt_tracer },
		{ "Have the runtime write /data/local/tmp/perf-PID.map, from which simpleperf "
		  "takes names.",
		  .when = BY_SIMPLEPERF, .unless = TRACING },
		{ "Save the generated code to a file, and name that file in the list of mappings.",
		  .when = BY_RAW },
		{ "Have the runtime write /tmp/perf-PID.map, from which names are taken.",
		  .when = SAMPLER },
		{ "Where the code cannot be saved, turn the JIT compiler off while you trace.",
		  .when = TRACING, .unless = SAMPLER }),
};

static const struct rule code_remapped_rule = {
	.id = "code-remapped",
	.severity = SEVERITY_NOTE,
	.check = check_remapped,
	.check_code = check_remapped_uses,
	.title = "a file's code was moved to anonymous memory",
	.cause = "Libraries for huge pages map anonymous memory over a program's code, and copy "
		 "the code back. perf then treats it as generated code, with no names. ptinspect "
		 "goes on using the file.",
	.recognised = "An executable anonymous mapping lies within a file's executable mapping. In "
		      "addition, the file is the program itself, or the new mapping is aligned to "
		      "huge pages, or it covers exactly the old mapping.",
	.look_alikes =
		"munmap leaves no record, so generated code that takes the exact place of a closed "
		"library looks the same. Any other anonymous code is reported as jit-code.",
	.fix = "ptinspect needs no change. For perf's own reports, turn off the move to huge pages "
	       "while you record, or list the program's symbols in /tmp/perf-PID.map.",
};

static const struct rule pt_erratum_rule = {
	.id = "pt-erratum",
	.severity = SEVERITY_NOTE,
	.check_code = check_erratum,
	.title = "an erratum of the CPU may show in the trace",
	.cause = "On the Core and Xeon CPUs since Skylake that libipt lists, a direct jump that "
		 "leaves an address filter's range can give a TIP.PGD packet with no address. This "
		 "is erratum SKL014. No trace is lost.",
	.recognised = "Under a filter, on such a CPU, a TIP.PGD has no address and no FUP comes "
		      "before it. `targets` reports it.",
	.look_alikes = "A system call gives the same packet when the kernel is not traced, so this "
		       "is never more than possible.",
	.fix = "You do not need to record again. Tell the decoder which CPU it was, and for libipt "
	       "also the filter's ranges, so that it can work around the erratum.",
};

const struct rule_group code_rules = {
	.title = "The code that ran",
	.rules = RULES(&kernel_code_missing_rule, &jit_code_rule, &code_remapped_rule,
		       &pt_erratum_rule),
};
