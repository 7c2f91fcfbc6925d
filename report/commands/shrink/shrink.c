/*
 * ptinspect shrink: a small perf.data with the same verdict, errors, warnings and chain.
 *
 * The recording is diagnosed, and then read again for a draft. A draft is written out only if its
 * own diagnosis is the same. If it is not, the next one keeps more.
 */
#include <sys/stat.h>

#include "reader/base/format.h"
#include "report/cli/follow.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/commands/shrink/draft.h"
#include "report/commands/shrink/summary.h"
#include "report/rules/engine.h"
#include "report/rules/rule.h"
#include "report/view/shrink_layout.h"

static const uint64_t quotas[] = { 1, 4, 32, 1024 };

static void diagnosis_deinit(struct diagnosis *diagnosis)
{
	report_deinit(&diagnosis->report);
	arena_deinit(&diagnosis->arena);
	facts_deinit(&diagnosis->facts);
	recording_close(diagnosis->facts.recording);
}

/* Reads an open recording and checks the rules, as `report` would with these arguments. */
static bool diagnose(struct diagnosis *diagnosis, const struct arguments *arguments)
{
	struct facts *facts = &diagnosis->facts;
	CLEANUP(breakdown_deinit) struct breakdown breakdown = breakdown_by_function(facts);
	CLEANUP(following_deinit) struct following following = { .profile.breakdown = &breakdown };
	bool follows = argument(arguments, OPT_FOLLOW);

	if (!(follows ? follow(&following, arguments, facts)
		      : input_read(arguments, facts,
				   (struct read_plan){ .needs = NEED_FOR_RULES })))
		return false;
	if (following.obstacle) {
		complain("%s: cannot follow the instructions: %s", format_input(facts->path),
			 following.obstacle);
		return false;
	}
	report_init(&diagnosis->report, facts, follows ? &following.profile : NULL,
		    &diagnosis->arena);
	return true;
}

/* ---- Drafting */

struct second_reading {
	struct recording *recording;
	struct selection selection;
	struct excerpts *excerpts;
};

static void observe(void *context, const struct record *record)
{
	struct second_reading *reading = context;
	struct span unread;

	selection_offer(&reading->selection, record);
	if (record->type == RECORD_AUXTRACE && !excerpts_need(reading->excerpts, record))
		while (recording_next_payload(reading->recording, &unread))
			continue;
}

static void write_draft(struct draft *draft, bool redacts, struct packer *file)
{
	const struct recording *recording = draft->reading->recording;
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(redaction_deinit) struct redaction redaction;

	redaction_init(&redaction, draft->subset->facts, &arena);
	draft->redaction = redacts ? &redaction : NULL;
	draft->writer.big_endian = recording->header.big_endian;
	draft->writer.unfinished = recording->damage.kinds[DAMAGE_UNFINISHED].count;
	if (recording->layout == LAYOUT_RAW) {
		draft_add_bare_buffer(draft);
	} else {
		draft_add_events(draft);
		draft_add_records(draft);
		draft_add_features(draft);
	}
	draft_add_marks(draft);
	writer_finish(&draft->writer, file);
	draft->redaction = NULL;
}

static bool make_draft(const struct arguments *arguments, const struct diagnosis *original,
		       uint64_t quota, struct packer *file)
{
	struct recording *recording = original->facts.recording;
	bool redacts = argument(arguments, OPT_REDACT);
	CLEANUP(subset_deinit) struct subset subset;
	CLEANUP(facts_deinit)
	struct facts facts = { .path = original->facts.path, .recording = recording };

	subset_init(&subset, &original->facts, &original->report.run, quota);

	struct second_reading reading = { recording,
					  { .subset = &subset },
					  excerpts_create(&subset, redacts) };
	CLEANUP(draft_deinit)
	struct draft draft = {
		.subset = &subset,
		.selection = &reading.selection,
		.excerpts = reading.excerpts,
		.reading = &facts,
		.is_followed = original->report.run.following.is_done && !redacts,
	};
	struct read_plan plan = {
		.needs = NEED_TRACE,
		.trace.observer = excerpts_observer(reading.excerpts),
		.observe = observe,
		.context = &reading,
	};
	bool read = input_rewind(facts.path, recording) && input_read(arguments, &facts, plan);

	if (read)
		write_draft(&draft, redacts, file);
	selection_deinit(&reading.selection);
	excerpts_destroy(reading.excerpts);
	return read;
}

