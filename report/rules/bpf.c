/*
 * Why does a BPF program have no names or source? Almost every machine runs a few such programs, so
 * `report` gives only a short note unless samples or trace fall in one.
 */
#include <inttypes.h>

#include "decoder/bpf/programs.h"
#include "report/analysis/code_uses.h"
#include "report/facts/facts.h"
#include "report/rules/engine.h"
#include "report/rules/run.h"

#define PROBE_LIFETIME 100000000 /* ns */
#define PROGRAM_SOCKET_FILTER 1

/* Why perf saved no info for a program that it knew of. */
struct info_gap_cause {
	enum certainty certainty;
	const char *reason;
	const char *advice; /* NULL for the rule's */
	bool ordinary;	    /* the reason is not a fault of the program or its loader */
	bool needs_root;    /* following the advice also needs root */
};

struct survey {
	struct findings *findings;
	const struct bpf_programs *programs;
	const struct recording *recording;
	bool entered_only;
};

static bool section_may_be_lost(const struct recording *recording, enum feature_id id)
{
	const struct damage_list *kinds = recording->damage.kinds;

	if (recording->features.by_id[id].present)
		return recording->features.by_id[id].damaged;
	return kinds[DAMAGE_UNFINISHED].count || kinds[DAMAGE_TRUNCATED].count ||
	       kinds[DAMAGE_FEATURE].count || kinds[DAMAGE_LIMIT].count;
}

static struct info_gap_cause why_no_info(const struct bpf_program *program,
					 const struct recording *recording)
{
	if (features_from_simpleperf(&recording->features))
		return (struct info_gap_cause){ PROVEN, "simpleperf does not save it",
						"Record with perf to get it.", .ordinary = true };
	if (recording->layout == LAYOUT_PIPE)
		return (struct info_gap_cause){
			PROVEN, "perf writes a pipe's header before it has that information",
			"Record to a file, not to a pipe.", .ordinary = true
		};
	if (section_may_be_lost(recording, FEATURE_BPF_PROG_INFO))
		return (struct info_gap_cause){ LIKELY, "the end of the file is missing or damaged",
						"Record again, and let perf finish.",
						.ordinary = true };
	if (!program->id)
		return (struct info_gap_cause){ POSSIBLE,
						"no BPF_EVENT record told perf the program's id",
						"Use perf 5.1 or later, and leave BPF events on.",
						.ordinary = true, .needs_root = true };
	if (!recording->features.by_id[FEATURE_BPF_PROG_INFO].present)
		return (struct info_gap_cause){
			POSSIBLE, "the file has no BPF_PROG_INFO section",
			"Record with a perf that was built with libbpf: see "
			"perf version --build-options.",
			.ordinary = false
		};
	if (program->was_unloaded)
		return (struct info_gap_cause){
			POSSIBLE,
			"it may have been unloaded before perf could ask the kernel about it",
			"Keep the program loaded for a second or more.", .ordinary = true
		};
	return (struct info_gap_cause){ POSSIBLE, "the kernel may have hidden it from perf", NULL,
					.ordinary = false };
}

static bool lacks_btf(const struct bpf_program *program)
{
	return program->has_info && !program->btf_id;
}

static bool lacks_function_info(const struct bpf_program *program)
{
	return program->btf_id && !program->function_info_count;
}

static bool lacks_line_info(const struct bpf_program *program)
{
	return program->btf_id && program->function_info_count && !program->line_info_count;
}

static bool lacks_saved_btf(const struct bpf_program *program)
{
	return program->btf_id && program->function_info_count && !program->btf;
}

static bool lacks_info(const struct bpf_program *program)
{
	return !program->has_info;
}

static bool has_invalid_btf(const struct bpf_program *program)
{
	return program->btf && program->btf->problem;
}

/* Something that a program can lack. Each rule looks for one. */
struct gap {
	bool (*affects)(const struct bpf_program *program);
	const char *lack; /* follows "with" */
};

static const char *label(struct findings *findings, const struct bpf_program *program)
{
	const char *name = *program->name ? quote_name(findings, program->name) : "unnamed";

	if (!program->id)
		return arena_format(&findings->arena, "a program (%s)", name);
	return arena_format(&findings->arena, "program %" PRIu32 " (%s)", program->id, name);
}

static const char *detail(const struct survey *survey, const struct gap *gap,
			  const struct bpf_program *program)
{
	struct arena *arena = &survey->findings->arena;

	if (gap->affects == lacks_info)
		return arena_format(arena, "has no info: %s",
				    why_no_info(program, survey->recording).reason);
	if (gap->affects == lacks_saved_btf)
		return arena_format(arena, "names BTF %" PRIu32 ", which is not in the file",
				    program->btf_id);
	if (gap->affects == has_invalid_btf)
		return arena_format(arena, "names BTF %" PRIu32 ": %s", program->btf_id,
				    program->btf->problem);
	return arena_format(arena, "has %s", gap->lack);
}

static const char *hits(struct findings *findings, const struct bpf_program *program)
{
	uint64_t samples = program->hits[BPF_HIT_SAMPLE], targets = program->hits[BPF_HIT_TARGET];

	if (!bpf_program_was_entered(program))
		return "";
	return arena_format(&findings->arena, "; %s fell into it",
			    samples ? counted(findings, samples, "sample")
				    : counted(findings, targets, "branch target"));
}

/* libbpf tests the kernel's features with tiny programs, most of them unnamed socket filters. */
static bool is_libbpf_probe(const struct bpf_program *program)
{
	if (bpf_program_was_entered(program))
		return false;
	if (*program->name)
		return string_starts_with(program->name, "libbpf_") ||
		       string_equals(program->name, "det_arg_ctx");
	if (program->loaded && program->unloaded &&
	    program->unloaded - program->loaded < PROBE_LIFETIME)
		return true;
	/* It may be unloaded only after the recording has ended. */
	return program->loaded && program->has_info && program->type == PROGRAM_SOCKET_FILTER;
}

static bool counts(const struct survey *survey, const struct gap *gap,
		   const struct bpf_program *program)
{
	return gap->affects(program) && !is_libbpf_probe(program) &&
	       (!survey->entered_only || bpf_program_was_entered(program));
}

/*
 * The program to cite first: the one that was entered most, or else one that lacks its info for an
 * unusual reason.
 */
static const struct bpf_program *first_to_cite(const struct survey *survey, const struct gap *gap,
					       uint64_t *count)
{
	const struct bpf_program *best = NULL;
	uint64_t best_weight = 0;

	*count = 0;
	vector_for_each(each, &survey->programs->all) {
		const struct bpf_program *program = *each;

		if (!counts(survey, gap, program))
			continue;

		uint64_t weight =
			2 * (program->hits[BPF_HIT_SAMPLE] + program->hits[BPF_HIT_TARGET]) +
			(program->has_info || !why_no_info(program, survey->recording).ordinary);

		if ((*count)++ == 0 || weight > best_weight) {
			best = program;
			best_weight = weight;
		}
	}
	return best;
}

static void qualify(struct finding *finding, const struct survey *survey, const struct gap *gap,
		    const struct bpf_program *program)
{
	if (gap->affects == lacks_info) {
		struct info_gap_cause cause = why_no_info(program, survey->recording);

		finding->certainty = cause.certainty;
		if (cause.advice)
			finding_advise(finding, ADVICE({ .text = cause.advice },
						       { "Record as root.", .unless = AS_ROOT,
							 .skip = !cause.needs_root }));
	} else if (gap->affects == lacks_saved_btf) {
		finding->certainty = POSSIBLE;
		if (section_may_be_lost(survey->recording, FEATURE_BPF_BTF))
			finding->advice = "The file is damaged. Record again, and let perf finish.";
	}
}

static void add_evidence(struct finding *finding, const struct survey *survey,
			 const struct gap *gap, const struct bpf_program *program)
{
	finding_evidence(finding, program->offset, "%s %s%s", label(survey->findings, program),
			 detail(survey, gap, program), hits(survey->findings, program));
}

static bool report_gap(const struct survey *survey, const struct gap *gap)
{
	uint64_t count;
	const struct bpf_program *first = first_to_cite(survey, gap, &count);
	size_t room = 8;

	if (!first)
		return false;

	struct finding *finding = finding_add(survey->findings, PROVEN, "%s %s with %s",
					      counted(survey->findings, count, "BPF program"),
					      survey->entered_only ? "ran" : "came", gap->lack);

	finding->count = count;
	qualify(finding, survey, gap, first);
	add_evidence(finding, survey, gap, first);
	vector_for_each(program, &survey->programs->all) {
		if (room && *program != first && counts(survey, gap, *program)) {
			add_evidence(finding, survey, gap, *program);
			room--;
		}
	}
	return true;
}