/* ---- Checking the draft */

/*
 * The draft is diagnosed without most options, since it must itself hold what they said about the
 * original.
 */
static bool applies_to_draft(enum option_id option)
{
	static const enum option_id kept[] = { OPT_FOLLOW, OPT_SYSROOT, OPT_BUILDID_DIR,
					       OPT_VMLINUX, OPT_KALLSYMS };

	array_for_each(each, kept)
		if (option == *each)
			return true;
	return false;
}

static bool diagnose_draft(struct diagnosis *diagnosis, const struct arguments *arguments,
			   const struct packer *file)
{
	CLEANUP(arguments_deinit)
	struct arguments for_draft = { .threads = 1, .simd = arguments->simd };
	struct source source;
	struct error error;

	if (!source_open_bytes(&source, file->bytes.bytes, file->bytes.length, &error)) {
		complain("%s", error.message);
		return false;
	}
	diagnosis->facts.path = "the draft";
	diagnosis->facts.recording =
		recording_open("-", (struct recording_options){ .source = &source }, &error);
	if (!diagnosis->facts.recording) {
		complain("the shrunk file cannot be read back: %s", error.message);
		return false;
	}
	vector_for_each(given, &arguments->given)
		if (applies_to_draft(given->spec->id) && !argument(arguments, OPT_REDACT))
			*vector_push(&for_draft.given) = *given;
	return diagnose(diagnosis, &for_draft);
}

static size_t count_alike(const struct run *run, const struct finding *finding)
{
	size_t count = 0;

	vector_for_each(other, &run->findings.list)
		count += (*other)->rule == finding->rule &&
			 (*other)->severity == finding->severity &&
			 (*other)->certainty == finding->certainty &&
			 (*other)->role == finding->role;
	return count;
}

static void list_extra_problems(const struct run *run, const struct run *other, const char *verb,
				struct text *differences)
{
	vector_for_each(each, &run->findings.list) {
		const struct finding *finding = *each;

		if (finding->severity == SEVERITY_NOTE ||
		    count_alike(run, finding) <= count_alike(other, finding))
			continue;
		text_separate(differences, "; ");
		text_format(differences, "it would %s the %s %s %s", verb,
			    certainty_name(finding->certainty), severity_name(finding->severity),
			    finding->rule->id);
	}
}

static bool has_stop(const struct run *run, const struct run_stop *wanted)
{
	vector_for_each(stop, &run->following.stops)
		if (stop->reason == wanted->reason && string_equals(stop->dso, wanted->dso))
			return true;
	return false;
}

/* A finding on stops can be a mere note, and can stand for several files. */
static void list_lost_stops(const struct run *original, const struct run *draft,
			    struct text *differences)
{
	vector_for_each(stop, &original->following.stops) {
		if (!must_keep_stop(stop) || has_stop(draft, stop))
			continue;
		text_separate(differences, "; ");
		text_format(differences, "it would lose the %s stop in %s",
			    stop_reason_name(stop->reason), stop->dso);
	}
}

static void list_changed_stages(const struct chain *original, const struct chain *draft,
				struct text *differences)
{
	stages_for_each(id) {
		if (original->stages[id].state == draft->stages[id].state)
			continue;
		text_separate(differences, "; ");
		text_format(differences, "its %s stage would be %s, not %s", stage_name(id),
			    stage_state_name(draft->stages[id].state) ?: "absent",
			    stage_state_name(original->stages[id].state) ?: "absent");
	}
}

/*
 * Leaves `differences` empty if the verdicts, the errors and the warnings are the same, and so is
 * the chain of a recording that has an error or a warning. A bare buffer gains stages, since it
 * gets a made-up event.
 */
static void compare(const struct run *original, const struct run *draft, struct text *differences)
{
	text_clear(differences);
	if (original->verdict != draft->verdict)
		text_format(differences, "its verdict would be %s, not %s",
			    verdict_name(draft->verdict), verdict_name(original->verdict));
	list_extra_problems(original, draft, "lose", differences);
	list_extra_problems(draft, original, "gain", differences);
	list_lost_stops(original, draft, differences);
	if (!original->is_raw && findings_reach(&original->findings, SEVERITY_WARNING))
		list_changed_stages(&original->findings.chain, &draft->findings.chain, differences);
}

/* ---- The command */