static void report_all(const struct facts *facts, struct findings *findings, const struct gap *gap)
{
	struct survey survey = { findings, facts->bpf, facts->recording, .entered_only = false };

	if (report_gap(&survey, gap) || gap->affects != has_invalid_btf)
		return;

	/* A file can hold BTF that none of its programs names. */
	vector_for_each(each, &facts->bpf->btf) {
		const struct bpf_btf *btf = *each;

		if (btf->problem)
			finding_evidence(finding_add(findings, PROVEN,
						     "the file has BTF that cannot be read"),
					 btf->offset, "BTF %" PRIu32 ": %s", btf->id, btf->problem);
	}
}

static bool report_entered(const struct facts *facts, struct findings *findings,
			   const struct gap *gap)
{
	return report_gap(&(struct survey){ findings, facts->bpf, facts->recording, true }, gap);
}

static void note_unentered(const struct facts *facts, struct findings *findings,
			   const struct gap *gap)
{
	struct survey survey = { findings, facts->bpf, facts->recording, .entered_only = false };
	uint64_t count;
	const struct bpf_program *first = first_to_cite(&survey, gap, &count);

	if (!first || (!first->has_info && why_no_info(first, facts->recording).ordinary))
		return;

	struct finding *note = finding_add(
		findings, PROVEN,
		"%s came with %s; this matters only if samples or trace fall in such a program",
		counted(findings, count, "BPF program"), gap->lack);

	note->count = count;
	qualify(note, &survey, gap, first);
	add_evidence(note, &survey, gap, first);
}

/* Defines the three checks of a gap's rule: check_NAME, check_NAME_code and check_NAME_all. */
#define DEFINE_GAP(name, predicate, words) \
	static const struct gap name##_gap = { predicate, words }; \
	static void check_##name(const struct facts *facts, struct findings *findings) \
	{ \
		if (!report_entered(facts, findings, &name##_gap)) \
			note_unentered(facts, findings, &name##_gap); \
	} \
	static void check_##name##_code(const struct facts *facts, const struct code_uses *code, \
					struct findings *findings) \
	{ \
		if (!code->profile) \
			report_entered(facts, findings, &name##_gap); \
	} \
	static void check_##name##_all(const struct facts *facts, struct findings *findings) \
	{ \
		report_all(facts, findings, &name##_gap); \
	}

DEFINE_GAP(no_btf, lacks_btf, "no BTF")
DEFINE_GAP(no_func_info, lacks_function_info, "BTF but no function info")
DEFINE_GAP(no_line_info, lacks_line_info, "no line info")
DEFINE_GAP(btf_not_saved, lacks_saved_btf, "BTF that the file does not hold")
DEFINE_GAP(info_hidden, lacks_info, "no type, BTF or source in the file")
DEFINE_GAP(btf_invalid, has_invalid_btf, "BTF that cannot be read")

static void compare_programs(const struct run *run, const struct run *other,
			     struct findings *findings, struct finding *finding)
{
	if (other->bpf_programs > run->bpf_programs)
		finding_evidence(finding, NO_OFFSET, "%s describes %s, against %zu", other->name,
				 counted(findings, other->bpf_programs, "BPF program"),
				 run->bpf_programs);
}

#define BPF_CHECKS(gap) \
	.check = check_##gap, .check_code = check_##gap##_code, .check_bpf = check_##gap##_all

#define COMPILE_WITH_BTF \
	"Compile with clang -g, keep the .BTF and .BTF.ext sections (llvm-strip -g does), and " \
	"load " \
	"with a loader that passes both to the kernel, as libbpf does."

static const struct rule bpf_no_btf_rule = {
	.id = "bpf-no-btf",
	.severity = SEVERITY_NOTE,
	BPF_CHECKS(no_btf),
	.title = "a BPF program has no BTF",
	.cause = "The program was loaded without BTF, so perf has no names for its subprograms and "
		 "no source. An object can have BTF for its maps alone: bpftool then lists BTF, "
		 "but the program does not refer to it and perf does not save it.",
	.recognised =
		"The program's btf_id is 0 in the BPF_PROG_INFO section. Unless samples or trace "
		"enter such a program, report cites only one of them.",
	.look_alikes =
		"The programs that systemd and container runtimes generate never have BTF, and "
		"seldom matter. In bpf-btf-not-saved the program has BTF and the file does not.",
	.fix = COMPILE_WITH_BTF,
};

static const struct rule bpf_no_func_info_rule = {
	.id = "bpf-no-func-info",
	.severity = SEVERITY_NOTE,
	BPF_CHECKS(no_func_info),
	.title = "a BPF program has BTF but no function info",
	.cause = "The loader gave the kernel the types but not the table that ties them to "
		 "functions, which comes from .BTF.ext. perf saves no BTF for such a program if it "
		 "was loaded before the recording, and its subprograms have no names.",
	.recognised = "The program has a btf_id, and its nr_func_info is 0.",
	.look_alikes = "In bpf-no-btf the btf_id is 0 as well.",
	.fix = COMPILE_WITH_BTF,
};

static const struct rule bpf_no_line_info_rule = {
	.id = "bpf-no-line-info",
	.severity = SEVERITY_NOTE,
	BPF_CHECKS(no_line_info),
	.title = "a BPF program has no line info",
	.cause = "The program was loaded without the table that ties instructions to source lines. "
		 "Its functions have names, but perf annotate shows no source.",
	.recognised = "The program has BTF and function info, and its nr_line_info is 0.",
	.look_alikes = "In bpf-btf-not-saved there are line numbers, but the file names and the "
		       "text were in the missing BTF.",
	.fix = COMPILE_WITH_BTF,
};

static const struct rule bpf_btf_not_saved_rule = {
	.id = "bpf-btf-not-saved",
	.severity = SEVERITY_NOTE,
	BPF_CHECKS(btf_not_saved),
	.compare = compare_programs,
	.explains_counts = true,
	.title = "perf did not save a BPF program's BTF",
	.cause = "The kernel had BTF for the program, but the file does not. Fetching BTF by its "
		 "id needs CAP_SYS_ADMIN, and fails once the last program that uses it is gone.",
	.recognised = "The program has a btf_id and function info, and the BPF_BTF section has no "
		      "such id. This proves that the BTF is missing, but does not show why.",
	.look_alikes = "A damaged or cut-off BPF_BTF section has the same effect, and is also "
		       "reported by a finding of its own.",
	.fix = "Record as root, and keep the program loaded while recording.",
	.advice = ADVICE({ .text = "Keep the program loaded while recording." },
			 RECORD_AS_ROOT("CAP_SYS_ADMIN")),
};

static const struct rule bpf_info_hidden_rule = {
	.id = "bpf-info-hidden",
	.severity = SEVERITY_NOTE,
	BPF_CHECKS(info_hidden),
	.compare = compare_programs,
	.explains_counts = true,
	.title = "perf saved no info for a BPF program",
	.cause = "perf asks the kernel about each program that it learns of. Without privilege the "
		 "kernel refuses, or hides the addresses, and perf then drops the program. A perf "
		 "that was built without libbpf never asks.",
	.recognised =
		"A BPF_EVENT or KSYMBOL record names a program that the BPF_PROG_INFO section "
		"lacks. This proves that the information is missing, but seldom shows why.",
	.perf_messages = MESSAGES("Couldn't synthesize bpf events"),
	.look_alikes = "A pipe, an unfinished file and simpleperf's files have no place for the "
		       "info, and a program that lives for a moment is "
		       "gone before perf can ask. The finding then gives that reason, and report "
		       "leaves it out unless the program was entered. The programs with which "
		       "libbpf tests the kernel are left out of all these findings.",
	.fix = "Record as root, with kernel.kptr_restrict at 0 or 1.",
	.advice = ADVICE({ .text = "Set kernel.kptr_restrict to 0 or 1." },
			 RECORD_AS_ROOT("CAP_SYS_ADMIN and CAP_SYSLOG")),
};

static const struct rule bpf_btf_invalid_rule = {
	.id = "bpf-btf-invalid",
	.severity = SEVERITY_NOTE,
	BPF_CHECKS(btf_invalid),
	.title = "saved BTF cannot be read",
	.cause = "The BTF has a kind of type that is newer than the libbpf that ptinspect runs "
		 "with, or its bytes were damaged after the kernel had verified them.",
	.recognised =
		"libbpf rejects it; or a type in it refers to nothing, contains itself or has an "
		"impossible size. Unless libbpf rejects it, its names and source lines are still "
		"shown.",
	.look_alikes = "In feature-damaged the section around the BTF is broken.",
	.fix = "Try with a newer libbpf. If that does not help, record again.",
};

const struct rule_group bpf_rules = {
	.title = "BPF programs",
	.rules = RULES(&bpf_no_btf_rule, &bpf_no_func_info_rule, &bpf_no_line_info_rule,
		       &bpf_btf_not_saved_rule, &bpf_info_hidden_rule, &bpf_btf_invalid_rule),
};