static enum status deliver(const struct arguments *arguments, FILE *out, const struct packer *file,
			   const struct diagnosis *original, const struct diagnosis *draft)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(arguments_deinit) struct arguments to_stdout = { .format = arguments->format };
	bool is_damaged = damage_any(&original->facts.recording->damage);

	fwrite(file->bytes.bytes, 1, file->bytes.length, out);
	if (output_close(arguments, out, STATUS_OK) != STATUS_OK)
		return STATUS_TROUBLE;
	vector_for_each(given, &arguments->given)
		if (given->spec->id != OPT_OUTPUT)
			*vector_push(&to_stdout.given) = *given;
	return output_result(&to_stdout, shrink_summary(arguments, original, draft, &arena),
			     shrink_layout, is_damaged ? STATUS_FOUND : STATUS_OK);
}

static enum status shrink(const struct arguments *arguments, const struct diagnosis *original,
			  FILE *out)
{
	CLEANUP(text_deinit) struct text differences = { 0 };

	array_for_each(quota, quotas) {
		CLEANUP(packer_deinit) struct packer file = { 0 };
		CLEANUP(diagnosis_deinit) struct diagnosis draft = { 0 };

		if (!make_draft(arguments, original, *quota, &file) ||
		    !diagnose_draft(&draft, arguments, &file))
			return output_abandon(out);
		compare(&original->report.run, &draft.report.run, &differences);
		if (!differences.length)
			return deliver(arguments, out, &file, original, &draft);
	}
	complain("%s: nothing was written, because the diagnosis would change: %s",
		 format_input(original->facts.path), text_string(&differences));
	if (argument(arguments, OPT_REDACT) &&
	    (argument(arguments, OPT_FOLLOW) || argument(arguments, OPT_SYSROOT)))
		complain("--redact removes the paths and addresses that lead to the code; share "
			 "the output of 'ptinspect report --json --redact' with the same options "
			 "instead");
	return output_abandon(out);
}

/* The writer can leave a file unfinished, but it makes no other damage. */
static bool can_be_shrunk(const struct facts *facts)
{
	const struct recording *recording = facts->recording;

	for (enum damage_kind kind = 0; kind < DAMAGE_KIND_COUNT; kind++) {
		if (kind == DAMAGE_UNFINISHED || !recording->damage.kinds[kind].count)
			continue;
		complain_about_damage(facts->path, &recording->damage);
		complain("%s: nothing was written, since the damage is part of the diagnosis; "
			 "share the output of 'ptinspect report --json --redact' instead",
			 format_input(facts->path));
		return false;
	}
	if (recording->layout == LAYOUT_RAW || recording->events.list.count)
		return true;
	complain("%s: nothing was written, because it does not say how its event was set up, and a "
		 "perf.data must say that",
		 format_input(facts->path));
	return false;
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(diagnosis_deinit)
	struct diagnosis original = { .facts.path = arguments->operands.items[0] };

	if (string_equals(argument(arguments, OPT_OUTPUT) ?: "-", "-"))
		return usage_error(arguments, "name the file to write, with -o OUT");
	if (!input_options_agree(arguments))
		return STATUS_TROUBLE;

	FILE *out = output_create_recording(
		arguments, argument(arguments, OPT_REDACT) ? DEFFILEMODE : S_IRUSR | S_IWUSR);

	if (!out)
		return STATUS_TROUBLE;
	original.facts.recording = input_open_with(arguments, original.facts.path,
						   (struct recording_options){ .seekable = true });
	if (!original.facts.recording || !diagnose(&original, arguments) ||
	    !can_be_shrunk(&original.facts))
		return output_abandon(out);
	return shrink(arguments, &original, out);
}

static const struct option_spec options[] = {
	OPTION_INPUT,
	{ OPT_OUTPUT, 'o', "FILE", "the perf.data to write", NULL },
	{ OPT_REDACT, 0, NULL, "copy only what is known to be safe to share", NULL },
	{ OPT_FOLLOW, 0, NULL, "also keep the findings of report --follow", NULL },
	OPTIONS_FOR_CODE,
	OPTION_FORMAT("text|json"),
	OPTION_JOBS,
	OPTION_RAW,
	OPTION_FILTER,
	OPTION_MAPS,
	OPTION_KERNEL,
	{ 0 },
};

const struct command shrink_command = {
	.name = "shrink",
	.operands = "[FILE] -o OUT",
	.question = "How do I share the fault in a small, private file?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
